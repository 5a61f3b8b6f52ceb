#include "broker/replication/peers.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "baton/v1/broker.pb.h"
#include "broker/settings/listener.h"
#include "broker/settings/topic_settings.h"
#include "proto/support/text.h"

namespace baton::broker {

Result<std::string> peer_address(const Roster& roster, NodeId node, const std::string& listener) {
  const NodeInfo* info = roster.node(node);
  if (info == nullptr || info->endpoints.empty())
    return fail(ErrorCode::kBrokerNotAvailable, "it is not serving");
  const Endpoint* endpoint = info->find(Endpoint::kGrpcDoor, listener);
  if (endpoint == nullptr) {
    return fail(ErrorCode::kInvalidConfig, "it has no gRPC listener named {} (inter.broker.listener.name)",
                quote(listener));
  }
  return HostPort{endpoint->host, endpoint->port}.to_string();
}

std::shared_ptr<grpc::Channel> open_peer_channel(const std::string& address) {
  grpc::ChannelArguments arguments;
  // A shared connection would bring the back-off of earlier attempts along.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // An update can hold a batch of the largest size from each of the leader's three queues.
  arguments.SetMaxReceiveMessageSize(static_cast<int>(4 * kLargestBatchBytes));
  return grpc::CreateCustomChannel("dns:///" + address, grpc::InsecureChannelCredentials(), arguments);
}

std::vector<Offset> ask_peer_for_ends(const std::string& address,
                                      const std::vector<TopicPartition>& partitions) {
  v1::ListOffsetsRequest request;
  for (const TopicPartition& where : partitions) {
    v1::OffsetQuery& query = *request.add_queries();
    query.set_topic(where.topic);
    query.set_partition(where.partition);
  }
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(1));
  const grpc::internal::RpcMethod method("/baton.v1.Broker/ListOffsets",
                                         grpc::internal::RpcMethod::NORMAL_RPC);
  v1::ListOffsetsResponse response;
  const bool is_answered = grpc::internal::BlockingUnaryCall(open_peer_channel(address).get(), method,
                                                             &context, request, &response)
                               .ok();

  std::vector<Offset> ends;
  for (const v1::FoundOffset& found : response.offsets())
    ends.push_back(is_answered && !found.has_error() ? found.offset() : kNoOffset);
  ends.resize(partitions.size(), kNoOffset);
  return ends;
}

}  // namespace baton::broker
