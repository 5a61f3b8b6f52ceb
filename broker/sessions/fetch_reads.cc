#include "broker/sessions/fetch_reads.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "broker/views/view_scanner.h"

namespace baton::broker {
namespace {

// An offset between the high watermark and the log's end is valid: it is only not committed yet.
Status check_in_range(const FetchPosition& position, const Bounds& bounds, const Partition& partition) {
  const Offset offset = position.offset;
  if (offset >= bounds.start && (offset <= bounds.high_watermark || offset <= partition.log().end_offset()))
    return {};
  return fail(ErrorCode::kOffsetOutOfRange, "offset {} is outside {}, which starts at {} and ends at {}",
              offset, to_string(position.partition.where), bounds.start, bounds.high_watermark);
}

// A read that may block ends in memory, so that the door's thread does not meet the disk after all.
Result<storage::ReadResult> read_one(Partition& partition, const storage::ReadRequest& request) {
  BATON_ASSIGN(storage::ReadResult read, partition.read(request));
  if (request.may_block && read.slice.size > 0) {
    BATON_TRY(std::exchange(read.slice, {}).copy_to(read.buffer));
  }
  return read;
}

bool is_behind(const FetchedPartition& fetched, Isolation isolation) {
  return fetched.status && fetched.fetch_offset < fetched.bounds.limit(isolation);
}

// The stored partitions share what the fetch may scan, and the lanes of each go equally far.
std::size_t scan_share(std::span<const PlannedRead> reads, Isolation isolation, std::size_t scan_bytes) {
  std::unordered_set<const Partition*> sources;
  for (const PlannedRead& planned : reads) {
    if (planned.readable.view && is_behind(planned.fetched, isolation))
      sources.insert(planned.readable.partition.get());
  }
  return std::max<std::size_t>(scan_bytes / std::max<std::size_t>(sources.size(), 1), 1);
}

// One pass over the reads of a fetch.
class Filler {
 public:
  enum class Outcome : std::uint8_t { kRead, kOutOfRoom, kWouldBlock };

  Filler(ViewScanner& views, std::size_t share)
      : views_(views), budget_(views.fetch_budget()), share_(share) {}

  Result<Outcome> fill(PlannedRead& planned, const storage::ReadRequest& request) {
    return planned.readable.view ? fill_lane(planned, request) : fill_stored(planned, request);
  }

 private:
  static Result<Outcome> fill_stored(PlannedRead& planned, const storage::ReadRequest& request) {
    storage::ReadResult& kept = planned.fetched.read;
    if (kept.next_offset == request.offset) {
      BATON_ASSIGN(storage::ReadResult read, read_one(*planned.readable.partition, request));
      if (read.would_block) return Outcome::kWouldBlock;
      kept = std::move(read);
    }
    return kept.next_offset < request.limit ? Outcome::kOutOfRoom : Outcome::kRead;
  }

  Result<Outcome> fill_lane(PlannedRead& planned, const storage::ReadRequest& request) {
    if (!request.may_block) return Outcome::kWouldBlock;
    BATON_ASSIGN(LaneRead lane,
                 views_.read(planned.readable, {request, planned.skipped_to, share_}, budget_));
    planned.fetched.is_skip = lane.is_skip;
    planned.fetched.records_behind =
        planned.readable.view->estimate_records(request.limit - lane.read.next_offset);
    planned.fetched.read = std::move(lane.read);
    return lane.is_full ? Outcome::kOutOfRoom : Outcome::kRead;
  }

  ViewScanner& views_;
  ScanBudget budget_;
  const std::size_t share_;
};

}  // namespace

PlannedRead plan_read(const FetchPosition& position, Readable readable, const Result<Bounds>& bounds) {
  PlannedRead planned{.readable = std::move(readable), .max_bytes = position.max_bytes};
  FetchedPartition& fetched = planned.fetched;
  fetched.where = position.partition.where;
  fetched.fetch_offset = position.offset;
  fetched.read.next_offset = position.offset;
  if (bounds) {
    fetched.bounds = *bounds;
    fetched.status = check_in_range(position, *bounds, *planned.readable.partition);
    if (const auto& view = planned.readable.view) {
      fetched.records_behind = view->estimate_records(bounds->high_watermark - position.offset);
    }
  } else {
    fetched.status = std::unexpected(bounds.error());
  }
  return planned;
}

bool read_all(std::span<PlannedRead> reads, ReadBudget budget, Blocking blocking, ViewScanner& views) {
  const bool may_block = blocking == Blocking::kAllowed;
  Filler filler(views, may_block ? scan_share(reads, budget.isolation, views.fetch_scan_bytes()) : 0);
  std::size_t spent = 0;
  for (PlannedRead& planned : reads) {
    FetchedPartition& fetched = planned.fetched;
    if (!is_behind(fetched, budget.isolation)) continue;

    const Offset limit = fetched.bounds.limit(budget.isolation);
    const std::size_t left = budget.max_bytes - std::min(spent, budget.max_bytes);
    const auto outcome = filler.fill(planned, {.offset = fetched.fetch_offset,
                                               .limit = limit,
                                               .max_bytes = std::min(planned.max_bytes, left),
                                               .at_least_one_batch = spent == 0,
                                               .may_block = may_block});
    if (!outcome) {
      fetched.status = std::unexpected(outcome.error());
      continue;
    }
    if (*outcome == Filler::Outcome::kWouldBlock) return false;

    if (!fetched.is_skip) spent += fetched.read.size();
    planned.cut_short = fetched.read.next_offset < limit;
    // What is left is too little for this partition's next batch, and probably for the others' too.
    if (*outcome == Filler::Outcome::kOutOfRoom && left <= planned.max_bytes && spent > 0) break;
  }
  return true;
}

bool ends_wait(std::span<const PlannedRead> reads, const FetchRequest& request, bool has_waited) {
  std::size_t bytes = 0;
  for (const PlannedRead& planned : reads) {
    const FetchedPartition& fetched = planned.fetched;
    const bool passed_gap = fetched.read.size() == 0 && fetched.read.next_offset > fetched.fetch_offset;
    if (!fetched.status || planned.cut_short || passed_gap || (fetched.is_skip && !has_waited)) return true;
    if (!fetched.is_skip) bytes += fetched.read.size();
  }
  return bytes >= request.min_bytes;
}

}  // namespace baton::broker
