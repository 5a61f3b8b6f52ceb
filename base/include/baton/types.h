#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace baton {

// A record's position in its partition.
using Offset = std::int64_t;

// Milliseconds since 1970-01-01 UTC.
using TimestampMs = std::int64_t;

// A partition's number within its topic, from 0.
using PartitionIndex = std::int32_t;

using NodeId = std::int32_t;

// Rises whenever a partition's leader is chosen.
using LeaderEpoch = std::int32_t;

inline constexpr Offset kNoOffset = -1;
inline constexpr TimestampMs kNoTimestamp = -1;
inline constexpr NodeId kNoNode = -1;
inline constexpr LeaderEpoch kNoEpoch = -1;

struct TopicPartition {
  std::string topic;
  PartitionIndex partition = 0;

  friend auto operator<=>(const TopicPartition&, const TopicPartition&) = default;
};

// As in "orders/3".
inline std::string to_string(const TopicPartition& where) {
  return where.topic + "/" + std::to_string(where.partition);
}

// The numbers are those stored in a record batch.
enum class Compression : std::uint8_t { kNone = 0, kGzip = 1, kSnappy = 2, kLz4 = 3, kZstd = 4 };

// Who set a record's timestamp: its producer, or the broker that stored it.
enum class TimestampType : std::uint8_t { kCreateTime, kLogAppendTime };

}  // namespace baton

template <>
struct std::hash<baton::TopicPartition> {
  std::size_t operator()(const baton::TopicPartition& where) const noexcept {
    return (std::hash<std::string>{}(where.topic) * 31) + static_cast<std::size_t>(where.partition);
  }
};
