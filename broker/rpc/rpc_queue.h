#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/server/executor.h"

namespace grpc {
class ClientContext;
class CompletionQueue;
}  // namespace grpc

namespace baton::broker {

// The threads that wait for the gRPC calls which this node makes, to other nodes and to etcd. Thread-safe.
class RpcQueue {
 public:
  using Start = std::function<void(grpc::CompletionQueue* queue, void* tag)>;

  explicit RpcQueue(int threads);
  ~RpcQueue();

  // Calls `start`, which begins one operation of a call. `done` runs on one of the threads once `start` has
  // returned and the operation has ended, and must keep `context` alive. After stop(), neither is called.
  void begin(grpc::ClientContext& context, const Start& start, Callback<bool> done);

  // Cancels the calls, and waits until their callbacks have run.
  void stop();

 private:
  struct Operation {
    grpc::ClientContext& context;
    Callback<bool> done;
    std::list<Operation>::iterator self{};
    std::mutex starting{};  // The operation may end before `start` has returned.
  };

  void run();

  const std::unique_ptr<grpc::CompletionQueue> queue_;
  std::mutex mutex_;
  std::list<Operation> operations_;
  bool is_stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace baton::broker
