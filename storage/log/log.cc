// The calls that the broker makes on a log. Those for a follower are in log_copying.cc and
// log_truncation.cc, and those of the store in log_upkeep.cc.
#include "storage/log/log.h"

#include <algorithm>
#include <utility>

#include "storage/log/time_search.h"
#include "storage/segments/rolling.h"
#include "storage/segments/segment_reader.h"

namespace baton::storage {

Result<Appended> Log::append(std::string_view bytes, LeaderEpoch leader_epoch, FirstSequence first_sequence) {
  BATON_ASSIGN(const BatchView batch, BatchView::parse(bytes));
  if (batch.size_bytes() != bytes.size()) {
    return fail(ErrorCode::kInvalidRecord, "an append takes exactly one batch");
  }
  if (bytes.size() > kMaxStoredBatchBytes) {
    return fail(ErrorCode::kMessageTooLarge, "a batch of {} bytes is above the limit of {}", bytes.size(),
                kMaxStoredBatchBytes);
  }
  const TimestampMs now = home_.store->options.clock();

  const std::scoped_lock lock(mutex_);
  BATON_TRY(status_locked());
  BATON_ASSIGN(const auto original, state_.producers.check(batch, first_sequence));
  if (original) return *original;
  BATON_TRY(check_back_pressure());

  const auto stamped = batch.stamped_header(end_offset_, leader_epoch);
  BATON_ASSIGN(const BatchHeaderView header, BatchHeaderView::parse({stamped.data(), stamped.size()}));
  BATON_TRY(make_room(header, now));
  const Boundary before = segments_.back()->summary().end;
  BATON_TRY(segments_.back()->append(header, batch.payload(), now));

  record(header, now);
  track_unsynced(before.position, before.after(header));
  queue_for_checkpoint();
  return Appended{.base_offset = header.base_offset(),
                  .end_offset = end_offset_,
                  .max_timestamp = header.max_timestamp()};
}

Status Log::check_back_pressure() const {
  const std::uint64_t waiting = home_.store->unsynced_bytes;
  if (!config_->back_pressure || waiting < home_.store->options.max_unsynced_bytes) return {};
  return fail(ErrorCode::kRequestTimedOut, "the disk is behind: {} bytes await a sync", waiting);
}

void Log::record(const BatchHeaderView& batch, TimestampMs now) {
  state_.record(batch, end_offset_, now);
  state_.producers.shrink_to(home_.store->options.max_producers_per_log);
  end_offset_ = batch.next_offset();
  if (home_.store->options.durability == Durability::kOs) apply_flush_settings(batch.record_count());
}

void Log::apply_flush_settings(Offset records) {
  const bool is_first = unflushed_records_ == 0;
  unflushed_records_ += records;
  if (unflushed_records_ >= config_->flush_records || config_->flush_delay == Millis::zero()) {
    unflushed_records_ = 0;
    awaited_flush_end_ = end_offset_;
    queue_for_sync();
  } else if (is_first && config_->flush_delay < home_.store->options.checkpoint_interval) {
    home_.store->request_sync(shared_from_this(), config_->flush_delay);
  }
}

Status Log::make_room(const BatchHeaderView& batch, TimestampMs now) {
  if (segments_.empty() || segments_.back()->is_head()) return roll();
  const SegmentSummary active = segments_.back()->summary();
  const bool is_closed =
      overflows(active, batch, *config_, home_.id) || has_aged_out(active, now, *config_, home_.id);
  return is_closed ? roll() : Status();
}

Status Log::roll() {
  auto next =
      std::make_shared<Segment>(home_, SegmentSummary{.base = end_offset_}, Segment::Origin::kUnflushed);
  has_folder_ = true;
  BATON_TRY(next->file_for_append());
  segments_.push_back(std::move(next));
  queue_for_checkpoint();
  return {};
}

void Log::track_unsynced(std::uint64_t from, Boundary to) {
  if (home_.store->options.durability == Durability::kOs) {
    if (durable_offset_ >= awaited_flush_end_) durable_offset_ = to.offset;
    return;
  }
  if (unsynced_.empty() || unsynced_.back().segment != segments_.back()) {
    unsynced_.push_back({.segment = segments_.back(), .from = from});
  }
  unsynced_.back().to = to;
  unsynced_bytes_ += to.position - from;
  home_.store->unsynced_bytes += to.position - from;
  queue_for_sync();
}

Result<ReadResult> Log::read(const ReadRequest& request) {
  while (true) {
    std::unique_lock lock(mutex_);
    BATON_TRY(status_locked());
    if (request.offset < state_.start_offset || request.offset > end_offset_) {
      return fail(ErrorCode::kOffsetOutOfRange, "offset {} is outside {}, which runs from {} to {}",
                  request.offset, to_string(home_.id), state_.start_offset, end_offset_);
    }
    const Offset limit = std::min(request.limit, end_offset_);
    if (request.offset >= limit) return ReadResult{.next_offset = request.offset};
    const auto segment = segment_from_locked(request.offset);
    if (!segment || segment->base() >= limit) return ReadResult{.next_offset = limit};
    lock.unlock();

    auto result = read_segment(*segment, request);
    collect_damage(std::span(&segment, 1));
    // The segment may have been dropped or replaced in the meantime.
    if (result || !segment->is_retired()) return result;
  }
}

void Log::collect_damage(std::span<const std::shared_ptr<Segment>> segments) {
  for (const auto& segment : segments) {
    DamageList found = segment->take_damage();
    if (!found.first()) continue;
    const std::scoped_lock lock(mutex_);
    if (!status_locked() || std::ranges::count(segments_, segment) == 0) continue;
    found.forget_before(state_.start_offset);
    if (!state_.damage.add(found)) continue;
    queue_for_sync();
    queue_for_checkpoint();
  }
}

std::shared_ptr<Segment> Log::segment_from(Offset offset) const {
  const std::scoped_lock lock(mutex_);
  return segment_from_locked(offset);
}

std::shared_ptr<Segment> Log::segment_from_locked(Offset offset) const {
  auto candidate = std::ranges::upper_bound(segments_, offset, {}, &Segment::base);
  if (candidate != segments_.begin()) --candidate;
  const auto found = std::find_if(candidate, segments_.end(), [offset](const auto& segment) {
    return segment->summary().end.offset > std::max(offset, segment->base());
  });
  return found == segments_.end() ? nullptr : *found;
}

bool Log::is_compacted() const {
  const std::scoped_lock lock(mutex_);
  return config_ && config_->compact;
}

Segments Log::segments() const {
  const std::scoped_lock lock(mutex_);
  return segments_;
}

Offset Log::start_offset() const {
  const std::scoped_lock lock(mutex_);
  return state_.start_offset;
}

Offset Log::end_offset() const {
  const std::scoped_lock lock(mutex_);
  return end_offset_;
}

Offset Log::durable_offset() const {
  const std::scoped_lock lock(mutex_);
  return durable_offset_;
}

Offset Log::committed_offset() const {
  const std::scoped_lock lock(mutex_);
  return std::clamp(state_.committed_offset, state_.start_offset, end_offset_);
}

Offset Log::compacted_offset() const {
  const std::scoped_lock lock(mutex_);
  return std::max(state_.compaction.clean_end, state_.start_offset);
}

std::optional<Offset> Log::first_damaged_offset() const {
  const std::scoped_lock lock(mutex_);
  return state_.damage.first();
}

std::uint64_t Log::size_bytes() const {
  const std::scoped_lock lock(mutex_);
  std::uint64_t total = 0;
  for (const auto& segment : segments_) total += segment->summary().size();
  return total;
}

Status Log::status() const {
  const std::scoped_lock lock(mutex_);
  return status_locked();
}

Status Log::status_locked() const {
  if (failure_) return std::unexpected(*failure_);
  if (home_.store->closed) return fail(ErrorCode::kKafkaStorageError, "{} is closed", to_string(home_.id));
  return {};
}

void Log::set_listener(std::function<void()> listener) {
  // The old listener is destroyed after the lock is released.
  auto other = listener ? std::make_shared<const std::function<void()>>(std::move(listener)) : nullptr;
  const std::scoped_lock lock(mutex_);
  listener_.swap(other);
}

void Log::set_high_watermark(Offset offset) {
  const std::scoped_lock lock(mutex_);
  high_watermark_ = offset;
  const Offset before = std::exchange(state_.committed_offset, offset);
  if (std::min(before, end_offset_) != std::min(offset, end_offset_) && status_locked())
    queue_for_checkpoint();
}

void Log::set_tombstone_limit(Offset offset) {
  const std::scoped_lock lock(mutex_);
  tombstone_limit_ = offset;
}

void Log::set_cleaning_limit(Offset offset) {
  const std::scoped_lock lock(mutex_);
  cleaning_limit_ = offset;
}

void Log::reconfigure(std::shared_ptr<const LogConfig> config) {
  BATON_CHECK(config != nullptr);
  const std::scoped_lock lock(mutex_);
  // The next append then asks for a sync by the new delay.
  if (config_ && config_->flush_delay != config->flush_delay) unflushed_records_ = 0;
  config_ = std::move(config);
}

EpochEnd Log::end_of_epoch(LeaderEpoch epoch, GapOwner gap_owner) const {
  const std::scoped_lock lock(mutex_);
  return state_.epochs.end_of(epoch, gap_owner, end_offset_);
}

LeaderEpoch Log::epoch_at(Offset offset) const {
  const std::scoped_lock lock(mutex_);
  return state_.epochs.at(offset);
}

Result<std::optional<TimedOffset>> Log::offset_for_time(TimestampMs time, Offset limit) {
  auto found = find_first_at_or_after(*this, time, limit);
  collect_damage(segments());
  return found;
}

Result<std::optional<TimedOffset>> Log::offset_of_max_timestamp(Offset limit) {
  auto found = find_max_timestamp(*this, limit);
  collect_damage(segments());
  return found;
}

Result<Offset> Log::delete_before(Offset offset) {
  const auto maintenance = lock_maintenance();
  {
    const std::scoped_lock lock(mutex_);
    BATON_TRY(status_locked());
    const Offset committed = std::max(state_.start_offset, std::min(durable_offset_, high_watermark_));
    if (offset < 0 || offset > committed) {
      return fail(ErrorCode::kOffsetOutOfRange, "cannot delete before offset {}: {} is committed up to {}",
                  offset, to_string(home_.id), committed);
    }
    if (segments_.empty()) return state_.start_offset;
  }
  BATON_TRY(drop_before(offset));
  BATON_TRY(home_.store->checkpoint_now(shared_from_this()));
  return start_offset();
}

}  // namespace baton::storage
