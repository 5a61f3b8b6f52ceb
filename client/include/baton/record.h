#pragma once

#include <baton/types.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

namespace client {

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
class Records {
 public:
  const Record* begin() const { return records_.data(); }
  const Record* end() const { return records_.data() + records_.size(); }
  const Record& operator[](std::size_t index) const { return records_[index]; }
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

  // Sorted by partition.
  std::vector<Record> records_;
  std::vector<std::shared_ptr<const client::RecordOrigin>> origins_;
};

}  // namespace baton
