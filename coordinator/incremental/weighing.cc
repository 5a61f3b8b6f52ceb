// How an incremental group measures its partitions for the `load` assignor.
#include <algorithm>
#include <chrono>
#include <utility>

#include "coordinator/incremental/incremental_group.h"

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

void measure(Traffic& traffic, Offset end, Offset committed, Seconds elapsed) {
  const Offset earlier_end = std::exchange(traffic.end, end);
  traffic.is_congested = false;
  if (earlier_end == kNoOffset || end < earlier_end) return;
  const Offset position = committed == kNoOffset ? end : std::min(committed, end);
  traffic.weight = (static_cast<double>(end - earlier_end) / elapsed.count()) +
                   (static_cast<double>(end - position) / kTimeToCatchUp.count());
  traffic.is_congested = position < earlier_end;
}

}  // namespace

void IncrementalGroup::ask_for_ends(Step& step) {
  if (!planner_.weighs()) {
    weigh_at_ = kNever;
    return;
  }
  if (weigh_at_ != kNever && weigh_at_ > step.now) return;
  weigh_at_ = step.now + host_.options.load_interval;
  const TopicNames topics = planner_.subscriptions().topics();
  host_.ask_for_ends(id_, {topics.begin(), topics.end()});
}

void IncrementalGroup::weigh(const PartitionEnds& ends, Step& step) {
  // After one slow answer the next may follow at once, and everything would look congested.
  const Seconds elapsed = step.now - weighed_at_;
  if (weighed_at_ != kNever && elapsed < Seconds(host_.options.load_interval) / 2) return;
  weighed_at_ = step.now;

  std::vector<TopicPartition> places;
  for (const auto& [where, partition] : planner_.partitions()) places.push_back(where);
  for (const FetchedOffset& start : host_.offsets.fetch(places)) {
    measure(planner_.find(start.where)->traffic, end_of(ends, start.where), start.committed.offset, elapsed);
  }
  if (!planner_.weighs() || stored_.paused || plan_at_ != kNever) return;

  const std::size_t moved = planner_.relieve(step.now, host_.options.load_cool_down);
  if (moved == 0) return;
  note_cause(fmt::format("the load assignor moved {} congested partition{}", moved, moved == 1 ? "" : "s"),
             step);
  conclude(step);
}

}  // namespace baton::coordinator
