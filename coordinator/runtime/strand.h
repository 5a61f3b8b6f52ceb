#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/result.h"
#include "base/server/executor.h"

namespace baton::coordinator {

// Runs tasks one at a time and in order on an executor that it does not own, until it is closed.
// Thread-safe. Whatever may call it after its owner is gone holds it by shared_ptr.
class Strand : public std::enable_shared_from_this<Strand> {
 public:
  static constexpr std::size_t kMaxQueuedRequests = 100'000;

  explicit Strand(Executor& executor) : executor_(executor) {}

  // For work that its source bounds. Dropped once the strand is closed.
  void post(Task task);
  // Calls `request` in its turn with success. If the strand is full or closed, calls it from outside the
  // strand with the reason.
  void submit(Callback<Status> request);
  // Like submit(), for a request that takes less time than a hop between threads: if the strand is idle, it
  // runs on the caller's thread before this returns.
  void submit_brief(Callback<Status> request);
  // Whether the caller is one of the strand's tasks.
  bool is_current() const;
  // A task that posts `task`, for a timer.
  Task wrap(Task task);

  // Waits for the running task and refuses those that are queued. Afterwards no task runs, and the
  // executor is not used. Not from a task.
  void close();

  static Failure closed_failure();

 private:
  using Queue = std::vector<Callback<Status>>;

  void enqueue(Callback<Status> job, std::size_t limit);
  bool is_idle();
  void drain();

  Executor& executor_;
  std::mutex running_;  // Held while tasks run, and taken before `mutex_`.
  Queue taken_;
  std::mutex mutex_;
  Queue queue_;
  std::atomic<bool> closed_ = false;
};

}  // namespace baton::coordinator
