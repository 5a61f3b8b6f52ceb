#pragma once

#include <chrono>
#include <cstdint>
#include <limits>

#include "base/clock.h"

namespace baton::storage {

// The topic settings that a log acts on. The partitions of a topic share one copy.
struct LogConfig {
  // cleanup.policy has "delete": the two retention limits apply.
  bool delete_old = true;
  // cleanup.policy has "compact": only the last record of each key is kept.
  bool compact = false;

  // retention.ms; negative keeps records for ever. A segment's age counts from its largest timestamp or its
  // last append, whichever is earlier, so a record stamped in the future cannot hold it back.
  Millis retention = std::chrono::days(7);
  // retention.bytes; negative is no limit. Old segments go as long as this much remains.
  std::int64_t retention_bytes = -1;

  // segment.bytes. A larger batch gets a segment of its own.
  std::int64_t segment_bytes = std::int64_t{1} << 30;
  // segment.ms: the most that a segment spans, by its records' timestamps and by the broker's clock.
  Millis segment_age = std::chrono::days(7);
  // segment.jitter.ms: each segment's span is shorter by up to this much, so that logs do not roll together.
  Millis segment_jitter{0};

  // flush.messages and flush.ms, which matter only under Durability::kOs. The append that reaches the count
  // is durable only once it has been synced.
  std::int64_t flush_records = std::numeric_limits<std::int64_t>::max();
  Millis flush_delay = Millis::max();

  // min.cleanable.dirty.ratio
  double min_cleanable_dirty_ratio = 0.5;
  // min.compaction.lag.ms
  Millis min_compaction_lag{0};
  // max.compaction.lag.ms: a record this old makes its log due for compaction, however little of it is new.
  Millis max_compaction_lag = Millis::max();
  // delete.retention.ms: how long a tombstone stays after the first compaction that sees it.
  Millis delete_retention = std::chrono::days(1);

  // Not a setting. If false, StoreOptions::max_unsynced_bytes refuses no append: the writer has its own
  // bound.
  bool back_pressure = true;
};

}  // namespace baton::storage
