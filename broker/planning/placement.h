#pragma once

#include <cstdint>
#include <vector>

#include "broker/metadata/roster.h"

// Decides which nodes get new replicas. The functions are pure. moves.h evens out the replicas that exist.

namespace baton::broker {

// For each new partition in order, the nodes that are to hold it.
using Placement = std::vector<std::vector<NodeId>>;

// The nodes that can take a replica now: they are serving, and not being drained. Sorted.
std::vector<NodeId> eligible_nodes(const Roster& roster);

// The replicas of the `turn`th partition. Consecutive turns spread leaders evenly over `nodes`, and each
// leader's followers evenly over the others, so that a failed node's load is shared. Each follower goes to
// a zone with the fewest replicas so far.
std::vector<NodeId> place(const std::vector<NodeId>& nodes, std::int64_t turn, std::int32_t replicas,
                          const Racks& racks = {});

// Fails with kInvalidReplicaAssignment unless `replicas` are one or more different members.
Status check_replicas(const Roster& roster, const std::vector<NodeId>& replicas);

// Places the partitions of a new topic. Nodes that are down get replicas only if there is no other way.
Result<Placement> place_partitions(const Roster& roster, std::int32_t partitions, std::int32_t replicas,
                                   std::int64_t first_turn);
// The new partitions carry on round the nodes from where the topic's last one is.
Result<Placement> place_added_partitions(const Roster& roster, const TopicInfo& topic, std::int32_t added);
// Starts a move that gives a partition up to `wanted` replicas, as far as there are nodes for them, or that
// spreads them over more zones.
void add_replicas(const Roster& roster, PartitionState& state, PartitionIndex index, std::size_t wanted);

}  // namespace baton::broker
