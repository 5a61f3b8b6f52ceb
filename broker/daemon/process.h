#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/clock.h"

// What the daemon asks of the operating system.
namespace baton::broker {

// Makes a closed pipe or an oversized file an error instead of a signal, tunes the allocator, and raises the
// limit on open files as far as is allowed.
void prepare_process();

std::size_t open_file_limit();

// Receives SIGTERM, SIGINT and SIGHUP. Make it before any other thread, so that they all leave the signals to
// it.
//
// Until defer_stop() is called, the first two end the process at once with status 0. Recovery can take long,
// and is safe to interrupt.
class Signals {
 public:
  enum class Request : std::uint8_t { kNone, kReload, kStop };

  Signals();
  ~Signals();

  // Makes that status 1, for a job that is of no use unless it finishes.
  void fail_if_stopped() { early_exit_code_ = EXIT_FAILURE; }
  void defer_stop() { is_stop_deferred_ = true; }
  // Gives kNone if no signal came in that time.
  Request wait_for(Millis timeout);

 private:
  void watch();

  std::atomic<bool> is_stop_deferred_ = false;
  std::atomic<int> early_exit_code_ = EXIT_SUCCESS;
  std::mutex mutex_;
  std::condition_variable requested_;
  Request request_ = Request::kNone;
  std::thread watcher_;
};

}  // namespace baton::broker
