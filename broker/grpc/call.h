#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/server/budget.h"
#include "base/server/executor.h"

namespace google::protobuf {
class Descriptor;
class Message;
class ServiceDescriptor;
}  // namespace google::protobuf

namespace baton::broker {
class Api;
}  // namespace baton::broker

// What a method's code sees of gRPC. A call belongs to one loop thread, and is used only there.
namespace baton::broker::grpc_door {

using Message = google::protobuf::Message;
using Services = std::vector<const google::protobuf::ServiceDescriptor*>;

class Call {
 public:
  virtual ~Call() = default;

  // The name of the listener on which the call arrived.
  virtual const std::string& listener() const = 0;
  // The core, for the user who is calling.
  virtual const Api& api() const = 0;
  // Empty if the client gave none.
  virtual const std::string& client_id() const = 0;
  // The client's IP address.
  virtual std::string peer_host() const = 0;
  // The call's thread. Others may keep it after the call has ended.
  virtual std::shared_ptr<Executor> loop() const = 0;
  // The node's memory budget. A response counts against it for as long as it is on its way.
  virtual const std::shared_ptr<Budget>& memory() const = 0;
};

// It is destroyed as soon as its client goes away, so hold it only by a weak pointer.
class UnaryCall : public Call, public std::enable_shared_from_this<UnaryCall> {
 public:
  // Call one of the two, once.
  virtual void reply(const Message& response) = 0;
  virtual void reply_not_found(const std::string& cause) = 0;
};

// A callback for any thread. On the call's own, and if the client still waits, it replies with
// `encode(outcome)`.
template <typename Encode>
auto reply_with(UnaryCall& call, Encode encode) {
  return
      [weak = call.weak_from_this(), loop = call.loop(), encode = std::move(encode)](auto outcome) mutable {
        loop->post([weak, encode = std::move(encode), outcome = std::move(outcome)]() mutable {
          if (const auto waiting = weak.lock()) waiting->reply(encode(std::move(outcome)));
        });
      };
}

// Nothing is read or written unless its handler asks, which is how a stream pushes back. No method calls the
// handler before it returns.
class StreamCall : public Call {
 public:
  // Asks for the next request, unless that has been done already or none can come.
  virtual void read() = 0;

  // False while a response is on its way, and once the stream has ended.
  virtual bool can_write() const = 0;
  // These three need can_write().
  virtual void write(const Message& response) = 0;
  // For a response with long strings, which are then sent from where they are.
  virtual void hand_over(std::unique_ptr<Message> response) = 0;
  virtual void finish() = 0;

  // Ends a stream that has written nothing with PERMISSION_DENIED.
  virtual void deny(const std::string& cause) = 0;

  // Has the handler's wake() called, unless such a call is due already.
  virtual void wake_after(Millis delay) = 0;

  // Whether the client has said that it will send no more.
  virtual bool requests_ended() const = 0;
};

// Serves one stream. It is released when the stream ends, so others hold it only by a weak pointer.
class StreamHandler {
 public:
  virtual ~StreamHandler() = default;

  // `request` is of the method's request type.
  virtual void take(std::unique_ptr<Message> request, std::size_t size_bytes) = 0;
  // Does what has become possible. Called at the start, after take(), and when the stream's state changes.
  virtual void advance() = 0;
  virtual void wake() { advance(); }
  // The node is about to end the stream, through no fault of the client, which will open another.
  virtual void expect_return() {}
};

// The code behind each method, which is found by the method's request type.
class Routes {
 public:
  using Unary = std::function<void(Message& request, UnaryCall& call)>;
  using Stream = std::function<std::shared_ptr<StreamHandler>(StreamCall& call)>;

  // `serve` may move from the request.
  template <typename Request>
  void add(void (*serve)(const Api&, Request&, UnaryCall&)) {
    unary_[Request::descriptor()] = [serve](Message& request, UnaryCall& call) {
      serve(call.api(), static_cast<Request&>(request), call);
    };
  }

  // For one that gets `context` in place of the core.
  template <typename Context, typename Request>
  void add(Context& context, void (*serve)(Context&, Request&, UnaryCall&)) {
    unary_[Request::descriptor()] = [&context, serve](Message& request, UnaryCall& call) {
      serve(context, static_cast<Request&>(request), call);
    };
  }

  template <typename Request>
  void add_stream(Stream open) {
    streams_[Request::descriptor()] = std::move(open);
  }

  const Unary& unary(const google::protobuf::Descriptor* request) const { return unary_.at(request); }
  const Stream& stream(const google::protobuf::Descriptor* request) const { return streams_.at(request); }

 private:
  std::map<const google::protobuf::Descriptor*, Unary> unary_;
  std::map<const google::protobuf::Descriptor*, Stream> streams_;
};

}  // namespace baton::broker::grpc_door
