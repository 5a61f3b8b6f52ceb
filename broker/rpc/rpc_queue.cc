#include "broker/rpc/rpc_queue.h"

#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>
#include <pthread.h>

#include <utility>

#include "broker/rpc/grpc_log.h"

namespace baton::broker {
namespace {

std::unique_ptr<grpc::CompletionQueue> make_completion_queue() {
  capture_grpc_log();
  return std::make_unique<grpc::CompletionQueue>();
}

}  // namespace

RpcQueue::RpcQueue(int threads) : queue_(make_completion_queue()) {
  while (std::ssize(threads_) < threads) threads_.emplace_back([this] { run(); });
}

RpcQueue::~RpcQueue() { stop(); }

void RpcQueue::begin(grpc::ClientContext& context, const Start& start, Callback<bool> done) {
  std::unique_lock lock(mutex_);
  if (is_stopping_) return;
  const auto operation = operations_.emplace(operations_.end(), context, std::move(done));
  operation->self = operation;
  lock.unlock();
  const std::scoped_lock starting(operation->starting);
  start(queue_.get(), &*operation);
}

// gRPC allows no operation to begin once its queue is shut down, so that waits for the last of them.
void RpcQueue::stop() {
  std::unique_lock lock(mutex_);
  if (is_stopping_) return;
  is_stopping_ = true;
  for (const Operation& operation : operations_) operation.context.TryCancel();
  if (operations_.empty()) queue_->Shutdown();
  lock.unlock();
  threads_.clear();
}

void RpcQueue::run() {
  pthread_setname_np(pthread_self(), "rpc");
  void* tag = nullptr;
  bool ok = false;
  while (queue_->Next(&tag, &ok)) {
    std::list<Operation> ended;
    std::unique_lock lock(mutex_);
    ended.splice(ended.end(), operations_, static_cast<Operation*>(tag)->self);
    if (is_stopping_ && operations_.empty()) queue_->Shutdown();
    lock.unlock();
    Operation& operation = ended.front();
    std::unique_lock(operation.starting).unlock();
    operation.done(ok);
  }
}

}  // namespace baton::broker
