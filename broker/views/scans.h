#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "broker/sources/batch_scan.h"
#include "broker/views/view.h"

// One step through a stored partition, which serves all the lanes of a view. Each blocks.
namespace baton::broker {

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

}  // namespace baton::broker
