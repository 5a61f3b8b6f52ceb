#include "broker/etcd/transport.h"

#include <grpcpp/generic/generic_stub.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <map>
#include <thread>
#include <utility>

#include "base/grpc_channel.h"
#include "base/text.h"
#include "broker/support/grpc_log.h"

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

std::unexpected<Failure> failure_of(const grpc::Status& status) {
  return std::unexpected(Failure{code_of(status), cause_of(status)});
}

// The connection to one member.
class Link {
 public:
  Link(std::string endpoint, const TlsFiles& tls)
      : endpoint_(std::move(endpoint)), credentials_(channel_credentials(tls)) {}

  // A channel that has failed is replaced, because its back-off for looking up names cannot be shortened.
  grpc::GenericStub stub() {
    if (!channel_ || (channel_->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_TRANSIENT_FAILURE &&
                      steady_now() >= dialled_ + kRedialInterval)) {
      dial();
    }
    return grpc::GenericStub(channel_);
  }

 private:
  void dial() {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    kTimeouts.add_to(arguments);
    channel_ = direct_channel(endpoint_, credentials_, arguments);
    dialled_ = steady_now();
  }

  std::string endpoint_;
  std::shared_ptr<grpc::ChannelCredentials> credentials_;
  std::shared_ptr<grpc::Channel> channel_;
  Instant dialled_;
};

std::vector<Link> links_to(const std::vector<std::string>& endpoints, const TlsFiles& tls) {
  std::vector<Link> links;
  links.reserve(endpoints.size());
  for (const std::string& endpoint : endpoints) links.emplace_back(endpoint, tls);
  return links;
}

// Has at most one operation in the completion queue, whose tag it is.
struct Call {
  enum class Step : std::uint8_t { kStarting, kWriting, kReading, kResting, kFinishing };

  CallId id = CallId::kNone;
  Step step = Step::kFinishing;
  bool cancelled = false;
  Transport::Reader reader;

  grpc::ClientContext context;
  grpc::ByteBuffer request;
  grpc::ByteBuffer response;
  grpc::Status status;
  // One of the two. They live in the context's memory.
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> unary;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
};

}  // namespace

class Transport::State {
 public:
  State(const std::vector<std::string>& endpoints, const TlsFiles& tls, Executor& executor)
      : executor_(executor), links_(links_to(endpoints, tls)), thread_([this] { run(); }) {}

  CallId call(Member member, const Request& request, Instant deadline, Reader reader) {
    Call& call = add(request, std::move(reader));
    call.context.set_deadline(grpc_deadline(deadline));
    call.unary = links_[member].stub().PrepareUnaryCall(&call.context, request.method, call.request, &queue_);
    call.unary->StartCall();
    call.unary->Finish(&call.response, &call.status, &call);
    return call.id;
  }

  CallId open_stream(Member member, const Request& request, Reader reader) {
    Call& call = add(request, std::move(reader));
    call.step = Call::Step::kStarting;
    call.stream = links_[member].stub().PrepareCall(&call.context, request.method, &queue_);
    call.stream->StartCall(&call);
    return call.id;
  }

  void read_next(CallId id) {
    const auto found = calls_.find(id);
    if (found != calls_.end() && found->second.step == Call::Step::kResting) read(found->second);
  }

  void cancel(CallId id) {
    const auto found = calls_.find(id);
    if (found == calls_.end()) return;
    found->second.cancelled = true;
    stop(found->second);
  }

  void close() {
    if (std::exchange(closed_, true)) return;
    for (auto& [id, call] : calls_) {
      if (call.stream) call.cancelled = true;
      stop(call);
    }
    if (calls_.empty()) queue_.Shutdown();
  }

  void join() { thread_.join(); }

 private:
  void run() {
    pthread_setname_np(pthread_self(), "etcd-queue");
    void* tag = nullptr;
    bool ok = false;
    while (queue_.Next(&tag, &ok)) executor_.post([this, tag, ok] { advance(*static_cast<Call*>(tag), ok); });
  }

  Call& add(const Request& request, Reader reader) {
    BATON_CHECK(!closed_);
    const CallId id{++last_call_};
    Call& call = calls_[id];
    call.id = id;
    call.reader = std::move(reader);
    call.request = to_buffer(request.body);
    call.context.AddMetadata("hasleader", "true");
    return call;
  }

  void advance(Call& call, bool ok) {
    if (call.step == Call::Step::kFinishing) return end(call);
    if (!ok || call.cancelled) return finish(call);
    if (call.step == Call::Step::kStarting) {
      call.step = Call::Step::kWriting;
      call.stream->Write(call.request, &call);
    } else if (call.step == Call::Step::kWriting) {
      read(call);
    } else {
      call.step = Call::Step::kResting;
      call.reader(to_bytes(call.response));
    }
  }

  static void read(Call& call) {
    call.step = Call::Step::kReading;
    call.stream->Read(&call.response, &call);
  }

  static void finish(Call& call) {
    call.step = Call::Step::kFinishing;
    call.stream->Finish(&call.status, &call);
  }

  static void stop(Call& call) {
    call.context.TryCancel();
    if (call.step == Call::Step::kResting) finish(call);
  }

  void end(Call& call) {
    const auto keeper = calls_.extract(call.id);
    if (closed_ && calls_.empty()) queue_.Shutdown();
    if (call.cancelled) return;
    if (!call.status.ok()) return call.reader(failure_of(call.status));
    if (call.stream || !call.response.Valid())
      return call.reader(fail(ErrorCode::kRequestTimedOut, "hung up"));
    call.reader(to_bytes(call.response));
  }

  Executor& executor_;
  grpc::CompletionQueue queue_;
  std::vector<Link> links_;
  std::map<CallId, Call> calls_;
  std::uint64_t last_call_ = 0;
  bool closed_ = false;
  std::thread thread_;
};

Transport::Transport(const std::vector<std::string>& endpoints, const TlsFiles& tls, Executor& executor) {
  capture_grpc_log();
  state_ = std::make_unique<State>(endpoints, tls, executor);
}

Transport::~Transport() = default;

CallId Transport::call(Member member, const Request& request, Instant deadline,
                       Callback<Result<std::string>> done) {
  return state_->call(member, request, deadline, std::move(done));
}

CallId Transport::open_stream(Member member, const Request& request, Reader reader) {
  return state_->open_stream(member, request, std::move(reader));
}

void Transport::read_next(CallId stream) { state_->read_next(stream); }

void Transport::cancel(CallId call) { state_->cancel(call); }

void Transport::close() { state_->close(); }

void Transport::join() { state_->join(); }

}  // namespace baton::broker::etcd
