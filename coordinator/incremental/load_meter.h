#pragma once

#include <string>

#include "coordinator/groups/group_offsets.h"
#include "coordinator/incremental/planner.h"
#include "coordinator/runtime/deadlines.h"

namespace baton::coordinator {

// Measures the traffic of a group's partitions at intervals, while the group uses the `load` assignor.
class LoadMeter {
 public:
  LoadMeter(std::string group_id, Millis interval, const AskForEnds& ask)
      : group_id_(std::move(group_id)), interval_(interval), ask_(ask) {}

  Instant next_deadline() const { return ask_at_; }
  // Asks where the subscribed topics end, if a measurement is due.
  void ask_if_due(const Planner& planner, Instant now);
  // Updates the planner's traffic from the answer. Returns false if it ignored the answer.
  bool measure(const PartitionEnds& ends, const GroupOffsets& offsets, Planner& planner, Instant now);

 private:
  const std::string group_id_;
  const Millis interval_;
  const AskForEnds& ask_;
  Instant ask_at_ = kNever;
  Instant measured_at_ = kNever;
};

}  // namespace baton::coordinator
