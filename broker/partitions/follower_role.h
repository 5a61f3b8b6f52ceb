#pragma once

#include <optional>

#include "broker/partitions/local_replica.h"

namespace baton::broker {

// What a partition does while this node copies it from one leader, for one epoch. Reach it through
// Partition::as_follower().
class FollowerRole {
 public:
  explicit FollowerRole(LocalReplica& replica) : replica_(replica) {}

  // Fails while the copy is being changed.
  Result<CopyEnd> copy_end() const;
  // What consumers may read here. Fails unless the copy is in sync, since another may have records that an
  // unclean election has undone.
  Result<Bounds> bounds() const;
  CopyProgress progress() const { return replica_.progress(); }

  // Where to cut the copy, given the leader's last epoch that it may share. If that would drop committed
  // records, it fails, and the leader is made to step down.
  Result<Offset> find_cut(const storage::EpochEnd& shared);
  // Returns the offset before which the copy can now be deleted, if the leader has deleted more.
  std::optional<Offset> adopt(const LeaderBounds& bounds);

  Offset commit_limit() const { return replica_.is_being_changed ? kNoOffset : leader_high_watermark_; }

 private:
  LocalReplica& replica_;
  Offset leader_high_watermark_ = 0;
};

}  // namespace baton::broker
