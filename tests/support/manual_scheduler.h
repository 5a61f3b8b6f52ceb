#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <utility>

#include "base/server/executor.h"

namespace baton::test {

// Runs tasks only when told to, on a clock that moves only when told to.
class ManualScheduler final : public Scheduler {
 public:
  static constexpr TimestampMs kStartTime = 1'700'000'000'000;

  void post(Task task) override { ready_.push_back(std::move(task)); }
  Instant now() const override { return now_; }
  TimestampMs wall_time() const;
  TimerId post_at(Instant deadline, Task task) override;
  void cancel(TimerId timer) override;

  // Runs the tasks that are ready, and those that they post. Returns whether there were any.
  bool run_ready();
  // Moves the clock to the first timer due by `limit` and readies it, or else to `limit` and returns false.
  bool advance_towards(Instant limit);

 private:
  Instant now_;
  std::deque<Task> ready_;
  std::map<std::pair<Instant, TimerId>, Task> timers_;
  std::uint64_t last_timer_ = 0;
};

}  // namespace baton::test
