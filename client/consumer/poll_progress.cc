#include "client/consumer/poll_progress.h"

#include <algorithm>

namespace baton::client {

void PollProgress::enter_loop() { ++running_loops_; }

void PollProgress::leave_loop(std::size_t in_hand, std::size_t index) {
  const std::scoped_lock lock(mutex_);
  --running_loops_;
  handed_out_ = 0;
  if (is_unwinding()) {
    outcome_ = {State::kFailed, in_hand};
  } else {
    // A loop with a second condition can stop at a record that it has not read.
    outcome_ = {State::kEnded, read_end_ > index ? index + 1 : index};
  }
}

void PollProgress::complete_loop(std::size_t index) {
  const std::scoped_lock lock(mutex_);
  --running_loops_;
  handed_out_ = 0;
  furthest_completed_ = std::max(furthest_completed_, index);
  outcome_ = {State::kEnded, furthest_completed_};
}

void PollProgress::complete_backward_loop() {
  const std::scoped_lock lock(mutex_);
  outcome_.reset();
}

void PollProgress::note_handed_out(std::size_t count) {
  handed_out_.fetch_add(count, std::memory_order_relaxed);
}

// Even after a complete loop nothing counts as finished, since that loop may only have collected the records
// for the work that then threw.
void PollProgress::note_unwinding() {
  if (!is_unwinding()) return;
  const std::scoped_lock lock(mutex_);
  if (!outcome_ || outcome_->state != State::kFailed) outcome_ = {State::kFailed, 0};
}

PollProgress::Reading PollProgress::read(bool are_records_alive) const {
  const std::scoped_lock lock(mutex_);
  if (running_loops_ > 0 && are_records_alive) return {State::kInLoop, in_hand_};
  if (outcome_ && outcome_->state == State::kFailed) return *outcome_;
  if (running_loops_ > 0) return {State::kEnded, in_hand_ + 1};
  // A search that stopped early is no reason to repeat records that were all read afterwards.
  return outcome_ && handed_out_ < size_ ? *outcome_ : Reading{State::kEnded, size_};
}

}  // namespace baton::client
