#pragma once

#include <absl/cleanup/cleanup.h>

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "client/consumer/background.h"
#include "client/consumer/shared_state.h"
#include "client/logger.h"

namespace baton::client {

// Gives a variable a value for the length of a scope.
template <typename T>
class ScopedValue {
 public:
  ScopedValue(T& variable, T value)
      : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
  ~ScopedValue() { variable_ = std::move(before_); }
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;

 private:
  T& variable_;
  T before_;
};

// The application thread's end of a consumer's Background: how it gives that work, and waits for it.
class BackgroundLink {
 public:
  BackgroundLink(SharedState& state, const Logger& log);
  ~BackgroundLink() { stop(); }
  BackgroundLink(const BackgroundLink&) = delete;
  BackgroundLink& operator=(const BackgroundLink&) = delete;

  // With the state locked:

  // Has the background look at the state.
  void nudge();
  // Throws kWakeup if one is due.
  void check_wakeup();
  // False if the deadline passes before `condition` holds, which the loop checks too, with the state locked.
  // Throws kWakeup.
  bool wait_until(Lock& lock, Instant deadline, const std::function<bool()>& condition);

  // With the state not locked:

  // Runs `task` on the loop, and waits for it.
  void run(const std::function<void(Background&)>& task);
  // Ends all work in the background. Nothing above may follow.
  void stop();

  // Starts an operation on the loop and waits for its result. Throws kWakeup.
  template <typename T>
  Result<T> await(const std::function<Pending(Background&, Callback<T>)>& operation) {
    std::optional<Result<T>> result;
    Pending work;
    run([&](Background& background) {
      work = operation(background, [&](Result<T> outcome) {
        const Lock lock = state_.monitor.lock();
        result = std::move(outcome);
        state_.monitor.notify();
      });
    });
    const absl::Cleanup cancel = [&] { run([&](Background&) { work.cancel(); }); };
    Lock lock = state_.monitor.lock();
    wait_until(lock, kNever, [&] { return result.has_value(); });
    return std::move(*result);
  }

  // Keeps a wakeup for later, as long as the result exists.
  [[nodiscard]] ScopedValue<bool> defer_wakeup() { return {defers_wakeup_, true}; }

  // When a call that starts now and has no timeout of its own must end.
  Instant call_deadline() const;
  // No call outlasts `deadline`, as long as the result exists.
  [[nodiscard]] ScopedValue<Instant> limit_calls_to(Instant deadline) { return {last_deadline_, deadline}; }

 private:
  SharedState& state_;
  Loop& loop_ = Loop::pick();
  std::unique_ptr<Background> background_;
  bool defers_wakeup_ = false;
  Instant last_deadline_ = kNever;
};

}  // namespace baton::client
