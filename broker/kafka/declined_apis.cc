// Calls that every Kafka 4 advertises, and that make no sense here. Some clients tell a broker's release from
// its list of calls, and would take Baton for a very old Kafka without them.
#include "broker/kafka/apis.h"
#include "proto/kafka/declined_messages.h"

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

}  // namespace

void add_declined_apis(Routes& routes) {
  routes.add(&decline_tokens<kafka::CreateDelegationTokenRequest>);
  routes.add(&decline_tokens<kafka::RenewDelegationTokenRequest>);
  routes.add(&decline_tokens<kafka::ExpireDelegationTokenRequest>);
  routes.add(&decline_tokens<kafka::DescribeDelegationTokenRequest>);
  routes.add(&decline_voters<kafka::AddRaftVoterRequest>);
  routes.add(&decline_voters<kafka::RemoveRaftVoterRequest>);
  routes.add(decline_unregistering);
}

}  // namespace baton::broker::kafka_door
