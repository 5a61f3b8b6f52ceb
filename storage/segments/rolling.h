#pragma once

#include "storage/log_config.h"
#include "storage/log_store.h"
#include "storage/segments/segment_summary.h"

// When a log closes its active segment. Retention and compaction work on closed segments, so this bounds how
// long a record outlives its limits.
namespace baton::storage {

// Whether `batch` must begin a new segment, for its size or its timestamp.
bool overflows(const SegmentSummary& active, const BatchHeaderView& batch, const LogConfig& config,
               const LogId& log);

// Whether the segment is too old to take any more, by the broker's clock.
bool has_aged_out(const SegmentSummary& active, TimestampMs now, const LogConfig& config, const LogId& log);

// Whether a record of the segment has waited for compaction as long as max.compaction.lag.ms allows.
bool is_overdue_for_compaction(const SegmentSummary& segment, TimestampMs now, const LogConfig& config);

}  // namespace baton::storage
