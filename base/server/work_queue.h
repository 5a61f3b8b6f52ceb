#pragma once

#include <atomic>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/server/executor.h"

namespace baton {

template <typename Item, typename Work>
using OutcomesOf = std::vector<std::invoke_result_t<Work, const Item&>>;

template <typename Item, typename Work>
OutcomesOf<Item, Work> outcome_of_each(const std::vector<Item>& items, Work work) {
  OutcomesOf<Item, Work> outcomes;
  outcomes.reserve(items.size());
  for (const Item& item : items) outcomes.push_back(work(item));
  return outcomes;
}

// A bounded queue in front of threads that may block. Work returns a Result, which a full queue fails.
class WorkQueue {
 public:
  static constexpr int kMaxWaiting = 20'000;

  // `threads` must have stopped before the queue is destroyed.
  explicit WorkQueue(Executor& threads) : threads_(threads) {}

  // Calls `done(work())` on one of the threads.
  template <typename Work>
  void run(Work work, Callback<std::invoke_result_t<Work>> done) {
    if (waiting_ >= kMaxWaiting) return done(too_busy());
    post([work = std::move(work), done = std::move(done)]() mutable { done(work()); });
  }

  // Calls `done(outcome_of_each(items, work))` on one of the threads.
  template <typename Item, typename Work>
  void run_each(std::vector<Item> items, Work work, Callback<OutcomesOf<Item, Work>> done) {
    if (waiting_ >= kMaxWaiting) return done(OutcomesOf<Item, Work>(items.size(), too_busy()));
    post([items = std::move(items), work = std::move(work), done = std::move(done)]() mutable {
      done(outcome_of_each(items, work));
    });
  }

  static std::unexpected<Failure> too_busy() {
    return fail(ErrorCode::kThrottlingQuotaExceeded, "{} requests are waiting already; try again",
                kMaxWaiting);
  }

  // For work that its source bounds.
  Executor& unbounded() { return threads_; }

 private:
  void post(Task task) {
    ++waiting_;
    threads_.post([this, task = std::move(task)]() mutable {
      --waiting_;
      task();
    });
  }

  std::atomic<int> waiting_ = 0;
  Executor& threads_;
};

}  // namespace baton
