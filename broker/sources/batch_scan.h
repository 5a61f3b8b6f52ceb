#pragma once

#include <cstddef>
#include <functional>

#include "broker/partitions/partition.h"
#include "proto/record_reader.h"

namespace baton::broker {

struct ScanStep {
  Offset from = 0;
  Offset limit = 0;                 // Where a batch ends. Nothing past it is read.
  Offset stop = storage::kNoLimit;  // What follows is known already.
  std::size_t max_bytes = 0;        // Inflated. One batch is scanned whatever its size.
  Isolation isolation = Isolation::kReadCommitted;
};

struct Scanned {
  Offset from = 0;
  Offset next = 0;
  std::size_t cost_bytes = 0;  // Never 0, so that any number of steps has a bound.
};

// Calls `visit` for each batch of records in one step through a stored partition. Blocks.
Result<Scanned> scan(const Partition& source, const ScanStep& step,
                     const std::function<Status(BatchView, RecordReader&)>& visit);

}  // namespace baton::broker
