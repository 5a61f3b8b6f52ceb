#include "storage/cleaner.h"

#include "proto/server/log.h"
#include "storage/compactor.h"

namespace baton::storage {
namespace {

constexpr TimestampMs kCompactionRetryMs = 60'000;

// The offset before which the log has to be dropped, if any segment should go.
std::optional<Offset> retention_boundary(const CleaningView& view, TimestampMs now) {
  const LogConfig& config = *view.config;
  std::uint64_t remaining_bytes = 0;
  for (const auto& segment : view.segments) remaining_bytes += segment->summary().size();

  std::optional<Offset> boundary;
  for (const auto& segment : view.segments) {
    const SegmentSummary summary = segment->summary();
    const bool is_last = segment == view.segments.back();
    if (is_last && summary.end.offset == summary.base) break;
    remaining_bytes -= std::min(remaining_bytes, summary.size());
    const bool is_old =
        config.retention >= Millis(0) && now - summary.newest_time() > config.retention.count();
    const bool is_surplus =
        config.retention_bytes >= 0 && std::cmp_greater_equal(remaining_bytes, config.retention_bytes);
    const bool is_expired = config.delete_old && (is_old || is_surplus) && summary.end.offset <= view.limit;
    if (!is_expired && summary.end.offset > view.start_offset) break;
    boundary = summary.end.offset;
  }
  return boundary;
}

void tidy_indexes(const Segments& segments) {
  for (const auto& segment : segments) {
    if (const Status tidied = segment->tidy_index(); !tidied) {
      log::debug("an index was not saved: {}", tidied.error().message);
    }
  }
}

}  // namespace

void Cleaner::apply_retention(Logs logs) {
  bool dropped_any = false;
  for (const auto& log : logs) {
    // A log that is being compacted has its turn next time.
    const auto maintenance = log->try_lock_maintenance();
    const auto view = maintenance ? log->prepare_cleaning() : std::nullopt;
    if (!view) continue;
    if (const auto boundary = retention_boundary(*view, store_.options.clock())) {
      dropped_any |= log->drop_before(*boundary).has_value();
    }
    tidy_indexes(log->segments());
    log->collect_damage(view->segments);
  }
  if (!dropped_any) return;
  if (const Status recorded = checkpointer_.checkpoint_all(); !recorded) {
    log::warn("some expired segments stay on the disk for now: {}", recorded.error().message);
  }
}

void Cleaner::compact(Logs logs) {
  const std::scoped_lock lock(compaction_mutex_);
  const TimestampMs start_time = store_.options.clock();
  std::erase_if(retry_times_, [start_time](const auto& retry) { return retry.second <= start_time; });
  for (const auto& log : logs) {
    if (!log->is_compacted() || retry_times_.contains(log->home().id)) continue;
    const auto maintenance = log->lock_maintenance();
    const auto view = log->prepare_cleaning();
    if (!view || !view->config->compact) continue;
    const Status compacted = compact_if_due(*log, *view, store_.options.clock());
    if (compacted || !log->check_cleaning_may_go_on()) continue;
    log->collect_damage(view->segments);
    log::error("cannot compact {}: {}", to_string(log->home().id), compacted.error().message);
    retry_times_[log->home().id] = store_.options.clock() + kCompactionRetryMs;
  }
}

}  // namespace baton::storage
