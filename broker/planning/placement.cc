#include "broker/planning/placement.h"

#include <algorithm>
#include <utility>

namespace baton::broker {

std::vector<NodeId> eligible_nodes(const Roster& roster) {
  std::vector<NodeId> nodes = roster.open_members();
  std::erase_if(nodes, [&](NodeId node) { return !roster.is_serving(node); });
  return nodes;
}

std::vector<NodeId> place(const std::vector<NodeId>& nodes, std::int64_t turn, std::int32_t replicas) {
  const std::int64_t count = std::ssize(nodes);
  std::vector<NodeId> placed{nodes[static_cast<std::size_t>(turn % count)]};
  for (std::int64_t follower = 0; follower + 1 < replicas; ++follower) {
    const std::int64_t distance = 1 + (((turn / count) + follower) % (count - 1));
    placed.push_back(nodes[static_cast<std::size_t>((turn + distance) % count)]);
  }
  return placed;
}

Result<Placement> place_partitions(const Roster& roster, std::int32_t partitions, std::int32_t replicas,
                                   std::int64_t first_turn) {
  std::vector<NodeId> nodes = eligible_nodes(roster);
  if (std::ssize(nodes) < replicas || replicas < 1) nodes = roster.open_members();
  if (replicas < 1 || replicas > std::ssize(nodes)) {
    return fail(ErrorCode::kInvalidReplicationFactor,
                "cannot keep {} replicas of each partition on {} node{}", replicas, nodes.size(),
                nodes.size() == 1 ? "" : "s");
  }
  Placement placement;
  for (std::int32_t i = 0; i < partitions; ++i) placement.push_back(place(nodes, first_turn + i, replicas));
  return placement;
}

Result<Placement> place_added_partitions(const Roster& roster, const TopicInfo& topic, std::int32_t added) {
  const std::vector<NodeId> nodes = roster.open_members();
  const NodeId last = topic.partition(topic.partition_count - 1).destination().front();
  return place_partitions(roster, added, topic.replica_count(),
                          std::ranges::upper_bound(nodes, last) - nodes.begin());
}

void add_replicas(const Roster& roster, PartitionState& state, PartitionIndex index, std::size_t wanted) {
  // A move to a node that has died is given up, if another can take its place.
  const bool is_moving = !state.target.empty() && std::ranges::all_of(state.target, [&](NodeId node) {
    return has_node(state.replicas, node) || roster.node(node) != nullptr;
  });
  if (is_moving || state.replicas.size() >= wanted) return;
  const std::vector<NodeId> nodes = eligible_nodes(roster);
  if (nodes.empty()) return;

  const std::vector<NodeId> preference = place(nodes, index, static_cast<std::int32_t>(nodes.size()));
  std::vector<NodeId> grown = state.replicas;
  for (const NodeId node : preference) {
    if (grown.size() < wanted && !has_node(grown, node)) grown.push_back(node);
  }
  if (grown == state.replicas) return;
  std::ranges::stable_sort(grown, {}, [&](NodeId node) { return std::ranges::find(preference, node); });
  state.move_to(std::move(grown));
}

}  // namespace baton::broker
