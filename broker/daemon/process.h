#pragma once

#include <atomic>
#include <cstddef>
#include <thread>

// What the daemon asks of the operating system.
namespace baton::broker {

// Makes a closed pipe or an oversized file an error instead of a signal, tunes the allocator, and raises the
// limit on open files as far as is allowed.
void prepare_process();

std::size_t open_file_limit();

// Receives SIGTERM and SIGINT. Make it before any other thread, so that they all leave the signals to it.
//
// Until defer() is called, a signal ends the process at once with status 0. Recovery can take long, and is
// safe to interrupt.
class StopSignal {
 public:
  StopSignal();
  ~StopSignal();

  // From now on a signal only ends wait().
  void defer() { deferred_ = true; }
  void wait() { watcher_.join(); }

 private:
  std::atomic<bool> deferred_ = false;
  std::thread watcher_;
};

}  // namespace baton::broker
