#include "base/server/log.h"
#include "storage/cleaning/cleaner.h"

namespace baton::storage {
namespace {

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

}  // namespace

bool apply_retention(CleaningSession log) {
  const std::optional<CleaningView> view = log.begin_retention();
  if (!view) return false;
  const std::optional<Expiry> expiry = find_expired(*view);
  const bool dropped = expiry && log.drop_before(expiry->boundary);
  if (dropped && !expiry->reason.empty()) {
    log::info("retention deleted offsets {} to {} of {}, {} bytes, as {}", view->start_offset,
              expiry->boundary - 1, to_string(log.home().id), expiry->bytes, expiry->reason);
  }
  for (const auto& segment : log.segments()) {
    if (const Status tidied = segment->tidy_index(); !tidied) {
      log::debug("an index was not saved: {}", tidied.error().message);
    }
  }
  log.collect_damage(view->segments);
  return dropped;
}

}  // namespace baton::storage
