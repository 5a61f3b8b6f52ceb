#include "storage/log/log_reading.h"

#include <algorithm>
#include <utility>

namespace baton::storage {
namespace {

Status drop_aborted(ReadResult& read, const AbortedSet& aborted) {
  BATON_TRY(read.slice.copy_to(read.buffer));
  read.slice = {};
  const std::string all = std::exchange(read.buffer, {});
  BatchSplitter batches(all);
  while (const auto batch = batches.next()) {
    if (!aborted.contains(*batch)) read.buffer += batch->bytes();
  }
  return batches.status();
}

Status attend_to_aborted(SharedLog& log, const ReadRequest& request, ReadResult& read) {
  BATON_ASSIGN(auto aborted, find_aborted(log, {request.offset, read.next_offset}, request.may_block));
  if (!aborted) {
    read = {.next_offset = request.offset, .would_block = true};
  } else if (request.aborted == AbortedBatches::kList) {
    std::ranges::sort(*aborted, {}, &AbortedTransaction::first_offset);
    read.aborted = std::move(*aborted);
  } else if (!aborted->empty()) {
    return drop_aborted(read, AbortedSet(std::move(*aborted)));
  }
  return {};
}

}  // namespace

Result<ReadResult> read_log(SharedLog& log, const ReadRequest& request) {
  while (true) {
    auto core = log.lock();
    BATON_TRY(core->status());
    const Offset end = core->durability.end_offset();
    if (request.offset < core->state.start_offset || request.offset > end) {
      return fail(ErrorCode::kOffsetOutOfRange, "offset {} is outside {}, which runs from {} to {}",
                  request.offset, to_string(log.home.id), core->state.start_offset, end);
    }
    const Offset limit = std::min(request.limit, end);
    if (request.offset >= limit) return ReadResult{.next_offset = request.offset};
    const auto segment = core->segments.first_from(request.offset);
    if (!segment || segment->base() >= limit) return ReadResult{.next_offset = limit};
    const bool minds_aborted = request.aborted != AbortedBatches::kKeep && core->state.transactions.is_used();
    const std::uint64_t rewrite_count = log.rewrite_count;
    core.unlock();

    auto result = read_segment(*segment, request);
    log.collect_damage(std::span(&segment, 1));
    // The segment may have been dropped or replaced in the meantime.
    if (!result && segment->is_retired()) continue;
    if (!result || !minds_aborted || result->size() == 0) return result;
    BATON_TRY(attend_to_aborted(log, request, *result));
    // If so, the index may also have forgotten the transactions of the batches that were read.
    if (log.lock()->state.start_offset <= request.offset && log.rewrite_count == rewrite_count) return result;
  }
}

}  // namespace baton::storage
