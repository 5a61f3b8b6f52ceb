#pragma once

#include <condition_variable>
#include <csignal>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "client/net/pending.h"

namespace baton::client {

inline constexpr Instant kNever = Instant::max();

// The time `timeout` from now; kNever if that would overflow.
Instant deadline_after(Millis timeout);

// Waits for `condition` and says whether it holds. The standard's wait_until() can overflow on kNever.
template <typename Condition>
bool wait_until(std::condition_variable& changed, std::unique_lock<std::mutex>& lock, Instant deadline,
                Condition condition) {
  if (deadline != kNever) return changed.wait_until(lock, deadline, condition);
  changed.wait(lock, condition);
  return true;
}

// Blocks every signal on this thread while it lives. Threads started meanwhile inherit that, and so leave the
// application's signals to the application's threads.
class SignalsBlocked {
 public:
  SignalsBlocked();
  ~SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t before_{};
};

// The gRPC side of one loop: its completion queue and its connections. transport.cc implements it, so that
// gRPC's headers are compiled once.
class Poller {
 public:
  struct State;

  Poller();
  ~Poller();

  // Handles one network event, or returns at `deadline` or after wake().
  void poll(Instant deadline);
  // From any thread.
  void wake();

  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

// One of the few I/O threads that all clients in a process share. They start on first use, block every
// signal, and last until the process ends.
//
// A client picks one loop and keeps its network state there, so that state needs no locks. It must also be
// destroyed there: `loop.run([&] { state.reset(); })`. Tasks must neither block nor throw.
class Loop {
 public:
  using Task = std::function<void()>;

  // The loops in turn.
  static Loop& pick();
  // Whether the caller is on any loop, and so must not wait.
  static bool is_io_thread();

  // From any thread. Tasks run in order and cannot be cancelled, so on the loop itself prefer soon().
  void post(Task task);
  // Posts, and waits for the task to end. On this loop it runs the task at once.
  void run(const Task& task);

  // Timers. On this loop only.
  Pending at(Instant when, Task task);
  Pending after(Millis delay, Task task) { return at(deadline_after(delay), std::move(task)); }
  Pending soon(Task task) { return after(Millis(0), std::move(task)); }

  // For the transport.
  Poller& poller() { return poller_; }

 private:
  class Timer;

  Loop();
  [[noreturn]] void serve();
  void run_posted();
  void run_timers();

  Poller poller_;
  std::multimap<Instant, Timer*> timers_;

  std::mutex mutex_;
  std::vector<Task> posted_;
};

// Starts an operation on `loop` and waits for its result, so the operation may refer to the caller's locals.
template <typename T>
Result<T> await(Loop& loop, const Operation<T>& operation) {
  if (Loop::is_io_thread()) return fail(ErrorCode::kIllegalState, "a log hook must not call the SDK");
  struct Waiting {
    std::promise<Result<T>> promise;
    Pending work;
  };
  const auto waiting = std::make_shared<Waiting>();
  auto future = waiting->promise.get_future();
  loop.post([waiting, &operation] {
    waiting->work = operation([waiting](Result<T> result) {
      waiting->work.cancel();
      waiting->promise.set_value(std::move(result));
    });
  });
  return future.get();
}

}  // namespace baton::client
