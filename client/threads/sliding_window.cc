#include "client/threads/sliding_window.h"

#include <algorithm>
#include <iterator>

namespace baton::client {

SlidingWindow::SlidingWindow(Limits limits, const Progress& earlier)
    : limits_(limits), finished_end_(earlier.end), next_(earlier.first_to_read()) {
  for (const Offset offset : earlier.unfinished) append_unfinished(offset);
}

SlidingWindow::Admission SlidingWindow::admit(Offset offset, std::size_t bytes) {
  skip_to(offset);
  const bool is_new = offset >= finished_end_;
  if (!is_new && !unfinished_.contains(offset)) return Admission::kFinishedEarlier;
  if (!has_room_for(bytes)) return Admission::kFull;
  if (is_new) {
    if (digits_ + digits_to_append(offset) > kMaxGapDigits) return Admission::kFull;
    append_unfinished(offset);
  }
  slots_.push_back({offset, bytes});
  bytes_ += bytes;
  next_ = offset + 1;
  return Admission::kAdmitted;
}

void SlidingWindow::skip_to(Offset offset) {
  // Compaction or retention has removed these since the earlier owner saw them.
  auto missing = unfinished_.lower_bound(next_);
  while (missing != unfinished_.end() && *missing < offset) erase_unfinished(*missing++);
  next_ = std::max(next_, offset);
}

void SlidingWindow::finish(Offset offset) {
  erase_unfinished(offset);
  finished_end_ = std::max(finished_end_, offset + 1);
  while (!slots_.empty() && !unfinished_.contains(slots_.front().offset)) {
    bytes_ -= slots_.front().bytes;
    slots_.pop_front();
  }
}

void SlidingWindow::forget_from(Offset offset) {
  const Offset first = std::max(offset, next_);
  while (!unfinished_.empty() && *unfinished_.rbegin() >= first) erase_unfinished(*unfinished_.rbegin());
  finished_end_ = std::min(finished_end_, first);
}

Progress SlidingWindow::progress() const {
  const Offset lowest = unfinished_.empty() ? next_ : *unfinished_.begin();
  return {.end = std::max(lowest, finished_end_),
          .unfinished = {unfinished_.begin(), unfinished_.lower_bound(finished_end_)}};
}

bool SlidingWindow::has_room_for(std::size_t bytes) const {
  return slots_.empty() || (slots_.size() < limits_.records && bytes_ + bytes <= limits_.bytes);
}

std::size_t SlidingWindow::digits_to_append(Offset offset) const {
  return unfinished_.empty() ? 0 : gap_digits(offset - *unfinished_.rbegin());
}

void SlidingWindow::append_unfinished(Offset offset) {
  digits_ += digits_to_append(offset);
  unfinished_.insert(unfinished_.end(), offset);
}

void SlidingWindow::erase_unfinished(Offset offset) {
  const auto after = unfinished_.erase(unfinished_.find(offset));
  const bool has_before = after != unfinished_.begin();
  const bool has_after = after != unfinished_.end();
  if (has_before) digits_ -= gap_digits(offset - *std::prev(after));
  if (has_after) digits_ -= gap_digits(*after - offset);
  if (has_before && has_after) digits_ += gap_digits(*after - *std::prev(after));
}

}  // namespace baton::client
