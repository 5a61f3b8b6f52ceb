#pragma once

#include <baton/types.h>

#include <compare>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

namespace client {

class PollProgress;
class RecordLoop;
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
// Under automatic commits, the consumer learns from this object how far the program got. Later polls return
// the rest again; docs/sdk.md has the details.
// - A loop that ends with `break` or `return` has finished the record in hand.
// - A loop that an exception ends has not. If any other exception destroys this object, nothing is finished.
// - Without a loop, each partition is finished up to the last record that was read.
// - If no record was read, all are finished.
class Records {
 public:
  // A contiguous iterator, which also converts to a pointer. One that is compared with a later one and then
  // read or advanced is taken to drive a loop.
  class Iterator {
   public:
    using iterator_category = std::random_access_iterator_tag;
    using iterator_concept = std::contiguous_iterator_tag;
    using value_type = Record;
    using difference_type = std::ptrdiff_t;
    using pointer = const Record*;
    using reference = const Record&;

    Iterator() = default;
    Iterator(const Iterator& other) : at_(other.at_), place_(other.place_) {}
    Iterator& operator=(const Iterator& other);
    ~Iterator() {
      if (loop_) leave_loop();
    }

    reference operator*() const { return *operator->(); }
    pointer operator->() const {
      if (place_.progress != nullptr) note_read();
      return at_;
    }
    reference operator[](difference_type steps) const { return *(*this + steps); }
    operator pointer() const;

    Iterator& operator+=(difference_type steps) {
      if (place_.progress != nullptr) note_move(steps);
      at_ += steps;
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
      if (left.place_.progress != nullptr) (left.at_ <= right.at_ ? left : right).note_comparison();
      return left.at_ <=> right.at_;
    }

   private:
    friend class Records;

    // By index in the poll. The iterator's range is from `first` up to, but without, `end`.
    struct Place {
      const Record* records = nullptr;
      client::PollProgress* progress = nullptr;
      std::size_t first = 0;
      std::size_t end = 0;
    };

    Iterator(const Place& place, std::size_t index)
        : at_(place.records + index), place_(place), is_original_(true) {}

    std::size_t index() const { return static_cast<std::size_t>(at_ - place_.records); }
    void note_read() const;
    void note_comparison() const;
    void note_move(difference_type steps);
    void enter_loop() const;
    void leave_loop() const;

    const Record* at_ = nullptr;
    Place place_;
    // It came straight from begin(), as a range-based loop's does, and is no result of a search.
    bool is_original_ = false;
    // Since it last moved.
    mutable bool was_compared_ = false;
    mutable bool was_read_ = false;
    mutable std::shared_ptr<client::RecordLoop> loop_;
  };

  // Some of the records: a std::span whose loops count as those over the whole poll do.
  class Span : public std::span<const Record> {
   public:
    Span() = default;

    Iterator begin() const { return {place_, place_.first}; }
    Iterator end() const { return {place_, place_.end}; }

   private:
    friend class Records;

    explicit Span(const Iterator::Place& place)
        : std::span<const Record>(place.records + place.first, place.end - place.first), place_(place) {}

    Iterator::Place place_;
  };

  Records() = default;
  Records(const Records&) = default;
  Records(Records&&) noexcept = default;
  Records& operator=(const Records&) = default;
  Records& operator=(Records&&) noexcept = default;
  ~Records();

  Iterator begin() const { return {place_of(0, size()), 0}; }
  Iterator end() const { return {place_of(0, size()), size()}; }
  const Record& operator[](std::size_t index) const {
    return *(begin() += static_cast<std::ptrdiff_t>(index));
  }
  const Record* data() const { return begin(); }
  std::size_t size() const { return records_.size(); }
  std::size_t count() const { return size(); }
  bool empty() const { return records_.empty(); }

  // The partitions that have records here, sorted.
  std::vector<TopicPartition> partitions() const;
  Span records(const TopicPartition& partition) const&;
  Span records(std::string_view topic) const&;
  // These would outlive the records: name the result of poll() first.
  void records(const TopicPartition& partition) const&& = delete;
  void records(std::string_view topic) const&& = delete;

 private:
  friend class client::RecordsBuilder;

  Iterator::Place place_of(std::size_t first, std::size_t end) const {
    return {records_.data(), progress_.get(), first, end};
  }
  Span hand_out(std::span<const Record> some) const;

  // Sorted by partition.
  std::vector<Record> records_;
  std::vector<std::shared_ptr<const client::RecordOrigin>> origins_;
  // Shared by the copies of this object. Null unless commits are automatic.
  std::shared_ptr<client::PollProgress> progress_;
};

}  // namespace baton

// NOLINTBEGIN(readability-identifier-naming): these are the standard's names.
template <>
inline constexpr bool std::ranges::enable_borrowed_range<baton::Records::Span> = true;
template <>
inline constexpr bool std::ranges::enable_view<baton::Records::Span> = true;
// NOLINTEND(readability-identifier-naming)

// Taking an iterator's address, as std::span does, is no reading of one record.
template <>
struct std::pointer_traits<baton::Records::Iterator> {
  using pointer = baton::Records::Iterator;
  using element_type = const baton::Record;
  using difference_type = std::ptrdiff_t;

  static element_type* to_address(const pointer& at) noexcept { return at; }
};
