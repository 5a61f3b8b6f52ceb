#include "tests/support/manual_scheduler.h"

#include <algorithm>

namespace baton::test {

TimestampMs ManualScheduler::wall_time() const {
  return kStartTime + std::chrono::duration_cast<Millis>(now_.time_since_epoch()).count();
}

Scheduler::TimerId ManualScheduler::post_at(Instant deadline, Task task) {
  const TimerId timer{++last_timer_};
  timers_.emplace(std::pair(deadline, timer), std::move(task));
  return timer;
}

void ManualScheduler::cancel(TimerId timer) {
  std::erase_if(timers_, [timer](const auto& entry) { return entry.first.second == timer; });
}

bool ManualScheduler::run_ready() {
  const bool any = !ready_.empty();
  for (; !ready_.empty(); ready_.pop_front()) ready_.front()();
  return any;
}

bool ManualScheduler::advance_towards(Instant limit) {
  if (timers_.empty() || timers_.begin()->first.first > limit) {
    now_ = limit;
    return false;
  }
  auto due = timers_.extract(timers_.begin());
  now_ = std::max(now_, due.key().first);
  post(std::move(due.mapped()));
  return true;
}

}  // namespace baton::test
