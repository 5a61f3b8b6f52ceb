#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/server/executor.h"

namespace baton::broker::simulation {

using Micros = std::chrono::microseconds;

// The one clock, queue of events and source of randomness of a simulation. The seed decides everything.
class Events {
 public:
  explicit Events(unsigned seed) : random_(seed) {}

  Instant now() const { return now_; }
  TimestampMs wall_time() const;
  std::uint64_t count() const { return count_; }

  std::mt19937& random() { return random_; }
  // From 0 to just below `bound`.
  std::size_t pick(std::size_t bound) { return random_() % bound; }
  bool one_in(std::size_t chances) { return pick(chances) == 0; }
  Micros up_to(Micros longest) { return Micros(pick(static_cast<std::size_t>(longest.count()) + 1)); }
  // Mostly up to `usual`, and now and then a hundred times that.
  Micros jitter(Micros usual) { return up_to(one_in(200) ? usual * 100 : usual); }

  void at(Instant time, Task task) { queue_.emplace(std::max(time, now_), std::move(task)); }
  void after(Micros delay, Task task) { at(now_ + delay, std::move(task)); }
  void run_for(Micros time);
  void clear() { queue_.clear(); }

 private:
  std::mt19937 random_;
  Instant now_ = Instant() + std::chrono::hours(1);
  std::multimap<Instant, Task> queue_;
  std::uint64_t count_ = 0;
};

// The threads of one process. Like a real pool, it does not keep its tasks in order.
class Process final : public Scheduler {
 public:
  explicit Process(Events& events) : events_(events) {}
  ~Process() override { kill(); }

  void post(Task task) override { post_at(now() + events_.jitter(Micros(100)), std::move(task)); }
  Instant now() const override { return events_.now(); }
  TimerId post_at(Instant deadline, Task task) override;
  void cancel(TimerId timer) override { std::ignore = tasks_->extract(timer); }

  // As with SIGSTOP, SIGCONT and SIGKILL.
  void pause() { is_paused_ = true; }
  void resume();
  void kill();

 private:
  void run(TimerId id);
  void schedule(Instant time, TimerId id);

  Events& events_;
  std::shared_ptr<std::unordered_map<TimerId, Task>> tasks_ =
      std::make_shared<std::unordered_map<TimerId, Task>>();
  std::uint64_t last_id_ = 0;
  bool is_paused_ = false;
  bool is_dead_ = false;
  std::vector<TimerId> overdue_;
};

// One direction of a TCP connection. Messages arrive in order, and wait for as long as the route is down.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  Channel(Events& events, std::function<bool()> is_up) : events_(events), is_up_(std::move(is_up)) {}

  void send(Task deliver);

 private:
  using Messages = std::deque<Task>;

  void pump(std::shared_ptr<Messages> messages);

  Events& events_;
  const std::function<bool()> is_up_;
  // The next delivery owns them, since a message may own its channel.
  std::weak_ptr<Messages> in_flight_;
};

}  // namespace baton::broker::simulation
