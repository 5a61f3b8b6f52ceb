#pragma once

#include <baton/admin.h>
#include <baton/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Places in partitions, as the arguments of --from, --to, --before and --partition name them.
namespace baton::cli {

struct Position {
  enum class Kind : std::uint8_t { kEarliest, kLatest, kOffset, kTime };

  Kind kind = Kind::kEarliest;
  // The offset, or the time in milliseconds since 1970.
  std::int64_t value = 0;

  friend bool operator==(const Position&, const Position&) = default;
};

// "earliest", "latest", an offset, an ISO 8601 time, or a duration before `now`: "15m" or "15m ago".
std::optional<Position> parse_position(std::string_view text, TimestampMs now);

using PartitionOffsets = std::map<TopicPartition, Offset>;

// The offsets that a partition holds: from `start` up to, but not including, `end`.
struct OffsetRange {
  Offset start = 0;
  Offset end = 0;
};

using OffsetRanges = std::map<TopicPartition, OffsetRange>;

// The `chosen` ones of a topic's `count` partitions, or all if none are chosen. Throws for one that it lacks.
std::vector<TopicPartition> select_partitions(const std::string& topic, std::int32_t count,
                                              const std::vector<PartitionIndex>& chosen = {});

OffsetRanges look_up_ranges(Admin& admin, const std::vector<TopicPartition>& partitions,
                            IsolationLevel isolation = IsolationLevel::kReadCommitted);
// The same, but leaves out the partitions that are offline instead of waiting for them.
OffsetRanges look_up_online_ranges(Admin& admin, std::vector<TopicPartition> partitions);

// A number of 13 digits is a time as --json prints it, unless the partitions have offsets that large.
bool is_time(const Position& position, const OffsetRanges& ranges);

// Where the last `count` records of each range begin.
PartitionOffsets find_last(Admin& admin, std::int64_t count, const OffsetRanges& ranges,
                           IsolationLevel isolation);

// Where `position` is now in each partition of `ranges`. A time means the first record at or after it, or
// else the end. An offset outside a partition's range means the nearer end of it, with a warning.
PartitionOffsets resolve(Admin& admin, const Position& position, const OffsetRanges& ranges);

}  // namespace baton::cli
