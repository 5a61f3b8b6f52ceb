#include "storage/log/durability_state.h"

#include <algorithm>
#include <utility>

namespace baton::storage {

std::vector<Backlog::Range> unflushed_ranges(SegmentSpan segments) {
  std::vector<Backlog::Range> ranges;
  for (const auto& segment : segments) {
    const Boundary end = segment->summary().end;
    if (!segment->is_flushed_to(end.position)) ranges.push_back({.segment = segment, .to = end});
  }
  return ranges;
}

std::optional<Millis> DurabilityState::add_batch(Offset end_offset, std::int64_t records,
                                                 const LogConfig& config) {
  BATON_CHECK(end_offset > end_offset_);
  end_offset_ = end_offset;
  if (!trusts_page_cache_) return std::nullopt;
  const bool is_first = unflushed_records_ == 0;
  unflushed_records_ += records;
  if (unflushed_records_ >= config.flush_records || config.flush_delay == Millis::zero()) {
    unflushed_records_ = 0;
    awaited_flush_end_ = end_offset_;
    return Millis::zero();
  }
  return is_first ? std::optional(config.flush_delay) : std::nullopt;
}

bool DurabilityState::add_write(const std::shared_ptr<Segment>& segment, std::uint64_t from, Boundary to) {
  BATON_CHECK(to.offset == end_offset_);
  if (trusts_page_cache_) {
    if (durable_offset_ >= awaited_flush_end_) durable_offset_ = end_offset_;
    return false;
  }
  if (unsynced_.empty() || unsynced_.back().segment != segment) {
    unsynced_.push_back({.segment = segment, .from = from, .to = to});
  } else {
    BATON_CHECK(unsynced_.back().to.position == from);
    unsynced_.back().to = to;
  }
  unsynced_bytes_ += to.position - from;
  return true;
}

// unsynced_bytes_ stays, because only a backlog takes those bytes off the store's count.
void DurabilityState::reset(Offset offset) {
  end_offset_ = offset;
  durable_offset_ = offset;
  awaited_flush_end_ = 0;
  unsynced_.clear();
}

Backlog DurabilityState::take_backlog(SegmentSpan segments) {
  unflushed_records_ = 0;
  return {.end_offset = end_offset_,
          .ranges = trusts_page_cache_ ? unflushed_ranges(segments) : std::exchange(unsynced_, {}),
          .may_be_journaled = !trusts_page_cache_,
          .bytes = std::exchange(unsynced_bytes_, 0)};
}

void DurabilityState::finish_sync(const Backlog& backlog) {
  if (trusts_page_cache_) {
    const bool awaits_another = backlog.end_offset < awaited_flush_end_;
    durable_offset_ = awaits_another ? std::max(durable_offset_, backlog.end_offset) : end_offset_;
  } else if (!backlog.ranges.empty()) {
    durable_offset_ = backlog.ranges.back().to.offset;
  }
}

}  // namespace baton::storage
