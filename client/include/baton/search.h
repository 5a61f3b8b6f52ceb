#pragma once

#include <baton/metadata.h>
#include <baton/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// What Admin::search() takes and returns.
namespace baton {

// A name and a value, which are any bytes.
struct SearchHeader {
  std::string name;
  // In a search, absent stands for any value. In a record, it is null.
  std::optional<std::string> value{};

  friend bool operator==(const SearchHeader&, const SearchHeader&) = default;
};

// A place in each partition. With nothing set, it is the start or the end.
struct SearchBound {
  // An offset outside a partition means the nearer end of it.
  std::optional<Offset> offset{};
  // In place of `offset`: a time, with which the timestamp of each record is compared.
  std::optional<TimestampMs> timestamp{};
  // In place of either, for these partitions.
  std::map<PartitionIndex, Offset> offsets{};
};

// A record must meet every condition.
struct RecordSearch {
  std::string topic;
  // All if empty.
  std::vector<PartitionIndex> partitions{};
  // The whole key.
  std::optional<std::string> key{};
  std::vector<SearchHeader> headers{};
  // Bytes that the value must contain.
  std::string contains{};
  // The first record to look at, and the first not to.
  SearchBound from{};
  SearchBound to{};
  // The partitions are merged by timestamp, and each keeps the order of its offsets. This reverses both.
  bool newest_first = false;
  // The most records in a page, up to 10,000.
  std::int32_t limit = 100;
  // If above 0, values are cut to so many bytes.
  std::int32_t max_value_bytes = 0;
  IsolationLevel isolation = IsolationLevel::kReadCommitted;
};

struct FoundRecord {
  PartitionIndex partition = 0;
  Offset offset = kNoOffset;
  TimestampMs timestamp = kNoTimestamp;
  TimestampType timestamp_type = TimestampType::kCreateTime;
  std::optional<std::string> key{};
  std::optional<std::string> value{};
  std::vector<SearchHeader> headers{};
};

struct SearchPage {
  // There may be none although the search goes on.
  std::vector<FoundRecord> records;
  // For the next page. Absent once the search has ended.
  std::optional<std::string> cursor;
  // The search's progress.
  std::int64_t searched_offsets = 0;
  std::int64_t total_offsets = 0;
  // For people: why records may be missing so far, such as a partition that is offline.
  std::vector<std::string> notes;
};

}  // namespace baton
