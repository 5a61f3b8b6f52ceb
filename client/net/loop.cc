#include "client/net/loop.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <thread>

namespace baton::client {
namespace {

constexpr unsigned kMaxLoops = 4;

thread_local const Loop* current_loop = nullptr;

}  // namespace

Instant deadline_after(Millis timeout) {
  const Instant now = steady_now();
  if (timeout >= std::chrono::duration_cast<Millis>(kNever - now)) return kNever;
  return now + std::max(timeout, Millis(0));
}

SignalsBlocked::SignalsBlocked() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before_);
}

SignalsBlocked::~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

class Loop::Timer : public Work {
 public:
  Timer(Loop& loop, Instant when, Task task)
      : loop_(loop), entry_(loop.timers_.emplace(when, this)), task_(std::move(task)) {}
  ~Timer() override {
    if (!is_finished()) loop_.timers_.erase(entry_);
  }

  void fire() {
    loop_.timers_.erase(entry_);
    finish(task_);
  }

 private:
  Loop& loop_;
  std::multimap<Instant, Timer*>::iterator entry_;
  Task task_;
};

Loop::Loop() {
  std::thread([this] { serve(); }).detach();
}

Loop& Loop::pick() {
  // Never destroyed, so that clients keep working inside static destructors.
  static const auto* const loops = [] {
    const SignalsBlocked inherited_by_our_threads_and_grpcs;
    auto* started =
        new std::vector<Loop*>(std::clamp(std::thread::hardware_concurrency() / 2, 1U, kMaxLoops));
    for (Loop*& loop : *started) loop = new Loop();
    return started;
  }();
  static std::atomic<std::size_t> turn = 0;
  return *(*loops)[turn++ % loops->size()];
}

bool Loop::is_io_thread() { return current_loop != nullptr; }

void Loop::post(Task task) {
  {
    const std::lock_guard lock(mutex_);
    posted_.push_back(std::move(task));
  }
  poller_.wake();
}

void Loop::run(const Task& task) {
  if (current_loop == this) return task();
  const auto ended = std::make_shared<std::promise<void>>();
  const std::future<void> end = ended->get_future();
  post([&task, ended] {
    task();
    ended->set_value();
  });
  end.wait();
}

Pending Loop::at(Instant when, Task task) {
  return Pending(std::make_unique<Timer>(*this, when, std::move(task)));
}

void Loop::serve() {
  current_loop = this;
  for (;;) {
    poller_.poll(timers_.empty() ? kNever : timers_.begin()->first);
    run_posted();
    run_timers();
  }
}

void Loop::run_posted() {
  std::vector<Task> tasks;
  {
    const std::lock_guard lock(mutex_);
    tasks.swap(posted_);
  }
  // What a task captured is released before the next one runs, which may destroy what that refers to.
  for (Task& task : tasks) std::exchange(task, nullptr)();
}

void Loop::run_timers() {
  const Instant now = steady_now();
  while (!timers_.empty() && timers_.begin()->first <= now) timers_.begin()->second->fire();
}

}  // namespace baton::client
