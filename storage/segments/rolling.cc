#include "storage/segments/rolling.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

namespace baton::storage {
namespace {

bool is_empty(const SegmentSummary& segment) { return segment.end.offset == segment.base; }

// The same for a segment each time that it is asked for, and on every replica.
std::int64_t jitter_ms(const SegmentSummary& segment, const LogConfig& config, const LogId& log) {
  const std::int64_t range = std::min(config.segment_jitter, config.segment_age).count();
  if (range == 0) return 0;
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  std::uint64_t mixed = std::hash<TopicId>()(log.topic_id);
  for (const std::int64_t part : {std::int64_t{log.partition}, segment.base})
    mixed = std::rotl((mixed ^ static_cast<std::uint64_t>(part)) * kGoldenRatio, 32);
  return static_cast<std::int64_t>(mixed % static_cast<std::uint64_t>(range));
}

std::int64_t longest_span_ms(const SegmentSummary& segment, const LogConfig& config, const LogId& log) {
  const std::int64_t span = config.segment_age.count() - jitter_ms(segment, config, log);
  return config.compact ? std::min(span, config.max_compaction_lag.count()) : span;
}

}  // namespace

bool overflows(const SegmentSummary& active, const BatchHeaderView& batch, const LogConfig& config,
               const LogId& log) {
  if (is_empty(active)) return false;
  if (std::cmp_greater(active.size() + batch.size_bytes(), config.segment_bytes)) return true;
  const TimestampMs start = active.span_start();
  const TimestampMs end = max_record_timestamp(batch);
  return start >= 0 && end > start && end - start > longest_span_ms(active, config, log);
}

bool has_aged_out(const SegmentSummary& active, TimestampMs now, const LogConfig& config, const LogId& log) {
  return !is_empty(active) && now - active.first_append_time >= longest_span_ms(active, config, log);
}

bool is_overdue_for_compaction(const SegmentSummary& segment, TimestampMs now, const LogConfig& config) {
  return config.compact && segment.size() > 0 &&
         now - segment.oldest_time() >= config.max_compaction_lag.count();
}

}  // namespace baton::storage
