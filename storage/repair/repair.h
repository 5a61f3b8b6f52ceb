#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/result.h"
#include "storage/segments/damage_list.h"

// What the broker and a log tell each other about scrubbing and repair.
namespace baton::storage {

// What a replica has of the beginning of a range of offsets.
struct RangeCopy {
  // Whole batches. With none, the replica's compaction has removed the records, unless they are missing.
  std::string batches{};
  // How far the answer reaches.
  Offset next_offset = kNoOffset;
  // The replica has no sound copy of any of that.
  bool is_missing = false;
};

// Asks one other replica, and blocks. It fails if the replica does not answer.
using RangeSource = std::function<Result<RangeCopy>(OffsetSpan)>;

struct RepairRequest {
  std::vector<RangeSource> sources{};
  // What may be given up if no source has it. A marker that consumers skip then takes its offsets.
  DamageList expendable{};
  std::function<bool()> is_cancelled = [] { return false; };
};

struct RepairOutcome {
  DamageList repaired{};
  DamageList given_up{};
  // Still damaged, although every source has answered.
  DamageList lost{};
};

struct ScrubStatus {
  bool is_running = false;
  // Of the pass that is running, or else of the last. The total is what the logs held when it began.
  std::uint64_t checked_bytes = 0;
  std::uint64_t total_bytes = 0;
  // Segments that it could not read, and logs that were offline.
  std::int64_t unreadable_count = 0;
  TimestampMs last_completed = kNoTimestamp;
};

}  // namespace baton::storage
