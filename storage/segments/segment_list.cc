#include "storage/segments/segment_list.h"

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
  for (const std::int64_t part : {std::int64_t{log.partition}, std::int64_t{segment.base}})
    mixed = std::rotl((mixed ^ static_cast<std::uint64_t>(part)) * kGoldenRatio, 32);
  return static_cast<std::int64_t>(mixed % static_cast<std::uint64_t>(range));
}

std::int64_t longest_span_ms(const SegmentSummary& segment, const LogConfig& config, const LogId& log) {
  const std::int64_t span = config.segment_age.count() - jitter_ms(segment, config, log);
  return config.compact ? std::min(span, config.max_compaction_lag.count()) : span;
}

}  // namespace

const std::shared_ptr<Segment>& SegmentList::active() const {
  BATON_CHECK(!empty());
  return segments_.back();
}

std::shared_ptr<Segment> SegmentList::first_from(Offset offset) const {
  auto candidate = std::ranges::upper_bound(segments_, offset, {}, &Segment::base);
  if (candidate != segments_.begin()) --candidate;
  const auto found = std::find_if(candidate, segments_.end(), [offset](const auto& segment) {
    return segment->summary().end.offset > std::max(offset, segment->base());
  });
  return found == segments_.end() ? nullptr : *found;
}

std::shared_ptr<Segment> SegmentList::make_segment(Offset base) {
  has_folder_ = true;
  return std::make_shared<Segment>(home_, SegmentSummary{.base = base}, Segment::Origin::kUnflushed);
}

Status SegmentList::roll(Offset base) {
  BATON_CHECK(empty() || active()->summary().end.offset == base);
  auto segment = make_segment(base);
  BATON_TRY(segment->file_for_append());
  segments_.push_back(std::move(segment));
  return {};
}

Status SegmentList::start_with(BatchView batch, TimestampMs now) {
  BATON_CHECK(empty());
  auto segment = make_segment(batch.base_offset());
  if (Status written = segment->append(std::span(&batch, 1), now); !written) {
    std::ignore = segment->remove();
    return written;
  }
  segments_.push_back(std::move(segment));
  return {};
}

void SegmentList::drop_before(Offset offset) {
  const auto first_kept = std::ranges::find_if(segments_, [&](const auto& segment) {
    return segment == active() || segment->summary().end.offset > offset;
  });
  dropped_.insert(dropped_.end(), segments_.begin(), first_kept);
  segments_.erase(segments_.begin(), first_kept);
}

void SegmentList::truncate(Segments kept) {
  BATON_CHECK(kept.size() <= segments_.size());
  dropped_.insert(dropped_.end(), segments_.begin() + std::ssize(kept), segments_.end());
  segments_ = std::move(kept);
}

void SegmentList::replace(SegmentSpan old, const SegmentSummary& compacted) {
  const auto first = std::ranges::lower_bound(segments_, compacted.base, {}, &Segment::base);
  BATON_CHECK(segments_.end() - first > std::ssize(old) && *first == old.front());
  dropped_.insert(dropped_.end(), old.begin(), old.end());
  *first = std::make_shared<Segment>(home_, compacted, Segment::Origin::kSwap);
  segments_.erase(first + 1, first + std::ssize(old));
}

void SegmentList::forget_dropped(std::size_t count) {
  BATON_CHECK(count <= dropped_.size());
  dropped_.erase(dropped_.begin(), dropped_.begin() + static_cast<std::ptrdiff_t>(count));
}

void SegmentList::clear() {
  for (const auto& segment : std::exchange(segments_, {})) segment->retire();
  for (const auto& segment : std::exchange(dropped_, {})) segment->retire();
}

void SegmentList::restore(const RecoveredLog& recovered) {
  using enum Segment::Origin;
  clear();
  for (const SegmentSummary& summary : recovered.point.segments) {
    const bool is_flushed = summary.base < recovered.unflushed_base;
    segments_.push_back(std::make_shared<Segment>(home_, summary, is_flushed ? kFlushed : kUnflushed));
    if (is_flushed) continue;
    const auto file = recovered.repaired.find(summary.base);
    active()->adopt(file == recovered.repaired.end() ? nullptr : file->second, recovered.volume_failures);
  }
  has_folder_ |= !empty() || recovered.unflushed_base != kNoLimit;
}

std::uint64_t total_bytes(SegmentSpan segments) {
  std::uint64_t total = 0;
  for (const auto& segment : segments) total += segment->summary().size();
  return total;
}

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
