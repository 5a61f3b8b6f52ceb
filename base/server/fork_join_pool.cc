#include "base/server/fork_join_pool.h"

#include <condition_variable>
#include <memory>
#include <mutex>

namespace baton {
namespace {

// A helper that wakes late keeps it past the caller's return, but then finds no index and leaves `work`
// alone.
struct ForkedJob {
  ForkedJob(std::size_t indices, const std::function<void(std::size_t)>& function)
      : count(indices), work(function) {}

  void take_part() {
    std::unique_lock lock(mutex);
    while (begun < count) {
      const std::size_t index = begun++;
      lock.unlock();
      work(index);
      lock.lock();
      if (++finished == count) done.notify_one();
    }
  }

  void join() {
    std::unique_lock lock(mutex);
    done.wait(lock, [this] { return finished == count; });
  }

  const std::size_t count;
  const std::function<void(std::size_t)>& work;
  std::mutex mutex;
  std::condition_variable done;
  std::size_t begun = 0;
  std::size_t finished = 0;
};

}  // namespace

void ForkJoinPool::for_each(std::size_t count, const std::function<void(std::size_t)>& work) {
  if (count == 0) return;
  if (count == 1) return work(0);
  const auto job = std::make_shared<ForkedJob>(count, work);
  for (std::size_t thread = 1; thread < std::min(width_, count); ++thread)
    helpers_.post([job] { job->take_part(); });
  job->take_part();
  job->join();
}

}  // namespace baton
