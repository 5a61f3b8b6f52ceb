#include <algorithm>

#include "base/text.h"
#include "broker/api/transactions_api.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/groups.h"
#include "proto/kafka/group_messages.h"

namespace baton::broker::kafka_door {
namespace {

constexpr std::int8_t kGroupKey = 0;
constexpr std::int8_t kTransactionKey = 1;

constexpr kafka::Version kFirstBatchedFindCoordinator = 4;
constexpr kafka::Version kFirstDescribeWithGroupIdNotFound = 6;

Result<kafka::FoundCoordinator> endpoint_of(const Result<NodeInfo>& node, std::string_view listener) {
  BATON_TRY(node);
  const Endpoint* endpoint = node->find(Endpoint::kKafkaDoor, listener);
  if (endpoint == nullptr)
    return fail(ErrorCode::kCoordinatorNotAvailable, "node {} has no listener named {}", node->id,
                quote(listener));
  return kafka::FoundCoordinator{.node_id = node->id, .host = endpoint->host, .port = endpoint->port};
}

void find_coordinator(const Api& api, kafka::FindCoordinatorRequest& request,
                      Reply<kafka::FindCoordinatorResponse> reply) {
  const auto find = [&](const std::string& key, Callback<kafka::FoundCoordinator> done) {
    // The reply keeps the context alive.
    auto encode = [key = key, reply, done = std::move(done)](const Result<NodeInfo>& node) mutable {
      const Result<kafka::FoundCoordinator> located = endpoint_of(node, reply.context().listener);
      kafka::FoundCoordinator found =
          located.value_or(kafka::FoundCoordinator{.node_id = kNoNode, .port = -1});
      found.key = std::move(key);
      done(with_outcome(std::move(found), located));
    };
    if (request.key_type == kGroupKey) return encode(api.groups().find_coordinator(key));
    if (request.key_type == kTransactionKey)
      return api.transactions().find_coordinator(key, std::move(encode));
    encode(
        fail(ErrorCode::kInvalidRequest, "Baton has no coordinators for keys of type {}", request.key_type));
  };
  if (reply.context().version >= kFirstBatchedFindCoordinator)
    return answer_each(request.coordinator_keys, reply, &kafka::FindCoordinatorResponse::coordinators, find);
  find(request.key, [reply](const kafka::FoundCoordinator& found) {
    reply({.error_code = found.error_code,
           .error_message = found.error_message,
           .node_id = found.node_id,
           .host = found.host,
           .port = found.port});
  });
}

// As in Kafka, a classic group shows its protocol, subscriptions and assignments only while it is stable.
// Clients that ask this way do not know the state of an incremental group that is moving partitions.
kafka::DescribedGroup encode_group(coordinator::GroupDescription group) {
  const bool stable = group.state == GroupState::kStable || group.state == GroupState::kReconciling;
  if (group.state == GroupState::kReconciling) group.state = GroupState::kCompletingRebalance;
  kafka::DescribedGroup described{.group_state = std::string(to_string(group.state)),
                                  .protocol_type = std::move(group.protocol_type),
                                  .protocol_data = stable ? std::move(group.protocol_name) : ""};
  for (coordinator::MemberDescription& member : group.members) {
    described.members.push_back({.member_id = std::move(member.member_id),
                                 .group_instance_id = null_if_empty(std::move(member.instance_id)),
                                 .client_id = std::move(member.client_id),
                                 .client_host = java_host(member.client_host),
                                 .member_metadata = stable ? std::move(member.subscription) : "",
                                 .member_assignment = stable ? std::move(member.assignment) : ""});
  }
  return described;
}

void describe_groups(const Api& api, kafka::DescribeGroupsRequest& request,
                     Reply<kafka::DescribeGroupsResponse> reply) {
  const auto encode = [version = reply.context().version](Result<coordinator::GroupDescription> group) {
    if (group) return encode_group(std::move(*group));
    const bool is_unknown = group.error().code == ErrorCode::kGroupIdNotFound;
    const kafka::DescribedGroup described{.group_state = is_unknown ? "Dead" : ""};
    return is_unknown && version < kFirstDescribeWithGroupIdNotFound ? described
                                                                     : with_outcome(described, group);
  };
  describe_each_group(api, request.groups, request.include_authorized_operations, reply, encode);
}

// An empty filter passes everything.
bool passes(const std::vector<std::string>& filter, std::string_view name) {
  return filter.empty() || std::ranges::any_of(filter, [name](const std::string& wanted) {
           return equals_ignoring_case(trim(wanted), name);
         });
}

void list_groups(const Api& api, kafka::ListGroupsRequest& request, Reply<kafka::ListGroupsResponse> reply) {
  coordinator::ListGroupsRequest decoded;
  for (const GroupState state :
       {GroupState::kEmpty, GroupState::kPreparingRebalance, GroupState::kCompletingRebalance,
        GroupState::kStable, GroupState::kReconciling}) {
    if (passes(request.states_filter, to_string(state))) decoded.states.push_back(state);
  }
  if (decoded.states.empty()) return reply({});
  kafka::ListGroupsResponse response;
  for (const QueueReport& queue : api.queues().list_coordinated()) {
    if (passes(request.types_filter, "share") && std::ranges::count(decoded.states, state_of(queue)) > 0)
      response.groups.push_back(
          {queue.queue->name, "share", std::string(to_string(state_of(queue))), "share"});
  }
  auto answer = [reply, types = std::move(request.types_filter),
                 response = std::move(response)](Result<coordinator::GroupSummaries> groups) mutable {
    if (!groups) return reply({.error_code = groups.error().code});
    const bool wants_classic = passes(types, "classic");
    const bool wants_incremental = passes(types, "consumer");
    for (coordinator::GroupSummary& group : *groups) {
      const bool is_classic = group.type == coordinator::GroupType::kClassic;
      if (!(is_classic ? wants_classic : wants_incremental)) continue;
      response.groups.push_back({std::move(group.group_id), std::move(group.protocol_type),
                                 std::string(to_string(group.state)), is_classic ? "classic" : "consumer"});
    }
    reply(response);
  };
  api.groups().submit(std::move(decoded), std::move(answer));
}

void delete_groups(const Api& api, kafka::DeleteGroupsRequest& request,
                   Reply<kafka::DeleteGroupsResponse> reply) {
  const auto remove = [&](const std::string& id, Callback<kafka::DeletableGroupResult> done) {
    Callback<Status> report = report_to(std::move(done), {.group_id = id});
    // As in Kafka, a group's settings outlast it.
    if (api.queues().exists(id)) return api.queues().remove(id, /*keeps_settings=*/true, std::move(report));
    api.groups().submit(coordinator::DeleteGroupRequest{id}, std::move(report));
  };
  drop_repeats(request.groups_names);
  answer_each(request.groups_names, reply, &kafka::DeleteGroupsResponse::results, remove);
}

}  // namespace

void add_group_apis(Routes& routes) {
  routes.add(find_coordinator);
  routes.add(describe_groups);
  routes.add(list_groups);
  routes.add(delete_groups);
}

}  // namespace baton::broker::kafka_door
