#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "client/consumer/context.h"
#include "client/consumer/topic_watch.h"

namespace baton::client {

// Meets each partition's Need: finds its commit or an end of its log, or checks its position with a new
// leader. Partitions with the same need share a call.
class PositionFinder {
 public:
  PositionFinder(Context& context, TopicWatch& watch) : context_(context), watch_(watch) {}

  void add(const PartitionPtr& partition);
  void advance();

 private:
  // A partition as it was when a call went out.
  struct Question {
    PartitionPtr partition;
    std::uint64_t version;

    bool still_stands() const { return partition->version == version; }
  };
  using Questions = std::vector<Question>;

  // The partitions that wait for one kind of call, and the one such call that is under way.
  struct Lane {
    std::set<PartitionPtr> waiting;
    Pending call;
  };

  Lane* lane_for(Need need);
  // Asks about the lane's partitions, unless it is busy.
  void start(Lane& lane, Pending (PositionFinder::*ask)(Questions));
  Instant deadline() const { return deadline_after(context_.options.request_timeout); }

  Pending find_commits(Questions questions);
  Pending find_ends(Questions questions);
  Pending validate(Questions questions);
  void start_from(const PartitionPtr& partition, StoredOffset stored);
  void start_without_commit(const PartitionPtr& partition, bool added_later);
  void start_at_end(const PartitionPtr& partition, Offset end, Commit& beginnings);
  void check_against_epoch_end(const PartitionPtr& partition, Position end);

  Context& context_;
  TopicWatch& watch_;
  Lane commits_;
  Lane ends_;
  Lane validations_;
};

}  // namespace baton::client
