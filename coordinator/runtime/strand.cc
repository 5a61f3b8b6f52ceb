#include "coordinator/runtime/strand.h"

#include <limits>
#include <utility>

namespace baton::coordinator {
namespace {

thread_local const Strand* current_strand = nullptr;

void run_on(const Strand* strand, Callback<Status>& job, Status turn) {
  const Strand* const outer = std::exchange(current_strand, strand);
  job(std::move(turn));
  current_strand = outer;
}

}  // namespace

void Strand::post(Task task) {
  enqueue(
      [task = std::move(task)](const Status& turn) mutable {
        if (turn) task();
      },
      std::numeric_limits<std::size_t>::max());
}

void Strand::submit(Callback<Status> request) { enqueue(std::move(request), kMaxQueuedRequests); }

void Strand::submit_brief(Callback<Status> request) {
  if (!is_current()) {
    const std::unique_lock running(running_, std::try_to_lock);
    if (running && is_idle()) return run_on(this, request, {});
  }
  submit(std::move(request));
}

bool Strand::is_current() const { return current_strand == this; }

bool Strand::is_idle() {
  const std::scoped_lock lock(mutex_);
  return queue_.empty() && !closed_;
}

Task Strand::wrap(Task task) {
  return [self = shared_from_this(), task = std::move(task)]() mutable { self->post(std::move(task)); };
}

void Strand::close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  drain();
}

Failure Strand::closed_failure() { return {ErrorCode::kNotCoordinator, "the coordinator has stopped"}; }

void Strand::enqueue(Callback<Status> job, std::size_t limit) {
  std::unique_lock lock(mutex_);
  if (closed_) {
    lock.unlock();
    job(std::unexpected(closed_failure()));
  } else if (queue_.size() >= limit) {
    lock.unlock();
    job(fail(ErrorCode::kCoordinatorLoadInProgress, "the coordinator has {} requests queued", limit));
  } else {
    queue_.push_back(std::move(job));
    if (queue_.size() == 1) executor_.post([self = shared_from_this()] { self->drain(); });
  }
}

void Strand::drain() {
  const std::scoped_lock running(running_);
  {
    const std::scoped_lock lock(mutex_);
    taken_.swap(queue_);
  }
  for (Callback<Status>& job : taken_) {
    run_on(this, job, closed_ ? Status(std::unexpected(closed_failure())) : Status());
  }
  taken_.clear();
}

}  // namespace baton::coordinator
