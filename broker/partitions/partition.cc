#include "broker/partitions/partition.h"

#include <algorithm>
#include <utility>

namespace baton::broker {

Partition::Partition(PartitionIndex index, std::shared_ptr<storage::PartitionLog> log)
    : index_(index), log_(std::move(log)), high_watermark_(log_->durable_offset()) {}

std::shared_ptr<Partition> Partition::create(PartitionIndex index,
                                             std::shared_ptr<storage::PartitionLog> log) {
  std::shared_ptr<Partition> partition(new Partition(index, std::move(log)));
  partition->log_->set_listener([weak = std::weak_ptr(partition)] {
    if (const auto alive = weak.lock()) alive->on_log_changed();
  });
  return partition;
}

void Partition::set_leadership(bool leads, LeaderEpoch epoch) {
  std::unique_lock lock(mutex_);
  if (leads == leads_ && epoch == epoch_) return;
  leads_ = leads;
  epoch_ = epoch;
  fail_uncommitted(std::move(lock), {ErrorCode::kNotLeaderOrFollower, "the partition's leader changed"});
}

void Partition::close(const Failure& reason) {
  std::unique_lock lock(mutex_);
  closed_ = std::make_unique<const Failure>(reason);
  fail_uncommitted(std::move(lock), reason);
}

Status Partition::append(std::string_view batch, LeaderEpoch leader_epoch, Acks acks,
                         Callback<Result<Stored>>& done) {
  // The mutex spans the append and the wait's registration. Otherwise a failed sync could drop the batch in
  // between, and other records at its offsets would then pass for its commit.
  std::unique_lock lock(mutex_);
  BATON_TRY(check_leader(leader_epoch));
  BATON_ASSIGN(const storage::Appended appended, log_->append(batch, epoch_));
  advance_high_watermark();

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

Result<Bounds> Partition::bounds(LeaderEpoch leader_epoch) const {
  const std::scoped_lock lock(mutex_);
  BATON_TRY(check_leader(leader_epoch));
  BATON_TRY(log_->status());
  return Bounds{.start = std::min(log_->start_offset(), high_watermark_),
                .last_stable = high_watermark_,
                .high_watermark = high_watermark_};
}

Result<FoundOffset> Partition::find_offset(const OffsetQuery& query) {
  BATON_ASSIGN(const Bounds readable, bounds(query.partition.leader_epoch));
  const Offset limit = readable.limit(query.isolation);
  if (query.target == OffsetQuery::Target::kEarliest) {
    return FoundOffset{.offset = readable.start, .leader_epoch = log_->epoch_at(readable.start)};
  }
  if (query.target == OffsetQuery::Target::kLatest) {
    const std::scoped_lock lock(mutex_);
    return FoundOffset{.offset = limit, .leader_epoch = epoch_};
  }
  BATON_ASSIGN(const auto found, query.target == OffsetQuery::Target::kTime
                                     ? log_->offset_for_time(query.time, limit)
                                     : log_->offset_of_max_timestamp(limit));
  return found.value_or(FoundOffset{});
}

Result<storage::EpochEnd> Partition::end_of_epoch(const EpochQuery& query) const {
  const std::scoped_lock lock(mutex_);
  BATON_TRY(check_leader(query.partition.leader_epoch));
  if (query.epoch < 0 || query.epoch > epoch_) return storage::EpochEnd{};
  if (query.epoch == epoch_) return storage::EpochEnd{epoch_, log_->end_offset()};
  return log_->end_of_epoch(query.epoch);
}

Result<Offset> Partition::delete_before(Offset offset) {
  BATON_ASSIGN(const Bounds readable, bounds(kNoEpoch));
  BATON_ASSIGN(const Offset start,
               log_->delete_before(offset == RecordCut::kAtHighWatermark ? readable.high_watermark : offset));
  const std::scoped_lock lock(mutex_);
  notify_watchers();
  return start;
}

void Partition::watch(Watcher& watcher) {
  const std::scoped_lock lock(mutex_);
  watchers_.push_back(&watcher);
}

void Partition::unwatch(Watcher& watcher) {
  const std::scoped_lock lock(mutex_);
  std::erase(watchers_, &watcher);
}

void Partition::on_log_changed() {
  std::unique_lock lock(mutex_);
  if (const Status online = log_->status(); !online) {
    fail_uncommitted(std::move(lock), online.error());
    return;
  }
  advance_high_watermark();
  const auto rest = std::ranges::upper_bound(uncommitted_, high_watermark_, {}, &Uncommitted::end_offset);
  std::vector<Uncommitted> committed(std::move_iterator(uncommitted_.begin()), std::move_iterator(rest));
  uncommitted_.erase(uncommitted_.begin(), rest);
  lock.unlock();
  for (Uncommitted& append : committed) append.done(append.stored);
}

void Partition::fail_uncommitted(std::unique_lock<std::mutex> lock, const Failure& reason) {
  notify_watchers();
  std::vector<Uncommitted> failed = std::exchange(uncommitted_, {});
  lock.unlock();
  for (Uncommitted& append : failed) append.done(std::unexpected(reason));
}

Status Partition::check_leader(LeaderEpoch leader_epoch) const {
  if (closed_) return std::unexpected(*closed_);
  if (leader_epoch != kNoEpoch && leader_epoch != epoch_) {
    return fail(leader_epoch < epoch_ ? ErrorCode::kFencedLeaderEpoch : ErrorCode::kUnknownLeaderEpoch,
                "the partition's leader epoch is {}, not {}", epoch_, leader_epoch);
  }
  if (!leads_) return fail(ErrorCode::kNotLeaderOrFollower, "this node does not lead the partition");
  return {};
}

void Partition::advance_high_watermark() {
  const Offset durable = log_->durable_offset();
  if (durable <= high_watermark_) return;
  high_watermark_ = durable;
  notify_watchers();
}

void Partition::notify_watchers() {
  for (Watcher* watcher : watchers_) watcher->on_partition_changed();
}

}  // namespace baton::broker
