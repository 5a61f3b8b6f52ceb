#include "client/net/transport.h"

#include <google/protobuf/message_lite.h>
#include <grpc/support/log.h>
#include <grpcpp/alarm.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <atomic>
#include <cstdlib>
#include <deque>

#include "base/acl_rules.h"
#include "base/grpc_channel.h"
#include "base/text.h"
#include "client/errors.h"
#include "proto/quota_messages.h"

namespace baton::client {
namespace {

constexpr ChannelTimeouts kTimeouts{
    .connect_ms = 10'000, .ping_interval_ms = 15'000, .ping_answer_ms = 20'000};
constexpr int kFirstReconnectMs = 20;
constexpr int kMaxReconnectMs = 1'000;

// What a completion queue's tag points to. `ok` is gRPC's verdict on the operation.
using Completion = std::function<void(bool ok)>;

void* tag(Completion completion) { return new Completion(std::move(completion)); }

gpr_timespec to_timespec(Instant when) {
  if (when == kNever) return gpr_inf_future(GPR_CLOCK_MONOTONIC);
  return when <= steady_now() ? gpr_inf_past(GPR_CLOCK_MONOTONIC) : grpc_deadline(when);
}

grpc::ByteBuffer serialise(const Message& message) {
  const grpc_slice bytes = grpc_slice_malloc_large(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(bytes.data.refcounted.bytes);
  const grpc::Slice slice(bytes, grpc::Slice::STEAL_REF);
  return {&slice, 1};
}

Status parse(grpc::ByteBuffer& bytes, Message& message, const Node& node) {
  grpc::ProtoBufferReader reader(&bytes);
  if (reader.status().ok() && message.ParseFromZeroCopyStream(&reader)) return {};
  return fail(ErrorCode::kCorruptMessage, "{} sent a malformed answer", describe(node));
}

std::shared_ptr<grpc::Channel> make_channel(const std::string& address, const Identity& identity) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(static_cast<int>(kMaxMessageBytes));
  arguments.SetMaxSendMessageSize(static_cast<int>(kMaxMessageBytes));
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kMaxReconnectMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kMaxReconnectMs);
  kTimeouts.add_to(arguments);
  const auto credentials =
      identity.has_tls ? tls_credentials(identity.tls) : grpc::InsecureChannelCredentials();
  return direct_channel(address, credentials, arguments);
}

bool could_not_connect(grpc::Channel& channel) {
  return channel.GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_TRANSIENT_FAILURE;
}

// Empty unless gRPC's message tells of a TLS failure that trying again will not cure.
std::string_view tls_fault(std::string_view message) {
  if (message.contains("certificate verify failed"))
    return "its certificate has expired, or is not signed by ssl.ca.location";
  if (message.contains("is not in peer certificate")) return "its certificate is for another name";
  if (message.contains("wrong version number")) return "it does not speak TLS";
  return message.contains("alert") && message.contains("SSL routines")
             ? "it refuses this client's certificate"
             : "";
}

// If the next token cannot be had, the last one may still be good. If it is not, the broker says why.
std::function<std::string()> bearer_authorization(const SecurityOptions& options) {
  std::function<std::string()> next = options.token;
  if (!next) next = [path = options.token_file] { return value_or_raise(read_token_file(path)); };
  const std::string first = next();
  if (const Status valid = check_token(first); !valid)
    raise(ErrorCode::kInvalidConfig, "{}", valid.error().message);
  return [next = std::move(next), last = first]() mutable {
    try {
      if (std::string token = next(); check_token(token)) last = std::move(token);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
    return std::string(kBearerPrefix) + last;
  };
}

void sign(grpc::ClientContext& context, const Identity& identity) {
  if (identity.authorization) context.AddMetadata("authorization", identity.authorization());
  // gRPC limits the size of a call's metadata, and a longer id has no quota of its own.
  context.AddMetadata(kClientIdKey, identity.client_id.substr(0, kMaxQuotaNameBytes + 1));
}

std::unexpected<Failure> failure_of(const grpc::Status& status, const Node& node, grpc::Channel& channel) {
  const std::string who = describe(node);
  const std::string message = status.error_message();
  switch (status.error_code()) {
    case grpc::StatusCode::OK:
      return fail(ErrorCode::kNetworkException, "{} closed the stream", who);
    case grpc::StatusCode::DEADLINE_EXCEEDED:
      return fail(ErrorCode::kRequestTimedOut, "no answer from {}", who);
    case grpc::StatusCode::RESOURCE_EXHAUSTED:
      return fail(ErrorCode::kMessageTooLarge, "a message to or from {} is too large: {}", who,
                  printable(message));
    case grpc::StatusCode::UNIMPLEMENTED:
      return fail(ErrorCode::kUnsupportedVersion, "{} does not serve this call of Baton's API", who);
    case grpc::StatusCode::INVALID_ARGUMENT:
      return fail(ErrorCode::kInvalidRequest, "{} refused the request: {}", who, printable(message));
    case grpc::StatusCode::UNAUTHENTICATED:
      return fail(ErrorCode::kSaslAuthenticationFailed, "{} refused the log-in: {}", who, printable(message));
    default:
      if (const std::string_view fault = tls_fault(message); !fault.empty()) {
        return fail(ErrorCode::kSaslAuthenticationFailed, "cannot set up TLS with {}: {}", who, fault);
      }
      if (could_not_connect(channel) || message.starts_with("failed to connect")) {
        return fail(ErrorCode::kBrokerNotAvailable, "cannot reach {}: {}", who, innermost_cause(message));
      }
      return fail(ErrorCode::kNetworkException, "lost the connection to {}: {}", who,
                  innermost_cause(message));
  }
}

class UnaryCall : public Work {
 public:
  UnaryCall(std::shared_ptr<grpc::Channel> channel, Node node, Message& response, Callback<void> done)
      : node_(std::move(node)), response_(response), done_(std::move(done)) {
    rpc_->channel = std::move(channel);
  }

  ~UnaryCall() override {
    rpc_->abandoned = true;
    if (!is_finished()) rpc_->context.TryCancel();
  }

  void start(grpc::CompletionQueue& queue, const Identity& identity, const char* path, const Message& request,
             Instant deadline) {
    sign(rpc_->context, identity);
    rpc_->context.set_deadline(to_timespec(deadline));
    rpc_->reader =
        grpc::GenericStub(rpc_->channel).PrepareUnaryCall(&rpc_->context, path, serialise(request), &queue);
    rpc_->reader->StartCall();
    rpc_->reader->Finish(&rpc_->answer, &rpc_->status, tag([this, rpc = rpc_](bool /*ok*/) {
      if (!rpc->abandoned) finish(done_, outcome());
    }));
  }

 private:
  // What gRPC uses until it reports the end, even of a cancelled call.
  struct Rpc {
    std::shared_ptr<grpc::Channel> channel;
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
    grpc::ByteBuffer answer;
    grpc::Status status;
    bool abandoned = false;
  };

  Status outcome() {
    if (!rpc_->status.ok()) return failure_of(rpc_->status, node_, *rpc_->channel);
    return parse(rpc_->answer, response_, node_);
  }

  std::shared_ptr<Rpc> rpc_ = std::make_shared<Rpc>();
  Node node_;
  Message& response_;
  Callback<void> done_;
};

// Lives until gRPC has reported the end of each of its operations.
class StreamCall : public std::enable_shared_from_this<StreamCall> {
 public:
  StreamCall(std::shared_ptr<grpc::Channel> channel, Node node, const Message& prototype,
             StreamHandlers<Message> handlers)
      : channel_(std::move(channel)),
        node_(std::move(node)),
        prototype_(prototype),
        handlers_(std::move(handlers)) {}

  void start(grpc::CompletionQueue& queue, const Identity& identity, const char* path) {
    sign(context_, identity);
    rpc_ = grpc::GenericStub(channel_).PrepareCall(&context_, path, &queue);
    rpc_->StartCall(then(&StreamCall::on_started));
  }

  void write(const Message& request) {
    unsent_.push_back(serialise(request));
    write_next();
  }

  void abandon() {
    silent_ = true;
    context_.TryCancel();
  }

 private:
  void* then(void (StreamCall::*step)(bool)) {
    return tag([self = shared_from_this(), step](bool ok) { ((*self).*step)(ok); });
  }

  void on_started(bool ok) {
    if (!ok) return ask_for_status();
    writable_ = true;
    rpc_->Read(&incoming_, then(&StreamCall::on_read));
    write_next();
  }

  void write_next() {
    if (!writable_ || ending_ || silent_ || unsent_.empty()) return;
    writable_ = false;
    rpc_->Write(unsent_.front(), then(&StreamCall::on_written));
    unsent_.pop_front();
  }

  // A failed write needs no handling: the read fails too.
  void on_written(bool ok) {
    if (!ok) return;
    writable_ = true;
    write_next();
    if (!silent_ && handlers_.on_written) handlers_.on_written();
  }

  void on_read(bool ok) {
    if (!ok || silent_) return ask_for_status();
    const std::unique_ptr<Message> response(prototype_.New());
    const Status parsed = parse(incoming_, *response, node_);
    incoming_.Clear();
    rpc_->Read(&incoming_, then(&StreamCall::on_read));
    if (parsed) return handlers_.on_response(*response);
    abandon();
    handlers_.on_end(parsed.error());
  }

  void ask_for_status() {
    ending_ = true;
    rpc_->Finish(&status_, then(&StreamCall::on_status));
  }

  void on_status(bool /*ok*/) {
    if (!std::exchange(silent_, true)) handlers_.on_end(failure_of(status_, node_, *channel_).error());
  }

  std::shared_ptr<grpc::Channel> channel_;
  Node node_;
  const Message& prototype_;
  StreamHandlers<Message> handlers_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> rpc_;
  std::deque<grpc::ByteBuffer> unsent_;
  grpc::ByteBuffer incoming_;
  grpc::Status status_;
  bool writable_ = false;
  bool ending_ = false;
  // No handler runs any more.
  bool silent_ = false;
};

class StreamOwner : public RawStream {
 public:
  explicit StreamOwner(std::shared_ptr<StreamCall> call) : call_(std::move(call)) {}
  ~StreamOwner() override { call_->abandon(); }

  void write(const Message& request) override { call_->write(request); }

 private:
  std::shared_ptr<StreamCall> call_;
};

}  // namespace

// The channel to one address. gRPC would answer with an old failure until its own back-off ends, and look the
// name up again only rarely. So a failed channel is replaced, and the callers' back-off sets the pace.
class Connection {
 public:
  explicit Connection(std::string address) : address_(std::move(address)) {}

