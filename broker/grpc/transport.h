#pragma once

#include <google/protobuf/descriptor.h>
#include <grpcpp/alarm.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/impl/service_type.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/server/executor.h"
#include "base/server/metrics.h"
#include "broker/api/api.h"
#include "broker/grpc/call.h"

// Carries calls between gRPC's completion queues and the methods. Only the door uses it.
namespace baton::broker::grpc_door {

// What to do when one operation on a completion queue ends.
class Tag {
 public:
  // Returns what to give to gRPC. `action` may own the object of which this tag is a part.
  void* arm(Callback<bool> action) {
    action_ = std::move(action);
    return this;
  }
  bool is_armed() const { return action_ != nullptr; }
  void disarm() { action_ = nullptr; }
  void fire(bool ok) { std::exchange(action_, nullptr)(ok); }

 private:
  Callback<bool> action_;
};

// A thread that serves one completion queue, and runs posted tasks between its events.
class Loop final : public Executor, public std::enable_shared_from_this<Loop> {
 public:
  explicit Loop(std::unique_ptr<grpc::ServerCompletionQueue> queue);
  // Calls stop().
  ~Loop() override;

  grpc::ServerCompletionQueue* queue() const { return queue_.get(); }
  void post(Task task) override;
  // Waits for the calls to end. The queue's server must have shut down, which cancels them.
  void stop();

  // A call can start operations for as long as it exists, so the queue stays open until none does.
  void add_call() { ++call_count_; }
  void remove_call() { --call_count_; }

 private:
  void run();
  void run_tasks();
  void close_queue();

  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  grpc::Alarm alarm_;  // Its own tag: other threads set it, and a Tag belongs to the loop's thread.
  std::size_t call_count_ = 0;
  bool stop_wanted_ = false;

  std::mutex mutex_;
  std::vector<Task> tasks_;
  bool alarm_is_set_ = false;
  bool stopped_ = false;

  std::thread thread_;
};

// A service made from its descriptor, whose requests arrive as bytes. Parsing them ourselves lets us bound
// the work, and tell a client what was wrong.
class RawService final : public grpc::Service {
 public:
  // gRPC reads the request of a unary method before it reports the call. So where callers must log in first,
  // those are served as client streams, which look the same on the wire.
  RawService(const google::protobuf::ServiceDescriptor& descriptor, bool needs_log_in);

  const google::protobuf::ServiceDescriptor& descriptor() const { return descriptor_; }

  using grpc::Service::RequestAsyncBidiStreaming;
  using grpc::Service::RequestAsyncClientStreaming;
  using grpc::Service::RequestAsyncUnary;

 private:
  const google::protobuf::ServiceDescriptor& descriptor_;
  std::vector<std::string> paths_;  // gRPC keeps pointers into them.
};

// One method on one loop. Everything that it refers to outlives the loop's thread.
struct Entrance {
  RawService& service;
  const google::protobuf::MethodDescriptor& method;
  const Routes& routes;
  const std::string& listener;
  Loop& loop;
  DoorContext door;
  std::optional<metrics::Timer> timer;  // For a unary method.
};

// Takes the entrance's calls, one after another, until its server shuts down. Call it on the loop.
void accept_calls(const Entrance& entrance);

}  // namespace baton::broker::grpc_door
