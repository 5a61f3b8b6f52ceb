// Admin's calls about the cluster's health and the placement of replicas.
#include <baton/admin.h>

#include "baton/v1/cluster.pb.h"
#include "client/admin/blocking_cluster.h"
#include "client/net/rpc.h"

namespace baton {
namespace {

BATON_METHOD(Cluster, GetClusterStatus);
BATON_METHOD(Cluster, DrainNode);
BATON_METHOD(Cluster, UndrainNode);
BATON_METHOD(Cluster, BalanceCluster);
BATON_METHOD(Cluster, CancelMoves);

constexpr auto kInTurn = client::RetryPolicy::Repeats::kInTurn;

std::vector<NodeId> node_list(const google::protobuf::RepeatedField<std::int32_t>& nodes) {
  return {nodes.begin(), nodes.end()};
}

NodeState from_api(v1::NodeStatus::State state) {
  switch (state) {
    case v1::NodeStatus::STATE_STARTING:
      return NodeState::kStarting;
    case v1::NodeStatus::STATE_SERVING:
      return NodeState::kServing;
    case v1::NodeStatus::STATE_LEAVING:
      return NodeState::kLeaving;
    default:
      return NodeState::kDown;
  }
}

MovePlan from_api(const v1::MovePlan& from) {
  MovePlan plan{.move_count = from.move_count(),
                .copy_count = from.copy_count(),
                .leader_change_count = from.leader_change_count(),
                .revision = from.revision()};
  for (const v1::PartitionMove& move : from.moves()) {
    plan.moves.push_back(
        {{move.topic(), move.partition()}, node_list(move.old_replicas()), node_list(move.new_replicas())});
  }
  return plan;
}

template <typename Request>
Request request_with(const MoveOptions& options) {
  Request request;
  request.mutable_options()->set_bytes_per_second(options.bytes_per_second);
  request.mutable_options()->set_validate_only(options.dry_run);
  return request;
}

}  // namespace

std::string_view to_string(NodeState state) {
  switch (state) {
    case NodeState::kDown:
      return "down";
    case NodeState::kStarting:
      return "starting";
    case NodeState::kServing:
      return "serving";
    case NodeState::kLeaving:
      return "leaving";
  }
  return "unknown";
}

ClusterStatus Admin::cluster_status() {
  const auto response = cluster().call_any(kGetClusterStatus, {});
  ClusterStatus status{.cluster_id = response.cluster_id(),
                       .controller = response.controller_id(),
                       .revision = response.revision(),
                       .partition_count = response.partition_count(),
                       .offline_count = response.offline_count(),
                       .unwritable_count = response.unwritable_count(),
                       .under_replicated_count = response.under_replicated_count(),
                       .moving_count = response.moving_count(),
                       .unsettled_count = response.unsettled_count(),
                       .move_bytes_per_second = response.move_bytes_per_second(),
                       .feature_level = response.feature_level()};
  for (const v1::NodeStatus& node : response.nodes()) {
    status.nodes.push_back({.id = node.id(),
                            .address = node.address(),
                            .state = from_api(node.state()),
                            .draining = node.draining(),
                            .replica_count = node.replica_count(),
                            .leader_count = node.leader_count(),
                            .version = node.version(),
                            .feature_level = node.feature_level()});
  }
  for (const v1::PartitionStatus& partition : response.unsettled()) {
    status.unsettled.push_back({.where = {partition.topic(), partition.partition()},
                                .leader = partition.leader(),
                                .replicas = node_list(partition.replicas()),
                                .in_sync_replicas = node_list(partition.in_sync_replicas()),
                                .target = node_list(partition.target()),
                                .writable = partition.writable()});
  }
  return status;
}

MovePlan Admin::drain_node(NodeId node, const MoveOptions& options) {
  auto request = request_with<v1::DrainNodeRequest>(options);
  request.set_node(node);
  return from_api(cluster().change_at_any(kDrainNode, std::move(request), kInTurn).plan());
}

MovePlan Admin::balance(const MoveOptions& options) {
  auto request = request_with<v1::BalanceClusterRequest>(options);
  return from_api(cluster().change_at_any(kBalanceCluster, std::move(request), kInTurn).plan());
}

MovePlan Admin::change_replica_count(const std::vector<std::string>& topics, std::int32_t replicas,
                                     const MoveOptions& options) {
  auto request = request_with<v1::BalanceClusterRequest>(options);
  request.set_replicas(replicas);
  for (const std::string& topic : topics) request.add_topics(client::checked_topic(topic));
  return from_api(cluster().change_at_any(kBalanceCluster, std::move(request), kInTurn).plan());
}

void Admin::undrain_node(NodeId node) {
  v1::UndrainNodeRequest request;
  request.set_node(node);
  cluster().change_at_any(kUndrainNode, std::move(request), kInTurn);
}

MovePlan Admin::cancel_moves(bool dry_run) {
  v1::CancelMovesRequest request;
  request.set_validate_only(dry_run);
  return from_api(cluster().change_at_any(kCancelMoves, std::move(request), kInTurn).plan());
}

}  // namespace baton
