#include "client/net/callback_thread.h"

#include <atomic>
#include <memory>
#include <utility>

namespace baton::client {
namespace {

thread_local const CallbackThread* current = nullptr;

// Never destroyed, like the loops that give it work.
CallbackThread& worker() {
  static auto* const thread = new CallbackThread;
  return *thread;
}

class WorkerJob : public Work {
 public:
  WorkerJob(Loop& loop, Loop::Task job, Loop::Task done) : done_(std::move(done)) {
    worker().post([this, &loop, job = std::move(job), cancelled = cancelled_] {
      if (*cancelled) return;
      job();
      loop.post([this, cancelled] {
        if (!*cancelled) finish(done_);
      });
    });
  }
  ~WorkerJob() override { *cancelled_ = true; }

 private:
  Loop::Task done_;
  std::shared_ptr<std::atomic<bool>> cancelled_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace

CallbackThread::~CallbackThread() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void CallbackThread::post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  changed_.notify_one();
  if (thread_.joinable()) return;
  const SignalsBlocked inherited;
  thread_ = std::thread([this] { serve(); });
}

bool CallbackThread::is_current() const { return current == this; }

void CallbackThread::serve() {
  current = this;
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

Pending run_on_worker(Loop& loop, Loop::Task job, Loop::Task done) {
  return Pending(std::make_unique<WorkerJob>(loop, std::move(job), std::move(done)));
}

}  // namespace baton::client
