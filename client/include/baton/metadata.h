#pragma once

#include <baton/types.h>

#include <cstdint>
#include <map>
#include <optional>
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

// Which records of transactions a reader sees.
enum class IsolationLevel : std::uint8_t {
  kReadCommitted,    // Those of committed transactions. The reader stops where the oldest open one begins.
  kReadUncommitted,  // All, at once, even if their transactions abort.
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

// For each partition, the next offset to read: that of the last finished record, plus one.
using Offsets = std::map<TopicPartition, OffsetAndMetadata>;

// Who a consumer is in its group, for Producer::send_offsets_to_transaction(). With only `group` set, it
// stands for a reader that is no member, which may commit while the group has none.
struct ConsumerGroupMetadata {
  std::string group;
  std::string member_id{};
  std::int32_t generation = -1;
  std::optional<std::string> instance_id{};
  // The id of the topic that each partition's records came from. It keeps their offsets out of a topic that
  // has been deleted and made again.
  std::map<TopicPartition, std::string> topic_ids{};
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

  // The offset after the last record that the reader may see.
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
