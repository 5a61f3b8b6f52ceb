#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "base/server/budget.h"
#include "broker/api/queues_api.h"
#include "broker/kafka/call.h"

namespace baton::broker::kafka_door {

// A share consumer's session with this node: the partitions that it fetches, and the count of its requests.
// It ends with the connection that opened it, but a client may acknowledge on another. Thread-safe.
class ShareSession {
 public:
  static constexpr std::int32_t kOpeningEpoch = 0;
  static constexpr std::int32_t kClosingEpoch = -1;

  using Partitions = std::map<TopicId, std::set<PartitionIndex>>;

  // Its partitions count against `room`.
  ShareSession(std::unique_ptr<QueueSession> core, std::shared_ptr<Budget> room)
      : core_(std::move(core)), room_(std::move(room)) {}

  const QueueSession& core() const { return *core_; }

  // Counts a request that follows the opening one.
  Status take_epoch(std::int32_t epoch);
  // Gives the partitions that the session has afterwards.
  Result<Partitions> change(const Partitions& added, const Partitions& forgotten);

 private:
  const std::unique_ptr<QueueSession> core_;
  std::mutex mutex_;
  std::int32_t next_epoch_ = 1;  // kClosingEpoch once it is closed.
  Partitions partitions_;
  Claim room_;
};

// The sessions of one Kafka door. Thread-safe.
class ShareSessions : public std::enable_shared_from_this<ShareSessions> {
 public:
  explicit ShareSessions(std::size_t max_partitions) : room_(std::make_shared<Budget>(max_partitions)) {}

  // It takes the place of the connection's earlier session, and of the member's.
  Result<std::shared_ptr<ShareSession>> open(const std::string& queue, const std::string& member, Call& call);
  // Only the user who opened a session finds it.
  Result<std::shared_ptr<ShareSession>> resume(const std::string& queue, const std::string& member,
                                               std::int32_t epoch, const Call& call);

 private:
  using Key = std::tuple<std::string, std::string, std::string>;

  static Key key_of(const std::string& queue, const std::string& member, const Call& call);

  const std::shared_ptr<Budget> room_;
  std::mutex mutex_;
  std::map<Key, std::weak_ptr<ShareSession>> sessions_;
};

}  // namespace baton::broker::kafka_door
