#include "broker/grpc/local_calls.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <utility>

namespace baton::broker::grpc_door {
namespace {

std::unique_ptr<Message> copy_of(const Message& message) {
  std::unique_ptr<Message> copy(message.New());
  copy->CopyFrom(message);
  return copy;
}

}  // namespace

template <typename Interface>
class LocalCalls::Local : public Interface {
 public:
  Local(const std::string& listener, Api api, std::shared_ptr<Executor> loop)
      : listener_(listener), api_(std::move(api)), loop_(std::move(loop)) {}

  const std::string& listener() const override { return listener_; }
  const Api& api() const override { return api_; }
  const std::string& client_id() const override { return client_id_; }
  std::string peer_host() const override { return ""; }
  std::shared_ptr<Executor> loop() const override { return loop_; }
  const std::shared_ptr<Budget>& memory() const override { return memory_; }

  Callback<NodeReply> done;  // Empty once it has been answered.

  void answer(NodeReply reply) {
    if (done) loop_->post(std::bind_front(std::exchange(done, nullptr), std::move(reply)));
  }

 private:
  const std::string& listener_;
  const std::string client_id_;
  const Api api_;
  const std::shared_ptr<Executor> loop_;
  // The page that is made of the response is what counts against the node's budget.
  const std::shared_ptr<Budget> memory_ = std::make_shared<Budget>(SIZE_MAX);
};

class LocalCalls::LocalUnary final : public Local<UnaryCall> {
 public:
  using Local::Local;

  void reply(const Message& response) override { answer(as_reply(copy_of(response))); }
  void reply_not_found(const std::string& cause) override {
    answer(fail(ErrorCode::kInvalidRequest, "{}", cause));
  }
};

// It has one request, and ends with its first response.
class LocalCalls::LocalStream final : public Local<StreamCall> {
 public:
  using Local::Local;

  void read() override {}
  void wake_after(Millis /*delay*/) override {}
  bool requests_ended() const override { return true; }
  bool can_write() const override { return done != nullptr; }
  void write(const Message& response) override { hand_over(copy_of(response)); }
  void hand_over(std::unique_ptr<Message> response) override { answer(as_reply(std::move(response))); }
  void finish() override { deny("the stream ended without a response"); }
  void deny(const std::string& cause) override { answer(fail(ErrorCode::kInvalidRequest, "{}", cause)); }

  std::shared_ptr<StreamHandler> handler;
};

void LocalCalls::call(const Api& api, const Message& request, const std::shared_ptr<Executor>& loop,
                      Millis timeout, Callback<NodeReply> done) const {
  // The timer owns the call, and lets go of it only on the loop.
  const auto keep_until_answered = [&](const auto& call) {
    const Scheduler::TimerId timer = timers_.post_at(timers_.now() + timeout, [loop, late = call]() mutable {
      loop->post([late = std::move(late)] {
        late->answer(fail(ErrorCode::kBrokerNotAvailable, "this node did not answer in time"));
      });
    });
    call->done = [this, timer, done = std::move(done)](NodeReply reply) mutable {
      timers_.cancel(timer);
      done(std::move(reply));
    };
  };

  const google::protobuf::Descriptor* type = request.GetDescriptor();
  if (method_that_takes(*type).server_streaming()) {
    const auto call = std::make_shared<LocalStream>(listener_, api, loop);
    keep_until_answered(call);
    call->handler = routes_.stream(type)(*call);
    call->handler->take(copy_of(request), request.ByteSizeLong());
    call->handler->advance();
  } else {
    const auto call = std::make_shared<LocalUnary>(listener_, api, loop);
    keep_until_answered(call);
    routes_.unary(type)(*copy_of(request), *call);
  }
}

}  // namespace baton::broker::grpc_door
