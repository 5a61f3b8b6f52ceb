#pragma once

#include <baton/types.h>

#include <compare>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

namespace client {

class PollProgress;
class RecordsBuilder;

// What the records of one batch share. It owns the bytes that they point into.
struct RecordOrigin : std::enable_shared_from_this<RecordOrigin> {
  const TopicPartition* where = nullptr;
  LeaderEpoch leader_epoch = kNoEpoch;
  TimestampType timestamp_type = TimestampType::kCreateTime;
};

}  // namespace client

// A label on a Record, valid as long as the record is.
struct RecordHeader {
  std::string_view name;
  // Null is not the same as empty.
  std::optional<std::string_view> value;

  friend bool operator==(const RecordHeader&, const RecordHeader&) = default;
};

// One consumed record: a view of the bytes that came from the broker.
//
// A copy shares those bytes and keeps them alive, so it can go to another thread and outlive both its
// Records and its Consumer. It holds on to the whole fetch that it came in: to keep a few records for long,
// copy their values instead.
class Record {
 public:
  Record(const Record& other) : fields_(other.fields_), owner_(fields_.origin->shared_from_this()) {}
  Record& operator=(const Record& other) { return *this = Record(other); }
  Record(Record&&) noexcept = default;
  Record& operator=(Record&&) noexcept = default;
  ~Record() = default;

  const TopicPartition& topic_partition() const { return *fields_.origin->where; }
  const std::string& topic() const { return topic_partition().topic; }
  PartitionIndex partition() const { return topic_partition().partition; }
  Offset offset() const { return fields_.offset; }
  // The epoch of the leader that stored it.
  LeaderEpoch leader_epoch() const { return fields_.origin->leader_epoch; }

  TimestampMs timestamp() const { return fields_.timestamp; }
  TimestampType timestamp_type() const { return fields_.origin->timestamp_type; }

  // A null key or value reads as empty; has_key() and has_value() tell the two apart.
  std::string_view key() const { return fields_.key; }
  std::string_view value() const { return fields_.value; }
  bool has_key() const { return fields_.key.data() != nullptr; }
  bool has_value() const { return fields_.value.data() != nullptr; }

  // In the order in which they were written; a name may repeat. Decoded by each call.
  std::vector<RecordHeader> headers() const;
  // The last header of that name.
  std::optional<RecordHeader> last_header(std::string_view name) const;

 private:
  friend class client::RecordsBuilder;

  struct Fields {
    const client::RecordOrigin* origin;
    Offset offset;
    TimestampMs timestamp;
    std::string_view key;
    std::string_view value;
    std::string_view encoded_headers;
  };

  explicit Record(const Fields& fields) : fields_(fields) {}

  Fields fields_;
  // Null inside Records, which owns each origin once: a record that is not copied touches no counter.
  std::shared_ptr<const client::RecordOrigin> owner_;
};

// What one Consumer::poll() returned. The records of a topic are adjacent, and so are those of a partition,
// in the order of their offsets. The spans are valid as long as this object is.
//
// Under automatic commits, the consumer learns from this object how far the program got:
// - A loop that ends with `break` or `return` has finished the record in hand. Later polls return the rest.
// - A loop that an exception ends has not finished the record in hand, which is returned again too.
// - If any other exception destroys this object, all of its records are returned again.
// - Otherwise all of them are finished.
class Records {
 public:
  // A contiguous iterator. One that is compared with a later one marks the record that a loop has in hand.
  class Iterator {
   public:
    using iterator_category = std::random_access_iterator_tag;
    using iterator_concept = std::contiguous_iterator_tag;
    using value_type = Record;
    using difference_type = std::ptrdiff_t;
    using pointer = const Record*;
    using reference = const Record&;

    Iterator() = default;
    Iterator(const Iterator& other) : at_(other.at_), index_(other.index_), progress_(other.progress_) {}
    Iterator& operator=(const Iterator& other);
    ~Iterator() {
      if (loop_) leave_loop();
    }

    reference operator*() const { return *operator->(); }
    pointer operator->() const {
      if (progress_ != nullptr) note_read();
      return at_;
    }
    reference operator[](difference_type steps) const { return at_[steps]; }

    Iterator& operator+=(difference_type steps) {
      at_ += steps;
      index_ += steps;
      return *this;
    }
    Iterator& operator-=(difference_type steps) { return *this += -steps; }
    Iterator& operator++() { return *this += 1; }
    Iterator& operator--() { return *this -= 1; }
    Iterator operator++(int) { return ++*this - 1; }
    Iterator operator--(int) { return --*this + 1; }

    friend Iterator operator+(Iterator from, difference_type steps) { return from += steps; }
    friend Iterator operator+(difference_type steps, Iterator from) { return from += steps; }
    friend Iterator operator-(Iterator from, difference_type steps) { return from -= steps; }
    friend difference_type operator-(const Iterator& to, const Iterator& from) { return to.at_ - from.at_; }

    friend bool operator==(const Iterator& left, const Iterator& right) { return std::is_eq(left <=> right); }
    friend std::strong_ordering operator<=>(const Iterator& left, const Iterator& right) {
      if (left.progress_ != nullptr) left.note_comparison(right);
      return left.at_ <=> right.at_;
    }

   private:
    friend class Records;

    Iterator(const Records& records, std::size_t index)
        : at_(records.records_.data() + index),
          index_(static_cast<difference_type>(index)),
          progress_(records.progress_.get()) {}

    void note_read() const;
    void note_comparison(const Iterator& other) const;
    void leave_loop() const;

    const Record* at_ = nullptr;
    difference_type index_ = 0;
    client::PollProgress* progress_ = nullptr;
    // Set while this iterator drives a loop. It may outlive the records, so it shares their progress.
    mutable std::shared_ptr<client::PollProgress> loop_;
    mutable difference_type in_hand_ = 0;
  };

  Records() = default;
  Records(const Records&) = default;
  Records(Records&&) noexcept = default;
  Records& operator=(const Records&) = default;
  Records& operator=(Records&&) noexcept = default;
  ~Records();

  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, size()}; }
  const Record& operator[](std::size_t index) const;
  std::size_t size() const { return records_.size(); }
  std::size_t count() const { return size(); }
  bool empty() const { return records_.empty(); }

  // The partitions that have records here, sorted.
  std::vector<TopicPartition> partitions() const;
  std::span<const Record> records(const TopicPartition& partition) const&;
  std::span<const Record> records(std::string_view topic) const&;
  // These would outlive the records: name the result of poll() first.
  void records(const TopicPartition& partition) const&& = delete;
  void records(std::string_view topic) const&& = delete;

 private:
  friend class client::RecordsBuilder;

  std::span<const Record> hand_out(std::span<const Record> some) const;

  // Sorted by partition.
  std::vector<Record> records_;
  std::vector<std::shared_ptr<const client::RecordOrigin>> origins_;
  // Shared by the copies of this object. Null unless commits are automatic.
  std::shared_ptr<client::PollProgress> progress_;
};

}  // namespace baton
