#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "storage/recovery/recovery_point.h"
#include "storage/segments/segment.h"

namespace baton::storage {

using Segments = std::vector<std::shared_ptr<Segment>>;
using SegmentSpan = std::span<const std::shared_ptr<Segment>>;

// The segments of one log, in offset order. A segment that leaves the list is "dropped": its files stay on
// the disk until a checkpoint has recorded the change. Not thread-safe.
class SegmentList {
 public:
  // `home` must outlive the list and its segments.
  explicit SegmentList(const LogHome& home) : home_(home) {}

  const Segments& all() const { return segments_; }
  const Segments& dropped() const { return dropped_; }
  bool empty() const { return segments_.empty(); }
  // The last segment, which takes the appends. The list must not be empty.
  const std::shared_ptr<Segment>& active() const;
  // The first segment with records at or above `offset`, or null.
  std::shared_ptr<Segment> first_from(Offset offset) const;

  // Creates an empty active segment at `base`, which must be where the log ends.
  Status roll(Offset base);
  // Creates the first segment, with `batch` in it. The list must be empty.
  Status start_with(BatchView batch, TimestampMs now);
  // Drops the segments that end at or below `offset`, except the active one.
  void drop_before(Offset offset);
  // Keeps only the first `kept.size()` segments. The last of `kept` may be a shortened copy of its original.
  void truncate(Segments kept);
  // Puts a finished swap file in the place of consecutive closed segments.
  void replace(SegmentSpan old, const SegmentSummary& compacted);
  // Call it once the files of the first `count` dropped segments have been removed.
  void forget_dropped(std::size_t count);
  // Retires every segment, also the dropped ones, and leaves the files alone.
  void clear();
  // Replaces the contents with the segments that recovery found.
  void restore(const RecoveredLog& recovered);

  // Whether the log's folder may exist.
  bool has_folder() const { return has_folder_; }
  void set_has_folder(bool has_folder) { has_folder_ = has_folder; }

 private:
  std::shared_ptr<Segment> make_segment(Offset base);

  const LogHome& home_;
  Segments segments_;
  Segments dropped_;
  bool has_folder_ = false;
};

std::uint64_t total_bytes(SegmentSpan segments);

// When to roll. Retention and compaction work on closed segments, so these bound how long a record outlives
// its limits.

// Whether `batch` must begin a new segment, for its size or its timestamp.
bool overflows(const SegmentSummary& active, const BatchHeaderView& batch, const LogConfig& config,
               const LogId& log);

// Whether the segment is too old to take any more, by the broker's clock.
bool has_aged_out(const SegmentSummary& active, TimestampMs now, const LogConfig& config, const LogId& log);

// Whether a record of the segment has waited for compaction as long as max.compaction.lag.ms allows.
bool is_overdue_for_compaction(const SegmentSummary& segment, TimestampMs now, const LogConfig& config);

}  // namespace baton::storage
