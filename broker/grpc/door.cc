#include "broker/grpc/door.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/impl/server_builder_option.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <future>

#include "base/grpc_channel.h"
#include "base/server/cgroup.h"
#include "base/text.h"
#include "broker/grpc/credentials.h"
#include "broker/grpc/request_limits.h"
#include "broker/grpc/transport.h"
#include "broker/metadata/model.h"
#include "broker/monitor/request_timer.h"
#include "broker/peers/peer_socket.h"
#include "broker/rpc/grpc_log.h"
#include "broker/settings/node_settings.h"

namespace baton::broker::grpc_door {
namespace {

constexpr unsigned kMaxLoops = 16;
// Reflection is the one service that takes a thread for each call.
constexpr int kMaxReflectionThreads = 32;
// Room for the largest token.
constexpr int kMaxMetadataBytes = 16 << 10;
// Half of the 10 s that clients are allowed, since pings do not arrive evenly.
constexpr int kMinPingIntervalMs = 5'000;
// A client that has vanished is found by a ping after this long.
constexpr int kKeepAliveMs = 120'000;
constexpr int kKeepAliveTimeoutMs = 60'000;
// How long a stopping server lets its last writes take.
constexpr std::chrono::milliseconds kLastWritesTimeout{500};

void prepare_libraries() {
  capture_grpc_log();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
}

// gRPC serves it on threads of its own, where no password would be checked.
class WithoutReflection final : public grpc::ServerBuilderOption {
 public:
  void UpdateArguments(grpc::ChannelArguments* /*arguments*/) override {}
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override {
    std::erase_if(*plugins, [](const auto& plugin) { return plugin->name() == "proto_server_reflection"; });
  }
};

void configure(grpc::ServerBuilder& builder, const SecuritySettings& security) {
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                             static_cast<int>(security.log_in_timeout.count()));
  if (security.authentication) {
    builder.SetOption(std::make_unique<WithoutReflection>());
    // A password comes with each call, so a connection without calls may be a stranger's. Clients reconnect.
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS,
                               static_cast<int>(security.log_in_timeout.count()));
  }
  builder.AddChannelArgument(GRPC_ARG_MAX_METADATA_SIZE, kMaxMetadataBytes);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, kMinPingIntervalMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepAliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepAliveTimeoutMs);
  builder.SetMaxReceiveMessageSize(static_cast<int>(kMaxRequestBytes));
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxReflectionThreads));
  // gRPC would inflate a message without a limit. Batches have codecs of their own.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
}

bool has_local_port(int descriptor, std::uint16_t port) {
  // An IPv4 address has its family and port in the same places.
  sockaddr_in6 address{};
  socklen_t length = sizeof address;
  return getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &length) == 0 &&
         (address.sin6_family == AF_INET || address.sin6_family == AF_INET6) &&
         ntohs(address.sin6_port) == port;
}

// Breaks every TCP connection that this process has accepted on `port`, so that writes to them fail at once.
// gRPC has no call for this, and does not show its sockets.
void break_connections(std::uint16_t port) {
  std::error_code failure;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", failure), end; !failure && entry != end;
       entry.increment(failure)) {
    const auto descriptor = static_cast<int>(parse_integer(entry->path().filename().native()).value_or(-1));
    if (has_local_port(descriptor, port)) shutdown(descriptor, SHUT_RDWR);
  }
}

}  // namespace

// One listener's connections with their loop threads. Unless callers must log in, it serves reflection too.
class Server {
 public:
  // `listener` is bound already.
  explicit Server(Listener listener) : listener_(std::move(listener)) {}

  // Cancels every call and joins the threads. The loops then drop what is posted to them.
  ~Server() {
    if (!server_) return;
    // gRPC ends a connection only between writes, and one to a peer that has vanished lasts a minute.
    const std::future<void> stopped = std::async(std::launch::async, [this] {
      server_->Shutdown(grpc_deadline(steady_now()));
      for (const auto& loop : loops_) loop->stop();
    });
    if (stopped.wait_for(kLastWritesTimeout) == std::future_status::timeout) {
      break_connections(listener_.listen.port);
    }
  }

  // `routes` must cover every method of `services`, and outlive the server.
  Status start(const DoorContext& context, const Services& services, const Routes& routes) {
    static std::once_flag prepared;
    std::call_once(prepared, prepare_libraries);
    const SecuritySettings& security = context.settings().security;
    grpc::ServerBuilder builder;
    configure(builder, security);
    credentials_ = listener_.has_tls ? tls_credentials_of(security) : grpc::InsecureServerCredentials();
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials_);
    for (const auto* descriptor : services) {
      builder.RegisterService(
          services_.emplace_back(std::make_unique<RawService>(*descriptor, security.authentication)).get());
    }
    std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues(
        std::clamp(usable_cores(), 1U, kMaxLoops));
    for (auto& queue : queues) queue = builder.AddCompletionQueue();

