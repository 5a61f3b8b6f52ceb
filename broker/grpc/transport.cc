#include "broker/grpc/transport.h"

#include <google/protobuf/message.h>
#include <grpc/grpc_security_constants.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/async_unary_call.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/proto_buffer_reader.h>
#include <pthread.h>

#include "base/grpc_channel.h"
#include "base/result.h"
#include "base/server/log.h"
#include "base/text.h"
#include "broker/access/authenticator.h"
#include "broker/grpc/request_limits.h"
#include "broker/grpc/sharing.h"
#include "broker/net/memory_pressure.h"
#include "broker/peers/messages.h"
#include "broker/peers/peers.h"
#include "proto/quota_messages.h"

namespace baton::broker::grpc_door {
namespace {

using Codec = grpc::SerializationTraits<Message>;

// The loop whose event this thread is handling, and which will look at its tasks next.
thread_local const Loop* handling_event_of = nullptr;

// gRPC names a peer as "ipv4:10.0.0.1:5000" or "ipv6:%5B::1%5D:5000".
HostPort address_of_peer(std::string_view peer) {
  peer.remove_prefix(peer.find(':') + 1);
  const auto port = static_cast<std::uint16_t>(parse_integer(peer.substr(peer.rfind(':') + 1)).value_or(0));
  peer = peer.substr(0, peer.rfind(':'));
  constexpr std::size_t kBracketLength = 3;
  if (peer.starts_with("%5B")) peer = peer.substr(kBracketLength, peer.size() - (2 * kBracketLength));
  constexpr std::string_view kMappedPrefix = "::ffff:";
  if (peer.starts_with(kMappedPrefix) && peer.contains('.')) peer.remove_prefix(kMappedPrefix.size());
  return {std::string(peer), port};
}

std::string metadata_value(const grpc::ServerContext& context, const char* key) {
  const auto found = context.client_metadata().find(key);
  return found == context.client_metadata().end() ? ""
                                                  : std::string(found->second.data(), found->second.size());
}

// In PEM form. Empty if the client has shown none.
std::string certificate_of_peer(const grpc::ServerContext& context) {
  const std::shared_ptr<const grpc::AuthContext> peer = context.auth_context();
  if (!peer) return "";
  const std::vector<grpc::string_ref> found = peer->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME);
  return found.empty() ? "" : std::string(found.front().data(), found.front().size());
}

std::expected<std::unique_ptr<Message>, grpc::Status> decode(grpc::ByteBuffer& bytes,
                                                             const google::protobuf::Descriptor& type) {
  if (bytes.Length() > kMaxRequestItems) {
    grpc::ProtoBufferReader input(&bytes);
    if (has_too_many_items(input, type)) {
      return std::unexpected(grpc::Status(
          grpc::StatusCode::RESOURCE_EXHAUSTED,
          fmt::format("the lists of this request hold over {} items; split it", kMaxRequestItems)));
    }
  }
  std::unique_ptr<Message> request = new_message(type);
  if (Codec::Deserialize(&bytes, request.get()).ok()) return request;
  return std::unexpected(grpc::Status(
      grpc::StatusCode::INVALID_ARGUMENT,
      fmt::format("not a {}: it is malformed, or one of its strings is not UTF-8", type.full_name())));
}

std::expected<grpc::ByteBuffer, grpc::Status> serialize(const Message& response) {
  grpc::ByteBuffer bytes;
  bool owned = false;
  if (grpc::Status status = Codec::Serialize(response, &bytes, &owned); !status.ok()) {
    return std::unexpected(std::move(status));
  }
  return bytes;
}

// Runs a task on a loop after a delay. The task may own the timer.
class Timer {
 public:
  // Does nothing while it is set.
  void set(Loop& loop, Millis delay, Task task) {
    if (tag_.is_armed()) return;
    alarm_.Set(loop.queue(), grpc_deadline(steady_now() + delay),
               tag_.arm([task = std::move(task)](bool is_due) mutable {
                 if (is_due) task();
               }));
  }

  void cancel() {
    if (tag_.is_armed()) alarm_.Cancel();
  }

 private:
  grpc::Alarm alarm_;
  Tag tag_;
};

// What both kinds of call have. A call is owned by its armed tags: `done_` until gRPC has finished with it,
// and one for each operation under way.
template <typename Interface>
class Accepted : public Interface {
 public:
  explicit Accepted(const Entrance& entrance) : entrance_(entrance) { entrance_.loop.add_call(); }
  ~Accepted() override { entrance_.loop.remove_call(); }

