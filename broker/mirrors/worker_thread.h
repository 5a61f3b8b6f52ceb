#pragma once

#include <pthread.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "base/clock.h"

namespace baton::broker {

// A thread for work that waits for a mirror's source. Declare it after the members that it uses: destroying
// it stops and joins it.
class WorkerThread {
 public:
  // It requests `stop` when it is destroyed. Give that to the thread's connections too, which then fail at
  // once.
  explicit WorkerThread(std::stop_source stop) : stop_(std::move(stop)) {}
  ~WorkerThread() { stop_.request_stop(); }
  WorkerThread(const WorkerThread&) = delete;
  WorkerThread& operator=(const WorkerThread&) = delete;

  // Calls `round` again and again. That returns how long to rest, unless wake() is called.
  void start(const char* name, std::function<Millis()> round) {
    thread_ = std::jthread([this, name, round = std::move(round)] {
      pthread_setname_np(pthread_self(), name);
      while (!stop_.stop_requested()) {
        const Millis rest = round();
        std::unique_lock lock(mutex_);
        woken_.wait_for(lock, stop_.get_token(), rest, [this] { return std::exchange(is_woken_, false); });
      }
    });
  }

  void wake() {
    const std::scoped_lock lock(mutex_);
    is_woken_ = true;
    woken_.notify_one();
  }

 private:
  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable_any woken_;
  bool is_woken_ = false;
  std::jthread thread_;
};

}  // namespace baton::broker
