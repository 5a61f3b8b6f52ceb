#pragma once

#include <vector>

#include "base/server/executor.h"

// Waking another thread costs about as much as a small request. So a thread that handles events in rounds
// lets brief tasks wait for the end of its round, and runs them itself. Many events then share one effect,
// such as a message or a wake-up.
namespace baton {

// Where to post what this thread is to run at the end of its round. Null if it does not work in rounds.
Executor* end_of_round();

// Makes `executor` this thread's end_of_round() while it exists.
class RoundScope {
 public:
  explicit RoundScope(Executor& executor);
  ~RoundScope();
  RoundScope(const RoundScope&) = delete;
  RoundScope& operator=(const RoundScope&) = delete;

 private:
  Executor* const outer_;
};

// One round of a thread that has no event loop. Destroying it runs the tasks that have waited for its end.
class Round final : Executor {
 public:
  Round() = default;
  ~Round() override;

 private:
  void post(Task task) override { tasks_.push_back(std::move(task)); }

  std::vector<Task> tasks_;
  RoundScope scope_{*this};
};

}  // namespace baton
