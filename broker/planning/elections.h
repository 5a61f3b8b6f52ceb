#pragma once

#include <cstdint>
#include <vector>

#include "broker/metadata/roster.h"
#include "broker/planning/log_ends.h"

// The controller's decisions about one partition. They are pure functions.
namespace baton::broker {

struct ElectionRules {
  std::int32_t min_in_sync_replicas = 1;
  bool allow_unclean = false;
  // Whether a working leader gives way to the preferred one: always, or only at the end of a move.
  bool return_to_preferred = false;
  bool prefer_after_move = false;
  // What an unclean election goes by. Without it, the order of the replicas decides.
  const LogEnds* log_ends = nullptr;
};

// What `state` should become, given which nodes are live: it finishes a move, replaces a leader that is dead,
// leaving, unreachable or damaged, and evicts such followers. Only a leader adds to the in-sync set.
PartitionState next_partition_state(PartitionState state, const Roster& roster, const ElectionRules& rules);

// As next_partition_state(), for an operator who wants the preferred replica to lead, or any at all. They
// fail if that is so already, or cannot be.
Result<PartitionState> elect_preferred(const PartitionState& state, const Roster& roster,
                                       ElectionRules rules);
Result<PartitionState> elect_any(const PartitionState& state, const Roster& roster,
                                 const ElectionRules& rules);

// The nodes among which next_partition_state() would hold an unclean election, the likeliest first. Otherwise
// none.
std::vector<NodeId> unclean_candidates(const PartitionState& state, const Roster& roster,
                                       const ElectionRules& rules);

// A new partition on `replicas`. Since it has no records, all of them are in sync.
PartitionState new_partition_state(std::vector<NodeId> replicas, const Roster& roster,
                                   std::int32_t min_in_sync_replicas);

}  // namespace baton::broker
