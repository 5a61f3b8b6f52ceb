#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "base/server/executor.h"

namespace baton {

// Runs tasks one at a time, in the order posted, on threads that it shares with others. It occupies at most
// one of them. Thread-safe.
//
// Declare it after the members that its tasks use: destroying it closes it.
class Strand final : public Scheduler {
 public:
  static constexpr std::size_t kMaxQueuedRequests = 100'000;

  enum class Admission : std::uint8_t { kAdmitted, kQueueFull, kClosed };

  enum class Tasks : std::uint8_t {
    kAny,
    // They never wait, so a thread that posts one may run it too, at the end of its round (round.h).
    kBrief,
  };

  // `threads` must outlive it.
  explicit Strand(Scheduler& threads, Tasks tasks = Tasks::kAny);
  ~Strand() override { close(); }
  Strand(const Strand&) = delete;
  Strand& operator=(const Strand&) = delete;

  // For work that its source bounds.
  void post(Task task) override;
  Instant now() const override;
  TimerId post_at(Instant deadline, Task task) override;
  TimerId post_after(Millis delay, Task task) { return post_at(now() + delay, std::move(task)); }
  void cancel(TimerId timer) override;

  // For work that clients ask for. `request` is always called, but runs on the strand only if it is admitted.
  void submit(Callback<Admission> request);
  // Like submit(), for a request that takes less time than a hop between threads: if the strand is idle, it
  // runs on the caller's thread before this returns.
  void submit_brief(Callback<Admission> request);

  // For whoever may outlive the strand. Once that is closed, it drops what is posted.
  std::shared_ptr<Executor> handle() const;

  // For the brief sequel of work that this thread is doing, to be called once from anywhere. If this thread
  // is an event loop, and so will be woken anyway, the sequel runs there unless the strand is busy. Two
  // sequels may swap places.
  Callback<Task> way_back() const;

  // A callback, to be called once, that runs `action` on the strand unless that has closed.
  template <typename Action>
  auto bind(Action action) const {
    return [strand = handle(), action = std::move(action)](auto... arguments) mutable {
      strand->post([action = std::move(action), ... arguments = std::move(arguments)]() mutable {
        action(std::move(arguments)...);
      });
    };
  }

  // Whether the caller is one of the strand's tasks, for assertions.
  bool is_current() const;

  // Waits for the running task, and drops the others and the timers. Not from one of its tasks.
  void close();
  // Runs the tasks that are waiting on the caller's thread, and then closes.
  void finish();

 private:
  class State;

  const std::shared_ptr<State> state_;
};

}  // namespace baton
