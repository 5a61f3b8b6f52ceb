#include "broker/partitions/commit_queue.h"

#include <algorithm>
#include <iterator>

namespace baton::broker {

bool CommitQueue::advance_to(Offset offset) {
  if (offset <= high_watermark_) return false;
  high_watermark_ = offset;
  return true;
}

void CommitQueue::fit_into(Offset start, Offset end) {
  BATON_CHECK(waiters_.empty());
  high_watermark_ = std::clamp(high_watermark_, start, end);
}

void CommitQueue::add(Waiter waiter) {
  BATON_CHECK(waiter.end_offset > high_watermark_);
  // Not always last: a repeated batch waits for its original.
  const auto place = std::ranges::upper_bound(waiters_, waiter.end_offset, {}, &Waiter::end_offset);
  waiters_.insert(place, std::move(waiter));
}

std::vector<CommitQueue::Waiter> CommitQueue::take_committed() {
  const auto rest = std::ranges::upper_bound(waiters_, high_watermark_, {}, &Waiter::end_offset);
  std::vector<Waiter> committed(std::move_iterator(waiters_.begin()), std::move_iterator{rest});
  waiters_.erase(waiters_.begin(), rest);
  return committed;
}

}  // namespace baton::broker
