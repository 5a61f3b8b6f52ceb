#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "client/net/loop.h"

namespace baton::client {

// Runs tasks, such as the application's callbacks, in order and away from the I/O threads, so that a slow
// one delays no other client. The thread starts with the first task. The caller bounds the queue.
class CallbackThread {
 public:
  CallbackThread() = default;
  // Runs what is queued first.
  ~CallbackThread();

  void post(std::function<void()> task);
  bool is_current() const;

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  bool stopping_ = false;
  std::thread thread_;
};

// Runs a long computation away from the loops, on one thread that the process shares, and then `done` on
// `loop`. Cancelling does not stop a `job` that has begun, so it must own all that it touches.
Pending run_on_worker(Loop& loop, Loop::Task job, Loop::Task done);

}  // namespace baton::client
