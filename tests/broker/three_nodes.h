#pragma once

#include <vector>

#include "broker/planning/elections.h"

namespace baton::broker {

// Nodes 1 to 3 in their first run, and a partition on all of them that node 1 leads.
struct ThreeNodes {
  using Nodes = std::vector<NodeId>;

  ThreeNodes() {
    for (const NodeId node : {1, 2, 3}) join(node);
    state = new_partition_state({1, 2, 3}, roster, rules.min_in_sync_replicas);
  }

  void join(NodeId node) {
    roster.members[node] = {.run = 1, .incarnation = 1, .disk_since = 1};
    roster.nodes[node] = {.id = node};
  }
  void kill(NodeId node) { roster.nodes.erase(node); }
  void restart(NodeId node) {
    ++roster.members[node].run;
    roster.nodes[node] = {.id = node};
  }
  void restart_unsynced(NodeId node) {
    ++roster.members[node].incarnation;
    restart(node);
  }
  void restart_wiped(NodeId node) {
    restart_unsynced(node);
    roster.members[node].disk_since = roster.members[node].incarnation;
  }

  Nodes in_sync() const {
    Nodes nodes;
    for (const Replica& replica : state.in_sync) nodes.push_back(replica.node);
    return nodes;
  }

  Roster roster;
  ElectionRules rules{.min_in_sync_replicas = 2};
  PartitionState state;
};

}  // namespace baton::broker
