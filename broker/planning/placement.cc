#include "broker/planning/placement.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace baton::broker {
namespace {

// The first node of each zone, then the second of each, and so on. Going round this list favours no node.
std::vector<NodeId> alternate_zones(std::vector<NodeId> nodes, const Racks& racks) {
  std::map<std::string_view, int> seen;
  std::map<NodeId, std::pair<int, std::string_view>> rank;
  for (const NodeId node : nodes) rank[node] = {seen[racks.of(node)]++, racks.of(node)};
  std::ranges::sort(nodes, {}, [&](NodeId node) { return rank.at(node); });
  return nodes;
}

// Adds from `candidates`, in their order as far as the zones allow.
void fill_up(std::vector<NodeId>& replicas, std::size_t wanted, std::vector<NodeId> candidates,
             const Racks& racks) {
  std::erase_if(candidates, [&](NodeId node) { return has_node(replicas, node); });
  while (replicas.size() < wanted && !candidates.empty()) {
    const auto best =
        std::ranges::min_element(candidates, {}, [&](NodeId node) { return racks.crowding(replicas, node); });
    replicas.push_back(*best);
    candidates.erase(best);
  }
}

}  // namespace

std::vector<NodeId> eligible_nodes(const Roster& roster) {
  std::vector<NodeId> nodes = roster.open_members();
  std::erase_if(nodes, [&](NodeId node) { return !roster.is_serving(node); });
  return nodes;
}

std::vector<NodeId> place(const std::vector<NodeId>& nodes, std::int64_t turn, std::int32_t replicas,
                          const Racks& racks) {
  const std::vector<NodeId> ring = racks.by_node.empty() ? nodes : alternate_zones(nodes, racks);
  const std::int64_t count = std::ssize(ring);
  std::vector<NodeId> placed{ring[static_cast<std::size_t>(turn % count)]};
  std::vector<NodeId> others;
  for (std::int64_t follower = 0; follower + 1 < count; ++follower) {
    const std::int64_t distance = 1 + (((turn / count) + follower) % (count - 1));
    others.push_back(ring[static_cast<std::size_t>((turn + distance) % count)]);
  }
  fill_up(placed, static_cast<std::size_t>(replicas), std::move(others), racks);
  return placed;
}

Status check_replicas(const Roster& roster, const std::vector<NodeId>& replicas) {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidReplicaAssignment;
  if (replicas.empty()) return fail(kInvalid, "a partition needs at least 1 replica");
  std::set<NodeId> seen;
  for (const NodeId node : replicas) {
    if (roster.member(node) == nullptr) return fail(kInvalid, "the cluster has no node {}", node);
    if (!seen.insert(node).second) return fail(kInvalid, "a partition is assigned to node {} twice", node);
  }
  return {};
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
  const Racks racks = roster.racks();
  Placement placement;
  for (std::int32_t i = 0; i < partitions; ++i)
    placement.push_back(place(nodes, first_turn + i, replicas, racks));
  return placement;
}

Result<Placement> place_added_partitions(const Roster& roster, const TopicInfo& topic, std::int32_t added) {
  const std::vector<NodeId> ring = alternate_zones(roster.open_members(), roster.racks());
  const NodeId last = topic.partition(topic.partition_count - 1).destination().front();
  return place_partitions(roster, added, topic.replica_count(),
                          std::ranges::find(ring, last) - ring.begin() + 1);
}

void add_replicas(const Roster& roster, PartitionState& state, PartitionIndex index, std::size_t wanted) {
  // A move to a node that has died is given up, if another can take its place.
  const bool is_moving = !state.target.empty() && std::ranges::all_of(state.target, [&](NodeId node) {
    return has_node(state.replicas, node) || roster.node(node) != nullptr;
  });
  const std::vector<NodeId> nodes = eligible_nodes(roster);
  if (is_moving || nodes.empty()) return;
  const Racks racks = roster.racks();
  std::vector<NodeId> grown = state.replicas;
  if (grown.size() >= wanted) {
    if (!racks.could_be_spread(grown, nodes)) return;
    wanted = grown.size();
    grown.erase(std::ranges::max_element(grown, {},
                                         [&](NodeId node) { return racks.crowding(state.replicas, node); }));
  }

  const std::vector<NodeId> preference = place(nodes, index, static_cast<std::int32_t>(nodes.size()), racks);
  fill_up(grown, wanted, preference, racks);
  if (grown == state.replicas) return;
  std::ranges::stable_sort(grown, {}, [&](NodeId node) { return std::ranges::find(preference, node); });
  state.move_to(std::move(grown));
}

}  // namespace baton::broker