  const std::shared_ptr<grpc::Channel>& channel(const Identity& identity) {
    if (!channel_ || (could_not_connect(*channel_) && steady_now() >= replaceable_at_)) {
      channel_ = make_channel(address_, identity);
      replaceable_at_ = deadline_after(Millis(kFirstReconnectMs));
    }
    return channel_;
  }

 private:
  std::string address_;
  std::shared_ptr<grpc::Channel> channel_;
  Instant replaceable_at_;
};

struct Poller::State {
  grpc::CompletionQueue queue;
  grpc::Alarm alarm;
  std::atomic<bool> waking = false;
  std::map<std::string, std::weak_ptr<Connection>> connections;
};

Poller::Poller() {
  // gRPC would print the failures that the SDK reports itself. GRPC_VERBOSITY brings its log back.
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args* /*line*/) {});
  state_ = std::make_unique<State>();
}

Poller::~Poller() = default;

void Poller::poll(Instant deadline) {
  void* event = nullptr;
  bool ok = false;
  if (state_->queue.AsyncNext(&event, &ok, to_timespec(deadline)) != grpc::CompletionQueue::GOT_EVENT) return;
  if (event == &state_->alarm) {
    state_->waking = false;
    return;
  }
  const std::unique_ptr<Completion> completion(static_cast<Completion*>(event));
  (*completion)(ok);
}

