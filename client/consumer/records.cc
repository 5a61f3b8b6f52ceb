#include <baton/record.h>

#include <algorithm>
#include <utility>

#include "client/consumer/poll_progress.h"
#include "proto/record_reader.h"

namespace baton {

std::vector<RecordHeader> Record::headers() const {
  std::vector<RecordHeader> all;
  for (RecordHeaders::Iterator header(fields_.encoded_headers); header != RecordHeaders::end(); ++header) {
    all.push_back({header->name, header->value});
  }
  return all;
}

std::optional<RecordHeader> Record::last_header(std::string_view name) const {
  std::optional<RecordHeader> last;
  for (const RecordHeader& header : headers()) {
    if (header.name == name) last = header;
  }
  return last;
}

Records::Iterator& Records::Iterator::operator=(const Iterator& other) {
  if (this == &other) return *this;
  // A filtering view moves its iterator on by assignment, which does not end its loop.
  if (loop_ && (place_.progress != other.place_.progress || other.at_ < at_)) leave_loop();
  at_ = other.at_;
  place_ = other.place_;
  was_compared_ = was_read_ = false;
  return *this;
}

Records::Iterator::operator pointer() const {
  if (place_.progress != nullptr) place_.progress->note_all_handed_out();
  return at_;
}

void Records::Iterator::note_read() const {
  place_.progress->note_read(index());
  was_read_ = true;
  if (was_compared_) enter_loop();
  if (loop_) loop_->take_in_hand(index());
}

void Records::Iterator::note_comparison() const {
  was_compared_ = true;
  if (!loop_) return;
  loop_->take_in_hand(index());
  if (index() >= place_.end) loop_.reset();
}

void Records::Iterator::note_move(difference_type steps) {
  if (steps < 0) {
    // A backward walk is judged by what it reads.
    loop_.reset();
    is_original_ = false;
  } else if (was_compared_ || was_read_) {
    enter_loop();
  }
  if (loop_) loop_->advance();
  was_compared_ = was_read_ = false;
}

void Records::Iterator::enter_loop() const {
  if (!loop_)
    loop_ = std::make_shared<client::RecordLoop>(place_.progress->shared_from_this(), index(), place_.end);
}

// A copy that has never advanced may be the result of a search, which says nothing of the records before it.
void Records::Iterator::leave_loop() const {
  const auto loop = std::exchange(loop_, nullptr);
  const bool is_driver = is_original_ || loop->has_advanced();
  if (loop->is_unwinding()) {
    loop->fail_at(is_driver ? loop->in_hand() : place_.first);
  } else if (is_driver) {
    loop->stop_at(index() + (was_read_ ? 1 : 0));
  }
}

Records::~Records() {
  if (progress_) progress_->note_unwinding();
}

std::vector<TopicPartition> Records::partitions() const {
  std::vector<TopicPartition> all;
  for (auto first = records_.begin(); first != records_.end();) {
    all.push_back(first->topic_partition());
    first = std::ranges::upper_bound(first, records_.end(), all.back(), {}, &Record::topic_partition);
  }
  return all;
}

Records::Span Records::records(const TopicPartition& partition) const& {
  return hand_out(std::ranges::equal_range(records_, partition, {}, &Record::topic_partition));
}

Records::Span Records::records(std::string_view topic) const& {
  return hand_out(std::ranges::equal_range(
      records_, topic, {}, [](const Record& record) { return std::string_view(record.topic()); }));
}

Records::Span Records::hand_out(std::span<const Record> some) const {
  const auto first = static_cast<std::size_t>(some.data() - records_.data());
  if (progress_) progress_->note_handed_out(first, first + some.size());
  return Span(place_of(first, first + some.size()));
}

}  // namespace baton
