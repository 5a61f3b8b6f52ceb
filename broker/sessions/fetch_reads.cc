#include "broker/sessions/fetch_reads.h"

#include <algorithm>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "broker/reading/source_table.h"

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

bool is_behind(const FetchedPartition& fetched, Isolation isolation) {
  return fetched.status && fetched.fetch_offset < fetched.bounds.limit(isolation);
}

// The stored partitions share what the fetch may scan, and the lanes of each go equally far.
std::size_t scan_share(std::span<const PlannedRead> reads, Isolation isolation, std::size_t scan_bytes) {
  std::unordered_set<const Partition*> sources;
  for (const PlannedRead& planned : reads) {
    if (is_behind(planned.fetched, isolation) && planned.source->scans())
      sources.insert(&planned.source->partition());
  }
  return std::max<std::size_t>(scan_bytes / std::max<std::size_t>(sources.size(), 1), 1);
}

// Returns false if it would have had to block.
Result<bool> fill(PlannedRead& planned, const SourceRequest& request, ScanBudget& budget) {
  FetchedPartition& fetched = planned.fetched;
  // The pass that could not block may have read it already.
  if (fetched.read.next_offset != request.read.offset) return true;
  BATON_ASSIGN(SourceRead found, planned.source->read(request, budget));
  if (found.read.would_block) return false;
  planned.is_full = found.is_full;
  fetched.is_skip = found.is_skip;
  fetched.records_behind = planned.source->estimate_records(request.read.limit - found.read.next_offset);
  fetched.read = std::move(found.read);
  return true;
}

}  // namespace

storage::AbortedBatches aborted_batches_for(const FetchRequest& request) {
  const bool lists = request.isolation == Isolation::kReadCommitted && request.client_drops_aborted;
  return lists ? storage::AbortedBatches::kList : aborted_batches_for(request.isolation);
}

PlannedRead plan_read(const FetchPosition& position, std::shared_ptr<const RecordSource> source,
                      const Result<Bounds>& bounds) {
  PlannedRead planned{.source = std::move(source), .max_bytes = position.max_bytes};
  FetchedPartition& fetched = planned.fetched;
  fetched.where = position.partition.where;
  fetched.fetch_offset = position.offset;
  fetched.read.next_offset = position.offset;
  if (bounds) {
    fetched.bounds = *bounds;
    fetched.status = check_in_range(position, *bounds, planned.source->partition());
    fetched.records_behind = planned.source->estimate_records(bounds->high_watermark - position.offset);
  } else {
    fetched.status = std::unexpected(bounds.error());
  }
  return planned;
}

bool read_all(std::span<PlannedRead> reads, std::size_t max_bytes, storage::AbortedBatches aborted,
              Blocking blocking, const SourceTable& sources) {
  const Isolation isolation = isolation_of(aborted);
  const bool may_block = blocking == Blocking::kAllowed;
  const std::size_t share = may_block ? scan_share(reads, isolation, sources.fetch_scan_bytes()) : 0;
  ScanBudget scan_budget = sources.fetch_budget();
  std::size_t spent = 0;
  for (PlannedRead& planned : reads) {
    FetchedPartition& fetched = planned.fetched;
    if (!is_behind(fetched, isolation)) continue;

    const Offset limit = fetched.bounds.limit(isolation);
    const std::size_t left = max_bytes - std::min(spent, max_bytes);
    const storage::ReadRequest request{.offset = fetched.fetch_offset,
                                       .limit = limit,
                                       .max_bytes = std::min(planned.max_bytes, left),
                                       .at_least_one_batch = spent == 0,
                                       .may_block = may_block,
                                       .aborted = aborted};
    const Result<bool> is_filled = fill(planned, {request, planned.skipped_to, share}, scan_budget);
    if (!is_filled) {
      fetched.status = std::unexpected(is_filled.error());
      continue;
    }
    if (!*is_filled) return false;
    if (!fetched.is_skip) spent += fetched.read.size();
    planned.cut_short = fetched.read.next_offset < limit;
    // What is left is too little for this partition's next batch, and probably for the others' too.
    if (planned.is_full && left <= planned.max_bytes && spent > 0) break;
  }
  return true;
}

Task plan_read_ahead(const PlannedRead& planned) {
  const FetchedPartition& fetched = planned.fetched;
  if (!planned.cut_short || !fetched.read.is_reader_quick || planned.source->scans()) return nullptr;
  const storage::ReadRequest next{.offset = fetched.read.next_offset,
                                  .limit = fetched.bounds.high_watermark,
                                  .max_bytes = std::min(planned.max_bytes, 2 * fetched.read.size()),
                                  .may_block = false,
                                  .is_ahead = true};
  return [source = planned.source, next] { std::ignore = source->partition().read(next); };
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
