#include <algorithm>

#include "base/server/log.h"
#include "storage/cleaning/cleaner.h"
#include "storage/transactions/reindexing.h"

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
    const bool is_expired =
        config.delete_old && (is_old || is_surplus) && summary.end.offset <= view.retention_limit;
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

// A producer's last marker stays for as long as a write or a marker that it must stop could be on its way.
bool forget_quiet_producers(LogState& state, TimestampMs now, const StoreOptions& options) {
  constexpr Millis kLongestDelay = std::chrono::minutes(10);
  const bool is_crowded = state.transactions.marker_count() > options.max_producers_per_log;
  const Millis marker_expiry = is_crowded ? kLongestDelay : std::max(kLongestDelay, options.producer_expiry);
  const bool forgot_markers = state.transactions.forget_markers_before(now - marker_expiry.count());
  // That is worth no checkpoint, since a restart forgets them again.
  state.producers.forget_old_keys(now);
  return state.producers.forget_quiet_since(now - options.producer_expiry.count(), state.transactions) ||
         forgot_markers;
}

}  // namespace

std::optional<CleaningView> begin_cleaning(SharedLog& log) {
  const StoreOptions& options = log.home.store->options;
  const auto core = log.lock();
  if (core->segments.empty() || !core->config || !core->status()) return std::nullopt;

  const TimestampMs now = options.expiry_clock();
  if (forget_quiet_producers(core->state, now, options)) core->request_checkpoint();
  const SegmentSummary active = core->segments.active()->summary();
  const LogConfig& config = *core->config;
  // If the disk has no room for a new file, the older segments still need cleaning.
  if (has_aged_out(active, now, config, log.home.id) || is_overdue_for_compaction(active, now, config))
    std::ignore = core->roll();
  const TransactionIndex& transactions = core->state.transactions;
  const Offset committed =
      std::min({core->durability.durable_offset(), core->high_watermark, core->cleaning_limit});
  const Offset limit = std::min(committed, transactions.first_unstable_offset());
  const std::vector<OffsetSpan> damaged = core->state.damage.ranges();
  const Offset surely_open =
      transactions.first_unstable_from(damaged.empty() ? Offset{0} : damaged.back().end);
  return CleaningView{
      .now = now,
      .config = core->config,
      .segments = core->segments.all(),
      .start_offset = core->state.start_offset,
      .end_offset = core->durability.end_offset(),
      .limit = limit,
      .retention_limit = transactions.is_in_doubt() ? std::min(committed, surely_open) : limit,
      .tombstone_limit = core->tombstone_limit,
      .compaction = core->state.compaction};
}

bool apply_retention(SharedLog& log) {
  const auto maintenance = log.maintenance.try_acquire();
  const std::optional<CleaningView> view = maintenance ? begin_cleaning(log) : std::nullopt;
  if (!view) return false;
  const std::optional<Expiry> expiry = find_expired(*view);
  const bool dropped = expiry && log.lock()->drop_before(expiry->boundary);
  if (dropped && !expiry->reason.empty()) {
    log::info("retention deleted offsets {} to {} of {}, {} bytes, as {}", view->start_offset,
              expiry->boundary - 1, to_string(log.home.id), expiry->bytes, expiry->reason);
  }
  for (const auto& segment : log.segments()) {
    if (const Status tidied = segment->tidy_index(); !tidied) {
      log::debug("an index was not saved: {}", tidied.error().message);
    }
  }
  Status tidied = reindex_if_in_doubt(log);
  if (tidied) tidied = log.aborted_pages.tidy();
  if (!tidied)
    log::debug("the transactions of {} were not indexed: {}", to_string(log.home.id), tidied.error().message);
  log.collect_damage(view->segments);
  return dropped;
}

}  // namespace baton::storage
