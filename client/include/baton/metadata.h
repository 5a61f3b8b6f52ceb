#pragma once

#include <baton/types.h>

#include <string>
#include <vector>

// What more than one kind of client says about a cluster.
namespace baton {

struct Node {
  NodeId id = kNoNode;
  // HOST:PORT, as the node advertises it.
  std::string address;

  friend bool operator==(const Node&, const Node&) = default;
};

struct PartitionInfo {
  PartitionIndex partition = 0;
  NodeId leader = kNoNode;
  LeaderEpoch leader_epoch = kNoEpoch;
  std::vector<NodeId> replicas;
  std::vector<NodeId> in_sync_replicas;
};

// How a group shares its partitions out.
enum class GroupProtocol : std::uint8_t {
  kClassic,      // As in Kafka: a member assigns, and all take part in each rebalance.
  kIncremental,  // The coordinator assigns, and hands each partition over on its own.
};

// A group's place in a partition.
struct OffsetAndMetadata {
  // The next offset to read.
  Offset offset = kNoOffset;
  // The application's own note.
  std::string metadata{};
  // Of the last record read, if known.
  LeaderEpoch leader_epoch = kNoEpoch;

  friend bool operator==(const OffsetAndMetadata&, const OffsetAndMetadata&) = default;
};

// An offset that was looked up.
struct OffsetAndTimestamp {
  // kNoOffset if no record matches.
  Offset offset = kNoOffset;
  // kNoTimestamp for either end of a partition.
  TimestampMs timestamp = kNoTimestamp;
  LeaderEpoch leader_epoch = kNoEpoch;
};

// Which offset of a partition to look up.
struct OffsetSpec {
  enum class Kind : std::uint8_t { kLatest, kEarliest, kMaxTimestamp, kTimestamp };

  // The offset after the last committed record.
  static OffsetSpec latest() { return {Kind::kLatest}; }
  static OffsetSpec earliest() { return {Kind::kEarliest}; }
  // The record with the largest timestamp.
  static OffsetSpec max_timestamp() { return {Kind::kMaxTimestamp}; }
  // The first record stamped at or after `time`.
  static OffsetSpec for_timestamp(TimestampMs time) { return {Kind::kTimestamp, time}; }

  Kind kind = Kind::kLatest;
  TimestampMs timestamp = kNoTimestamp;
};

}  // namespace baton
