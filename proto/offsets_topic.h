#pragma once

#include <baton/group_state.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"
#include "base/result.h"
#include "proto/consumer_protocol.h"

// The records of __consumer_offsets; docs/groups.md has their layouts. A record without a value is a
// tombstone: it deletes what its key names.
namespace baton::offsets_topic {

// Rises with every rebalance of a classic group. An incremental group calls it an epoch, and raises it
// whenever it grants partitions.
using Generation = std::int32_t;

// The numbers are stored.
enum class GroupType : std::uint8_t { kClassic = 0, kIncremental = 1 };

// "classic" or "incremental".
std::string_view to_string(GroupType type);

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

// A commit that takes effect only if its transaction does.
struct PendingOffset {
  CommittedOffset committed;
  // Higher for a later commit to the same partition, which wins whichever transaction ends first.
  std::int64_t serial = 0;

  friend bool operator==(const PendingOffset&, const PendingOffset&) = default;
};

// The last of a producer's transactions to end in one partition of the offsets topic.
struct LastTransaction {
  std::int32_t number = 0;
  TimestampMs end_time = kNoTimestamp;

  friend bool operator==(const LastTransaction&, const LastTransaction&) = default;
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
  // The generation that the member goes by, if the group has begun a later one without having it join.
  std::optional<Generation> kept_generation{};

  friend bool operator==(const StoredMember&, const StoredMember&) = default;
};

// A topic as it was when a group began consuming it.
struct FirstSight {
  TopicId topic_id;
  std::int32_t partition_count = 0;
  TimestampMs time = kNoTimestamp;

  friend bool operator==(const FirstSight&, const FirstSight&) = default;
};

struct StoredIncrementalGroup {
  Generation epoch = 0;
  Generation classic_generation = 0;       // What its classic members are told. It never changes.
  TimestampMs empty_since = kNoTimestamp;  // Unless it has members.
  bool paused = false;

  friend bool operator==(const StoredIncrementalGroup&, const StoredIncrementalGroup&) = default;
};

// A member of an incremental group.
struct StoredParticipant {
  // How it hears of changes. The numbers are stored.
  enum class Kind : std::uint8_t { kStream = 0, kHeartbeat = 1, kClassic = 2 };

  Kind kind = Kind::kStream;
  StoredMember profile;  // It has protocols only if the member is classic, and never an assignment.
  std::vector<std::string> topics;
  std::string pattern;
  std::string assignor;  // Empty if it has no preference.
  // It has been told of the grants up to this epoch. A stream is told of each at once, and keeps 0.
  Generation epoch = 0;
  Generation previous_epoch = 0;
  bool parked = false;  // A static member that has stopped, and keeps its partitions for its session.
  // If there is one, the pattern matches only topics that this user may describe from the member's host.
  std::string pattern_user{};

  friend bool operator==(const StoredParticipant&, const StoredParticipant&) = default;
};

// Who may consume a partition.
struct StoredGrant {
  std::string member_id;
  Generation epoch = 0;
  TopicId topic_id;
  bool revoked = false;     // The member has been asked to release it.
  bool superseded = false;  // An administrator has moved the offset, so the member's commits are dropped.

  friend bool operator==(const StoredGrant&, const StoredGrant&) = default;
};

// One partition that changed hands. A member id is empty for nobody.
struct PartitionMove {
  TopicPartition where;
  std::string from;
  std::string to;
  Millis waited{};  // From when `from` was told to stop, or was last heard, until `to` was told to start.

  friend bool operator==(const PartitionMove&, const PartitionMove&) = default;
};

// One entry of a group's history. Its lists are cut short; the counts are whole.
struct Rebalance {
  std::int64_t number = 0;
  GroupType type = GroupType::kClassic;
  TimestampMs start_time = kNoTimestamp;
  std::optional<Millis> duration;  // Nothing while it lasts, or if its coordinator stopped meanwhile.
  std::int32_t member_count = 0;
  std::vector<std::string> causes;
  std::int32_t cause_count = 0;
  std::vector<PartitionMove> moves;
  std::int32_t move_count = 0;
  Millis longest_wait{};

  friend bool operator==(const Rebalance&, const Rebalance&) = default;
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

// An incremental group, without its members. Key version 1003.
struct IncrementalGroupRecord {
  std::string group_id;
  std::optional<StoredIncrementalGroup> value;

  friend bool operator==(const IncrementalGroupRecord&, const IncrementalGroupRecord&) = default;
};

// One member of an incremental group. Key version 1004.
struct ParticipantRecord {
  std::string group_id;
  std::string member_id;
  std::optional<StoredParticipant> value;

  friend bool operator==(const ParticipantRecord&, const ParticipantRecord&) = default;
};

// One partition of an incremental group. Key version 1005.
struct GrantRecord {
  std::string group_id;
  TopicPartition where;
  std::optional<StoredGrant> value;

  friend bool operator==(const GrantRecord&, const GrantRecord&) = default;
};

// One entry of a group's history. Key version 1006.
struct RebalanceRecord {
  std::string group_id;
  std::int64_t number = 0;
  std::optional<Rebalance> value;

  friend bool operator==(const RebalanceRecord&, const RebalanceRecord&) = default;
};

// One offset in an open transaction. Key version 1007.
struct PendingOffsetRecord {
  std::string group_id;
  TopicPartition where;
  ProducerId producer_id = kNoProducer;
  std::optional<PendingOffset> value;

  friend bool operator==(const PendingOffsetRecord&, const PendingOffsetRecord&) = default;
};

// It takes the place of a marker, and belongs to no group. Key version 1008.
struct ProducerRecord {
  ProducerId producer_id = kNoProducer;
  std::optional<LastTransaction> value;

  friend bool operator==(const ProducerRecord&, const ProducerRecord&) = default;
};

using Record =
    std::variant<OffsetRecord, GroupRecord, MemberRecord, TopicRecord, IncrementalGroupRecord,
                 ParticipantRecord, GrantRecord, RebalanceRecord, PendingOffsetRecord, ProducerRecord>;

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
