#include "broker/rpc/rpc_call.h"

namespace baton::broker {

void RpcCall::ask(const grpc::ByteBuffer& request, Callback<Reply> done) {
  const auto start = [&](grpc::CompletionQueue* queue, void* tag) {
    unary_ = stub_.PrepareUnaryCall(&context_, method_, request, queue);
    unary_->StartCall();
    unary_->Finish(&response_, &status_, tag);
  };
  queue_.begin(context_, start, [self = shared_from_this(), done = std::move(done)](bool /*ok*/) mutable {
    done(self->status_.ok() && self->response_.Valid() ? self->response_ : self->failure());
  });
}

void RpcCall::write(const grpc::ByteBuffer& message, Task done) {
  const auto start = [&](grpc::CompletionQueue* queue, void* tag) {
    if (!stream_) {
      // The headers then go with the first message, and starting is no operation of its own.
      context_.set_initial_metadata_corked(true);
      stream_ = stub_.PrepareCall(&context_, method_, queue);
      stream_->StartCall(nullptr);
    }
    stream_->Write(message, tag);
  };
  queue_.begin(context_, start, [self = shared_from_this(), done = std::move(done)](bool ok) mutable {
    if (ok) done();
  });
}

void RpcCall::read(Callback<Reply> done) {
  auto on_read = [this, self = shared_from_this(), done = std::move(done)](bool ok) mutable {
    if (ok) return done(std::exchange(response_, {}));
    queue_.begin(
        context_, [this](grpc::CompletionQueue* /*queue*/, void* tag) { stream_->Finish(&status_, tag); },
        [self, done = std::move(done)](bool /*ok*/) mutable { done(self->failure()); });
  };
  queue_.begin(
      context_, [this](grpc::CompletionQueue* /*queue*/, void* tag) { stream_->Read(&response_, tag); },
      std::move(on_read));
}

RpcCall::Reply RpcCall::failure() const {
  return std::unexpected(status_.ok() ? grpc::Status(grpc::StatusCode::UNAVAILABLE, "hung up") : status_);
}

}  // namespace baton::broker
