#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace baton::client {

// Runs tasks, such as the application's callbacks, in order and away from the I/O threads, so that a slow
// one delays no other client. The thread starts with the first task. The caller bounds the queue.
class CallbackThread {
 public:
  CallbackThread() = default;
  // Runs what is queued first.
  ~CallbackThread();
  CallbackThread(const CallbackThread&) = delete;
  CallbackThread& operator=(const CallbackThread&) = delete;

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

}  // namespace baton::client
