#include "client/net/worker.h"

#include <atomic>
#include <memory>
#include <utility>

#include "client/net/callback_thread.h"

namespace baton::client {
namespace {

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

Pending run_on_worker(Loop& loop, Loop::Task job, Loop::Task done) {
  return Pending(std::make_unique<WorkerJob>(loop, std::move(job), std::move(done)));
}

}  // namespace baton::client
