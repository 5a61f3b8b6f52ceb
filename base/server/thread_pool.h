#pragma once

#include <memory>
#include <string>

#include "base/server/executor.h"

namespace baton {

// Named threads on the real clock. With one thread, tasks run one at a time in the order posted.
class ThreadPool final : public Scheduler {
 public:
  ThreadPool(const std::string& name, int threads);
  ~ThreadPool() override;

  void post(Task task) override;
  Instant now() const override { return steady_now(); }
  TimerId post_at(Instant deadline, Task task) override;
  void cancel(TimerId timer) override;

  // Drops the timers, runs what is already posted and joins the threads. Not from one of those threads.
  void stop();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace baton