  const std::string& listener() const override { return entrance_.listener; }
  const Api& api() const override { return api_.value(); }
  const std::string& client_id() const override { return client_id_; }
  std::string peer_host() const override { return address_of_peer(context_.peer()).host; }
  std::shared_ptr<Executor> loop() const override { return entrance_.loop.shared_from_this(); }
  const std::shared_ptr<Budget>& memory() const override { return entrance_.door.memory(); }

  static void await(const std::shared_ptr<Accepted>& call) {
    call->context_.AsyncNotifyWhenDone(call->done_.arm([call](bool /*ok*/) {
      call->is_done_ = true;
      call->stall_timer_.cancel();
      call->throttle_timer_.cancel();
      call->expiry_timer_.cancel();
      call->end();
    }));
    call->request(call->accepted_.arm([call](bool ok) {
      // gRPC never reports the end of a call that did not begin.
      if (!ok) return call->done_.disarm();
      accept_calls(call->entrance_);
      log_in(call);
    }));
  }

 protected:
  virtual void request(void* tag) = 0;
  virtual void begin() = 0;
  virtual void refuse(const grpc::Status& status) = 0;
  virtual void interrupt() {}
  virtual void end() {}

  const Entrance& entrance() const { return entrance_; }
  const google::protobuf::Descriptor& request_type() const { return *entrance_.method.input_type(); }
  grpc::ServerContext* context() { return &context_; }

  // Call these two around each write. `self` owns this call.
  void begin_write(std::size_t bytes, const std::shared_ptr<void>& self) {
    unsent_.resize(bytes);
    // A stream sets its timer once a second at most. For each small unary call that would be costly.
    if (bytes < net::kSmallResponseBytes && !entrance_.method.server_streaming()) return;
    write_began_ = steady_now();
    watch_for_stall(self);
  }
  void end_write() { unsent_.resize(0); }

  // Quotas are for clients, and not for what nodes ask of each other.
  Instant charge(Usage usage, double amount) {
    return is_for_clients_ ? api().charge(client_id_, usage, amount) : Instant();
  }
  void charge_time_since(Instant began) {
    charge(Usage::kRequestSeconds, std::chrono::duration<double>(steady_now() - began).count());
  }
  // What the method uses most of.
  Usage usage() const {
    const std::string_view name = entrance_.method.name();
    if (name == "Produce") return Usage::kBytesIn;
    return name == "Fetch" || name == "Work" || is_search() ? Usage::kBytesOut : Usage::kRequestSeconds;
  }
  bool is_search() const { return entrance_.method.name() == "SearchRecords"; }

  // If the client must wait, it returns true, and runs `retry` afterwards.
  bool defers(Usage usage, const auto& retry) {
    const Instant until = std::max(charge(Usage::kRequestSeconds, 0), charge(usage, 0));
    if (until == Instant() || until <= steady_now()) return false;
    const Millis wait = std::min(std::chrono::ceil<Millis>(until - steady_now()), kQuotaCheckInterval);
    if (!is_done_) throttle_timer_.set(entrance_.loop, wait, retry);
    return true;
  }

 private:
  static void log_in(const std::shared_ptr<Accepted>& call) {
    Authenticator& authenticator = call->entrance_.door.authenticator();
    if (!authenticator.is_on()) return call->enter(Rights::unlimited(), call);
    auto resume = [weak = std::weak_ptr(call), loop = call->loop()](Result<Rights> rights) {
      loop->post([weak, rights = std::move(rights)] {
        if (const auto waiting = weak.lock()) waiting->enter(waiting->as_acting_user(rights), waiting);
      });
    };
    const grpc::ServerContext& context = call->context_;
    authenticator.log_in_by_header(address_of_peer(context.peer()), metadata_value(context, "authorization"),
                                   authenticator.takes_certificates() ? certificate_of_peer(context) : "",
                                   std::move(resume));
  }

  void watch_for_stall(const std::shared_ptr<void>& self) {
    if (is_done_) return;
    stall_timer_.set(entrance_.loop, net::kStallCheckInterval, [this, self] {
      if (unsent_.amount() == 0) return;
      if (!memory()->is_spent() || steady_now() - write_began_ < net::kTimeoutWhenMemoryIsShort)
        return watch_for_stall(self);
      log::refusal(
          fmt::format("cancelling a gRPC call from {}: the client has not read its response for {} ms "
                      "(queued.max.request.bytes is used up)",
                      peer_host(), net::kTimeoutWhenMemoryIsShort.count()));
      context_.TryCancel();
    });
  }

