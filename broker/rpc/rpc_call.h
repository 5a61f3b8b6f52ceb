#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <expected>
#include <memory>
#include <string>
#include <utility>

#include "broker/rpc/rpc_queue.h"

namespace baton::broker {

// One gRPC call from this node, in encoded messages. No method blocks, and callbacks run on the queue's
// threads. Hold it by shared_ptr, and use it from one thread at a time. This header is heavy, so include it
// only from source files.
class RpcCall : public std::enable_shared_from_this<RpcCall> {
 public:
  using Reply = std::expected<grpc::ByteBuffer, grpc::Status>;

  // `method` is as in "/baton.v1.Broker/Metadata".
  RpcCall(RpcQueue& queue, std::shared_ptr<grpc::Channel> channel, std::string method)
      : queue_(queue), stub_(std::move(channel)), method_(std::move(method)) {}

  // Set metadata and a deadline before the call begins. TryCancel() ends it at any time, from any thread.
  grpc::ClientContext& context() { return context_; }

  // For a call with one request and one response.
  void ask(const grpc::ByteBuffer& request, Callback<Reply> done);

  // For a stream, which begins with its first write. One write and one read may be under way at a time. It is
  // a read that learns why the stream has ended.
  void write(const grpc::ByteBuffer& message, Task done);
  void read(Callback<Reply> done);

 private:
  Reply failure() const;

  RpcQueue& queue_;
  grpc::GenericStub stub_;
  const std::string method_;
  grpc::ClientContext context_;
  grpc::ByteBuffer response_;
  grpc::Status status_;
  // One of the two. They live in the context's memory.
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> unary_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
};

}  // namespace baton::broker
