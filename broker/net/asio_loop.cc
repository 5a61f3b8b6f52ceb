#include "broker/net/asio_loop.h"

#include <pthread.h>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <utility>

#include "base/server/round.h"

namespace baton::broker::net {

AsioLoop::AsioLoop(std::string thread_name) {
  // The timer keeps run() from returning. It also makes the context open its descriptors now, while there
  // are some to be had.
  auto forever = std::make_shared<boost::asio::steady_timer>(*context_, Instant::max());
  forever->async_wait([forever](const boost::system::error_code& /*error*/) {});
  thread_ = std::thread([this, name = std::move(thread_name)] {
    pthread_setname_np(pthread_self(), name.c_str());
    const RoundScope rounds(*this);
    context_->run();
  });
}

bool AsioLoop::is_this_thread() const { return end_of_round() == this; }

void AsioLoop::post(Task task) {
  std::unique_lock lock(mutex_);
  if (!context_) return;
  tasks_.push_back(std::move(task));
  if (is_woken_) return;
  Executor* const round = end_of_round();
  if (round == nullptr || round == this) return wake();
  if (std::exchange(is_wake_owed_, true)) return;
  lock.unlock();
  round->post([self = shared_from_this()] {
    const std::scoped_lock relock(self->mutex_);
    self->is_wake_owed_ = false;
    if (!self->is_woken_ && !self->tasks_.empty()) self->wake();
  });
}

void AsioLoop::wake() {
  is_woken_ = true;
  boost::asio::post(*context_, [this] { run_tasks(); });
}

void AsioLoop::run_tasks() {
  {
    const std::scoped_lock lock(mutex_);
    running_.swap(tasks_);
    is_woken_ = false;
  }
  for (Task& task : running_) std::exchange(task, nullptr)();
  running_.clear();
}

void AsioLoop::stop() {
  if (!thread_.joinable()) return;
  context_->stop();
  thread_.join();
}

void AsioLoop::drop_tasks() {
  // These outlive the lock, since a task's destructor may post. The tasks go first, as they may own sockets.
  std::unique_ptr<boost::asio::io_context> context;
  std::vector<Task> tasks;
  const std::scoped_lock lock(mutex_);
  context.swap(context_);
  tasks.swap(tasks_);
}

}  // namespace baton::broker::net
