#pragma once

#include <baton/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "proto/consumer_protocol.h"
#include "proto/ids.h"
#include "proto/support/clock.h"
#include "proto/support/result.h"

// The records of __consumer_offsets; docs/groups.md has their layouts. A record without a value is a
// tombstone: it deletes what its key names.
namespace baton::offsets_topic {

// Rises with every rebalance of a classic group.
using Generation = std::int32_t;

// The numbers are stored.
enum class GroupState : std::uint8_t {
  kEmpty = 0,
  kPreparingRebalance = 1,   // Collecting joins.
  kCompletingRebalance = 2,  // Waiting for the leader's assignment.
  kStable = 3,
};

// In Kafka's spelling, such as "PreparingRebalance".
std::string_view to_string(GroupState state);

// An assignor that a member offers, with the member's subscription in that assignor's terms.
struct GroupProtocol {
  std::string name;
  std::string metadata;

  friend bool operator==(const GroupProtocol&, const GroupProtocol&) = default;
};

struct CommittedOffset {
  Offset offset = kNoOffset;  // The next record to read.
  LeaderEpoch leader_epoch = kNoEpoch;
  std::string metadata;
  TimestampMs commit_time = kNoTimestamp;
  TopicId topic_id;

  friend bool operator==(const CommittedOffset&, const CommittedOffset&) = default;
};

struct StoredGroup {
  GroupState state = GroupState::kEmpty;
  TimestampMs state_time = kNoTimestamp;  // When it entered `state`.
  Generation generation = 0;
  std::string protocol_type;
  std::string protocol_name;
  std::string leader_id;

  friend bool operator==(const StoredGroup&, const StoredGroup&) = default;
};

struct StoredMember {
  std::string instance_id;  // Empty unless the member is static.
  std::string client_id;
  std::string client_host;
  Millis session_timeout{};
  Millis rebalance_timeout{};
  std::vector<GroupProtocol> protocols;
  std::string assignment;

  friend bool operator==(const StoredMember&, const StoredMember&) = default;
};

// A topic as it was when a group began consuming it.
struct FirstSight {
  TopicId topic_id;
  std::int32_t partition_count = 0;
  TimestampMs time = kNoTimestamp;

  friend bool operator==(const FirstSight&, const FirstSight&) = default;
};

// Kafka's layout: key version 1, value version 4.
struct OffsetRecord {
  std::string group_id;
  TopicPartition where;
  std::optional<CommittedOffset> value;

  friend bool operator==(const OffsetRecord&, const OffsetRecord&) = default;
};

// A classic group, without its members. Key version 1000.
struct GroupRecord {
  std::string group_id;
  std::optional<StoredGroup> value;

  friend bool operator==(const GroupRecord&, const GroupRecord&) = default;
};

// One member of a classic group. Key version 1001.
struct MemberRecord {
  std::string group_id;
  std::string member_id;
  std::optional<StoredMember> value;

  friend bool operator==(const MemberRecord&, const MemberRecord&) = default;
};

// One topic that a group consumes. Key version 1002.
struct TopicRecord {
  std::string group_id;
  std::string topic;
  std::optional<FirstSight> value;

  friend bool operator==(const TopicRecord&, const TopicRecord&) = default;
};

using Record = std::variant<OffsetRecord, GroupRecord, MemberRecord, TopicRecord>;

struct EncodedRecord {
  std::string key;
  std::optional<std::string> value;
};

// A group id or a topic name must be shorter than 32 KiB.
EncodedRecord encode(const Record& record);

// Fails with kUnsupportedVersion for an unknown key or value version, and otherwise with kCorruptMessage.
Result<Record> decode(std::string_view key, std::optional<std::string_view> value);

// One printable line for people, such as "offset group=billing partition=orders/3 offset=42 ...".
std::string to_string(const Record& record);

}  // namespace baton::offsets_topic
