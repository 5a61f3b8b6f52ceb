#include "base/server/thread_pool.h"

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

namespace baton {

// Not Asio's pool: once that has a timer, every task costs a call of epoll_wait.
struct ThreadPool::State {
  using Timers = std::map<std::pair<Instant, TimerId>, Task>;

  // Waits for a task or a timer. Returns nothing once the pool has stopped and has no tasks left.
  Task next() {
    std::unique_lock lock(mutex);
    while (true) {
      const Instant now = steady_now();
      if (!timers.empty() && timers.begin()->first.first <= now) {
        deadlines.erase(timers.begin()->first.second);
        return std::move(timers.extract(timers.begin()).mapped());
      }
      if (!tasks.empty()) {
        Task task = std::move(tasks.front());
        tasks.pop_front();
        return task;
      }
      if (stopped) return {};
      if (alarm <= now) alarm = timers.empty() ? Instant::max() : timers.begin()->first.first;
      const Instant until = alarm;
      woken.wait_until(lock, until);
    }
  }

  std::vector<std::jthread> threads;

  std::mutex mutex;
  std::condition_variable woken;
  bool stopped = false;
  std::deque<Task> tasks;
  Timers timers;
  std::unordered_map<TimerId, Instant> deadlines;
  std::uint64_t last_timer = 0;
  // Idle threads sleep until then. Most timers are cancelled long before they are due, so it stays when its
  // timer goes, and the next one need not wake a thread.
  Instant alarm = Instant::max();
};

ThreadPool::ThreadPool(const std::string& name, int threads) : state_(std::make_shared<State>()) {
  for (int i = 0; i < threads; ++i) {
    state_->threads.emplace_back([this, name] {
      pthread_setname_np(pthread_self(), name.c_str());
      while (Task task = state_->next()) task();
    });
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::post(Task task) {
  // The task may lead to the pool's end before this call has woken a thread for it.
  const std::shared_ptr<State> state = state_;
  {
    const std::scoped_lock lock(state->mutex);
    if (state->stopped) return;
    state->tasks.push_back(std::move(task));
  }
  state->woken.notify_one();
}

Scheduler::TimerId ThreadPool::post_at(Instant deadline, Task task) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->stopped) return TimerId::kNone;
  const TimerId timer{++state_->last_timer};
  state_->timers.emplace(std::pair(deadline, timer), std::move(task));
  state_->deadlines.emplace(timer, deadline);
  if (deadline < state_->alarm) {
    state_->alarm = deadline;
    state_->woken.notify_all();
  }
  return timer;
}

void ThreadPool::cancel(TimerId timer) {
  if (timer == TimerId::kNone) return;
  State::Timers::node_type dropped;  // Outlives the lock: a task's destructor may call back.
  const std::scoped_lock lock(state_->mutex);
  if (const auto deadline = state_->deadlines.extract(timer)) {
    dropped = state_->timers.extract({deadline.mapped(), timer});
  }
}

void ThreadPool::stop() {
  State::Timers dropped;
  {
    const std::scoped_lock lock(state_->mutex);
    state_->stopped = true;
    dropped.swap(state_->timers);
    state_->deadlines.clear();
    state_->woken.notify_all();
  }
  state_->threads.clear();
}

}  // namespace baton
