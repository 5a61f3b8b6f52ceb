#include "broker/replication/peers.h"

#include <google/protobuf/message.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "base/grpc_channel.h"
#include "base/text.h"
#include "broker/settings/listener.h"
#include "proto/compression.h"

namespace baton::broker {

NodeId Peers::leader_of(const TopicPartition& where) const {
  const Result<TopicPtr> topic = catalog_.find(where.topic);
  if (!topic || !(*topic)->has_partition(where.partition)) return kNoNode;
  return catalog_.roster()->working_leader((*topic)->partition(where.partition));
}

Result<std::string> Peers::address_of(NodeId node) const {
  const std::string& listener = settings_.cluster.peer_listener;
  const auto roster = catalog_.roster();
  const NodeInfo* info = roster->node(node);
  if (info == nullptr || info->endpoints.empty())
    return fail(ErrorCode::kBrokerNotAvailable, "it is not serving");
  const Endpoint* endpoint = info->find(Endpoint::kGrpcDoor, listener);
  if (endpoint == nullptr) {
    return fail(ErrorCode::kInvalidConfig, "it has no gRPC listener named {} (inter.broker.listener.name)",
                quote(listener));
  }
  return HostPort{endpoint->host, endpoint->port}.to_string();
}

std::shared_ptr<grpc::Channel> Peers::open_channel(const std::string& address) const {
  grpc::ChannelArguments arguments;
  // An update can hold a batch of the largest size from each of the leader's three queues.
  arguments.SetMaxReceiveMessageSize(static_cast<int>(4 * kMaxInflatedBytes));
  return direct_channel(address, channel_credentials(settings_.security.tls), arguments);
}

void Peers::sign(grpc::ClientContext& context) const {
  if (!authorization_.empty()) context.AddMetadata("authorization", authorization_);
}

void Peers::set_own_channel(std::shared_ptr<grpc::Channel> channel) {
  const std::scoped_lock lock(mutex_);
  own_channel_ = std::move(channel);
}

Result<std::shared_ptr<grpc::Channel>> Peers::channel_to(NodeId node) const {
  const std::scoped_lock lock(mutex_);
  if (!own_channel_) return fail(ErrorCode::kBrokerNotAvailable, "this node is not serving");
  if (node == settings_.node_id) return own_channel_;
  BATON_ASSIGN(const std::string address, address_of(node));
  std::shared_ptr<grpc::Channel>& channel = channels_[address];
  if (!channel) channel = open_channel(address);
  return channel;
}

Status Peers::exchange(NodeId node, const char* method, const google::protobuf::Message& request,
                       google::protobuf::Message& response, const Rights& rights) const {
  constexpr std::chrono::seconds kTimeout{2};
  const auto unanswered = [node](std::string_view cause) {
    return fail(ErrorCode::kBrokerNotAvailable, "cannot ask node {}: {}", node, printable(cause));
  };
  const auto channel = channel_to(node);
  if (!channel) return unanswered(channel.error().message);

  grpc::ClientContext context;
  context.set_deadline(grpc_deadline(steady_now() + kTimeout));
  sign(context);
  if (const Principal* who = rights.principal(); who != nullptr && who->role != Principal::Role::kNode) {
    context.AddMetadata(kActingUserKey, who->user);
    context.AddMetadata(kActingHostKey, who->host);
  }
  const grpc::internal::RpcMethod unary(method, grpc::internal::RpcMethod::NORMAL_RPC);
  const grpc::Status status =
      grpc::internal::BlockingUnaryCall(channel->get(), unary, &context, request, &response);
  if (status.ok()) return {};
  const std::scoped_lock lock(mutex_);
  std::erase_if(channels_, [&](const auto& entry) { return entry.second == *channel; });
  return unanswered(status.error_message());
}

}  // namespace baton::broker
