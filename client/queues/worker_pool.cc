#include <baton/worker_pool.h>

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "client/errors.h"
#include "client/properties.h"
#include "client/queues/queue_core.h"
#include "client/threads/thread_group.h"

namespace baton {
namespace client {
namespace {

PropertyTable pool_properties_of(WorkerPoolOptions& options) {
  constexpr int kMostWorkers = 10'000;
  PropertyTable table;
  table.add("workers", options.workers, 1, kMostWorkers);
  return table;
}

}  // namespace

class WorkerPoolCore {
 public:
  WorkerPoolCore(QueueConsumerOptions options, std::vector<std::string> topics, JobHandler handler)
      : queue_(std::move(options), std::move(topics), /*renews_locks=*/true), handler_(std::move(handler)) {}

  void start(int workers) {
    running_ = workers;
    for (int started = 0; started < workers; ++started) threads_.start([this] { work(); });
  }

  void stop() noexcept { queue_.stop(); }
  ThreadGroup& threads() { return threads_; }

 private:
  void work() {
    // An acknowledgement that fails has been logged, and only means that its job runs again.
    const absl::Cleanup leave = [this] {
      if (--running_ == 0) std::ignore = queue_.close();
    };
    while (!queue_.is_stopped()) {
      for (const Job& job : queue_.poll(1, kNever)) run(job);
    }
  }

  void run(const Job& job) {
    using enum JobAcknowledgement::Type;
    try {
      handler_(job);
    } catch (const RetryAfter& later) {
      return queue_.acknowledge(job, kRelease, later.what(), std::min(later.delay(), kMaxRetryDelay));
    } catch (const Reject& rejection) {
      return queue_.acknowledge(job, kReject, rejection.what());
    } catch (...) {
      return queue_.acknowledge(job, kRelease, describe(std::current_exception()));
    }
    queue_.acknowledge(job, kAccept);
  }

  QueueCore queue_;
  const JobHandler handler_;
  std::atomic<int> running_ = 0;
  ThreadGroup threads_{queue_.log(), [this] { stop(); }};
};

}  // namespace client

void WorkerPoolOptions::set(std::string_view name, std::string_view value) {
  const client::PropertyTable own = client::pool_properties_of(*this);
  own.has(trim(name)) ? own.set(name, value) : consumer.set(name, value);
}

WorkerPool::WorkerPool(WorkerPoolOptions options, std::vector<std::string> topics, JobHandler handler) {
  client::pool_properties_of(options).check();
  if (!handler) client::raise(ErrorCode::kInvalidConfig, "a worker pool needs a handler");
  core_ = std::make_unique<client::WorkerPoolCore>(std::move(options.consumer), std::move(topics),
                                                   std::move(handler));
  core_->start(options.workers);
}

WorkerPool::~WorkerPool() { core_->threads().end(); }

void WorkerPool::stop() noexcept { core_->stop(); }

void WorkerPool::wait() { core_->threads().wait(); }

void WorkerPool::close() {
  stop();
  wait();
}

}  // namespace baton
