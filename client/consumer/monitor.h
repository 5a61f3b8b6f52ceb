#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "base/clock.h"

namespace baton::client {

using Lock = std::unique_lock<std::mutex>;

// A mutex and a condition, whose waits a signal handler can end too.
class Monitor {
 public:
  Monitor();
  ~Monitor();

  [[nodiscard]] Lock lock() { return Lock(mutex_); }
  // May return early for no reason. The deadline may be kNever.
  void wait_until(Lock& lock, Instant deadline);
  void notify() { changed_.notify_all(); }

  // Raises a flag and ends the wait. Async-signal-safe.
  void wake() noexcept;
  // Lowers the flag, and tells whether it was up.
  bool take_wakeup() { return woken_.load() && woken_.exchange(false); }

 private:
  class Relay;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> woken_ = false;
  Relay& relay_;
};

// Releases a lock for the length of a scope.
class Unlocked {
 public:
  explicit Unlocked(Lock& lock) : lock_(lock) { lock_.unlock(); }
  ~Unlocked() { lock_.lock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  Lock& lock_;
};

}  // namespace baton::client
