#include "client/net/callback_thread.h"

#include <utility>

#include "client/net/loop.h"

namespace baton::client {
namespace {

thread_local const CallbackThread* current = nullptr;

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

}  // namespace baton::client