void Poller::wake() {
  if (state_->waking.exchange(true)) return;
  state_->alarm.Set(&state_->queue, gpr_inf_past(GPR_CLOCK_MONOTONIC), &state_->alarm);
}

Identity Identity::of(const SecurityOptions& options, std::string client_id) {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidConfig;
  const bool has_user = !options.user.empty() || !options.password.empty();
  const bool has_token = options.token || !options.token_file.empty();
  if ((has_user && has_token) || (options.token && !options.token_file.empty()))
    raise(kInvalid, "give only one of a user, a token's file and a token's function");
  const bool needs_tls = has_user || has_token || !options.ca_file.empty() ||
                         !options.certificate_file.empty() || !options.key_file.empty();
  if (needs_tls && options.tls == false) {
    raise(kInvalid, "security.protocol is PLAINTEXT, but the ssl and sasl options work only over TLS");
  }
  Identity identity{
      .has_tls = options.tls.value_or(needs_tls),
      .tls = value_or_raise(read_tls_files({options.ca_file, options.certificate_file, options.key_file})),
      .client_id = std::move(client_id)};
  if (has_token) identity.authorization = bearer_authorization(options);
  if (!has_user) return identity;
  if (const Status named = check_user_name(options.user); !named)
    raise(kInvalid, "bad value for sasl.username: {}", named.error().message);
  if (const Status valid = check_password(options.password); !valid)
    raise(kInvalid, "bad value for sasl.password: {}", valid.error().message);
  identity.authorization = [header = basic_authorization(options.user, options.password)] { return header; };
  return identity;
}

Pending Transport::call_raw(const Node& node, const char* path, const Message& request, Message& response,
                            Instant deadline, Callback<void> done) {
  auto call = std::make_unique<UnaryCall>(connection_to(node.address).channel(identity_), node, response,
                                          std::move(done));
  call->start(loop_.poller().state().queue, identity_, path, request, deadline);
  return Pending(std::move(call));
}

std::unique_ptr<RawStream> Transport::open_raw(const Node& node, const char* path, const Message& prototype,
                                               StreamHandlers<Message> handlers) {
  auto call = std::make_shared<StreamCall>(connection_to(node.address).channel(identity_), node, prototype,
                                           std::move(handlers));
  call->start(loop_.poller().state().queue, identity_, path);
  return std::make_unique<StreamOwner>(std::move(call));
}

Connection& Transport::connection_to(const std::string& address) {
  std::shared_ptr<Connection>& held = connections_[address];
  if (held) return *held;

  auto& shared = loop_.poller().state().connections;
  std::erase_if(shared, [](const auto& entry) { return entry.second.expired(); });
  const std::string key = fmt::format("{} {} {} {}", address, identity_.has_tls, identity_.tls.authority,
                                      identity_.tls.certificate);
  held = shared[key].lock();
  if (!held) held = std::make_shared<Connection>(address);
  shared[key] = held;
  return *held;
}

std::string describe(const Node& node) {
  if (node.id == kNoNode) return printable(node.address);
  return fmt::format("{} (the address advertised by node {})", printable(node.address), node.id);
}

}  // namespace baton::client
