#pragma once

#include <memory>
#include <span>

#include "broker/partitions/view.h"

// The reads of one fetch, and how they share its byte limits.
namespace baton::broker {

class ViewScanner;

struct PlannedRead {
  Readable readable;
  std::size_t max_bytes = 0;
  Offset skipped_to = kNoOffset;  // In a view: nothing matches before it.
  FetchedPartition fetched;
  // There is more to read already, so waiting for min_bytes would gain nothing.
  bool cut_short = false;
};

struct ReadBudget {
  std::size_t max_bytes = 0;
  Isolation isolation = Isolation::kReadUncommitted;
};

enum class Blocking : bool { kNever, kAllowed };

// `readable` may be empty if `bounds` is a failure.
PlannedRead plan_read(const FetchPosition& position, Readable readable, const Result<Bounds>& bounds);

// Fills the reads in order until the budget is spent. The first to find records gets a batch
// whatever its size. Returns false if it would have had to block; call it again with Blocking::kAllowed.
bool read_all(std::span<PlannedRead> reads, ReadBudget budget, Blocking blocking, ViewScanner& views);

// Whether the reads are worth sending before the request's time is up. A reader hears at once that it can
// skip to the end of a view, but once it waits there, records that do not match do not wake it.
bool ends_wait(std::span<const PlannedRead> reads, const FetchRequest& request, bool has_waited);

}  // namespace baton::broker
