#include <algorithm>
#include "baton/v1/cluster.pb.h"
#include "broker/api/cluster_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"
#include "proto/quota_messages.h"

namespace baton::broker::grpc_door {
namespace {

void encode_nodes(const std::vector<NodeId>& nodes, google::protobuf::RepeatedField<std::int32_t>& out) {
  out.Add(nodes.begin(), nodes.end());
}

v1::NodeStatus::State encode_phase(NodeInfo::Phase phase) {
  if (phase == NodeInfo::Phase::kStarting) return v1::NodeStatus::STATE_STARTING;
  return phase == NodeInfo::Phase::kServing ? v1::NodeStatus::STATE_SERVING : v1::NodeStatus::STATE_LEAVING;
}

void encode_members(const ClusterHealth& health, std::string_view listener,
                    v1::GetClusterStatusResponse& response) {
  for (const auto& [id, member] : health.roster->members) {
    if (!health.loads.contains(id)) continue;
    v1::NodeStatus& out = *response.add_nodes();
    out.set_id(id);
    out.set_rack(member.rack);
    out.set_draining(member.draining);
    out.set_version(as_text(member.release.version));
    out.set_feature_level(member.release.level);
    out.set_replica_count(health.loads.at(id).replicas);
    out.set_leader_count(health.loads.at(id).leaders);
    if (const NodeReport* report = health.report_of(id)) encode_disk(report->disk, *out.mutable_disk());
    const NodeInfo* live = health.roster->node(id);
    if (live == nullptr) continue;
    out.set_state(health.is_unreachable(id) ? v1::NodeStatus::STATE_UNREACHABLE : encode_phase(live->phase));
    if (const auto node = encode_node(*live, listener)) out.set_address(node->address());
  }
}

void encode_partition(const PartitionHealth& partition, v1::PartitionStatus& out) {
  encode_where(partition.where, out);
  out.set_leader(partition.leader);
  encode_nodes(partition.replicas, *out.mutable_replicas());
  encode_nodes(partition.in_sync, *out.mutable_in_sync_replicas());
  encode_nodes(partition.target, *out.mutable_target());
  out.set_writable(partition.writable);
}

void encode_health(const Api& api, std::string_view listener, const ClusterHealth& health,
                   v1::GetClusterStatusResponse& response) {
  response.set_cluster_id(api.cluster_id().to_string());
  response.set_controller_id(health.roster->controller);
  response.set_revision(health.revision);
  response.set_feature_level(health.roster->cluster.level);
  encode_members(health, listener, response);
  response.set_partition_count(health.partitions);
  response.set_offline_count(health.offline);
  response.set_unwritable_count(health.unwritable);
  response.set_under_replicated_count(health.under_replicated);
  response.set_moving_count(health.moving);
  response.set_unsettled_count(health.unsettled);
  for (const PartitionHealth& partition : health.worst)
    encode_partition(partition, *response.add_unsettled());
  for (const Problem& problem : health.problems) encode_problem(problem, *response.add_problems());
  response.set_move_bytes_per_second(health.roster->move_bytes_per_second);
}

void get_status(const Api& api, v1::GetClusterStatusRequest& /*request*/, UnaryCall& call) {
  api.cluster().status(
      reply_result<v1::GetClusterStatusResponse>(call, std::bind_front(encode_health, api, call.listener())));
}

MoveOptions decode_options(const v1::MoveOptions& options) {
  MoveOptions decoded{.validate_only = options.validate_only()};
  if (options.has_bytes_per_second()) decoded.bytes_per_second = options.bytes_per_second();
  return decoded;
}

void encode_plan(const MovePlan& plan, v1::MovePlan& out) {
  out.set_move_count(plan.moved);
  out.set_copy_count(plan.copies);
  out.set_leader_change_count(plan.reordered);
  out.set_revision(plan.revision);
  for (const PlannedMove& planned : plan.listed) {
    v1::PartitionMove& move = *out.add_moves();
    encode_where(planned.where, move);
    encode_nodes(planned.from, *move.mutable_old_replicas());
    encode_nodes(planned.to, *move.mutable_new_replicas());
  }
}

template <typename Response>
auto reply_plan(UnaryCall& call) {
  return reply_result<Response>(
      call, [](const MovePlan& plan, Response& response) { encode_plan(plan, *response.mutable_plan()); });
}

void drain_node(const Api& api, v1::DrainNodeRequest& request, UnaryCall& call) {
  api.cluster().drain(request.node(), decode_options(request.options()),
                      reply_plan<v1::DrainNodeResponse>(call));
}

void undrain_node(const Api& api, v1::UndrainNodeRequest& request, UnaryCall& call) {
  api.cluster().undrain(request.node(), reply_status<v1::UndrainNodeResponse>(call));
}

void balance_cluster(const Api& api, v1::BalanceClusterRequest& request, UnaryCall& call) {
  Balancing balancing{.options = decode_options(request.options()),
                      .topics = {request.topics().begin(), request.topics().end()}};
  if (request.has_replicas()) balancing.replicas = request.replicas();
  api.cluster().balance(std::move(balancing), reply_plan<v1::BalanceClusterResponse>(call));
}

void cancel_moves(const Api& api, v1::CancelMovesRequest& request, UnaryCall& call) {
  api.cluster().cancel_moves(request.validate_only(), reply_plan<v1::CancelMovesResponse>(call));
}

void scrub_cluster(const Api& api, v1::ScrubClusterRequest& /*request*/, UnaryCall& call) {
  api.cluster().scrub(reply_status<v1::ScrubClusterResponse>(call));
}

void accept_loss(const Api& api, v1::AcceptLossRequest& request, UnaryCall& call) {
  const auto fill = [](const std::vector<DamagedRange>& ranges, v1::AcceptLossResponse& response) {
    for (const DamagedRange& range : ranges) encode_damage(range, *response.add_ranges());
  };
  api.cluster().accept_loss(decode_where(request), request.force(),
                            reply_result<v1::AcceptLossResponse>(call, fill));
}

void describe_cluster_settings(const Api& api, v1::DescribeClusterSettingsRequest& /*request*/,
                               UnaryCall& call) {
  Result<std::vector<DescribedSetting>> settings = api.cluster().node_settings();
  v1::DescribeClusterSettingsResponse response;
  if (report_failure(settings, response)) return call.reply(response);
  std::erase_if(*settings,
                [](const DescribedSetting& setting) { return !LiveSettings::includes(setting.name); });
  for (DescribedSetting& setting : *settings) setting.name = canonical_setting_name(setting.name);
  std::ranges::sort(*settings, {}, &DescribedSetting::name);
  encode_settings(*settings, *response.mutable_settings());
  call.reply(response);
}

void configure_cluster(const Api& api, v1::ConfigureClusterRequest& request, UnaryCall& call) {
  api.cluster().configure(
      {.set = decode_settings(request.set()), .reset = {request.reset().begin(), request.reset().end()}},
      reply_status<v1::ConfigureClusterResponse>(call));
}

void list_quotas(const Api& api, v1::ListQuotasRequest& /*request*/, UnaryCall& call) {
  const Result<std::vector<Quota>> quotas = api.cluster().quotas();
  v1::ListQuotasResponse response;
  if (report_failure(quotas, response)) return call.reply(response);
  for (const Quota& quota : *quotas) {
    v1::Quota& out = *response.add_quotas();
    encode_quota_entity(quota.entity, out);
    out.mutable_limits()->insert(quota.limits.begin(), quota.limits.end());
  }
  call.reply(response);
}

void alter_quota(const Api& api, v1::AlterQuotaRequest& request, UnaryCall& call) {
  const auto& limits = request.quota().limits();
  api.cluster().alter_quota({decode_quota_entity(request.quota()),
                             {limits.begin(), limits.end()},
                             {request.remove().begin(), request.remove().end()}},
                            /*validate_only=*/false, reply_status<v1::AlterQuotaResponse>(call));
}

}  // namespace

void add_cluster_methods(Routes& routes) {
  routes.add(describe_cluster_settings);
  routes.add(configure_cluster);
  routes.add(list_quotas);
  routes.add(alter_quota);
  routes.add(get_status);
  routes.add(drain_node);
  routes.add(undrain_node);
  routes.add(balance_cluster);
  routes.add(cancel_moves);
  routes.add(scrub_cluster);
  routes.add(accept_loss);
}

}  // namespace baton::broker::grpc_door
