#include "client/consumer/poll_progress.h"

#include <algorithm>
#include <utility>

namespace baton::client {

RecordLoop::RecordLoop(std::shared_ptr<PollProgress> progress, std::size_t in_hand, std::size_t end)
    : progress_(std::move(progress)), end_(end), in_hand_(in_hand) {
  const std::scoped_lock lock(progress_->mutex_);
  progress_->running_loops_.push_back(this);
}

RecordLoop::~RecordLoop() {
  const std::scoped_lock lock(progress_->mutex_);
  progress_->end_loop(*this);
}

void RecordLoop::advance() {
  has_advanced_ = true;
  if (!has_stops_) return;
  const std::scoped_lock lock(progress_->mutex_);
  stops_.clear();
  has_stops_ = false;
}

void RecordLoop::stop_at(std::size_t index) {
  const std::scoped_lock lock(progress_->mutex_);
  stops_.push_back({index, end_});
}

void RecordLoop::fail_at(std::size_t index) {
  const std::scoped_lock lock(progress_->mutex_);
  stops_.push_back({index, end_, /*is_failure=*/true});
}

bool RecordLoop::is_unwinding() const { return progress_->is_unwinding(); }

void PollProgress::end_loop(RecordLoop& loop) {
  const auto earlier =
      std::make_reverse_iterator(running_loops_.erase(std::ranges::find(running_loops_, &loop)));
  const auto outer = std::ranges::find(earlier, running_loops_.rend(), loop.thread_, &RecordLoop::thread_);
  for (const LoopStop& stop : loop.stops_) {
    if (outer == running_loops_.rend()) {
      apply(stop);
    } else {
      (*outer)->stops_.push_back(stop);
      (*outer)->has_stops_ = true;
    }
  }
}

void PollProgress::apply(const LoopStop& stop) {
  for (std::size_t index = stop.first; index < stop.end; ++index) {
    const Mark after_failure = index == stop.first ? Mark::kFailed : Mark::kAfterFailure;
    marks_[index] = std::max(marks_[index].load(), stop.is_failure ? after_failure : Mark::kLeftBehind);
  }
}

void PollProgress::note_read(std::size_t index) {
  is_touched_.store(true, std::memory_order_relaxed);
  if (index < marks_.size() && marks_[index].load(std::memory_order_relaxed) <= Mark::kLeftBehind)
    marks_[index].store(Mark::kRead, std::memory_order_relaxed);
}

void PollProgress::note_handed_out(std::size_t first, std::size_t end) {
  for (std::size_t index = first; index < end; ++index) {
    if (marks_[index].load(std::memory_order_relaxed) == Mark::kUnread) note_read(index);
  }
}

// Unless a loop says where it failed, nothing counts as finished. Even a complete loop may only have
// collected the records for the work that then threw.
void PollProgress::note_unwinding() {
  if (!is_unwinding()) return;
  const std::scoped_lock lock(mutex_);
  const auto failed = std::ranges::find(marks_, Mark::kFailed, [](const auto& mark) { return mark.load(); });
  const auto first = static_cast<std::size_t>(failed == marks_.end() ? 0 : failed - marks_.begin());
  apply({first, marks_.size(), /*is_failure=*/true});
}

bool PollProgress::has_running_loop() const {
  const std::scoped_lock lock(mutex_);
  return !running_loops_.empty();
}

// Unread records count as finished if a later one of their partition was read, or if no record at all was.
PollProgress::Reading PollProgress::read(std::size_t first, std::size_t end) const {
  const std::scoped_lock lock(mutex_);
  for (const RecordLoop* loop : running_loops_) {
    if (loop->end_ > first) end = std::clamp(loop->in_hand(), first, end);
  }
  std::size_t finished_end = is_all_handed_out_ || !is_touched_ ? end : first;
  for (std::size_t index = first; index < end; ++index) {
    const Mark mark = marks_[index];
    if (mark >= Mark::kLeftBehind) return {index - first, mark == Mark::kFailed};
    if (mark == Mark::kRead) finished_end = std::max(finished_end, index + 1);
  }
  return {finished_end - first};
}

}  // namespace baton::client
