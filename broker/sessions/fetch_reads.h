#pragma once

#include <memory>
#include <span>

#include "broker/sources/record_source.h"

// The reads of one fetch, and how they share its byte limits.
namespace baton::broker {

class SourceTable;

struct PlannedRead {
  std::shared_ptr<const RecordSource> source;
  std::size_t max_bytes = 0;
  Offset skipped_to = kNoOffset;  // As in SourceRequest.
  FetchedPartition fetched;
  bool is_full = false;  // It stopped at a batch that did not fit.
  // There is more to read already, so waiting for min_bytes would gain nothing.
  bool cut_short = false;
};

enum class Blocking : bool { kNever, kAllowed };

storage::AbortedBatches aborted_batches_for(const FetchRequest& request);

// `source` may be null if `bounds` is a failure.
PlannedRead plan_read(const FetchPosition& position, std::shared_ptr<const RecordSource> source,
                      const Result<Bounds>& bounds);

// Fills the reads in order until `max_bytes` are spent. The first to find records gets a batch
// whatever its size. Returns false if it would have had to block; call it again with Blocking::kAllowed.
bool read_all(std::span<PlannedRead> reads, std::size_t max_bytes, storage::AbortedBatches aborted,
              Blocking blocking, const SourceTable& sources);

// Verifies what a quick reader will ask for next, while it is busy with `planned`. Null if that would not
// pay. The task does not block.
Task plan_read_ahead(const PlannedRead& planned);

// Whether the reads are worth sending before the request's time is up. A reader hears at once that it can
// skip to the end of a view, but once it waits there, records that do not match do not wake it.
bool ends_wait(std::span<const PlannedRead> reads, const FetchRequest& request, bool has_waited);

}  // namespace baton::broker
