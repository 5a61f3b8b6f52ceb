#include "base/text.h"
#include "broker/api/groups_api.h"
#include "broker/api/transactions_api.h"
#include "broker/grpc/group_convert.h"
#include "broker/grpc/methods.h"
#include "broker/monitor/lag_monitor.h"
#include "broker/transactions/transaction_messages.h"
#include "proto/consumer_protocol.h"

namespace baton::broker::grpc_door {
namespace {

static_assert(std::to_underlying(GroupState::kEmpty) == v1::GROUP_STATE_EMPTY &&
              std::to_underlying(GroupState::kPreparingRebalance) == v1::GROUP_STATE_PREPARING_REBALANCE &&
              std::to_underlying(GroupState::kCompletingRebalance) == v1::GROUP_STATE_COMPLETING_REBALANCE &&
              std::to_underlying(GroupState::kStable) == v1::GROUP_STATE_STABLE &&
              std::to_underlying(GroupState::kReconciling) == v1::GROUP_STATE_RECONCILING);

v1::GroupState encode_state(GroupState state) { return static_cast<v1::GroupState>(state); }

v1::GroupType encode_type(bool is_classic) {
  return is_classic ? v1::GROUP_TYPE_CLASSIC : v1::GROUP_TYPE_INCREMENTAL;
}
v1::GroupType encode_type(coordinator::GroupType type) {
  return encode_type(type == coordinator::GroupType::kClassic);
}

template <typename WithMember>
coordinator::Caller decode_caller(const WithMember& request) {
  if (!request.has_member()) return {};
  const v1::Membership& member = request.member();
  return {member.member_id(), member.instance_id(), member.generation()};
}

template <typename Member, typename Out>
void encode_ids(const Member& member, Out& out) {
  out.set_member_id(as_text(member.member_id));
  if (!member.instance_id.empty()) out.set_instance_id(as_text(member.instance_id));
}

// `add` is the response's method that adds an Outcome.
template <typename Response>
auto reply_outcomes(UnaryCall& call, v1::Outcome* (Response::*add)()) {
  return reply_result<Response>(call, [add](const coordinator::Outcomes& outcomes, Response& response) {
    for (const Status& outcome : outcomes) report_failure(outcome, *(response.*add)());
  });
}

Result<v1::Node> address_of(const Result<NodeInfo>& node, std::string_view listener) {
  BATON_TRY(node);
  if (auto encoded = encode_node(*node, listener)) return std::move(*encoded);
  return fail(ErrorCode::kCoordinatorNotAvailable, "node {} has no listener named {}", node->id,
              quote(listener));
}

void find_coordinator(const Api& api, v1::FindCoordinatorRequest& request, UnaryCall& call) {
  const auto encode_found = [listener = call.listener()](const Result<NodeInfo>& found) {
    const Result<v1::Node> node = address_of(found, listener);
    v1::FindCoordinatorResponse response;
    if (!report_failure(node, response)) *response.mutable_node() = *node;
    return response;
  };
  if (!request.has_transactional_id())
    return call.reply(encode_found(api.groups().find_coordinator(request.group())));
  api.transactions().find_coordinator(request.transactional_id(), reply_with(call, encode_found));
}

void encode_joined(coordinator::JoinReply reply, v1::JoinGroupResponse& response) {
  if (reply.member_id_required) {
    encode({ErrorCode::kMemberIdRequired, "join again with the member id in this response"},
           *response.mutable_error());
  }
  response.set_generation(reply.generation);
  response.set_protocol_name(as_text(reply.protocol_name));
  response.set_leader_id(as_text(reply.leader_id));
  response.set_member_id(as_text(reply.member_id));
  response.set_skip_assignment(reply.skip_assignment);
  for (coordinator::JoinedMember& member : reply.members) {
    v1::JoinedMember& out = *response.add_members();
    encode_ids(member, out);
    out.set_metadata(std::move(member.metadata));
  }
}

void join(const Api& api, v1::JoinGroupRequest& request, UnaryCall& call) {
  coordinator::JoinRequest decoded{.group_id = request.group(),
                                   .member_id = request.member_id(),
                                   .instance_id = request.instance_id(),
                                   .client_id = request.client_id(),
                                   .client_host = call.peer_host(),
                                   .session_timeout = Millis(request.session_timeout_ms()),
                                   .rebalance_timeout = Millis(request.rebalance_timeout_ms()),
                                   .protocol_type = request.protocol_type(),
                                   .reason = request.reason()};
  for (v1::GroupProtocol& protocol : *request.mutable_protocols()) {
    decoded.protocols.push_back({protocol.name(), std::move(*protocol.mutable_metadata())});
  }
  api.groups().submit(std::move(decoded), reply_result<v1::JoinGroupResponse>(call, encode_joined));
}

void sync_group(const Api& api, v1::SyncGroupRequest& request, UnaryCall& call) {
  coordinator::SyncRequest decoded{.group_id = request.group(), .caller = decode_caller(request)};
  for (auto& [member_id, assignment] : *request.mutable_assignments()) {
    decoded.assignments.push_back({member_id, std::move(assignment)});
  }
  const auto fill = [](auto synced, auto& out) { out.set_assignment(std::move(synced.assignment)); };
  api.groups().submit(std::move(decoded), reply_result<v1::SyncGroupResponse>(call, fill));
}

void heartbeat(const Api& api, v1::HeartbeatRequest& request, UnaryCall& call) {
  api.groups().submit(
      coordinator::HeartbeatRequest{request.group(), decode_caller(request)},
      reply_result<v1::HeartbeatResponse>(call, [](const auto& /*reply*/, auto& /*response*/) {}));
}

void await_rebalance(const Api& api, v1::AwaitRebalanceRequest& request, UnaryCall& call) {
  api.groups().submit(coordinator::AwaitRebalanceRequest{request.group(), decode_caller(request)},
                      reply_status<v1::AwaitRebalanceResponse>(call));
}

void leave(const Api& api, v1::LeaveGroupRequest& request, UnaryCall& call) {
  coordinator::LeaveRequest decoded{.group_id = request.group(), .eviction = request.eviction()};
  for (const v1::LeavingMember& member : request.members()) {
    decoded.members.push_back({member.member_id(), member.instance_id(), member.reason()});
  }
  api.groups().submit(std::move(decoded), reply_outcomes(call, &v1::LeaveGroupResponse::add_members));
}

void commit(const Api& api, v1::CommitOffsetsRequest& request, UnaryCall& call) {
  coordinator::CommitRequest decoded{
      .group_id = request.group(), .caller = decode_caller(request), .is_seek = request.seek()};
  for (const v1::GroupOffset& offset : request.offsets()) decoded.offsets.push_back(decode_commit(offset));
  auto reply = reply_outcomes(call, &v1::CommitOffsetsResponse::add_offsets);
  if (!request.has_transaction()) return api.groups().submit(std::move(decoded), std::move(reply));
  api.transactions().commit_offsets(
      {request.transaction().transactional_id(), decode_producer(request.transaction())}, std::move(decoded),
      std::move(reply));
}

// Every release of the SDK retries this code.
Status check_stable(const coordinator::FetchedOffsets& offsets) {
  for (const coordinator::FetchedOffset& fetched : offsets) {
    if (fetched.pending_for == kNoProducer) continue;
    return fail(ErrorCode::kCoordinatorLoadInProgress, "an open transaction has an offset for {}",
                to_string(fetched.where));
  }
  return {};
}

v1::FetchOffsetsResponse encode_offsets(bool must_be_stable,
                                        const Result<coordinator::FetchedOffsets>& offsets) {
  v1::FetchOffsetsResponse response;
  if (report_failure(offsets, response) ||
      (must_be_stable && report_failure(check_stable(*offsets), response)))
    return response;
  for (const coordinator::FetchedOffset& fetched : *offsets) encode_offset(fetched, *response.add_offsets());
  return response;
}

void fetch_offsets(const Api& api, v1::FetchOffsetsRequest& request, UnaryCall& call) {
  coordinator::FetchOffsetsRequest decoded{.group_id = request.group(), .consuming = request.consuming()};
  if (!request.partitions().empty()) decoded.partitions = decode_partitions(request.partitions());
  api.groups().submit(std::move(decoded),
                      reply_with(call, std::bind_front(encode_offsets, request.consuming())));
}

void delete_offsets(const Api& api, v1::DeleteOffsetsRequest& request, UnaryCall& call) {
  api.groups().submit(
      coordinator::DeleteOffsetsRequest{request.group(), decode_partitions(request.partitions())},
      reply_outcomes(call, &v1::DeleteOffsetsResponse::add_partitions));
}

void encode_summaries(const Api& api, const coordinator::GroupSummaries& groups,
                      v1::ListGroupsResponse& response) {
  for (const coordinator::GroupSummary& group : groups) {
    v1::GroupSummary& out = *response.add_groups();
    out.set_group(as_text(group.group_id));
    out.set_state(encode_state(group.state));
    out.set_protocol_type(as_text(group.protocol_type));
    out.set_member_count(static_cast<std::int32_t>(group.member_count));
    out.set_type(encode_type(group.type));
    if (const std::optional<LagSample> lag = api.groups().latest_lag(group.group_id)) {
      out.set_lag(lag->records);
      out.set_delay_ms(lag->delay.count());
    }
  }
}

void list_groups(const Api& api, v1::ListGroupsRequest& /*request*/, UnaryCall& call) {
  api.groups().submit(coordinator::ListGroupsRequest{},
                      reply_result<v1::ListGroupsResponse>(call, std::bind_front(encode_summaries, api)));
}

// The bytes are the members' own business, so those that do not decode are only left out.
void encode_consumer(const coordinator::MemberDescription& member, v1::GroupMember& out) {
  if (const auto subscription = decode_subscription(member.subscription)) {
    for (const std::string& topic : subscription->topics) out.add_topics(as_text(topic));
  }
  if (const auto assignment = decode_assignment(member.assignment)) {
    for (const TopicPartition& where : flatten(assignment->partitions))
      encode_where(where, *out.add_partitions());
  }
}

void encode_member(const coordinator::MemberDescription& member, v1::GroupMember& out) {
  encode_ids(member, out);
  out.set_client_id(as_text(member.client_id));
  out.set_host(as_text(member.client_host));
  out.set_session_timeout_ms(static_cast<std::int32_t>(member.session_timeout.count()));
  out.set_rebalance_timeout_ms(static_cast<std::int32_t>(member.rebalance_timeout.count()));
  if (member.last_heartbeat_time != kNoTimestamp) out.set_last_heartbeat_ms(member.last_heartbeat_time);
  if (member.last_commit_time != kNoTimestamp) out.set_last_commit_ms(member.last_commit_time);
  out.set_holds_up_rebalance(member.holds_up_rebalance);
  for (const TopicPartition& where : member.releasing) encode_where(where, *out.add_releasing());
  out.set_type(encode_type(member.is_classic));
}

void encode_group(const coordinator::GroupDescription& group, v1::DescribeGroupResponse& response) {
  response.set_state(encode_state(group.state));
  response.set_protocol_type(as_text(group.protocol_type));
  response.set_protocol_name(as_text(group.protocol_name));
  response.set_generation(group.generation);
  response.set_leader_id(as_text(group.leader_id));
  response.set_type(encode_type(group.type));
  response.set_paused(group.paused);
  response.set_assigns_itself(group.assigns_itself);
  for (const coordinator::MemberDescription& member : group.members) {
    v1::GroupMember& out = *response.add_members();
    encode_member(member, out);
    if (group.protocol_type == kConsumerProtocolType) encode_consumer(member, out);
  }
}

void describe_group(const Api& api, v1::DescribeGroupRequest& request, UnaryCall& call) {
  api.groups().submit(coordinator::DescribeGroupRequest{request.group()},
                      reply_result<v1::DescribeGroupResponse>(call, encode_group));
}

void encode_rebalance(const coordinator::Rebalance& rebalance, v1::Rebalance& out) {
  out.set_number(rebalance.number);
  out.set_type(encode_type(rebalance.type));
  out.set_start_time_ms(rebalance.start_time);
  if (rebalance.duration) out.set_duration_ms(rebalance.duration->count());
  out.set_member_count(rebalance.member_count);
  for (const std::string& cause : rebalance.causes) out.add_causes(as_text(cause));
  out.set_cause_count(rebalance.cause_count);
  for (const offsets_topic::PartitionMove& move : rebalance.moves) {
    v1::HandOff& hand_off = *out.add_hand_offs();
    encode_where(move.where, hand_off);
    hand_off.set_from_member_id(as_text(move.from));
    hand_off.set_to_member_id(as_text(move.to));
    hand_off.set_waited_ms(move.waited.count());
  }
  out.set_hand_off_count(rebalance.move_count);
  out.set_longest_wait_ms(rebalance.longest_wait.count());
}

void group_history(const Api& api, v1::GroupHistoryRequest& request, UnaryCall& call) {
  const auto fill = [](const std::vector<coordinator::Rebalance>& history, auto& response) {
    for (const auto& rebalance : history) encode_rebalance(rebalance, *response.add_rebalances());
  };
  api.groups().submit(coordinator::HistoryRequest{request.group()},
                      reply_result<v1::GroupHistoryResponse>(call, fill));
}

void encode_lag(const GroupLag& lag, v1::MeasureLagResponse& response) {
  for (const PartitionLag& partition : lag.partitions) {
    v1::PartitionLag& out = *response.add_partitions();
    encode_where(partition.where, out);
    if (partition.committed) out.set_committed_offset(*partition.committed);
    if (partition.held_up_by) encode_awaited(*partition.held_up_by, *out.mutable_held_up_by());
    if (!partition.count) continue;
    out.set_records(partition.count->records);
    out.set_delay_ms(partition.delay.count());
    out.set_delay_is_unknown(partition.count->records > 0 && !partition.count->first_timestamp);
    out.set_high_watermark(partition.count->high_watermark);
    if (const auto& estimate = partition.count->estimate) {
      out.set_estimated_from(estimate->from);
      out.set_estimated_records(estimate->records);
    }
  }
  for (const LagSample& sample : lag.samples) {
    v1::LagSample& out = *response.add_samples();
    out.set_time_ms(sample.time);
    out.set_records(sample.records);
    out.set_delay_ms(sample.delay.count());
  }
}

void measure_lag(const Api& api, v1::MeasureLagRequest& request, UnaryCall& call) {
  api.groups().measure_lag(request.group(), reply_result<v1::MeasureLagResponse>(call, encode_lag));
}

void pause_group(const Api& api, v1::PauseGroupRequest& request, UnaryCall& call) {
  api.groups().submit(coordinator::PauseRequest{request.group(), request.paused()},
                      reply_status<v1::PauseGroupResponse>(call));
}

void delete_group(const Api& api, v1::DeleteGroupRequest& request, UnaryCall& call) {
  api.groups().submit(coordinator::DeleteGroupRequest{request.group()},
                      reply_status<v1::DeleteGroupResponse>(call));
}

void describe_group_settings(const Api& api, v1::DescribeGroupSettingsRequest& request, UnaryCall& call) {
  const auto settings = api.groups().describe_settings(request.group());
  v1::DescribeGroupSettingsResponse response;
  if (!report_failure(settings, response)) encode_settings(*settings, *response.mutable_settings());
  call.reply(response);
}

void configure_group(const Api& api, v1::ConfigureGroupRequest& request, UnaryCall& call) {
  api.groups().configure({.topic = request.group(),
                          .set = decode_settings(request.set()),
                          .reset = {request.reset().begin(), request.reset().end()}},
                         request.must_be_queue(), reply_status<v1::ConfigureGroupResponse>(call));
}

}  // namespace

void add_group_methods(Routes& routes) {
  routes.add(describe_group_settings);
  routes.add(configure_group);
  routes.add(find_coordinator);
  routes.add(join);
  routes.add(sync_group);
  routes.add(heartbeat);
  routes.add(await_rebalance);
  routes.add(leave);
  routes.add(commit);
  routes.add(fetch_offsets);
  routes.add(delete_offsets);
  routes.add(list_groups);
  routes.add(describe_group);
  routes.add(group_history);
  routes.add(measure_lag);
  routes.add(pause_group);
  routes.add(delete_group);
}

}  // namespace baton::broker::grpc_door
