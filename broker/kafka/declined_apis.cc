// Calls that Kafka 4.4 advertises, and that make no sense here. Some clients tell a broker's release from
// its list of calls, and would take Baton for a very old Kafka without them.
#include "broker/kafka/apis.h"
#include "proto/kafka/declined_messages.h"
#include "proto/kafka/share_state_messages.h"
#include "proto/kafka/streams_messages.h"

namespace baton::broker::kafka_door {
namespace {

// As from a Kafka that has not been given a key for them.
template <typename Request>
void decline_tokens(const Api& /*api*/, Request& /*request*/, Reply<typename Request::Response> reply) {
  reply({.error_code = ErrorCode::kDelegationTokenAuthDisabled});
}

template <typename Request>
void decline_voters(const Api& /*api*/, Request& /*request*/, Reply<typename Request::Response> reply) {
  reply({.error_code = ErrorCode::kUnsupportedVersion,
         .error_message = "Baton's quorum is etcd; change it with etcdctl"});
}

void decline_unregistering(const Api& /*api*/, kafka::UnregisterBrokerRequest& /*request*/,
                           Reply<kafka::UnregisterBrokerRequest::Response> reply) {
  reply({.error_code = ErrorCode::kUnsupportedVersion,
         .error_message = "a node leaves once it has been drained and stopped; see `baton cluster drain`"});
}

template <typename Request>
void decline_share_state(const Api& /*api*/, Request& request, Reply<typename Request::Response> reply) {
  typename Request::Response response;
  for (const auto& topic : request.topics) {
    auto& result = response.results.emplace_back(topic.topic_id);
    for (const auto& each : topic.partitions)
      result.partitions.push_back(
          {.partition = each.partition, .error_code = ErrorCode::kUnsupportedVersion});
  }
  reply(response);
}

constexpr const char* kNoStreamsGroups = "Baton has no streams groups; use group.protocol=classic";

template <typename Request>
void decline_streams(const Api& /*api*/, Request& /*request*/, Reply<typename Request::Response> reply) {
  reply({.error_code = ErrorCode::kUnsupportedVersion, .error_message = kNoStreamsGroups});
}

void describe_streams_groups(const Api& /*api*/, kafka::StreamsGroupDescribeRequest& request,
                             Reply<kafka::StreamsGroupDescribeResponse> reply) {
  kafka::StreamsGroupDescribeResponse response;
  for (std::string& id : request.group_ids)
    response.groups.push_back({.error_code = ErrorCode::kUnsupportedVersion, .group_id = std::move(id)});
  reply(response);
}

}  // namespace

void add_declined_apis(Routes& routes) {
  routes.add(&decline_tokens<kafka::CreateDelegationTokenRequest>);
  routes.add(&decline_tokens<kafka::RenewDelegationTokenRequest>);
  routes.add(&decline_tokens<kafka::ExpireDelegationTokenRequest>);
  routes.add(&decline_tokens<kafka::DescribeDelegationTokenRequest>);
  routes.add(&decline_voters<kafka::AddRaftVoterRequest>);
  routes.add(&decline_voters<kafka::RemoveRaftVoterRequest>);
  routes.add(&decline_voters<kafka::UnregisterControllerRequest>);
  routes.add(decline_unregistering);
  routes.add(&decline_share_state<kafka::InitializeShareGroupStateRequest>);
  routes.add(&decline_share_state<kafka::ReadShareGroupStateRequest>);
  routes.add(&decline_share_state<kafka::WriteShareGroupStateRequest>);
  routes.add(&decline_share_state<kafka::DeleteShareGroupStateRequest>);
  routes.add(&decline_share_state<kafka::ReadShareGroupStateSummaryRequest>);
  routes.add(&decline_streams<kafka::StreamsGroupHeartbeatRequest>);
  routes.add(&decline_streams<kafka::StreamsGroupTopologyDescriptionUpdateRequest>);
  routes.add(describe_streams_groups);
}

}  // namespace baton::broker::kafka_door
