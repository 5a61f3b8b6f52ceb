#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "broker/partitions/partition.h"

namespace baton::broker {

// What one request may still scan. When it may scan no more, it may still use what is known, so that the
// lanes of a partition get equally far.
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

struct SourceRequest {
  storage::ReadRequest read;
  // These two are for a source that scans.
  Offset skipped_to = kNoOffset;   // An earlier read found nothing from the offset up to here.
  std::size_t max_scan_bytes = 0;  // Whether or not another source has scanned them before.
};

struct SourceRead {
  // Its batches cover every offset up to next_offset, if need be with a skip marker alone.
  storage::ReadResult read;
  bool is_skip = false;
  bool is_full = false;  // It stopped at a batch that did not fit.
};

// What a consumer takes for a partition. There are two kinds: a stored partition, and one lane of a view.
// Fetches and look-ups know only this interface. Thread-safe.
class RecordSource {
 public:
  virtual ~RecordSource() = default;

  // The stored partition from which the records come. Its offsets and leader epochs are the source's too.
  virtual Partition& partition() const = 0;
  // Of the topic or view.
  virtual const TopicId& topic_id() const = 0;
  // Whether it finds its records by scanning others, which takes threads and a budget of its own.
  virtual bool scans() const = 0;

  // Fails unless this node leads the partition in `epoch`.
  virtual Result<Bounds> bounds(LeaderEpoch epoch) const = 0;
  // Fails unless this node follows it in `epoch`, and is in sync. kNoEpoch stands for any.
  virtual Result<Bounds> follower_bounds(LeaderEpoch epoch) const = 0;
  // About how many records lie among so many offsets. Nothing if each offset is one.
  virtual std::optional<std::int64_t> estimate_records(std::int64_t offsets) const = 0;

  // These two block if the request or the query says that they may.
  virtual Result<SourceRead> read(const SourceRequest& request, ScanBudget& budget) const = 0;
  virtual Result<FoundOffset> find_offset(const OffsetQuery& query, ScanBudget& budget) const = 0;
  // Counts the records from an offset within `bounds` on, without those that were aborted. Blocks.
  virtual Result<RecordCount> count(Offset from, const Bounds& bounds, ScanBudget& budget) const = 0;
};

}  // namespace baton::broker
