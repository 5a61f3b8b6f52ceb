#include "coordinator/incremental/load_meter.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace baton::coordinator {
namespace {

using Seconds = std::chrono::duration<double>;

// Lag counts as the rate that would clear it in this time.
constexpr Seconds kTimeToCatchUp{60};

Offset end_of(const PartitionEnds& ends, const TopicPartition& where) {
  const auto topic = ends.find(where.topic);
  if (topic == ends.end() || std::cmp_greater_equal(where.partition, topic->second.size())) return kNoOffset;
  return topic->second[where.partition];
}

void update_traffic(Traffic& traffic, Offset end, Offset committed, Seconds elapsed) {
  const Offset earlier_end = std::exchange(traffic.end, end);
  traffic.is_congested = false;
  if (earlier_end == kNoOffset || end < earlier_end) return;
  const Offset position = committed == kNoOffset ? end : std::min(committed, end);
  traffic.weight = (static_cast<double>(end - earlier_end) / elapsed.count()) +
                   (static_cast<double>(end - position) / kTimeToCatchUp.count());
  traffic.is_congested = position < earlier_end;
}

}  // namespace

void LoadMeter::ask_if_due(const Planner& planner, Instant now) {
  if (!planner.uses_load()) {
    ask_at_ = kNever;
  } else if (ask_at_ == kNever || ask_at_ <= now) {
    ask_at_ = now + interval_;
    const TopicNames topics = planner.subscriptions().topics();
    ask_(group_id_, {topics.begin(), topics.end()});
  }
}

bool LoadMeter::measure(const PartitionEnds& ends, const GroupOffsets& offsets, Planner& planner,
                        Instant now) {
  // After one slow answer the next may follow at once, and everything would look congested.
  const Seconds elapsed = now - measured_at_;
  if (measured_at_ != kNever && elapsed < Seconds(interval_) / 2) return false;
  measured_at_ = now;
  const auto all = planner.partitions();
  for (const FetchedOffset& start : offsets.fetch(std::vector<TopicPartition>(all.begin(), all.end()))) {
    update_traffic(planner.traffic_of(start.where), end_of(ends, start.where), start.committed.offset,
                   elapsed);
  }
  return true;
}

}  // namespace baton::coordinator
