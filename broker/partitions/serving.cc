// What a partition does for producers and consumers.
#include <algorithm>
#include <condition_variable>
#include <utility>

#include "base/text.h"
#include "broker/partitions/followers.h"
#include "broker/partitions/partition.h"
#include "proto/record_batch.h"

namespace baton::broker {

Status Partition::append(std::string_view batch, LeaderEpoch leader_epoch, Acks acks,
                         Callback<Result<Stored>>& done, storage::FirstSequence first_sequence) {
  // The mutex spans the append and the wait's registration. Otherwise a failed sync could drop the batch in
  // between, and other records at its offsets would then pass for its commit.
  Lock lock(mutex_);
  BATON_TRY(check_leader(leader_epoch));
  const Result<storage::Appended> outcome = log_->append(batch, assigned_.epoch, first_sequence);
  if (!outcome) note_failed_write(outcome.error());
  BATON_ASSIGN(const storage::Appended appended, outcome);
  last_write_refused_ = false;
  if (followers_) followers_->wake_feeds();
  advance_high_watermark();
  traffic_.records_in += static_cast<std::uint64_t>(BatchView::trusted(batch).record_count());
  traffic_.bytes_in += batch.size();

  const bool stamped = BatchView::trusted(batch).timestamp_type() == TimestampType::kLogAppendTime;
  const Stored stored{.partition = index_,
                      .offset = appended.base_offset,
                      .append_time = stamped ? appended.max_timestamp : kNoTimestamp,
                      .start_offset = log_->start_offset()};
  if (acks == Acks::kAll && appended.end_offset > high_watermark_) {
    // Not always last: a repeated batch waits for its original.
    const auto place =
        std::ranges::upper_bound(uncommitted_, appended.end_offset, {}, &Uncommitted::end_offset);
    uncommitted_.insert(place, {appended.end_offset, stored, std::move(done)});
    return {};
  }
  lock.unlock();
  done(stored);
  return {};
}

Status Partition::check_quorum() const {
  const std::scoped_lock lock(mutex_);
  if (!followers_ || followers_->has_quorum()) return {};
  return fail(ErrorCode::kNotEnoughReplicas,
              "partition {} of topic {} needs {} replicas in sync (min.insync.replicas), and has fewer",
              index_, quote(topic_->name), replicated_->quorum);
}

Result<Bounds> Partition::bounds(LeaderEpoch leader_epoch) const {
  const std::scoped_lock lock(mutex_);
  BATON_TRY(check_leader(leader_epoch));
  BATON_TRY(log_->status());
  return current_bounds();
}

Result<Bounds> Partition::local_bounds() const {
  const std::scoped_lock lock(mutex_);
  BATON_TRY(log_->status());
  return current_bounds();
}

Bounds Partition::current_bounds() const {
  return {.start = std::min(log_->start_offset(), high_watermark_),
          .last_stable = high_watermark_,
          .high_watermark = high_watermark_};
}

Result<storage::ReadResult> Partition::read(const storage::ReadRequest& request) {
  Result<storage::ReadResult> read = log_->read(request);
  if (read || read.error().code != ErrorCode::kCorruptMessage) return read;
  const std::scoped_lock lock(mutex_);
  const auto is_sound_peer = [this](const Replica& replica) {
    return replica.node != assigned_.leader && replica.incarnation != kVoid;
  };
  if (!replicated_ || std::ranges::none_of(replicated_->state.in_sync, is_sound_peer)) return read;
  return fail(ErrorCode::kNotLeaderOrFollower, "{}; another replica is taking over", read.error().message);
}

Result<FoundOffset> Partition::find_offset(const OffsetQuery& query) {
  Lock lock(mutex_);
  BATON_TRY(check_leader(query.partition.leader_epoch));
  BATON_TRY(log_->status());
  const Bounds readable = current_bounds();
  const Offset limit = readable.limit(query.isolation);
  if (query.target == OffsetQuery::Target::kEarliest) {
    return FoundOffset{.offset = readable.start, .leader_epoch = log_->epoch_at(readable.start)};
  }
  // An answer could be lower than one that the leader before has given.
  if (followers_ && high_watermark_ < epoch_start_) {
    return fail(ErrorCode::kOffsetNotAvailable, "the partition's new leader does not know its end yet");
  }
  if (query.target == OffsetQuery::Target::kLatest)
    return FoundOffset{.offset = limit, .leader_epoch = assigned_.epoch};

  lock.unlock();
  BATON_ASSIGN(const auto found, query.target == OffsetQuery::Target::kTime
                                     ? log_->offset_for_time(query.time, limit)
                                     : log_->offset_of_max_timestamp(limit));
  return found.value_or(FoundOffset{});
}

Result<storage::EpochEnd> Partition::end_of_epoch(const EpochQuery& query) const {
  const std::scoped_lock lock(mutex_);
  BATON_TRY(check_leader(query.partition.leader_epoch));
  if (query.epoch < 0 || query.epoch > assigned_.epoch) return storage::EpochEnd{};
  return epoch_end(query.epoch, storage::GapOwner::kEarlierEpoch);
}

storage::EpochEnd Partition::epoch_end(LeaderEpoch epoch, storage::GapOwner gap_owner) const {
  return epoch == assigned_.epoch ? storage::EpochEnd{epoch, log_->end_offset()}
                                  : log_->end_of_epoch(epoch, gap_owner);
}

Result<Offset> Partition::delete_before(Offset offset) {
  BATON_ASSIGN(const Bounds readable, bounds(kNoEpoch));
  BATON_ASSIGN(const Offset start,
               log_->delete_before(offset == RecordCut::kAtHighWatermark ? readable.high_watermark : offset));
  const std::scoped_lock lock(mutex_);
  notify_watchers();
  if (followers_) followers_->wake_feeds();
  return start;
}

Status Partition::await_start(Offset start, Instant deadline) {
  struct Waiter final : PartitionWatcher {
    void on_partition_changed() override { changed.notify_one(); }
    std::condition_variable changed;
  } waiter;

  Lock lock(mutex_);
  watchers_.push_back(&waiter);
  const bool is_over = waiter.changed.wait_until(
      lock, deadline, [&] { return !followers_ || followers_->least_start() >= start; });
  std::erase(watchers_, &waiter);
  if (is_over) return check_leader(kNoEpoch);
  return fail(ErrorCode::kRequestTimedOut, "the leader has deleted the records, but a follower has yet to");
}

}  // namespace baton::broker
