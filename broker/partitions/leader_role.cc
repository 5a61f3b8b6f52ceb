#include "broker/partitions/leader_role.h"

#include <algorithm>
#include <utility>

#include "base/server/work_queue.h"
#include "base/text.h"
#include "proto/record_batch.h"

namespace baton::broker {
namespace {

constexpr Millis kDeletionTimeout{20'000};
constexpr Millis kLongestStall{3000};

}  // namespace

LeaderRole::LeaderRole(LocalReplica& replica, LeaderEpoch epoch)
    : replica_(replica), epoch_(epoch), epoch_start_(replica.log->end_offset()) {
  BATON_CHECK(!replica.is_being_changed);
  note_assignment();
  mark_end();
}

Status LeaderRole::check_quorum() const {
  if (!followers_ || followers_->has_quorum()) return {};
  return fail(ErrorCode::kNotEnoughReplicas,
              "partition {} of topic {} needs {} replicas in sync (min.insync.replicas), and has fewer",
              replica_.index, quote(replica_.topic->name), replica_.assignment->quorum);
}

Status LeaderRole::check_commits() {
  BATON_TRY(replica_.log->status());
  BATON_TRY(check_quorum());
  mark_end();
  const Instant long_ago = replica_.node.clock.now() - kLongestStall;
  if (refused_at_ && *refused_at_ > long_ago)
    return fail(ErrorCode::kKafkaStorageError, "the disk refuses appends");
  if (replica_.commits.high_watermark() >= marked_end_ || marked_at_ > long_ago) return {};
  return fail(ErrorCode::kRequestTimedOut, "records have waited over {} ms for a disk or a follower",
              kLongestStall.count());
}

void LeaderRole::mark_end() {
  if (replica_.commits.high_watermark() < marked_end_ && replica_.log->end_offset() >= marked_end_) return;
  marked_end_ = replica_.log->end_offset();
  marked_at_ = replica_.node.clock.now();
}

Result<CommitQueue::Waiter> LeaderRole::append(std::string_view batch, const storage::AppendRules& rules) {
  const Result<storage::Appended> appended = replica_.log->append(batch, epoch_, rules);
  replica_.note_write(appended ? Status() : std::unexpected(appended.error()));
  const bool is_refused = !appended && appended.error().code == ErrorCode::kKafkaStorageError;
  refused_at_ = is_refused ? std::optional(replica_.node.clock.now()) : std::nullopt;
  BATON_TRY(appended);
  note_growth();

  const bool is_stamped = BatchView::trusted(batch).timestamp_type() == TimestampType::kLogAppendTime;
  return CommitQueue::Waiter{appended->end_offset,
                             {.partition = replica_.index,
                              .offset = appended->base_offset,
                              .append_time = is_stamped ? appended->max_timestamp : kNoTimestamp,
                              .start_offset = replica_.log->start_offset()}};
}

void LeaderRole::note_growth() {
  if (replica_.commits.high_watermark() >= marked_end_) mark_end();
  if (followers_) followers_->wake_feeds();
  replica_.commit_up_to(commit_limit());
}

Result<bool> LeaderRole::seal(std::vector<AbortedOnPromotion>& aborted) {
  if (replica_.mirror_phase != MirrorLink::Phase::kSealing || replica_.is_being_changed) return false;
  for (const storage::ProducerState& producer : replica_.log->producers()) {
    if (producer.open_since == kNoOffset) continue;
    const Marker abort{producer.id, producer.epoch, false, producer.last_transaction};
    BATON_TRY(append(marker_batch(abort, wall_now()), {.is_forced = true}));
    aborted.push_back({replica_.index, producer.id, producer.open_since});
  }
  return replica_.commits.high_watermark() == replica_.log->end_offset();
}

Result<Bounds> LeaderRole::bounds() const {
  BATON_TRY(replica_.log->status());
  return replica_.bounds();
}

Result<FoundOffset> LeaderRole::earliest_offset() const {
  BATON_ASSIGN(const Bounds readable, bounds());
  return FoundOffset{.offset = readable.start, .leader_epoch = replica_.log->epoch_at(readable.start)};
}

Result<FoundOffset> LeaderRole::latest_offset(Isolation isolation) const {
  BATON_ASSIGN(const Bounds readable, bounds());
  // An answer could be lower than one that the leader before has given.
  if (followers_ && readable.high_watermark < epoch_start_)
    return fail(ErrorCode::kOffsetNotAvailable, "the partition's new leader does not know its end yet");
  return FoundOffset{.offset = readable.limit(isolation), .leader_epoch = epoch_};
}

storage::EpochEnd LeaderRole::end_of_epoch(LeaderEpoch epoch) const {
  return epoch < 0 || epoch > epoch_ ? storage::EpochEnd{}
                                     : epoch_end(epoch, storage::GapOwner::kEarlierEpoch);
}

storage::EpochEnd LeaderRole::epoch_end(LeaderEpoch epoch, storage::GapOwner gap_owner) const {
  return epoch == epoch_ ? storage::EpochEnd{epoch, replica_.log->end_offset()}
                         : replica_.log->end_of_epoch(epoch, gap_owner);
}

Status LeaderRole::spread_deletion(Offset start, Callback<Result<Offset>>& done) {
  replica_.notify_watchers();
  if (followers_) followers_->wake_feeds();
  if (deletions_.size() >= WorkQueue::kMaxWaiting) return WorkQueue::too_busy();
  deletions_.push_back({start, replica_.node.clock.now() + kDeletionTimeout, std::move(done)});
  return {};
}

Result<CopyVerdict> LeaderRole::attach(const Self& follower, const CopyEnd& copy, PartitionWatcher& feed) {
  BATON_TRY(replica_.log->status());
  if (followers_) {
    // It is about to take over, and must not cut its sound copy to match a damaged one.
    if (replica_.health.is_unsound() && followers_->is_recorded(follower.replica))
      return fail(ErrorCode::kNotLeaderOrFollower, "the leader's copy is damaged");
    const CopyVerdict verdict = judge(copy);
    if (!verdict.is_accepted() || followers_->attach(follower, feed, copy.progress, now())) return verdict;
  }
  return fail(ErrorCode::kNotLeaderOrFollower,
              "node {} holds no replica of the partition, or has started again", follower.replica.node);
}

// Two logs that hold one offset under one epoch are the same up to there.
CopyVerdict LeaderRole::judge(const CopyEnd& copy) const {
  const Offset start = replica_.log->start_offset();
  if (copy.last_epoch == kNoEpoch) {
    const bool fits = copy.offset >= start && copy.offset <= replica_.log->end_offset();
    return fits ? CopyVerdict{} : CopyVerdict{.restart_at = start};
  }
  const storage::EpochEnd own = epoch_end(copy.last_epoch, storage::GapOwner::kLaterEpoch);
  if (own.epoch != copy.last_epoch || own.end_offset < copy.offset) return {.shared_until = own};
  return copy.offset >= start ? CopyVerdict{} : CopyVerdict{.restart_at = start};
}

void LeaderRole::detach(const PartitionWatcher& feed) {
  if (followers_) followers_->detach(feed);
}

void LeaderRole::acknowledge(const PartitionWatcher& feed, const CopyProgress& progress) {
  if (followers_) followers_->acknowledge(feed, progress, now());
}

Result<LeaderRole::FeedBounds> LeaderRole::feed_bounds(const PartitionWatcher& feed) const {
  if (!followers_ || !followers_->is_attached(feed))
    return fail(ErrorCode::kNotLeaderOrFollower, "the partition's leader or replicas changed");
  return FeedBounds{
      .bounds = {replica_.log->start_offset(), replica_.commits.high_watermark(), replica_.tombstone_limit},
      .end = replica_.log->end_offset(),
      .is_awaited = followers_->is_awaited(feed),
      .is_move = followers_->is_moving(feed)};
}

void LeaderRole::note_assignment() {
  if (const auto& assignment = replica_.assignment) {
    if (!followers_)
      followers_ =
          std::make_unique<Followers>(replica_.node.self.replica.node, replica_.node.lag_limits, now());
    followers_->update(assignment->state, assignment->revision, assignment->quorum, now());
  } else if (followers_) {
    followers_->wake_feeds();
    followers_.reset();
  }
}

void LeaderRole::check_followers(const Roster& roster) {
  if (!followers_) return;
  followers_->check(roster, now());
  mark_end();
  const Offset compacted_everywhere =
      std::min(followers_->least_compacted(), replica_.log->compacted_offset());
  // It falls when a replica joins, which may copy a transaction's records long before it copies their marker.
  if (compacted_everywhere == replica_.tombstone_limit) return;
  replica_.set_tombstone_limit(compacted_everywhere);
  followers_->wake_feeds();
}

std::vector<Task> LeaderRole::take_finished_deletions() {
  std::vector<Task> answers;
  for (Deletion& deletion : deletions_) {
    Result<Offset> outcome = deletion.start;
    if (followers_ && followers_->least_start() < deletion.start) {
      if (replica_.node.clock.now() < deletion.deadline) break;
      outcome =
          fail(ErrorCode::kRequestTimedOut, "the leader has deleted the records, but a follower has yet to");
    }
    answers.emplace_back(std::bind_front(std::move(deletion.done), std::move(outcome)));
  }
  deletions_.erase(deletions_.begin(), deletions_.begin() + std::ssize(answers));
  return answers;
}

std::vector<Task> LeaderRole::resign(const Failure& reason) {
  if (followers_) followers_->wake_feeds();
  std::vector<Task> answers;
  for (CommitQueue::Waiter& append : replica_.commits.take_all())
    answers.emplace_back(std::bind_front(std::move(append.done), std::unexpected(reason)));
  for (Deletion& deletion : deletions_)
    answers.emplace_back(std::bind_front(std::move(deletion.done), std::unexpected(reason)));
  return answers;
}

}  // namespace baton::broker
