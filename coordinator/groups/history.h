#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/api.h"
#include "coordinator/runtime/step.h"

namespace baton::coordinator {

// One group's latest rebalances. Each is recorded when it begins and again when it ends; causes that come in
// between join it.
class History {
 public:
  static constexpr std::size_t kMaxEntries = 100;
  static constexpr std::size_t kMaxCauses = 20;
  static constexpr std::size_t kMaxMoves = 200;

  explicit History(std::string group_id) : group_id_(std::move(group_id)) {}

  void restore(Rebalance entry);

  // `cause` is a sentence such as "member 'a' joined".
  void note_cause(GroupType type, const std::string& cause, Step& step);
  // Without `stopped_at`, the partition has waited since the rebalance began.
  void note_departure(const TopicPartition& where, const std::string& from,
                      std::optional<TimestampMs> stopped_at);
  void note_arrival(const TopicPartition& where, const std::string& to, const Step& step);
  // Does nothing unless a rebalance is under way.
  void finish(std::size_t member_count, Step& step);

  void erase(Step& step);

  bool is_under_way() const { return current_ != nullptr; }
  // Of the latest rebalance; empty if there was none.
  std::string first_cause() const;
  // Oldest first.
  std::vector<Rebalance> entries() const;

 private:
  struct Departure {
    std::string from;
    TimestampMs stopped_at = kNoTimestamp;
    bool is_listed = false;  // As a move to nobody, in an earlier rebalance.
  };

  void add_move(offsets_topic::PartitionMove move);

  const std::string group_id_;
  std::map<std::int64_t, Rebalance> entries_;
  Rebalance* current_ = nullptr;
  std::map<TopicPartition, Departure> departed_;
};

}  // namespace baton::coordinator