  Result<Rights> as_acting_user(const Result<Rights>& rights) const {
    const std::string user = metadata_value(context_, kActingUserKey);
    if (!rights || user.empty()) return rights;
    const std::string external = metadata_value(context_, kActingExternalUserKey);
    return entrance_.door.authenticator().act_for(*rights, external.empty() ? user : external,
                                                  metadata_value(context_, kActingHostKey),
                                                  !external.empty());
  }

  void enter(const Result<Rights>& rights, const std::shared_ptr<void>& self) {
    if (is_done_) return;
    if (!rights) {
      const bool may_pass = is_retriable(rights.error().code);
      return refuse({may_pass ? grpc::StatusCode::UNAVAILABLE : grpc::StatusCode::UNAUTHENTICATED,
                     rights.error().message});
    }
    // The client opens the stream again, with its next token.
    if (rights->expires_at() != Instant::max() && entrance_.method.server_streaming()) {
      expiry_timer_.set(entrance_.loop, std::chrono::ceil<Millis>(rights->expires_at() - steady_now()),
                        [this, self] {
                          interrupt();
                          context_.TryCancel();
                        });
    }
    api_ = entrance_.door.api_for(*rights);
    client_id_ = metadata_value(context_, kClientIdKey);
    // With log-ins, only a node can name an acting user.
    const char* mark_of_node = entrance_.door.authenticator().is_on() ? kActingUserKey : kRelayedKey;
    is_for_clients_ =
        entrance_.method.file()->package() == "baton.v1" && metadata_value(context_, mark_of_node).empty();
    begin();
  }

  Entrance entrance_;
  std::optional<Api> api_;
  bool is_for_clients_ = false;
  std::string client_id_;
  Timer throttle_timer_;
  Timer expiry_timer_;
  bool is_done_ = false;
  grpc::ServerContext context_;
  Claim unsent_{entrance_.door.memory()};
  Instant write_began_;
  Timer stall_timer_;
  Tag accepted_;
  Tag done_;
};

using EagerResponder = grpc::ServerAsyncResponseWriter<grpc::ByteBuffer>;
// Reads the request only when asked to.
using LazyResponder = grpc::ServerAsyncReader<grpc::ByteBuffer, grpc::ByteBuffer>;

template <typename Responder>
class Unary final : public Accepted<UnaryCall> {
 public:
  using Accepted::Accepted;

  void reply(const Message& response) override {
    entrance().timer->observe(steady_now() - began_);
    const auto bytes = serialize(response);
    if (!bytes) return refuse(bytes.error());
    if (is_search()) {
      // It has kept another thread busy until now.
      charge_time_since(began_);
      charge(Usage::kBytesOut, static_cast<double>(bytes->Length()));
    }
    begin_write(bytes->Length(), shared_from_this());
    responder_.Finish(*bytes, grpc::Status::OK, until_finished());
  }

  void reply_not_found(const std::string& cause) override { refuse({grpc::StatusCode::NOT_FOUND, cause}); }

 private:
  static constexpr bool kIsLazy = std::is_same_v<Responder, LazyResponder>;

  void request(void* tag) override {
    grpc::ServerCompletionQueue* queue = entrance().loop.queue();
    const int method = entrance().method.index();
    if constexpr (kIsLazy) {
      entrance().service.RequestAsyncClientStreaming(method, context(), &responder_, queue, queue, tag);
    } else {
      entrance().service.RequestAsyncUnary(method, context(), &received_, &responder_, queue, queue, tag);
    }
  }

  void begin() override {
    if (!defers(usage(), [this, self = shared_from_this()] { begin(); })) read_and_serve();
  }

  void read_and_serve() {
    if constexpr (kIsLazy) {
      responder_.Read(&received_, read_.arm([this, self = shared_from_this()](bool ok) {
        ok ? serve() : refuse({grpc::StatusCode::INVALID_ARGUMENT, "the call has no request"});
      }));
    } else {
      serve();
    }
  }

  void serve() {
    began_ = steady_now();
    const auto request = decode(received_, request_type());
    if (!request) return refuse(request.error());
    entrance().routes.unary (&request_type())(**request, *this);
    charge_time_since(began_);
  }

