// What a partition does for its followers.
#include <algorithm>
#include <utility>

#include "broker/partitions/followers.h"
#include "broker/partitions/partition.h"

namespace baton::broker {

Result<CopyVerdict> Partition::attach(const Self& follower, LeaderEpoch leader_epoch, const CopyEnd& copy,
                                      PartitionWatcher& feed) {
  Lock lock(mutex_);
  BATON_TRY(check_leader(leader_epoch));
  BATON_TRY(log_->status());
  const auto not_a_replica = [&] {
    return fail(ErrorCode::kNotLeaderOrFollower,
                "node {} holds no replica of the partition, or has started again", follower.replica.node);
  };
  if (!followers_) return not_a_replica();
  // It is about to take over, and must not cut its sound copy to match a damaged one.
  if (is_unsound() && followers_->is_recorded(follower.replica)) {
    return fail(ErrorCode::kNotLeaderOrFollower, "the leader's copy is damaged");
  }

  if (const CopyVerdict verdict = judge(copy); !verdict.is_accepted()) return verdict;
  if (!followers_->attach(follower, feed, copy.progress, leader_now())) return not_a_replica();
  finish_change(std::move(lock));
  return CopyVerdict{};
}

// Two logs that hold one offset under one epoch are the same up to there.
CopyVerdict Partition::judge(const CopyEnd& copy) const {
  const Offset start = log_->start_offset();
  if (copy.last_epoch == kNoEpoch) {
    const bool fits = copy.offset >= start && copy.offset <= log_->end_offset();
    return fits ? CopyVerdict{} : CopyVerdict{.restart_at = start};
  }
  const storage::EpochEnd own = epoch_end(copy.last_epoch, storage::GapOwner::kLaterEpoch);
  if (own.epoch != copy.last_epoch || own.end_offset < copy.offset) return {.shared_until = own};
  return copy.offset >= start ? CopyVerdict{} : CopyVerdict{.restart_at = start};
}

void Partition::detach(const PartitionWatcher& feed) {
  Lock lock(mutex_);
  if (!followers_) return;
  followers_->detach(feed);
  finish_change(std::move(lock));
}

void Partition::acknowledge(const PartitionWatcher& feed, const CopyProgress& progress) {
  Lock lock(mutex_);
  if (!followers_) return;
  const Offset least_start = followers_->least_start();
  followers_->acknowledge(feed, progress, leader_now());
  if (followers_->least_start() != least_start) notify_watchers();
  finish_change(std::move(lock));
}

Result<Partition::FeedBounds> Partition::feed_bounds(const PartitionWatcher& feed) const {
  const std::scoped_lock lock(mutex_);
  if (!followers_ || !followers_->is_attached(feed)) {
    return fail(ErrorCode::kNotLeaderOrFollower, "the partition's leader or replicas changed");
  }
  return FeedBounds{.bounds = {log_->start_offset(), high_watermark_, tombstone_limit_},
                    .end = log_->end_offset(),
                    .is_awaited = followers_->is_awaited(feed),
                    .is_move = followers_->is_moving(feed)};
}

bool Partition::fence(LeaderEpoch latest) {
  Lock lock(mutex_);
  if (latest <= assigned_.epoch) return false;
  if (!leads()) return true;
  fenced_in_ = assigned_.epoch;
  finish_role_change(std::move(lock), {ErrorCode::kNotLeaderOrFollower, "the partition has a new leader"});
  return true;
}

void Partition::organise_followers() {
  if (!leads() || !replicated_) {
    if (followers_) std::exchange(followers_, nullptr)->wake_feeds();
    return;
  }
  const LeaderNow now = leader_now();
  if (!followers_) followers_ = std::make_unique<Followers>(assigned_.leader, host_.lag_limits(), now);
  followers_->update(replicated_->state, replicated_->revision, replicated_->quorum, now);
  // Whoever awaits a follower that has left the set need wait no longer.
  notify_watchers();
}

LeaderNow Partition::leader_now() const { return {steady_now(), log_->end_offset()}; }

void Partition::share_compaction() {
  const Offset everywhere = followers_->least_compacted();
  if (everywhere > tombstone_limit_ &&
      advance_tombstone_limit(std::min(everywhere, log_->compacted_offset()))) {
    followers_->wake_feeds();
  }
}

bool Partition::advance_tombstone_limit(Offset limit) {
  if (limit <= tombstone_limit_) return false;
  tombstone_limit_ = limit;
  log_->set_tombstone_limit(limit);
  return true;
}

}  // namespace baton::broker
