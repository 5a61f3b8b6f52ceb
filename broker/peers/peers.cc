#include "broker/peers/peers.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include <algorithm>
#include <utility>

#include "base/grpc_channel.h"
#include "base/server/log.h"
#include "base/text.h"
#include "baton/peer/replication.pb.h"
#include "broker/peers/direct_stream.h"
#include "broker/rpc/rpc_call.h"

namespace baton::broker {
namespace {

using ProtobufCodec = grpc::SerializationTraits<google::protobuf::Message>;

grpc::ByteBuffer to_wire(const google::protobuf::Message& message) {
  grpc::ByteBuffer bytes;
  bool is_owned = false;
  BATON_CHECK(ProtobufCodec::Serialize(message, &bytes, &is_owned).ok());
  return bytes;
}

grpc::Status from_wire(RpcCall::Reply reply, google::protobuf::Message& message) {
  return reply ? ProtobufCodec::Deserialize(&*reply, &message) : reply.error();
}

class GrpcPeerStream final : public PeerStream {
 public:
  explicit GrpcPeerStream(std::shared_ptr<RpcCall> call) : call_(std::move(call)) {}
  ~GrpcPeerStream() override { call_->context().TryCancel(); }

  void write(const peer::Report& report, Task done) override {
    call_->write(to_wire(report), std::move(done));
  }

  void read(Callback<Result<std::shared_ptr<peer::Update>>> done) override {
    call_->read([done = std::move(done)](RpcCall::Reply reply) mutable {
      auto update = std::make_shared<peer::Update>();
      const grpc::Status status = from_wire(std::move(reply), *update);
      status.ok() ? done(std::move(update)) : done(explain(status));
    });
  }

 private:
  static std::unexpected<Failure> explain(const grpc::Status& status) {
    const std::string cause = status.error_message();
    if (status.error_code() == grpc::StatusCode::UNAUTHENTICATED ||
        status.error_code() == grpc::StatusCode::PERMISSION_DENIED)
      return refused(cause);
    // What gRPC adds to the cause changes from one try to the next.
    return unanswered(cause.substr(0, cause.find(" {")));
  }

  const std::shared_ptr<RpcCall> call_;
};

}  // namespace

void Peers::call_within(Millis timeout, NodeId node, const google::protobuf::Message& request,
                        const Rights& rights, Callback<NodeReply> done) {
  const auto unanswered = [node](std::string_view cause) {
    return fail(ErrorCode::kBrokerNotAvailable, "cannot ask node {}: {}", node, printable(cause));
  };
  const Result<HostPort> found = address_of(node);
  if (!found) return done(unanswered(found.error().message));
  const std::string address = found->to_string();

  std::unique_lock lock(mutex_);
  std::shared_ptr<grpc::Channel>& channel = channels_[address];
  if (!channel) channel = open_channel(address);
  const std::shared_ptr<RpcCall> call = prepare(channel, *request.GetDescriptor());
  lock.unlock();

  call->context().set_deadline(grpc_deadline(steady_now() + timeout));
  call->context().AddMetadata(kRelayedKey, "1");
  if (const Principal* who = rights.principal(); who != nullptr && who->role != Principal::Role::kNode) {
    const bool is_external = who->role == Principal::Role::kExternal;
    if (is_external) call->context().AddMetadata(kActingExternalUserKey, who->user);
    call->context().AddMetadata(kActingUserKey, is_external ? "(external)" : who->user);
    call->context().AddMetadata(kActingHostKey, who->host);
  }
  call->ask(
      to_wire(request), [this, node, address, unanswered, done = std::move(done),
                         response = new_message(*method_that_takes(*request.GetDescriptor()).output_type())](
                            RpcCall::Reply reply) mutable {
        const grpc::Status status = from_wire(std::move(reply), *response);
        if (status.ok()) return done(as_reply(std::move(response)));
        if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED)
          return done(fail(ErrorCode::kUnsupportedVersion, "node {} has an older version; upgrade it", node));
        std::unique_lock relock(mutex_);
        channels_.erase(address);
        relock.unlock();
        done(unanswered(status.error_message()));
      });
}

Result<std::unique_ptr<PeerStream>> Peers::open_stream(NodeId node) {
  BATON_ASSIGN(HostPort address, address_of(node));
  const auto roster = catalog_.roster();
  const Member* leader = roster->member(node);
  if (must_try_grpc(node) || leader == nullptr || leader->release.level < kLevelOfRelease02) {
    return std::make_unique<GrpcPeerStream>(
        prepare(open_channel(address.to_string()), *peer::Report::descriptor()));
  }
  const auto on_end = [this, node](bool was_greeted) {
    const std::scoped_lock lock(mutex_);
    ungreeted_[node] = was_greeted ? 0 : ungreeted_[node] + 1;
  };
  return open_direct_stream(threads_.dialer, {node, std::move(address), tls(), authorization_, on_end});
}

// A node that is stopping may miss one greeting. A proxy that knows only gRPC misses them all.
bool Peers::must_try_grpc(NodeId node) {
  constexpr int kMaxUngreeted = 2;
  std::unique_lock lock(mutex_);
  if (ungreeted_[node] < kMaxUngreeted) return false;
  ungreeted_[node] = 0;
  lock.unlock();
  log::refusal(
      fmt::format("the address of node {} takes no direct stream, so this node tries to copy over gRPC, "
                  "which costs more CPU; is a proxy in between?",
                  node));
  return true;
}

// Every node's listener of that name is taken to be like this node's.
std::shared_ptr<const TlsFiles> Peers::tls() const {
  const auto listener =
      std::ranges::find(settings_.grpc_listeners, settings_.cluster.peer_listener, &Listener::name);
  return listener->has_tls ? settings_.security.tls->current() : nullptr;
}

Result<HostPort> Peers::address_of(NodeId node) const {
  const std::string& listener = settings_.cluster.peer_listener;
  const auto roster = catalog_.roster();
  const NodeInfo* info = roster->node(node);
  if (!threads_.rpc || info == nullptr || info->endpoints.empty())
    return fail(ErrorCode::kBrokerNotAvailable, "it is not serving");
  const Endpoint* endpoint = info->find(Endpoint::kGrpcDoor, listener);
  if (endpoint == nullptr) {
    return fail(ErrorCode::kInvalidConfig, "it has no gRPC listener named {} (inter.broker.listener.name)",
                quote(listener));
  }
  return HostPort{endpoint->host, endpoint->port};
}

std::shared_ptr<grpc::Channel> Peers::open_channel(const std::string& address) const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(static_cast<int>(PeerStream::kMaxUpdateBytes));
  const std::shared_ptr<const TlsFiles> files = tls();
  return direct_channel(address, channel_credentials(files ? *files : TlsFiles()), arguments);
}

std::shared_ptr<RpcCall> Peers::prepare(std::shared_ptr<grpc::Channel> channel,
                                        const google::protobuf::Descriptor& request) const {
  auto call =
      std::make_shared<RpcCall>(*threads_.rpc, std::move(channel), path_of(method_that_takes(request)));
  if (!authorization_.empty()) call->context().AddMetadata("authorization", authorization_);
  return call;
}

}  // namespace baton::broker
