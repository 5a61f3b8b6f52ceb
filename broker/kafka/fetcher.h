#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "broker/kafka/budget.h"
#include "broker/kafka/routes.h"
#include "broker/kafka/skip_markers.h"
#include "broker/sessions/fetch_session.h"
#include "proto/kafka/record_messages.h"

namespace baton::broker::kafka_door {

inline Isolation decode_isolation(std::int8_t level) {
  return level == 0 ? Isolation::kReadUncommitted : Isolation::kReadCommitted;
}

// A fetch in the core's terms.
struct DecodedFetch {
  FetchRequest request;
  // The answers for topics that cannot exist or whose ids are unknown, which the core is not asked about.
  std::vector<kafka::FetchableTopicResponse> strays;
  // By name, in the versions that use ids.
  std::unordered_map<std::string, TopicId> topic_ids;
};

// Serves either a single fetch, or all those of an incremental session, whose requests name only the
// partitions that the client has changed and whose responses hold only those with news.
//
// Use it on one loop, for one fetch at a time. Destroying it drops a waiting fetch.
class Fetcher {
 public:
  static constexpr std::int32_t kNoSession = 0;

  // A session's partitions count against `room`.
  Fetcher(std::shared_ptr<FetchSession> core, std::shared_ptr<Budget> room,
          std::shared_ptr<SkipMarkers> markers);

  // These two come before fetch(). They return false if the partitions do not fit: after the first, it can
  // still serve that single fetch; after the second, nothing.
  bool open_session(std::int32_t id, kafka::Version version, const FetchRequest& request);
  bool continue_session(FetchRequest& request);

  bool is_session(std::int32_t id, kafka::Version version) const { return id == id_ && version == version_; }
  // What the session's next request must carry.
  std::int32_t next_epoch() const { return next_epoch_; }

  void fetch(DecodedFetch decoded, Reply<kafka::FetchResponse> reply);
  // Answers a waiting fetch now.
  void hurry();

 private:
  // What the client of a session has asked of a partition, and what it has been told.
  struct Known {
    FetchPosition position;
    std::optional<Bounds> reported{};
    bool dropped = false;  // By the core, after a failure.
  };

  void remember(const FetchRequest& request);
  bool note_news(const FetchedPartition& fetched);
  void answer(FetchReply fetched, kafka::FetchResponse response, const Reply<kafka::FetchResponse>& reply);

  const std::shared_ptr<FetchSession> core_;
  const std::shared_ptr<SkipMarkers> markers_;
  std::unordered_map<std::string, TopicId> topic_ids_;

  Claim room_;
  std::int32_t id_ = kNoSession;
  kafka::Version version_ = 0;
  std::int32_t next_epoch_ = 1;
  std::unordered_map<TopicPartition, Known> known_;
  std::vector<TopicPartition> dropped_;
};

}  // namespace baton::broker::kafka_door
