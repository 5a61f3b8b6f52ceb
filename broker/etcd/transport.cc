#include "broker/etcd/transport.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/grpc_channel.h"
#include "broker/etcd/messages.h"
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
  Link(std::string endpoint, std::shared_ptr<const TlsSource> tls)
      : endpoint_(std::move(endpoint)), tls_(std::move(tls)) {}

  // A channel that has failed is replaced, because its back-off for looking up names cannot be shortened.
  std::shared_ptr<grpc::Channel> channel() {
    if (!channel_ || (channel_->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_TRANSIENT_FAILURE &&
                      steady_now() >= dialled_ + kRedialInterval)) {
      grpc::ChannelArguments arguments;
      arguments.SetMaxReceiveMessageSize(-1);
      kTimeouts.add_to(arguments);
      channel_ = direct_channel(endpoint_, channel_credentials(*tls_->current()), arguments);
      dialled_ = steady_now();
    }
    return channel_;
  }

 private:
  std::string endpoint_;
  std::shared_ptr<const TlsSource> tls_;
  std::shared_ptr<grpc::Channel> channel_;
  Instant dialled_;
};

struct Transport::Call {
  CallId id = CallId::kNone;
  std::shared_ptr<RpcCall> rpc;
  Reader reader;
  Member member = 0;
  std::string token{};  // The one that it carries.
  bool is_stream = false;
};

Transport::Transport(const std::vector<std::string>& endpoints, const std::shared_ptr<const TlsSource>& tls,
                     UserAndPassword account, RpcQueue& queue, Strand& strand)
    : queue_(queue), strand_(strand), account_(std::move(account)) {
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
    call->reader(std::unexpected(explain(*call, reply.error())));
  });
}

Failure Transport::explain(const Call& call, const grpc::Status& status) {
  const std::string cause = cause_of(status);
  // Without a token, etcd takes a client certificate's name for the user.
  const bool lacks_token =
      cause == "user name is empty" || (cause == "permission denied" && call.token.empty());
  if (!lacks_token && cause != "invalid auth token" && !cause.ends_with("is old"))
    return {code_of(status), cause};
  if (account_.user.empty())
    return {ErrorCode::kInvalidRequest, cause + "; set etcd.user and etcd.password.file"};
  if (call.token == token_) log_in(call.member);
  return log_in_refusal_.value_or(Failure{ErrorCode::kBrokerNotAvailable, cause});
}

void Transport::log_in(Member member) {
  // etcd takes long to check a password, on purpose.
  constexpr Millis kLongestLogIn{3000};
  if (closed_ || strand_.now() < may_log_in_at_) return;
  may_log_in_at_ = strand_.now() + kLongestLogIn;
  token_.clear();
  call(member, Messages::log_in(account_), may_log_in_at_, [this](const Result<std::string>& reply) {
    const Result<std::string> token = reply ? Messages::parse_token(*reply) : reply;
    token_ = token.value_or("");
    const bool is_refused = !token && token.error().code == ErrorCode::kInvalidRequest;
    log_in_refusal_ = is_refused ? std::optional(token.error()) : std::nullopt;
    if (!is_refused) may_log_in_at_ = {};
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
  if (!token_.empty()) rpc->context().AddMetadata("token", token_);
  return *(calls_[id] = std::make_shared<Call>(id, std::move(rpc), std::move(reader), member, token_));
}

}  // namespace baton::broker::etcd
