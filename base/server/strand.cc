#include "base/server/strand.h"

#include <atomic>
#include <limits>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/server/round.h"

namespace baton {
namespace {

constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();

Callback<Strand::Admission> unless_refused(Task task) {
  return [task = std::move(task)](Strand::Admission admission) mutable {
    if (admission == Strand::Admission::kAdmitted) task();
  };
}

}  // namespace

class Strand::State final : public Executor, public std::enable_shared_from_this<State> {
 public:
  State(Scheduler& threads, Tasks tasks) : threads_(threads), tasks_(tasks) {}

  Instant now() const { return threads_.now(); }
  bool is_current() const { return current == this; }

  void post(Task task) override { enqueue(unless_refused(std::move(task)), kNoLimit); }

  void enqueue(Callback<Admission> job, std::size_t limit) {
    std::unique_lock lock(mutex_);
    if (is_closed_ || queue_.size() >= limit) {
      lock.unlock();
      return job(is_closed_ ? Admission::kClosed : Admission::kQueueFull);
    }
    queue_.push_back(std::move(job));
    if (is_active_) return;
    Executor* const own_thread = tasks_ == Tasks::kBrief ? end_of_round() : nullptr;
    schedule(own_thread != nullptr ? *own_thread : threads_);
  }

  // Returns false, and leaves `job` alone, if the strand is busy.
  bool run_if_idle(Callback<Admission>& job) {
    {
      const std::scoped_lock lock(mutex_);
      if (is_active_) return false;
      is_active_ = true;
    }
    {
      const std::scoped_lock running(running_);
      run(job);
    }
    end_turn();
    return true;
  }

  void run_queued() {
    const std::scoped_lock running(running_);
    {
      const std::scoped_lock lock(mutex_);
      taken_.swap(queue_);
    }
    for (Callback<Admission>& job : taken_) run(job);
    taken_.clear();
  }

  TimerId post_at(Instant deadline, Task task) {
    const std::scoped_lock lock(mutex_);
    if (is_closed_) return TimerId::kNone;
    const TimerId id{++last_timer_};
    auto ring = [self = shared_from_this(), id] {
      self->post([state = self.get(), id] { state->fire(id); });
    };
    timers_.emplace(id, Timer{threads_.post_at(deadline, std::move(ring)), std::move(task)});
    return id;
  }

  void cancel(TimerId id) {
    if (const auto timer = take_timer(id)) threads_.cancel(timer.mapped().shared_id);
  }

  void close() {
    Timers timers;
    {
      const std::scoped_lock lock(mutex_);
      is_closed_ = true;
      timers.swap(timers_);
    }
    for (const auto& [id, timer] : timers) threads_.cancel(timer.shared_id);
    run_queued();
  }

 private:
  // The task is kept here, so that a timer can be cancelled even while it waits in the queue.
  struct Timer {
    TimerId shared_id;
    Task task;
  };
  using Timers = std::unordered_map<TimerId, Timer>;

  static constexpr int kBriefTurns = 4;
  static constexpr std::chrono::microseconds kLongestLoan{200};

  // Call it with the mutex held.
  void schedule(Executor& where) {
    is_active_ = true;
    where.post([self = shared_from_this()] {
      self->tasks_ == Tasks::kBrief ? self->run_briefly() : self->run_queued();
      self->end_turn();
    });
  }

  // Brief tasks often post one more, which is not worth a hop. But a borrowed thread has its own work.
  void run_briefly() {
    const Instant until = now() + kLongestLoan;
    for (int turn = 0; turn < kBriefTurns && (turn == 0 || now() < until); ++turn) run_queued();
  }

  void end_turn() {
    const std::scoped_lock lock(mutex_);
    is_active_ = false;
    if (!queue_.empty() && !is_closed_) schedule(threads_);
  }

  void run(Callback<Admission>& job) {
    const State* const outer = std::exchange(current, this);
    job(is_closed_ ? Admission::kClosed : Admission::kAdmitted);
    current = outer;
  }

  Timers::node_type take_timer(TimerId id) {
    const std::scoped_lock lock(mutex_);
    return timers_.extract(id);
  }

  void fire(TimerId id) {
    if (const auto timer = take_timer(id)) timer.mapped().task();
  }

  static inline thread_local const State* current = nullptr;

  Scheduler& threads_;
  const Tasks tasks_;

  std::mutex running_;  // Held while tasks run, and taken before `mutex_`.
  std::vector<Callback<Admission>> taken_;

  std::mutex mutex_;
  std::vector<Callback<Admission>> queue_;
  bool is_active_ = false;  // A task is running, or a turn on the threads has been asked for.
  std::atomic<bool> is_closed_ = false;
  Timers timers_;
  std::uint64_t last_timer_ = 0;
};

Strand::Strand(Scheduler& threads, Tasks tasks) : state_(std::make_shared<State>(threads, tasks)) {}

void Strand::post(Task task) { state_->post(std::move(task)); }

Instant Strand::now() const { return state_->now(); }

Scheduler::TimerId Strand::post_at(Instant deadline, Task task) {
  return state_->post_at(deadline, std::move(task));
}

void Strand::cancel(TimerId timer) { state_->cancel(timer); }

void Strand::submit(Callback<Admission> request) { state_->enqueue(std::move(request), kMaxQueuedRequests); }

void Strand::submit_brief(Callback<Admission> request) {
  if (!state_->run_if_idle(request)) submit(std::move(request));
}

std::shared_ptr<Executor> Strand::handle() const { return state_; }

Callback<Task> Strand::way_back() const {
  RoundEnd* const round = end_of_round();
  return [state = state_, loop = round != nullptr ? round->handle() : nullptr](Task sequel) {
    if (!loop) return state->post(std::move(sequel));
    loop->post([state, job = unless_refused(std::move(sequel))]() mutable {
      if (!state->run_if_idle(job)) state->enqueue(std::move(job), kNoLimit);
    });
  };
}

bool Strand::is_current() const { return state_->is_current(); }

void Strand::close() { state_->close(); }

void Strand::finish() {
  state_->run_queued();
  close();
}

}  // namespace baton
