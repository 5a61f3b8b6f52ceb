#pragma once

#include <memory>
#include <vector>

#include "base/server/executor.h"

// Waking another thread costs about as much as a small request. So a thread that handles events in rounds
// lets brief tasks wait for the end of its round, and runs them itself. Many events then share one effect,
// such as a message or a wake-up.
namespace baton {

// What is posted to it runs on its thread, at the end of a round.
class RoundEnd : public Executor {
 public:
  // For other threads to post through. Null unless it is an event loop.
  virtual std::shared_ptr<Executor> handle() { return nullptr; }
};

// This thread's. Null if it does not work in rounds.
RoundEnd* end_of_round();

// Makes `end` this thread's end_of_round() while it exists.
class RoundScope {
 public:
  explicit RoundScope(RoundEnd& end);
  ~RoundScope();
  RoundScope(const RoundScope&) = delete;
  RoundScope& operator=(const RoundScope&) = delete;

 private:
  RoundEnd* const outer_;
};

// One round of a thread that has no event loop. Destroying it runs the tasks that have waited for its end.
class Round final : RoundEnd {
 public:
  Round() = default;
  ~Round() override;

 private:
  void post(Task task) override { tasks_.push_back(std::move(task)); }

  std::vector<Task> tasks_;
  RoundScope scope_{*this};
};

}  // namespace baton
