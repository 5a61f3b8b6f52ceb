#include "broker/etcd/transport.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/grpc_channel.h"
#include "broker/rpc/rpc_call.h"

namespace baton::broker::etcd {
namespace {

constexpr Millis kRedialInterval{200};
constexpr ChannelTimeouts kTimeouts{
    .connect_ms = 3'000,
    // etcd drops a client that pings more often than every 5 s.
    .ping_interval_ms = 10'000,
    // Also how long TCP may go unacknowledged, so that a link that heals need not wait out TCP's back-off.
    .ping_answer_ms = 3'000};

// How gRPC and etcd begin the errors of requests that never entered etcd's log. Their codes do not tell.
constexpr std::array<std::string_view, 5> kTurnedAway = {
    "failed to connect to all addresses", "DNS resolution failed", "etcdserver: no leader",
    "etcdserver: too many requests", "raft proposal dropped"};

ErrorCode code_of(const grpc::Status& status) {
  const std::string message = status.error_message();
  if (std::ranges::any_of(kTurnedAway, [&](std::string_view start) { return message.starts_with(start); })) {
    return ErrorCode::kBrokerNotAvailable;
  }
  switch (status.error_code()) {
    case grpc::StatusCode::OUT_OF_RANGE:
      return ErrorCode::kOffsetOutOfRange;
    case grpc::StatusCode::INVALID_ARGUMENT:
    case grpc::StatusCode::NOT_FOUND:
    case grpc::StatusCode::PERMISSION_DENIED:
    case grpc::StatusCode::UNAUTHENTICATED:
      return ErrorCode::kInvalidRequest;
    default:
      return ErrorCode::kRequestTimedOut;
  }
}

std::string cause_of(const grpc::Status& status) {
  if (status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED) return "no answer";
  if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) return "not an etcd";
  return innermost_cause(status.error_message());
}

}  // namespace

// The connection to one member.
class Transport::Link {
 public:
  Link(std::string endpoint, const TlsFiles& tls)
      : endpoint_(std::move(endpoint)), credentials_(channel_credentials(tls)) {}

  // A channel that has failed is replaced, because its back-off for looking up names cannot be shortened.
  std::shared_ptr<grpc::Channel> channel() {
    if (!channel_ || (channel_->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_TRANSIENT_FAILURE &&
                      steady_now() >= dialled_ + kRedialInterval)) {
      grpc::ChannelArguments arguments;
      arguments.SetMaxReceiveMessageSize(-1);
      kTimeouts.add_to(arguments);
      channel_ = direct_channel(endpoint_, credentials_, arguments);
      dialled_ = steady_now();
    }
    return channel_;
  }

 private:
  std::string endpoint_;
  std::shared_ptr<grpc::ChannelCredentials> credentials_;
  std::shared_ptr<grpc::Channel> channel_;
  Instant dialled_;
};

struct Transport::Call {
  CallId id = CallId::kNone;
  std::shared_ptr<RpcCall> rpc;
  Reader reader;
  bool is_stream = false;
};

Transport::Transport(const std::vector<std::string>& endpoints, const TlsFiles& tls, RpcQueue& queue,
                     Strand& strand)
    : queue_(queue), strand_(strand) {
  for (const std::string& endpoint : endpoints) links_.emplace_back(endpoint, tls);
}

Transport::~Transport() = default;

auto Transport::deliver_to(CallId id) {
  return strand_.bind([this, id](const RpcCall::Reply& reply) {
    const auto found = calls_.find(id);
    if (found == calls_.end()) return;
    const std::shared_ptr<Call> call = found->second;  // The reader may cancel it.
    if (!reply || !call->is_stream) calls_.erase(found);
    if (reply) return call->reader(to_bytes(*reply));
    call->reader(std::unexpected(Failure{code_of(reply.error()), cause_of(reply.error())}));
  });
}

CallId Transport::call(Member member, const Request& request, Instant deadline,
                       Callback<Result<std::string>> done) {
  const Call& call = add(member, request, std::move(done));
  call.rpc->context().set_deadline(grpc_deadline(deadline));
  call.rpc->ask(to_buffer(request.body), deliver_to(call.id));
  return call.id;
}

CallId Transport::open_stream(Member member, const Request& request, Reader reader) {
  Call& call = add(member, request, std::move(reader));
  call.is_stream = true;
  call.rpc->write(to_buffer(request.body), [] {});
  read_next(call.id);
  return call.id;
}

void Transport::read_next(CallId stream) {
  if (const auto found = calls_.find(stream); found != calls_.end())
    found->second->rpc->read(deliver_to(stream));
}

void Transport::cancel(CallId call) {
  if (const auto cancelled = calls_.extract(call)) cancelled.mapped()->rpc->context().TryCancel();
}

void Transport::close() {
  closed_ = true;
  for (const auto& [id, call] : std::exchange(calls_, {})) {
    call->rpc->context().TryCancel();
    if (!call->is_stream) call->reader(fail(ErrorCode::kRequestTimedOut, "the node is stopping"));
  }
}

Transport::Call& Transport::add(Member member, const Request& request, Reader reader) {
  BATON_CHECK(!closed_);
  const CallId id{++last_call_};
  auto rpc = std::make_shared<RpcCall>(queue_, links_[member].channel(), request.method);
  rpc->context().AddMetadata("hasleader", "true");
  return *(calls_[id] = std::make_shared<Call>(id, std::move(rpc), std::move(reader)));
}

}  // namespace baton::broker::etcd
