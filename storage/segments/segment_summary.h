#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "base/ids.h"
#include "proto/record_batch.h"

namespace baton::storage {

// Larger batches are refused, so a length above this is damage and never an allocation.
inline constexpr std::size_t kMaxStoredBatchBytes = std::size_t{1} << 30;

// A place between two batches of a segment.
struct Boundary {
  std::uint64_t position = 0;
  // One past the last offset before it.
  Offset offset = 0;

  Boundary after(const BatchHeaderView& batch) const {
    return {.position = position + batch.size_bytes(), .offset = batch.next_offset()};
  }
  bool is_within(const Boundary& bound) const { return position <= bound.position && offset <= bound.offset; }

  friend bool operator==(const Boundary&, const Boundary&) = default;
};

// The largest timestamp of the records that the batch still holds.
inline TimestampMs max_record_timestamp(const BatchHeaderView& batch) {
  return batch.record_count() > 0 ? batch.max_timestamp() : kNoTimestamp;
}

// All that retention, rolling and recovery need to know about a segment without opening it.
struct SegmentSummary {
  Offset base = 0;
  Boundary end{.offset = base};
  // How often it has been compacted.
  std::uint32_t revision = 0;
  // Before or between its batches. It has been compacted, or copied from a log that was.
  bool may_have_gaps = false;
  TimestampMs max_timestamp = kNoTimestamp;
  // By the broker's clock.
  TimestampMs first_append_time = kNoTimestamp;
  TimestampMs last_append_time = kNoTimestamp;
  // The largest of its first batch. It is not stored, so a segment of an earlier run lacks it until its next
  // append.
  TimestampMs first_timestamp = kNoTimestamp;

  Boundary start() const { return {.position = 0, .offset = base}; }
  std::uint64_t size() const { return end.position; }

  // What its age counts from. A timestamp in the future does not keep a segment young.
  TimestampMs newest_time() const {
    return max_timestamp < 0 ? last_append_time : std::min(max_timestamp, last_append_time);
  }

  // Where its records' timestamps begin, or an estimate that is right for records that were stamped on time.
  TimestampMs span_start() const {
    return first_timestamp >= 0 ? first_timestamp : std::min(max_timestamp, first_append_time);
  }
  // What the age of its first record counts from.
  TimestampMs oldest_time() const {
    return span_start() < 0 ? first_append_time : std::min(span_start(), first_append_time);
  }

  void add(const BatchHeaderView& batch, TimestampMs now) {
    if (size() == 0) first_timestamp = max_record_timestamp(batch);
    end = end.after(batch);
    max_timestamp = std::max(max_timestamp, max_record_timestamp(batch));
    if (first_append_time == kNoTimestamp) first_append_time = now;
    last_append_time = std::max(last_append_time, now);
  }

  // What a recovery point stores, in order.
  static auto fields(auto& self) {
    return std::tie(self.base, self.end.position, self.end.offset, self.revision, self.may_have_gaps,
                    self.max_timestamp, self.first_append_time, self.last_append_time);
  }
};

}  // namespace baton::storage
