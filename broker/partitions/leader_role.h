#pragma once

#include <memory>
#include <vector>

#include "broker/partitions/followers.h"
#include "broker/partitions/local_replica.h"

namespace baton::broker {

// What a partition does while this node leads it, for one epoch: it takes appends, tells clients its bounds,
// and feeds its followers. Reach it through Partition::as_leader().
class LeaderRole {
 public:
  struct FeedBounds {
    LeaderBounds bounds;
    Offset end = 0;
    bool is_awaited = false;  // Commits wait for the follower.
    bool is_move = false;     // The move rate applies.
  };

  LeaderRole(LocalReplica& replica, LeaderEpoch epoch);

  // For clients.

  // Fails if too few replicas are healthy for an append to be committed.
  Status check_quorum() const;
  // Fails if that does, if the log refuses appends, or if commits have stood still for some seconds.
  Status check_commits();
  // The caller gives the result its callback, and adds it to the CommitQueue.
  Result<CommitQueue::Waiter> append(std::string_view batch, const storage::AppendRules& rules);
  Result<Bounds> bounds() const;
  Result<FoundOffset> earliest_offset() const;
  Result<FoundOffset> latest_offset(Isolation isolation) const;
  storage::EpochEnd end_of_epoch(LeaderEpoch epoch) const;
  // The log now begins at `start`. Takes `done`, and calls it once the healthy in-sync followers have deleted
  // as much, since until then a failover could bring the records back.
  Status spread_deletion(Offset start, Callback<Result<Offset>>& done);

  // For a mirror.

  // Aborts the open transactions of a topic that is being sealed, and adds them to `aborted`. Returns whether
  // the whole log is committed.
  Result<bool> seal(std::vector<AbortedOnPromotion>& aborted);
  // The log has grown without append().
  void note_growth();

  // For followers.

  // If the copy is accepted, `feed` stands for the follower, and hears of appends, until it is detached.
  Result<CopyVerdict> attach(const Self& follower, const CopyEnd& copy, PartitionWatcher& feed);
  void detach(const PartitionWatcher& feed);
  void acknowledge(const PartitionWatcher& feed, const CopyProgress& progress);
  // Fails once the feed has lost its place. If it succeeds after a read, what was read is this epoch's.
  Result<FeedBounds> feed_bounds(const PartitionWatcher& feed) const;

  // For the partition.

  // Null if the partition has no other replicas.
  Followers* followers() const { return followers_.get(); }
  Offset commit_limit() const { return followers_ ? followers_->commit_limit() : storage::kNoLimit; }
  void note_assignment();
  void check_followers(const Roster& roster);
  // Each gives callbacks to run once the mutex is released. The second ends the role.
  std::vector<Task> take_finished_deletions();
  std::vector<Task> resign(const Failure& reason);

 private:
  struct Deletion {
    Offset start = 0;
    Instant deadline;
    Callback<Result<Offset>> done;
  };

  CopyVerdict judge(const CopyEnd& copy) const;
  storage::EpochEnd epoch_end(LeaderEpoch epoch, storage::GapOwner gap_owner) const;
  void mark_end();
  LeaderNow now() const { return {replica_.node.clock.now(), replica_.log->end_offset()}; }

  LocalReplica& replica_;
  const LeaderEpoch epoch_;
  const Offset epoch_start_;
  std::unique_ptr<Followers> followers_;
  // Where the log ended at that time. It moves on once that has been committed.
  Offset marked_end_ = 0;
  Instant marked_at_;
  std::optional<Instant> refused_at_;  // When the disk refused the last append.
  std::vector<Deletion> deletions_;    // Oldest first, and so by start and by deadline.
};

}  // namespace baton::broker
