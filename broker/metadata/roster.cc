#include "broker/metadata/roster.h"

#include <algorithm>
#include "base/text.h"
#include "broker/metadata/schema.h"

namespace baton::broker {

bool Roster::is_changed_by(const Entry& entry) {
  const schema::Key::Kind kind = schema::parse_key(entry.key).kind;
  return kind == schema::Key::Kind::kMember || kind == schema::Key::Kind::kNode ||
         entry.key == schema::kControllerKey || entry.key == schema::kMoveRateKey ||
         entry.key == schema::kClusterKey || entry.key == schema::kSettingsKey;
}

Status Roster::apply(const Entry& entry) {
  const schema::Key key = schema::parse_key(entry.key);
  if (key.kind == schema::Key::Kind::kMember) {
    members.erase(key.node);
    if (!entry.value) return {};
    BATON_ASSIGN(members[key.node], schema::decode_member(entry));
  } else if (key.kind == schema::Key::Kind::kNode) {
    nodes.erase(key.node);
    if (!entry.value) return {};
    BATON_ASSIGN(nodes[key.node], schema::decode_node(key.node, *entry.value));
  } else if (entry.key == schema::kClusterKey) {
    BATON_ASSIGN(cluster, schema::decode_cluster(*entry.value));
    cluster_revision = entry.revision;
  } else if (entry.key == schema::kSettingsKey) {
    BATON_ASSIGN(live, schema::decode_live_settings(entry.value.value_or("")));
    live_revision = entry.value ? entry.revision : kAbsent;
  } else if (entry.key == schema::kControllerKey) {
    BATON_ASSIGN(controller, entry.value ? schema::decode_controller(*entry.value) : kNoNode);
    controller_revision = entry.value ? entry.revision : kAbsent;
  } else {
    BATON_ASSIGN(move_bytes_per_second, schema::decode_move_rate(entry.value.value_or("")));
  }
  return {};
}

const Member* Roster::member(NodeId node) const {
  const auto found = members.find(node);
  return found == members.end() ? nullptr : &found->second;
}

const NodeInfo* Roster::node(NodeId node) const {
  const auto found = nodes.find(node);
  return found == nodes.end() ? nullptr : &found->second;
}

bool Roster::is_serving(NodeId id) const {
  const NodeInfo* live = node(id);
  return live != nullptr && live->phase == NodeInfo::Phase::kServing;
}

bool Roster::is_reachable(NodeId id) const {
  int balance = 0;
  for (const auto& [other, live] : nodes) {
    if (other != id && live.phase == NodeInfo::Phase::kServing)
      balance += has_node(live.unreachable, id) ? -1 : 1;
  }
  return balance >= 0;
}

bool Roster::is_reached_by_all(NodeId id) const {
  return std::ranges::none_of(nodes,
                              [id](const auto& other) { return has_node(other.second.unreachable, id); });
}

bool Roster::has_left(NodeId id) const {
  const Member* joined = member(id);
  return joined != nullptr && joined->draining && node(id) == nullptr;
}

Status Roster::require_level(FeatureLevel level, std::string_view feature) const {
  if (cluster.level >= level) return {};
  std::string cause = "the cluster is only just raising it; try again";
  for (const auto& [id, joined] : members) {
    if (joined.release.level >= level) continue;
    cause = fmt::format("node {} has version {}; upgrade it first", id, printable(joined.release.version));
    if (!has_left(id)) break;
  }
  return fail(ErrorCode::kInvalidConfig, "{} needs feature level {}, and {}", feature, level, cause);
}

Replica Roster::replica_on(NodeId node) const {
  const Member* joined = member(node);
  return {node, joined != nullptr ? joined->incarnation : kUntrusted};
}

bool Roster::is_intact(const Replica& replica) const {
  return replica.incarnation != kUntrusted && replica == replica_on(replica.node);
}

std::string_view Roster::rack_of(NodeId node) const {
  const Member* joined = member(node);
  return joined != nullptr ? joined->rack : std::string_view();
}

Racks Roster::racks() const {
  Racks all;
  for (const auto& [id, joined] : members) {
    if (!joined.rack.empty()) all.by_node.emplace(id, joined.rack);
  }
  return all;
}

NodeId Roster::nearer_replica(const PartitionState& state, std::string_view rack) const {
  if (rack.empty() || rack_of(state.leader) == rack) return kNoNode;
  const auto found = std::ranges::find_if(state.in_sync, [&](const Replica& replica) {
    return rack_of(replica.node) == rack && is_intact(replica) && is_serving(replica.node) &&
           is_reachable(replica.node);
  });
  return found == state.in_sync.end() ? kNoNode : found->node;
}

std::vector<NodeId> Roster::open_members() const {
  std::vector<NodeId> open;
  for (const auto& [id, joined] : members) {
    if (!joined.draining) open.push_back(id);
  }
  return open;
}

NodeId Roster::working_leader(const PartitionState& state) const {
  const Member* leader = member(state.leader);
  const bool works = leader != nullptr && leader->run == state.leader_run && nodes.contains(state.leader);
  return works ? state.leader : kNoNode;
}

std::vector<NodeId> Roster::working_replicas(const PartitionState& state) const {
  std::vector<NodeId> working;
  for (const Replica& replica : state.in_sync) {
    if (is_intact(replica) && nodes.contains(replica.node)) working.push_back(replica.node);
  }
  return working;
}

}  // namespace baton::broker
