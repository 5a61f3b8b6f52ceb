#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>

#include "base/server/work_queue.h"
#include "broker/settings/node_settings.h"
#include "broker/views/range_cache.h"
#include "broker/views/scans.h"

namespace baton::broker {

// What one request may still do. When it may scan no more, it may still use what is known, so that the lanes
// of a partition get equally far.
class ScanBudget {
 public:
  ScanBudget(std::size_t bytes, Millis time)
      : bytes_(bytes), look_ups_(bytes / kBytesForEachLookUp), time_(time) {}

  // The clock starts at the first call, which is always true.
  bool may_scan() {
    if (!deadline_) deadline_ = steady_now() + time_;
    return bytes_ > 0 && (!has_scanned_ || steady_now() < *deadline_);
  }

  void note_scan(std::size_t bytes) {
    bytes_ -= std::min(bytes, bytes_);
    has_scanned_ = true;
  }

  bool take_look_up() { return look_ups_ > 0 && look_ups_-- > 0; }

 private:
  static constexpr std::size_t kBytesForEachLookUp = 64;

  std::size_t bytes_;
  std::size_t look_ups_;
  Millis time_;
  std::optional<Instant> deadline_;
  bool has_scanned_ = false;
};

struct LaneRequest {
  storage::ReadRequest read;
  Offset skipped_to = kNoOffset;   // An earlier read found nothing from the offset up to here.
  std::size_t max_scan_bytes = 0;  // Whether or not another lane has scanned them before.
};

struct LaneRead {
  // Its batches cover every offset up to next_offset, if need be with a skip marker alone.
  storage::ReadResult read;
  bool is_skip = false;
  bool is_full = false;  // It stopped at a batch that did not fit.
};

// Answers questions about the lanes of views, from their sources. Thread-safe.
class ViewScanner {
 public:
  explicit ViewScanner(const ViewLimits& limits);

  // Scans have threads of their own, so that they delay nobody who reads a stored topic.
  WorkQueue& threads() { return threads_; }

  std::size_t fetch_scan_bytes() const { return limits_.scan_bytes; }
  ScanBudget fetch_budget() const;
  ScanBudget query_budget() const;

  // These three block.

  Result<LaneRead> read(const Readable& lane, const LaneRequest& request, ScanBudget& budget);

  // The lane's first record from `from` on that is not older than `time`. If the budget runs out, the offset
  // that was reached stands for it: a reader there misses nothing.
  Result<FoundOffset> find_time(const Readable& lane, TimestampMs time, Offset from, ScanBudget& budget);

  // Also for a stored partition.
  Result<RecordCount> count(const Readable& readable, Offset from, ScanBudget& budget);

 private:
  // These two give null if the budget does not reach.
  Result<std::shared_ptr<const Sifted>> sifted_at(const Readable& lane, Offset offset, Offset limit,
                                                  ScanBudget& budget);
  Result<std::shared_ptr<const Tally>> tally_at(const Readable& lane, Offset offset, Offset limit,
                                                ScanBudget& budget);

  const ViewLimits limits_;
  RangeCache<Sifted> sifted_;
  RangeCache<Tally> tallies_;
  WorkQueue threads_;
};

}  // namespace baton::broker
