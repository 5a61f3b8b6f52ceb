#include "storage/cleaning/cleaner.h"

#include "base/server/log.h"
#include "storage/cleaning/compactor.h"

namespace baton::storage {
namespace {

constexpr TimestampMs kCompactionRetryMs = 60'000;

// The segments at the start of a log that are to go.
struct Expiry {
  Offset boundary = 0;
  std::uint64_t bytes = 0;
  // The setting that the last of them breaks. Empty if they hold only records that were deleted before.
  std::string reason;
};

std::optional<Expiry> find_expired(const CleaningView& view) {
  const LogConfig& config = *view.config;
  std::uint64_t remaining_bytes = total_bytes(view.segments);

  std::optional<Expiry> expiry;
  for (const auto& segment : view.segments) {
    const SegmentSummary summary = segment->summary();
    const bool is_last = segment == view.segments.back();
    if (is_last && summary.end.offset == summary.base) break;
    remaining_bytes -= std::min(remaining_bytes, summary.size());
    const bool is_old =
        config.retention >= Millis(0) && view.now - summary.newest_time() > config.retention.count();
    const bool is_surplus =
        config.retention_bytes >= 0 && std::cmp_greater_equal(remaining_bytes, config.retention_bytes);
    const bool is_expired = config.delete_old && (is_old || is_surplus) && summary.end.offset <= view.limit;
    const bool is_readable = summary.end.offset > view.start_offset;
    if (!is_expired && is_readable) break;
    if (!expiry) expiry.emplace();
    expiry->boundary = summary.end.offset;
    expiry->bytes += summary.size();
    if (!is_readable) continue;
    expiry->reason = is_old ? fmt::format("retention.ms is {}", config.retention.count())
                            : fmt::format("retention.bytes is {}", config.retention_bytes);
  }
  return expiry;
}

// Returns whether it dropped any segment.
bool drop_expired(CleaningSession& log, const CleaningView& view) {
  const std::optional<Expiry> expiry = find_expired(view);
  if (!expiry || !log.drop_before(expiry->boundary)) return false;
  if (!expiry->reason.empty()) {
    log::info("retention deleted offsets {} to {} of {}, {} bytes, as {}", view.start_offset,
              expiry->boundary - 1, to_string(log.home().id), expiry->bytes, expiry->reason);
  }
  return true;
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
    CleaningSession session(log);
    const auto view = session.begin_retention();
    if (!view) continue;
    dropped_any |= drop_expired(session, *view);
    tidy_indexes(session.segments());
    session.collect_damage(view->segments);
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
    CleaningSession session(log);
    const auto view = retry_times_.contains(session.home().id) ? std::nullopt : session.begin_compaction();
    if (!view) continue;
    const Status compacted = compact_if_due(session, *view);
    if (compacted || !session.check_may_go_on()) continue;
    session.collect_damage(view->segments);
    log::error("cannot compact {}: {}", to_string(session.home().id), compacted.error().message);
    retry_times_[session.home().id] = store_.options.clock() + kCompactionRetryMs;
  }
}

}  // namespace baton::storage