    server_ = builder.BuildAndStart();
    for (auto& queue : queues) loops_.push_back(std::make_shared<Loop>(std::move(queue)));
    if (!server_)
      return fail(ErrorCode::kNetworkException, "cannot serve gRPC on {}", listener_.listen.to_string());
    for (const auto& service : services_) {
      for (int i = 0; i < service->descriptor().method_count(); ++i)
        serve(context, *service, *service->descriptor().method(i), routes);
    }
    return {};
  }

  // Takes an accepted connection over. gRPC could listen itself, but would not limit connections.
  void adopt(int descriptor) {
    // So that a write to a peer that has vanished ends.
    setsockopt(descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT, &kKeepAliveTimeoutMs, sizeof kKeepAliveTimeoutMs);
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.fd = descriptor;
    acceptor_->HandleNewConnection(&connection);
  }

 private:
  void serve(const DoorContext& context, RawService& service,
             const google::protobuf::MethodDescriptor& method, const Routes& routes) {
    std::optional<metrics::Timer> timer;
    if (!method.server_streaming()) timer = request_timer(Endpoint::kGrpcDoor, method.name());
    for (const auto& loop : loops_) {
      loop->post([entrance = Entrance{service, method, routes, listener_.name, *loop, context, timer}] {
        accept_calls(entrance);
      });
    }
  }

  const Listener listener_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::vector<std::unique_ptr<RawService>> services_;
  std::vector<std::shared_ptr<Loop>> loops_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
};

}  // namespace baton::broker::grpc_door

namespace baton::broker {

GrpcDoor::GrpcDoor(const DoorContext& context) : settings_(context.settings()), feeds_(context) {
  std::vector names{"baton.v1.Broker",       "baton.v1.Topics",      "baton.v1.Groups", "baton.v1.Queues",
                    "baton.v1.Transactions", "baton.v1.Cluster",     "baton.v1.Access", "baton.v1.Mirrors",
                    "baton.v1.Search",       "grpc.health.v1.Health"};
  if (context.settings().cluster.is_clustered()) {
    names.insert(names.end(), {"baton.peer.Replication", "baton.peer.Repair", "baton.peer.NodeHealth",
                               "baton.peer.Queues", "baton.peer.Transactions", "baton.peer.Mirrors"});
    grpc_door::add_replication_stream(routes_);
    grpc_door::add_repair_methods(routes_);
    grpc_door::add_node_health_methods(routes_);
    grpc_door::add_peer_queue_methods(routes_);
    grpc_door::add_peer_mirror_methods(routes_);
    grpc_door::add_peer_transaction_methods(routes_);
  }
  for (const char* name : names) {
    services_.push_back(google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(name));
    BATON_CHECK(services_.back() != nullptr);
  }
  grpc_door::add_health_methods(routes_, services_);
}

GrpcDoor::~GrpcDoor() { feeds_.close(); }

Result<std::unique_ptr<GrpcDoor>> GrpcDoor::open(const DoorContext& context, std::size_t max_descriptors) {
  const NodeSettings& settings = context.settings();
  std::unique_ptr<GrpcDoor> door(new GrpcDoor(context));
  // Besides accepting, these loops serve only the direct streams of followers.
  const unsigned loops = settings.cluster.is_clustered() ? std::max(usable_cores() / 4, 1U) : 1;
  BATON_ASSIGN(
      door->ports_,
      net::Server::open(
          settings.grpc_listeners, settings.security,
          {.name = "gRPC", .max_loops = loops, .max_descriptors = max_descriptors, .defers_tls = true}));
  for (const Listener& listener : door->listeners()) {
    const auto& server = door->servers_[listener.name] = std::make_unique<grpc_door::Server>(listener);
    BATON_TRY(server->start(context, door->services_, door->routes_));
  }
  return door;
}

void GrpcDoor::serve() {
  ports_->serve([this](auto loop, std::unique_ptr<net::Socket> socket, net::Peer peer) {
    if (!settings_.cluster.is_clustered()) return servers_.at(peer.listener)->adopt(socket->release());
    sort_by_first_byte(std::move(loop), std::move(socket), std::move(peer));
  });
}

void GrpcDoor::sort_by_first_byte(std::shared_ptr<net::Loop> loop, std::unique_ptr<net::Socket> socket,
                                  net::Peer peer) {
  const auto waiting = std::make_shared<std::unique_ptr<net::Socket>>(std::move(socket));
  (*waiting)->set_alarm(steady_now() + settings_.security.log_in_timeout, [waiting] { waiting->reset(); });
  (*waiting)->await_readable(1, [this, waiting, loop = std::move(loop), peer = std::move(peer)] {
    std::unique_ptr<net::Socket> heard = std::move(*waiting);
    if (!heard) return;
    if (heard->peek() == PeerSocket::kGreeting.front()) return feeds_.serve(loop, std::move(heard), peer);
    servers_.at(peer.listener)->adopt(heard->release());
  });
}

}  // namespace baton::broker
