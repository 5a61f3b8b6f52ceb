// The calls that the store makes on a log: syncing, checkpoints, recovery and cleaning.
#include <algorithm>
#include <utility>

#include "base/server/log.h"
#include "storage/log/log.h"
#include "storage/segments/rolling.h"

namespace baton::storage {
namespace {

// Gives a passing fault the time to pass.
constexpr Millis kRecoveryDelay{1000};

}  // namespace

void Log::quiesce() {
  const auto maintenance = lock_maintenance();
  const std::scoped_lock lock(mutex_);
}

std::unique_lock<std::mutex> Log::interrupt_maintenance() {
  ++interruptions_;
  auto maintenance = lock_maintenance();
  --interruptions_;
  return maintenance;
}

void Log::abandon() {
  {
    const std::scoped_lock lock(mutex_);
    phase_ = Phase::kAbandoned;
    failure_ = std::make_unique<Failure>(
        Failure{ErrorCode::kKafkaStorageError, fmt::format("{} has been deleted", to_string(home_.id))});
  }
  const auto maintenance = lock_maintenance();
  const std::scoped_lock lock(mutex_);
  retire_segments();
}

bool Log::is_abandoned() const {
  const std::scoped_lock lock(mutex_);
  return phase_ == Phase::kAbandoned;
}

void Log::retire_segments() {
  for (const auto& segment : std::exchange(segments_, {})) segment->retire();
  for (const auto& segment : std::exchange(dropped_, {})) segment->retire();
  unsynced_.clear();
}

void Log::queue_for_sync() {
  if (!std::exchange(queued_for_sync_, true)) home_.store->request_sync(shared_from_this(), Millis::zero());
}

Backlog Log::take_backlog() {
  const std::scoped_lock lock(mutex_);
  queued_for_sync_ = false;
  const bool trusts_page_cache = home_.store->options.durability == Durability::kOs;
  if (trusts_page_cache) {
    unsynced_ = unflushed_ranges();
    unflushed_records_ = 0;
  }
  if (phase_ != Phase::kOnline) unsynced_.clear();
  return {.log = shared_from_this(),
          .incarnation = state_.incarnation,
          .end_offset = end_offset_,
          .ranges = std::exchange(unsynced_, {}),
          .may_be_journaled = !trusts_page_cache,
          .bytes = std::exchange(unsynced_bytes_, 0)};
}

void Log::finish_sync(const Backlog& backlog) {
  home_.store->unsynced_bytes -= backlog.bytes;
  if (!backlog.status) return go_offline(backlog.incarnation, backlog.status.error());
  const std::scoped_lock lock(mutex_);
  if (phase_ != Phase::kOnline || backlog.incarnation != state_.incarnation) return;
  if (home_.store->options.durability == Durability::kOs) {
    const bool is_awaited = backlog.end_offset < awaited_flush_end_;
    durable_offset_ = is_awaited ? std::max(durable_offset_, backlog.end_offset) : end_offset_;
  } else if (!backlog.ranges.empty()) {
    durable_offset_ = backlog.ranges.back().to.offset;
  }
}

std::vector<Backlog::Range> Log::unflushed_ranges() const {
  std::vector<Backlog::Range> ranges;
  for (const auto& segment : segments_) {
    const Boundary end = segment->summary().end;
    if (!segment->is_flushed_to(end.position)) ranges.push_back({.segment = segment, .to = end});
  }
  return ranges;
}

void Log::notify() {
  std::unique_lock lock(mutex_);
  const Phase announced = phase_;
  const auto listener = listener_;
  lock.unlock();
  if (listener && announced != Phase::kAbandoned) (*listener)();
  if (announced != Phase::kFailed) return;

  lock.lock();
  if (phase_ != Phase::kFailed) return;
  phase_ = Phase::kAwaitingRecovery;
  home_.store->request_checkpoint(shared_from_this(), kRecoveryDelay);
}

void Log::request_checkpoint() {
  const std::scoped_lock lock(mutex_);
  queue_for_checkpoint();
}

void Log::queue_for_checkpoint() {
  if (std::exchange(queued_for_checkpoint_, true)) return;
  home_.store->request_checkpoint(shared_from_this(), home_.store->options.checkpoint_interval);
}

void Log::leave_checkpoint_queue() {
  const std::scoped_lock lock(mutex_);
  queued_for_checkpoint_ = false;
}

Result<Snapshot> Log::snapshot() {
  const std::scoped_lock lock(mutex_);
  if (phase_ != Phase::kOnline && phase_ != Phase::kRestored) return std::unexpected(*failure_);
  Snapshot snapshot{.unflushed = {.log = shared_from_this(),
                                  .incarnation = state_.incarnation,
                                  .ranges = unflushed_ranges()},
                    .dropped = dropped_};
  std::vector<SegmentSummary> summaries;
  summaries.reserve(segments_.size());
  for (const auto& segment : segments_) {
    summaries.push_back(segment->summary());
    if (segment->is_swap()) snapshot.swaps.push_back(segment);
  }
  snapshot.point = encode_recovery_point(state_, summaries);
  return snapshot;
}

Status Log::finish_checkpoint(const Snapshot& snapshot) {
  // Removals come first, because a swap file takes the name of a dropped segment.
  for (const auto& segment : snapshot.dropped) BATON_TRY(segment->remove());
  for (const auto& segment : snapshot.swaps) BATON_TRY(segment->take_place());
  if (!snapshot.dropped.empty()) BATON_TRY(home_.store->files.sync_folder(home_.folder()));

  const std::scoped_lock lock(mutex_);
  if (phase_ == Phase::kAbandoned) return {};
  dropped_.erase(dropped_.begin(), dropped_.begin() + std::ssize(snapshot.dropped));
  if (phase_ == Phase::kRestored) {
    log::info("{} is back online, and ends at offset {}", to_string(home_.id), end_offset_);
    phase_ = Phase::kOnline;
    failure_.reset();
    queue_for_sync();
  }
  return {};
}

void Log::go_offline(std::uint32_t incarnation, const Failure& cause) {
  const std::scoped_lock lock(mutex_);
  if (incarnation != state_.incarnation || (phase_ != Phase::kOnline && phase_ != Phase::kRestored)) return;
  recovery_limit_ = durable_offset_;
  fail_locked(cause);
}

Status Log::or_go_offline(Status outcome) {
  const std::scoped_lock lock(mutex_);
  if (outcome || phase_ != Phase::kOnline) return outcome;
  recovery_limit_ = durable_offset_;
  fail_locked(outcome.error());
  return outcome;
}

void Log::note_folder() {
  const std::scoped_lock lock(mutex_);
  has_folder_ = true;
}

void Log::start_offline(const Failure& cause) {
  const std::scoped_lock lock(mutex_);
  fail_locked(cause);
}

void Log::fail_locked(const Failure& cause) {
  phase_ = Phase::kFailed;
  failure_ = std::make_unique<Failure>(Failure{
      ErrorCode::kKafkaStorageError, fmt::format("{} is offline: {}", to_string(home_.id), cause.message)});
  log::error("{}", failure_->message);
  queue_for_sync();
  // While it is queued, the journal keeps what its segments may have lost.
  queue_for_checkpoint();
}

std::optional<Offset> Log::recovery_limit() const {
  const std::scoped_lock lock(mutex_);
  return phase_ == Phase::kAwaitingRecovery ? std::optional(recovery_limit_) : std::nullopt;
}

void Log::restore(RecoveredLog recovered) {
  auto& [point, unflushed_base, repaired, volume_failures] = recovered;
  const std::scoped_lock lock(mutex_);
  if (phase_ == Phase::kAbandoned) return;
  if (phase_ == Phase::kAwaitingRecovery) {
    point.state.incarnation = std::max(point.state.incarnation, state_.incarnation) + 1;
    point.state.advance_start(std::min(state_.start_offset, point.end_offset()));
    point.state.committed_offset = std::min(state_.committed_offset, point.end_offset());
    point.state.damage.add(state_.damage);
    point.state.damage.forget_before(point.state.start_offset);
    point.state.damage.forget_from(point.end_offset());
    phase_ = Phase::kRestored;
  }
  retire_segments();
  for (const SegmentSummary& summary : point.segments) {
    const auto origin =
        summary.base < unflushed_base ? Segment::Origin::kFlushed : Segment::Origin::kUnflushed;
    segments_.push_back(std::make_shared<Segment>(home_, summary, origin));
    if (origin == Segment::Origin::kUnflushed)
      segments_.back()->adopt(std::move(repaired[summary.base]), volume_failures);
  }
  end_offset_ = point.end_offset();
  durable_offset_ = end_offset_;
  awaited_flush_end_ = 0;
  state_ = std::move(point.state);
  has_folder_ |= !segments_.empty() || unflushed_base != kNoLimit;
  if (unflushed_base != kNoLimit || state_.damage.first()) queue_for_checkpoint();
}

std::optional<CleaningView> Log::prepare_cleaning() {
  const StoreOptions& options = home_.store->options;
  const std::scoped_lock lock(mutex_);
  if (segments_.empty() || !config_ || !status_locked()) return std::nullopt;

  const TimestampMs now = options.expiry_clock();
  if (state_.producers.forget_quiet_since(now - options.producer_expiry.count())) queue_for_checkpoint();
  const SegmentSummary active = segments_.back()->summary();
  // If the disk has no room for a new file, the older segments still need cleaning.
  if (has_aged_out(active, now, *config_, home_.id) || is_overdue_for_compaction(active, now, *config_))
    std::ignore = roll();
  return CleaningView{.now = now,
                      .config = config_,
                      .segments = segments_,
                      .start_offset = state_.start_offset,
                      .end_offset = end_offset_,
                      .limit = std::min({durable_offset_, high_watermark_, cleaning_limit_}),
                      .tombstone_limit = tombstone_limit_,
                      .compaction = state_.compaction};
}

Status Log::check_cleaning_may_go_on() const {
  if (interruptions_ == 0) return status();
  return fail(ErrorCode::kRequestTimedOut, "replication needs {}", to_string(home_.id));
}

Status Log::drop_before(Offset offset) {
  const std::scoped_lock lock(mutex_);
  BATON_TRY(status_locked());
  state_.advance_start(offset);
  // An empty segment carries on the offsets. Without room for it, the last segment stays for now.
  if (state_.start_offset == end_offset_ && segments_.back()->base() < end_offset_) std::ignore = roll();
  const auto first_kept = std::find_if(segments_.begin(), segments_.end() - 1, [this](const auto& segment) {
    return segment->summary().end.offset > state_.start_offset;
  });
  dropped_.insert(dropped_.end(), segments_.begin(), first_kept);
  segments_.erase(segments_.begin(), first_kept);
  queue_for_checkpoint();
  return {};
}

void Log::replace(std::span<const std::shared_ptr<Segment>> old, const SegmentSummary& compacted) {
  const std::scoped_lock lock(mutex_);
  const auto first = std::ranges::lower_bound(segments_, compacted.base, {}, &Segment::base);
  BATON_CHECK(segments_.end() - first > std::ssize(old) && *first == old.front());
  dropped_.insert(dropped_.end(), old.begin(), old.end());
  *first = std::make_shared<Segment>(home_, compacted, Segment::Origin::kSwap);
  segments_.erase(first + 1, first + std::ssize(old));
  queue_for_checkpoint();
  ++rewrite_count_;
}

void Log::set_compaction_progress(const CompactionProgress& progress) {
  const std::scoped_lock lock(mutex_);
  state_.compaction = progress;
  queue_for_checkpoint();
}

}  // namespace baton::storage
