#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "broker/partitions/view.h"

// One step through a stored partition, which serves all the lanes of a view. Each blocks.
namespace baton::broker {

struct ScanStep {
  Offset from = 0;
  Offset limit = 0;                 // Where a batch ends. Nothing past it is read.
  Offset stop = storage::kNoLimit;  // What follows is known already.
  std::size_t max_bytes = 0;        // Inflated. One batch is scanned whatever its size.
};

struct Scanned {
  Offset from = 0;
  Offset next = 0;
  std::size_t cost_bytes = 0;  // Never 0, so that any number of steps has a bound.
};

// Each lane's part of some whole batches.
struct Sifted : Scanned {
  struct Batch {
    std::string bytes;
    Offset last_record = kNoOffset;
  };

  bool serves(Offset offset) const { return offset >= from && offset < next; }
  std::size_t size_bytes() const;
  const std::vector<Batch>& batches_of(std::int32_t lane) const;

  std::map<std::int32_t, std::vector<Batch>> lanes{};
};

// How many records each lane has in a range of offsets.
struct Tally : Scanned {
  struct Lane {
    std::int64_t records = 0;
    TimestampMs first_timestamp = kNoTimestamp;
  };

  bool serves(Offset offset) const { return offset == from; }
  std::size_t size_bytes() const;

  std::map<std::int32_t, Lane> lanes{};
};

Result<Sifted> sift(Partition& source, View& view, const ScanStep& step);
Result<Tally> tally(Partition& source, View& view, const ScanStep& step);

// Of the first record from one offset to before another, if it is near.
Result<std::optional<TimestampMs>> first_timestamp(Partition& partition, Offset from, Offset limit);

}  // namespace baton::broker
