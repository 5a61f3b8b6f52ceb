#include <baton/record.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "client/consumer/poll_progress.h"
#include "client/consumer/records_builder.h"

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
  if (loop_ && progress_ != other.progress_) leave_loop();
  at_ = other.at_;
  index_ = other.index_;
  progress_ = other.progress_;
  return *this;
}

void Records::Iterator::note_read() const { progress_->note_read(index_); }

void Records::Iterator::note_comparison(const Iterator& other) const {
  if (progress_ != other.progress_) return;
  if (index_ != other.index_) {
    const Iterator& earlier = index_ < other.index_ ? *this : other;
    if (!earlier.loop_) {
      earlier.loop_ = progress_->shared_from_this();
      progress_->enter_loop();
    }
    earlier.in_hand_ = earlier.index_;
    return progress_->take_in_hand(earlier.index_);
  }
  const Iterator& driver = loop_ ? *this : other;
  if (index_ == 0) {
    // Inside a loop, this only asks whether the record is the first.
    if (!driver.loop_) progress_->complete_backward_loop();
  } else if (driver.loop_) {
    std::exchange(driver.loop_, nullptr)->complete_loop(index_);
  }
}

void Records::Iterator::leave_loop() const { std::exchange(loop_, nullptr)->leave_loop(in_hand_, index_); }

Records::~Records() {
  if (progress_) progress_->note_unwinding();
}

const Record& Records::operator[](std::size_t index) const {
  if (progress_) progress_->note_handed_out(1);
  return records_[index];
}

std::vector<TopicPartition> Records::partitions() const {
  std::vector<TopicPartition> all;
  for (auto first = records_.begin(); first != records_.end();) {
    all.push_back(first->topic_partition());
    first = std::ranges::upper_bound(first, records_.end(), all.back(), {}, &Record::topic_partition);
  }
  return all;
}

std::span<const Record> Records::records(const TopicPartition& partition) const& {
  return hand_out(std::ranges::equal_range(records_, partition, {}, &Record::topic_partition));
}

std::span<const Record> Records::records(std::string_view topic) const& {
  return hand_out(std::ranges::equal_range(
      records_, topic, {}, [](const Record& record) { return std::string_view(record.topic()); }));
}

std::span<const Record> Records::hand_out(std::span<const Record> some) const {
  if (progress_) progress_->note_handed_out(some.size());
  return some;
}

namespace client {

void RecordsBuilder::begin_batch(std::shared_ptr<const RecordOrigin> origin, std::size_t count) {
  if (result_.records_.empty()) result_.records_.reserve(count);
  result_.origins_.push_back(std::move(origin));
}

void RecordsBuilder::truncate(std::size_t count) {
  result_.records_.erase(result_.records_.begin() + static_cast<std::ptrdiff_t>(count),
                         result_.records_.end());
}

Records RecordsBuilder::finish(std::shared_ptr<PollProgress> progress) && {
  result_.progress_ = std::move(progress);
  const auto partition_of = [](const auto& origin) -> const TopicPartition& { return *origin->where; };
  if (!std::ranges::is_sorted(result_.origins_, {}, partition_of)) {
    // Sorting whole batches compares far fewer names than sorting records would.
    std::vector<std::span<Record>> batches;
    for (auto first = result_.records_.begin(); first != result_.records_.end();) {
      const auto last = std::find_if(first, result_.records_.end(), [&](const Record& record) {
        return record.fields_.origin != first->fields_.origin;
      });
      batches.emplace_back(std::exchange(first, last), last);
    }
    std::ranges::stable_sort(batches, {}, [](std::span<Record> batch) -> const TopicPartition& {
      return batch[0].topic_partition();
    });
    std::vector<Record> sorted;
    sorted.reserve(size());
    for (const std::span<Record> batch : batches) std::ranges::move(batch, std::back_inserter(sorted));
    result_.records_ = std::move(sorted);
  }
  return std::move(result_);
}

}  // namespace client
}  // namespace baton
