#include "storage/log/log_handles.h"

#include <algorithm>
#include <vector>

#include "base/server/log.h"
#include "storage/log/shared_log.h"
#include "storage/recovery/log_recovery.h"

namespace baton::storage {
namespace {

// Gives a transient fault the time to clear.
constexpr Millis kRecoveryDelay{1000};

}  // namespace

const LogHome& LogHandle::home() const { return log_->home; }

Backlog SyncHandle::take_backlog() const {
  const auto core = log_->lock();
  core->queued_for_sync = false;
  Backlog backlog = core->durability.take_backlog(core->segments.all());
  backlog.incarnation = core->state.incarnation;
  if (!core->health.status()) backlog.ranges.clear();
  return backlog;
}

void SyncHandle::finish_sync(const Backlog& backlog) const {
  home().store->unsynced_bytes -= backlog.bytes;
  const auto core = log_->lock();
  if (backlog.incarnation != core->state.incarnation) return;
  if (!backlog.status) core->go_offline(backlog.status.error(), core->durability.durable_offset());
  if (core->health.status()) core->durability.finish_sync(backlog);
}

void SyncHandle::notify() const {
  auto core = log_->lock();
  const LogHealth::Phase announced = core->health.phase();
  const auto listener = core->listener;
  core.unlock();
  if (listener && announced != LogHealth::kAbandoned) (*listener)();
  if (announced == LogHealth::kFailed && log_->lock()->health.await_recovery()) {
    home().store->jobs->request_checkpoint(log_, kRecoveryDelay);
  }
}

void CheckpointHandle::leave_queue() const { log_->lock()->queued_for_checkpoint = false; }

bool CheckpointHandle::retry() const {
  const auto core = log_->lock();
  if (core->health.phase() == LogHealth::kAbandoned) return false;
  core->request_checkpoint();
  return true;
}

Result<Snapshot> CheckpointHandle::snapshot() const {
  auto core = log_->lock();
  if (!core->health.may_checkpoint()) return std::unexpected(core->health.status().error());
  const Segments& segments = core->segments.all();
  // The state is encoded under the mutex, because copying it would take two allocations for each producer.
  Snapshot snapshot{
      .log = *this,
      .unflushed = {.incarnation = core->state.incarnation, .ranges = unflushed_ranges(segments)},
      .point = begin_recovery_point(core->state),
      .dropped = core->segments.dropped()};
  std::vector<SegmentSummary> summaries;
  summaries.reserve(segments.size());
  for (const auto& segment : segments) {
    summaries.push_back(segment->summary());
    if (segment->is_swap()) snapshot.swaps.push_back(segment);
  }
  core.unlock();
  finish_recovery_point(snapshot.point, summaries);
  return snapshot;
}

void CheckpointHandle::go_offline(const Backlog& failed) const {
  const auto core = log_->lock();
  if (failed.incarnation != core->state.incarnation) return;
  core->go_offline(failed.status.error(), core->durability.durable_offset());
}

Status CheckpointHandle::finish(const Snapshot& snapshot) const {
  // Removals come first, because a swap file takes the name of a dropped segment.
  for (const auto& segment : snapshot.dropped) BATON_TRY(segment->remove());
  for (const auto& segment : snapshot.swaps) BATON_TRY(segment->take_place());
  if (!snapshot.dropped.empty()) BATON_TRY(home().store->files.sync_folder(home().folder()));

  const auto core = log_->lock();
  if (core->health.phase() == LogHealth::kAbandoned) return {};
  core->segments.forget_dropped(snapshot.dropped.size());
  if (core->health.go_online()) {
    log::info("{} is back online, and ends at offset {}", to_string(home().id),
              core->durability.end_offset());
    core->request_sync();
  }
  return {};
}

bool CheckpointHandle::awaits_recovery() const { return log_->lock()->health.recovery_limit().has_value(); }

Status CheckpointHandle::recover(const RecoverySources& sources) const {
  const auto maintenance = log_->maintenance.acquire();
  const std::optional<Offset> limit = log_->lock()->health.recovery_limit();
  if (!limit) return {};
  BATON_ASSIGN(RecoveryPoint point, sources.point(home().id));
  BATON_ASSIGN(auto recovered, recover_log(home(), std::move(point), sources.journal(home().id), *limit));
  log_->lock()->restore(std::move(recovered));
  return {};
}

std::optional<CleaningView> CleaningSession::begin_retention() {
  maintenance_ = log_->maintenance.try_acquire();
  return maintenance_ ? prepare() : std::nullopt;
}

std::optional<CleaningView> CleaningSession::begin_compaction() {
  if (const auto config = log_->lock()->config; !config || !config->compact) return std::nullopt;
  maintenance_ = log_->maintenance.acquire();
  const auto view = prepare();
  return view && view->config->compact ? view : std::nullopt;
}

std::optional<CleaningView> CleaningSession::prepare() {
  const StoreOptions& options = home().store->options;
  const auto core = log_->lock();
  if (core->segments.empty() || !core->config || !core->status()) return std::nullopt;

  const TimestampMs now = options.expiry_clock();
  if (core->state.producers.forget_quiet_since(now - options.producer_expiry.count()))
    core->request_checkpoint();
  const SegmentSummary active = core->segments.active()->summary();
  const LogConfig& config = *core->config;
  // If the disk has no room for a new file, the older segments still need cleaning.
  if (has_aged_out(active, now, config, home().id) || is_overdue_for_compaction(active, now, config))
    std::ignore = core->roll();
  const Offset limit =
      std::min({core->durability.durable_offset(), core->high_watermark, core->cleaning_limit});
  return CleaningView{.now = now,
                      .config = core->config,
                      .segments = core->segments.all(),
                      .start_offset = core->state.start_offset,
                      .end_offset = core->durability.end_offset(),
                      .limit = limit,
                      .tombstone_limit = core->tombstone_limit,
                      .compaction = core->state.compaction};
}

Status CleaningSession::check_may_go_on() const {
  if (!log_->maintenance.is_interrupted()) return log_->lock()->status();
  return fail(ErrorCode::kRequestTimedOut, "replication needs {}", to_string(home().id));
}

Segments CleaningSession::segments() const { return log_->segments(); }

void CleaningSession::collect_damage(SegmentSpan segments) { log_->collect_damage(segments); }

Status CleaningSession::drop_before(Offset offset) {
  BATON_CHECK(maintenance_.owns_lock());
  return log_->lock()->drop_before(offset);
}

Status CleaningSession::replace(SegmentSpan old, const SegmentSummary& compacted) {
  BATON_CHECK(maintenance_.owns_lock());
  auto core = log_->lock();
  core->segments.replace(old, compacted);
  core->request_checkpoint();
  ++log_->rewrite_count;
  core.unlock();
  return log_->checkpoint_now();
}

Status CleaningSession::finish_compaction(const CompactionProgress& progress) {
  auto core = log_->lock();
  core->state.compaction = progress;
  core->request_checkpoint();
  core.unlock();
  return log_->checkpoint_now();
}

}  // namespace baton::storage
