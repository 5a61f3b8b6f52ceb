#include "broker/grpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/impl/server_builder_option.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <future>

#include "base/grpc_channel.h"
#include "broker/api/api.h"
#include "broker/grpc/connections.h"
#include "broker/grpc/request_limits.h"
#include "broker/grpc/transport.h"
#include "broker/monitor/request_timer.h"
#include "broker/peers/messages.h"
#include "broker/rpc/grpc_log.h"
#include "broker/settings/node_settings.h"

namespace baton::broker::grpc_door {
namespace {

constexpr unsigned kMaxLoops = 16;
// Reflection is the one service that takes a thread for each call.
constexpr int kMaxReflectionThreads = 32;
// Half of the 10 s that clients are allowed, since pings do not arrive evenly.
constexpr int kMinPingIntervalMs = 5'000;
// A client that has vanished is found by a ping after this long.
constexpr int kKeepAliveMs = 120'000;
constexpr int kKeepAliveTimeoutMs = 60'000;
// How long a stopping server lets its last writes take.
constexpr std::chrono::milliseconds kLastWritesTimeout{500};

// The loop whose event this thread is handling, and which will look at its tasks next.
thread_local const Loop* handling_event_of = nullptr;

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

std::shared_ptr<grpc::ServerCredentials> credentials_of(const SecuritySettings& security) {
  if (!security.has_tls()) return grpc::InsecureServerCredentials();
  constexpr std::array kDemands{GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
                                GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY,
                                GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY};
  grpc::SslServerCredentialsOptions options(kDemands.at(std::to_underlying(security.client_auth)));
  options.pem_root_certs = security.tls.authority;
  options.pem_key_cert_pairs.push_back({security.tls.key, security.tls.certificate});
  return grpc::SslServerCredentials(options);
}

void configure(grpc::ServerBuilder& builder, const SecuritySettings& security) {
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                             static_cast<int>(security.log_in_timeout.count()));
  if (security.authentication) {
    builder.SetOption(std::make_unique<WithoutReflection>());
    // A password comes with each call, so a connection without calls may be a stranger's. Clients reconnect.
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS,
                               static_cast<int>(security.log_in_timeout.count()));
  }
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

class RunningServer final : public Server {
 public:
  explicit RunningServer(Listener listener) : listener_(std::move(listener)) {}

  ~RunningServer() override {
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

  Status start(const DoorContext& context, const Services& services, const Routes& routes) {
    const SecuritySettings& security = context.settings().security;
    grpc::ServerBuilder builder;
    configure(builder, security);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials_of(security));
    for (const auto* descriptor : services) {
      builder.RegisterService(
          services_.emplace_back(std::make_unique<RawService>(*descriptor, security.authentication)).get());
    }
    std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues(
        std::clamp(std::thread::hardware_concurrency(), 1U, kMaxLoops));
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

  void adopt(int descriptor) override {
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
  std::vector<std::unique_ptr<RawService>> services_;
  std::vector<std::shared_ptr<Loop>> loops_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::start(const DoorContext& context, const Listener& listener,
                                              const Services& services, const Routes& routes) {
  static std::once_flag prepared;
  std::call_once(prepared, prepare_libraries);
  auto server = std::make_unique<RunningServer>(listener);
  BATON_TRY(server->start(context, services, routes));
  return server;
}

RawService::RawService(const google::protobuf::ServiceDescriptor& descriptor, bool needs_log_in)
    : descriptor_(descriptor) {
  using grpc::internal::RpcMethod;
  const auto unary = needs_log_in ? RpcMethod::CLIENT_STREAMING : RpcMethod::NORMAL_RPC;
  paths_.reserve(static_cast<std::size_t>(descriptor.method_count()));
  for (int i = 0; i < descriptor.method_count(); ++i) {
    const google::protobuf::MethodDescriptor& method = *descriptor.method(i);
    paths_.push_back(path_of(method));
    const auto type = method.server_streaming() ? RpcMethod::BIDI_STREAMING : unary;
    AddMethod(new grpc::internal::RpcServiceMethod(paths_.back().c_str(), type, nullptr));
    MarkMethodRaw(i);
  }
}

Loop::Loop(std::unique_ptr<grpc::ServerCompletionQueue> queue)
    : queue_(std::move(queue)), thread_([this] { run(); }) {}

Loop::~Loop() { stop(); }

void Loop::post(Task task) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  tasks_.push_back(std::move(task));
  if (alarm_is_set_ || handling_event_of == this) return;
  alarm_is_set_ = true;
  alarm_.Set(queue_.get(), gpr_time_0(GPR_CLOCK_MONOTONIC), &alarm_);
}

void Loop::stop() {
  if (!thread_.joinable()) return;
  post([this] { stop_wanted_ = true; });
  thread_.join();
}

void Loop::run() {
  pthread_setname_np(pthread_self(), "grpc-loop");
  void* tag = nullptr;
  bool ok = false;
  while (queue_->Next(&tag, &ok)) {
    handling_event_of = this;
    if (tag == &alarm_) {
      const std::scoped_lock lock(mutex_);
      alarm_is_set_ = false;
    } else {
      static_cast<Tag*>(tag)->fire(ok);
    }
    handling_event_of = nullptr;
    run_tasks();
    if (stop_wanted_ && call_count_ == 0) close_queue();
  }
}

void Loop::close_queue() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(stopped_, true)) queue_->Shutdown();
}

void Loop::run_tasks() {
  std::vector<Task> tasks;
  {
    const std::scoped_lock lock(mutex_);
    tasks.swap(tasks_);
  }
  for (Task& task : tasks) task();
}

}  // namespace baton::broker::grpc_door
