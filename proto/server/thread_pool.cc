#include "proto/server/thread_pool.h"

#include <pthread.h>

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

namespace baton {

// Most timers are cancelled long before they are due. So they wait in a map behind one alarm, and neither
// setting nor cancelling one wakes a thread.
struct ThreadPool::State {
  using Timers = std::map<std::pair<Instant, TimerId>, Task>;

  // Call with `mutex` held.
  void ring_by(Instant deadline) {
    if (deadline >= alarm_deadline) return;
    alarm_deadline = deadline;
    alarm.expires_at(deadline);
    alarm.async_wait([this](const boost::system::error_code& superseded) {
      if (!superseded) run_due_timers();
    });
  }

  Timers::node_type take_due_timer() {
    const std::scoped_lock lock(mutex);
    if (!timers.empty() && timers.begin()->first.first <= steady_now()) {
      deadlines.erase(timers.begin()->first.second);
      return timers.extract(timers.begin());
    }
    alarm_deadline = Instant::max();
    if (!timers.empty()) ring_by(timers.begin()->first.first);
    return {};
  }

  void run_due_timers() {
    while (const auto timer = take_due_timer()) timer.mapped()();
  }

  boost::asio::io_context context;
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> busy{context.get_executor()};
  std::vector<std::jthread> threads;
  std::atomic<bool> stopped = false;

  std::mutex mutex;
  boost::asio::steady_timer alarm{context};
  Instant alarm_deadline = Instant::max();
  Timers timers;
  std::unordered_map<TimerId, Instant> deadlines;
  std::uint64_t last_timer = 0;
};

ThreadPool::ThreadPool(const std::string& name, int threads) : state_(std::make_unique<State>()) {
  for (int i = 0; i < threads; ++i) {
    state_->threads.emplace_back([this, name] {
      pthread_setname_np(pthread_self(), name.c_str());
      state_->context.run();
    });
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::post(Task task) {
  if (!state_->stopped) boost::asio::post(state_->context, std::move(task));
}

Scheduler::TimerId ThreadPool::post_at(Instant deadline, Task task) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->stopped) return TimerId::kNone;
  const TimerId timer{++state_->last_timer};
  state_->timers.emplace(std::pair(deadline, timer), std::move(task));
  state_->deadlines.emplace(timer, deadline);
  state_->ring_by(deadline);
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
    state_->alarm.cancel();
  }
  state_->busy.reset();
  state_->threads.clear();
}

}  // namespace baton
