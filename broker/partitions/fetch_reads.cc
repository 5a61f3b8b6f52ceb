#include "broker/partitions/fetch_reads.h"

#include <algorithm>
#include <utility>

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

}  // namespace

PlannedRead plan_read(const FetchPosition& position, std::shared_ptr<Partition> partition,
                      const Result<Bounds>& bounds) {
  PlannedRead planned{.partition = std::move(partition), .max_bytes = position.max_bytes};
  FetchedPartition& fetched = planned.fetched;
  fetched.where = position.partition.where;
  fetched.fetch_offset = position.offset;
  fetched.read.next_offset = position.offset;
  if (bounds) {
    fetched.bounds = *bounds;
    fetched.status = check_in_range(position, *bounds, *planned.partition);
  } else {
    fetched.status = std::unexpected(bounds.error());
  }
  return planned;
}

bool read_all(std::span<PlannedRead> reads, ReadBudget budget, Blocking blocking) {
  std::size_t spent = 0;
  for (PlannedRead& planned : reads) {
    FetchedPartition& fetched = planned.fetched;
    const Offset limit = fetched.bounds.limit(budget.isolation);
    if (!fetched.status || fetched.fetch_offset >= limit) continue;

    const std::size_t left = budget.max_bytes - std::min(spent, budget.max_bytes);
    if (fetched.read.next_offset == fetched.fetch_offset) {
      auto read = read_one(*planned.partition, {.offset = fetched.fetch_offset,
                                                .limit = limit,
                                                .max_bytes = std::min(planned.max_bytes, left),
                                                .at_least_one_batch = spent == 0,
                                                .may_block = blocking == Blocking::kAllowed});
      if (!read) {
        fetched.status = std::unexpected(read.error());
        continue;
      }
      if (read->would_block) return false;
      fetched.read = std::move(*read);
    }
    spent += fetched.read.size();
    planned.cut_short = fetched.read.next_offset < limit;
    // What is left is too little for this partition's next batch, and probably for the others' too.
    if (planned.cut_short && left <= planned.max_bytes && spent > 0) break;
  }
  return true;
}

bool ends_wait(std::span<const PlannedRead> reads, const FetchRequest& request) {
  std::size_t bytes = 0;
  for (const PlannedRead& planned : reads) {
    const FetchedPartition& fetched = planned.fetched;
    const bool passed_gap = fetched.read.size() == 0 && fetched.read.next_offset > fetched.fetch_offset;
    if (!fetched.status || planned.cut_short || passed_gap) return true;
    bytes += fetched.read.size();
  }
  return bytes >= request.min_bytes;
}

}  // namespace baton::broker
