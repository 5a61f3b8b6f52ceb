#pragma once

#include <memory>
#include <span>

#include "broker/partitions/partition.h"

// The reads of one fetch, and how they share its byte limits.
namespace baton::broker {

struct PlannedRead {
  std::shared_ptr<Partition> partition;
  std::size_t max_bytes = 0;
  FetchedPartition fetched;
  // There is more to read already, so waiting for min_bytes would gain nothing.
  bool cut_short = false;
};

struct ReadBudget {
  std::size_t max_bytes = 0;
  Isolation isolation = Isolation::kReadUncommitted;
};

enum class Blocking : bool { kNever, kAllowed };

// `partition` may be null if `bounds` is a failure.
PlannedRead plan_read(const FetchPosition& position, std::shared_ptr<Partition> partition,
                      const Result<Bounds>& bounds);

// Fills the reads in order until the budget is spent. The first to find records gets a batch
// whatever its size. Returns false if it would have had to block; call it again with Blocking::kAllowed.
bool read_all(std::span<PlannedRead> reads, ReadBudget budget, Blocking blocking);

// Whether the reads are worth sending before the request's time is up.
bool ends_wait(std::span<const PlannedRead> reads, const FetchRequest& request);

}  // namespace baton::broker
