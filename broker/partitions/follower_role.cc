#include "broker/partitions/follower_role.h"

#include <algorithm>

#include "base/server/log.h"

namespace baton::broker {

Result<CopyEnd> FollowerRole::copy_end() const {
  if (replica_.is_being_changed) return fail(ErrorCode::kNotLeaderOrFollower, "the copy is being changed");
  const Offset end = replica_.log->end_offset();
  const CopyProgress reached = progress();
  return CopyEnd{end, end > reached.start ? replica_.log->epoch_at(end - 1) : kNoEpoch, reached};
}

Result<Bounds> FollowerRole::bounds() const {
  if (replica_.assignment->state.is_in_sync(replica_.node.self.replica)) return replica_.bounds();
  return fail(ErrorCode::kNotLeaderOrFollower, "this node's copy is not in sync");
}

Result<Offset> FollowerRole::find_cut(const storage::EpochEnd& shared) {
  const storage::EpochEnd own = replica_.log->end_of_epoch(shared.epoch, storage::GapOwner::kLaterEpoch);
  const Offset cut = std::max<Offset>(std::min(shared.end_offset, own.end_offset), 0);

  // An unclean election would have taken this copy out of the in-sync set. So the leader's disk has lost
  // records without noticing, as when it is restored from a snapshot.
  if (cut < replica_.commits.high_watermark() &&
      replica_.assignment->state.is_in_sync(replica_.node.self.replica)) {
    replica_.health.note_leader_lacks_committed_records();
    log::error("the leader of {} lacks the committed records from offset {} on, and must give way",
               replica_.name(), cut);
    return fail(ErrorCode::kKafkaStorageError, "the leader lacks committed records");
  }
  log::info("{} differs from its leader's from offset {} on, and is cut there", replica_.name(), cut);
  return cut;
}

std::optional<Offset> FollowerRole::adopt(const LeaderBounds& bounds) {
  leader_high_watermark_ = bounds.high_watermark;
  if (bounds.tombstone_limit != replica_.tombstone_limit)
    replica_.set_tombstone_limit(bounds.tombstone_limit);
  const Offset start = std::min({bounds.start, bounds.high_watermark, replica_.log->durable_offset()});
  return start > replica_.log->start_offset() ? std::optional(start) : std::nullopt;
}

}  // namespace baton::broker
