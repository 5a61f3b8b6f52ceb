#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "broker/metadata/model.h"
#include "broker/metadata/racks.h"
#include "broker/settings/live_settings.h"

namespace baton::broker {

// The cluster's nodes at one moment. The catalogue shares it, and makes a new one for each change.
struct Roster {
  static bool is_changed_by(const Entry& entry);
  Status apply(const Entry& entry);

  // Null unless the node has joined, or is live.
  const Member* member(NodeId node) const;
  const NodeInfo* node(NodeId node) const;

  // Whether it is live, and neither starting nor leaving.
  bool is_serving(NodeId node) const;
  // False if most of the other serving nodes say that its advertised address does not answer.
  bool is_reachable(NodeId node) const;
  // Whether none does. One that has just started has yet to find out.
  bool is_reached_by_all(NodeId node) const;
  // Whether it has been drained and then stopped, which is how a node is taken out of the cluster.
  bool has_left(NodeId node) const;
  // The node's copy, as its disk is now.
  Replica replica_on(NodeId node) const;
  // Whether the disk that made the copy still has it. The node need not be live.
  bool is_intact(const Replica& replica) const;

  // Empty if it has none.
  std::string_view rack_of(NodeId node) const;
  Racks racks() const;
  // A serving in-sync replica in that zone, if the leader is in another. Otherwise kNoNode.
  NodeId nearer_replica(const PartitionState& state, std::string_view rack) const;

  // The members that may be given replicas, live or not, sorted.
  std::vector<NodeId> open_members() const;

  // Fails, naming a node that must be upgraded first, unless the cluster has reached `level`. `feature`
  // begins the message.
  Status require_level(FeatureLevel level, std::string_view feature) const;

  // These two are what clients are told, which leaves out whatever has died since the state was written.
  NodeId working_leader(const PartitionState& state) const;
  std::vector<NodeId> working_replicas(const PartitionState& state) const;

  std::map<NodeId, Member> members;
  std::map<NodeId, NodeInfo> nodes;  // The live ones.
  ClusterRecord cluster;
  Revision cluster_revision = kAbsent;
  NodeId controller = kNoNode;
  Revision controller_revision = kAbsent;
  std::uint64_t move_bytes_per_second = 0;  // From each node. 0 is no limit.
  LiveSettings live;
  Revision live_revision = kAbsent;
};

}  // namespace baton::broker
