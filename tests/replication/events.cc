#include "tests/replication/events.h"

namespace baton::broker::simulation {

TimestampMs Events::wall_time() const {
  constexpr TimestampMs kStartTime = 1'700'000'000'000;
  return kStartTime + std::chrono::duration_cast<Millis>(now_.time_since_epoch()).count();
}

void Events::run_for(Micros time) {
  const Instant end = now_ + time;
  for (; !queue_.empty() && queue_.begin()->first <= end; ++count_) {
    auto next = queue_.extract(queue_.begin());
    now_ = next.key();
    next.mapped()();
  }
  now_ = end;
}

Scheduler::TimerId Process::post_at(Instant deadline, Task task) {
  if (is_dead_) return TimerId::kNone;
  const TimerId id{++last_id_};
  tasks_->emplace(id, std::move(task));
  schedule(deadline, id);
  return id;
}

void Process::resume() {
  is_paused_ = false;
  for (const TimerId id : std::exchange(overdue_, {})) schedule(now() + events_.jitter(Micros(100)), id);
}

void Process::kill() {
  is_dead_ = true;
  std::ignore = std::exchange(*tasks_, {});
}

void Process::schedule(Instant time, TimerId id) {
  events_.at(time, [this, alive = std::weak_ptr(tasks_), id] {
    if (!alive.expired()) run(id);
  });
}

void Process::run(TimerId id) {
  if (is_paused_) return overdue_.push_back(id);
  if (const auto task = tasks_->extract(id)) task.mapped()();
}

void Channel::send(Task deliver) {
  std::shared_ptr<Messages> messages = in_flight_.lock();
  if (!messages) in_flight_ = messages = std::make_shared<Messages>();
  messages->push_back(std::move(deliver));
  if (messages->size() == 1) pump(messages);
}

void Channel::pump(std::shared_ptr<Messages> messages) {
  constexpr Millis kRetransmission{200};
  const Micros delay = is_up_() ? events_.jitter(Micros(1000)) : kRetransmission;
  events_.after(delay, [self = shared_from_this(), messages = std::move(messages)] {
    if (self->is_up_()) {
      messages->front()();
      messages->pop_front();
    }
    if (!messages->empty()) self->pump(messages);
  });
}

}  // namespace baton::broker::simulation