  void refuse(const grpc::Status& status) override { responder_.FinishWithError(status, until_finished()); }

  void* until_finished() {
    return finished_.arm([this, self = shared_from_this()](bool /*ok*/) { end_write(); });
  }

  grpc::ByteBuffer received_;
  Responder responder_{context()};
  Instant began_;
  Tag read_;
  Tag finished_;
};

class Stream final : public Accepted<StreamCall>, public std::enable_shared_from_this<Stream> {
 public:
  using Accepted::Accepted;

  void read() override {
    if (read_.is_armed() || requests_ended_ || ended_) return;
    if (defers(usage(), [self = shared_from_this()] { self->read(); })) return;
    stream_.Read(&received_, read_.arm([self = shared_from_this()](bool ok) { self->on_read(ok); }));
  }

  bool can_write() const override { return !written_.is_armed() && !ended_; }

  void write(const Message& response) override {
    const auto bytes = serialize(response);
    if (!bytes) return finish_with(bytes.error());
    send(*bytes);
  }

  void hand_over(std::unique_ptr<Message> response) override { send(serialise_sharing(std::move(response))); }

  void finish() override { finish_with(refusal_); }

  void deny(const std::string& cause) override { finish_with({grpc::StatusCode::PERMISSION_DENIED, cause}); }

  void wake_after(Millis delay) override {
    if (ended_) return;
    wake_timer_.set(entrance().loop, delay, [self = shared_from_this()] {
      if (!self->ended_) self->handler_->wake();
    });
  }

  bool requests_ended() const override { return requests_ended_; }

 private:
  void request(void* tag) override {
    grpc::ServerCompletionQueue* queue = entrance().loop.queue();
    entrance().service.RequestAsyncBidiStreaming(entrance().method.index(), context(), &stream_, queue, queue,
                                                 tag);
  }

  void begin() override {
    handler_ = entrance().routes.stream(&request_type())(*this);
    handler_->advance();
  }

  void refuse(const grpc::Status& status) override { finish_with(status); }

  void interrupt() override {
    if (handler_) handler_->expect_return();
  }

  void end() override {
    ended_ = true;
    wake_timer_.cancel();
    handler_.reset();
  }

  void on_read(bool ok) {
    if (ended_) return;
    const Instant began = steady_now();
    const std::size_t size_bytes = received_.Length();
    if (usage() == Usage::kBytesIn) charge(Usage::kBytesIn, static_cast<double>(size_bytes));
    if (!ok) {
      requests_ended_ = true;
    } else if (auto request = decode(received_, request_type())) {
      handler_->take(std::move(*request), size_bytes);
    } else {
      // The requests before it are still answered.
      requests_ended_ = true;
      refusal_ = std::move(request.error());
    }
    handler_->advance();
    charge_time_since(began);
  }

  void send(const grpc::ByteBuffer& bytes) {
    if (usage() == Usage::kBytesOut) charge(Usage::kBytesOut, static_cast<double>(bytes.Length()));
    begin_write(bytes.Length(), shared_from_this());
    stream_.Write(bytes, written_.arm([self = shared_from_this()](bool ok) { self->on_written(ok); }));
  }

  void on_written(bool ok) {
    end_write();
    if (!ok) finish_with(grpc::Status::CANCELLED);
    if (!ended_) handler_->advance();
  }

  void finish_with(const grpc::Status& status) {
    if (std::exchange(ended_, true)) return;
    stream_.Finish(status, written_.arm([self = shared_from_this()](bool /*ok*/) {}));
  }

  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{context()};
  grpc::ByteBuffer received_;
  Tag read_;
  Tag written_;
  Timer wake_timer_;
  bool requests_ended_ = false;
  bool ended_ = false;
  grpc::Status refusal_;  // Of a request that could not be decoded.
  std::shared_ptr<StreamHandler> handler_;
};

}  // namespace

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

void accept_calls(const Entrance& entrance) {
  if (entrance.method.server_streaming()) {
    Stream::await(std::make_shared<Stream>(entrance));
  } else if (entrance.door.authenticator().is_on()) {
    Unary<LazyResponder>::await(std::make_shared<Unary<LazyResponder>>(entrance));
  } else {
    Unary<EagerResponder>::await(std::make_shared<Unary<EagerResponder>>(entrance));
  }
}

}  // namespace baton::broker::grpc_door
