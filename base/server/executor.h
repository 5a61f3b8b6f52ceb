#pragma once

#include <cstdint>
#include <functional>

#include "base/clock.h"
#include "base/result.h"

namespace baton {

using Task = std::move_only_function<void()>;

// Receives the outcome of an asynchronous call, exactly once. Unless the call says otherwise it may run
// on any thread, even before the call returns, so it must be brief and must not block.
template <typename T>
using Callback = std::move_only_function<void(T)>;

// Calls `done` with the failure, if `check` is one. Returns whether it did.
template <typename T>
bool is_refused(const Status& check, Callback<Result<T>>& done) {
  if (!check) done(std::unexpected(check.error()));
  return !check;
}

// Somewhere to run work. Thread-safe. Tasks posted after it has stopped are dropped.
class Executor {
 public:
  virtual ~Executor() = default;

  // Never runs `task` before returning.
  virtual void post(Task task) = 0;
};

// An executor with a clock and timers, so that tests can replace time.
class Scheduler : public Executor {
 public:
  enum class TimerId : std::uint64_t { kNone = 0 };

  virtual Instant now() const = 0;

  virtual TimerId post_at(Instant deadline, Task task) = 0;
  // Drops the task, unless it has begun to run. An id that has fired, or kNone, is ignored.
  virtual void cancel(TimerId timer) = 0;
};

}  // namespace baton
