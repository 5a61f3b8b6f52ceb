#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"
#include "base/result.h"
#include "base/server/executor.h"
#include "proto/offsets_topic.h"
#include "proto/transaction_marker.h"

// What the front doors ask of the coordinator, and its answers. An empty string stands for Kafka's null.
namespace baton::coordinator {

using offsets_topic::CommittedOffset;
using offsets_topic::Generation;
using offsets_topic::GroupProtocol;
using offsets_topic::GroupType;
using offsets_topic::Rebalance;

struct FetchedOffset;
struct GroupDescription;
struct GroupSummary;
struct HeartbeatReply;
struct JoinReply;
struct SyncReply;

// Each request names the type of its reply.
template <typename Request>
using ReplyCallback = Callback<Result<typename Request::Reply>>;

// One outcome for each member or partition of a request, in the request's order.
using Outcomes = std::vector<Status>;

// Who is calling. A stale caller gets kUnknownMemberId, kFencedInstanceId or kIllegalGeneration; if it was
// removed lately, the message says why.
struct Caller {
  std::string member_id;
  std::string instance_id;
  Generation generation = kNoGeneration;
};

// Answered when the rebalance has collected its joins.
struct JoinRequest {
  using Reply = JoinReply;
  std::string group_id;
  std::string member_id;    // Empty on a first join.
  std::string instance_id;  // Makes the member static.
  std::string client_id;
  std::string client_host;
  Millis session_timeout{};
  Millis rebalance_timeout{};  // Zero or less means the session timeout.
  std::string protocol_type;
  std::vector<GroupProtocol> protocols;  // The most preferred first.
  std::string reason;                    // The client's own words, for the log.
  // Whether the client understands JoinReply::member_id_required: JoinGroup 4 and later.
  bool supports_member_id_required = true;
  // Whether the client understands JoinReply::skip_assignment: JoinGroup 9 and later.
  bool supports_skip_assignment = true;
  // The member offers only kCooperativeAssignor, and its client is known to be safe with held syncs, which
  // ClassicGroup describes.
  bool may_hold_sync = false;
  // A newcomer with this client sends a heartbeat as soon as its first sync is answered.
  bool heartbeats_at_once = false;
};

struct JoinedMember {
  std::string member_id;
  std::string instance_id;
  std::string metadata;  // For the chosen protocol.
};

struct JoinReply {
  // The caller has not joined yet, and must ask again with `member_id`. Doors send this as the error
  // kMemberIdRequired together with that id.
  bool member_id_required = false;
  std::string member_id;
  Generation generation = kNoGeneration;
  std::string protocol_type;
  std::string protocol_name;
  std::string leader_id;
  bool skip_assignment = false;       // The leader must sync without assigning: the old assignment stands.
  std::vector<JoinedMember> members;  // Only for the leader.
};

struct MemberAssignment {
  std::string member_id;
  std::string assignment;
};

// Answered when the leader's assignment is committed.
struct SyncRequest {
  using Reply = SyncReply;
  std::string group_id;
  Caller caller;
  std::string protocol_type;                  // Checked unless empty.
  std::string protocol_name;                  // Checked unless empty.
  std::vector<MemberAssignment> assignments;  // Only from the leader.
};

struct SyncReply {
  std::string protocol_type;
  std::string protocol_name;
  std::string assignment;
};

// Fails with kRebalanceInProgress when the member must join again.
struct HeartbeatRequest {
  using Reply = HeartbeatReply;
  std::string group_id;
  Caller caller;
};

// What a door needs in order to hold a heartbeat's answer back until there is news.
struct HeartbeatReply {
  Millis session_timeout{};
  bool may_be_held = false;
};

// A member cannot wait for an answer that is held back. If it is that to a sync, it is given now.
struct EndHoldRequest {
  using Reply = void;
  std::string group_id;
  std::string member_id;
  // The client has closed its connection, perhaps after a timeout, so nothing of its is held for a long
  // while.
  bool hung_up = false;
};

// Answered with kRebalanceInProgress as soon as a classic member must join again, or with success when the
// member's next such request takes its place. It is no sign of life.
struct AwaitRebalanceRequest {
  using Reply = void;
  std::string group_id;
  Caller caller;
};

// What a door has seen of a member's connection, for consumer.disconnect.grace.ms. It is not answered.
struct ConnectionNews {
  enum class Event : std::uint8_t { kUsed, kClosedByClient, kClosedByNode };

  std::string group_id;
  std::string member_id;
  Instant connection;  // When it was opened, which tells it from the member's others.
  Event event = Event::kUsed;
};

// Either id will do. If both are given, they must belong together.
struct LeavingMember {
  std::string member_id;
  std::string instance_id;
  std::string reason;  // The client's own words, for the log.
};

struct LeaveRequest {
  using Reply = Outcomes;
  std::string group_id;
  std::vector<LeavingMember> members;
  bool eviction = false;       // An administrator is asking. Implied for a member named only by instance id.
  bool disconnection = false;  // Their grace has run out. Static members stay.
};

struct PartitionCommit {
  TopicPartition where;
  TopicId topic_id;  // Unless nil, the commit fails with kUnknownTopicId if the topic has another id.
  Offset offset = kNoOffset;
  LeaderEpoch leader_epoch = kNoEpoch;
  std::string metadata;
};

// The open transaction of a producer, which its coordinator has said includes the group.
struct VerifiedTransaction {
  ProducerId producer_id = kNoProducer;
  TransactionNumber number = kNoTransaction;
};

// With a negative generation the group must have no members, and is created if need be. That is how
// administrators and consumers with a manual assignment commit. Some of those give a member id all the same.
//
// A member of an incremental group gives its latest epoch as the generation. A partition that it does not
// hold, or got after that epoch, fails with kStaleMemberEpoch (kRebalanceInProgress if the member is
// classic).
struct CommitRequest {
  using Reply = Outcomes;
  std::string group_id;
  Caller caller;
  std::vector<PartitionCommit> offsets;
  // Lets an administrator commit to a live incremental group, whose members then start again from there.
  bool is_seek = false;
  // The offsets are pending until this transaction ends. Such a commit needs no member, since older clients
  // cannot name one, and a stale member gets kIllegalGeneration.
  VerifiedTransaction transaction{};
  // Java's consumers before 2.2 commit under the empty id if they were given none.
  bool may_lack_group_id = false;
};

// An unknown group has no offsets; that is not an error.
struct FetchOffsetsRequest {
  using Reply = std::vector<FetchedOffset>;
  std::string group_id;
  std::optional<std::vector<TopicPartition>> partitions;  // Without it, all that have a commit, sorted.
  // The caller is about to consume `partitions`, so the group notes how many each topic has, unless it has
  // before.
  bool consuming = false;
  // Without `partitions`, it adds those whose only offset is in an open transaction.
  bool with_pending = false;
};

struct FetchedOffset {
  TopicPartition where;
  CommittedOffset committed;  // Its offset is kNoOffset if there is no commit.
  bool added_later = false;   // It has no commit, and was added after the group began consuming its topic.
  ProducerId pending_for = kNoProducer;  // A transaction of this producer may be about to change it.
};

using FetchedOffsets = std::vector<FetchedOffset>;

// A partition of a topic that a member subscribes to fails with kGroupSubscribedToTopic.
struct DeleteOffsetsRequest {
  using Reply = Outcomes;
  std::string group_id;
  std::vector<TopicPartition> partitions;
};

struct ListGroupsRequest {
  using Reply = std::vector<GroupSummary>;
  std::vector<GroupState> states;  // Empty means any.
};

struct GroupSummary {
  std::string group_id;
  GroupState state = GroupState::kEmpty;
  std::string protocol_type;  // Empty if the group has only ever held offsets.
  std::size_t member_count = 0;
  GroupType type = GroupType::kClassic;
};

// Sorted by group id.
using GroupSummaries = std::vector<GroupSummary>;

// Fails with kGroupIdNotFound for an unknown group.
struct DescribeGroupRequest {
  using Reply = GroupDescription;
  std::string group_id;
};

struct MemberDescription {
  std::string member_id;
  std::string instance_id;
  std::string client_id;
  std::string client_host;
  std::string subscription;  // Its metadata for the group's protocol, or else for its first choice.
  std::string assignment;    // During a rebalance, the last one that it was given.
  Millis session_timeout{};
  Millis rebalance_timeout{};
  // Each is kNoTimestamp if there has been none since this node loaded the group. A join or a sync counts
  // as a heartbeat.
  TimestampMs last_heartbeat_time = kNoTimestamp;
  TimestampMs last_commit_time = kNoTimestamp;
  // The group is waiting for its join, for its assignment if it leads, or for it to release a partition.
  bool holds_up_rebalance = false;

  // Only in an incremental group, where the two byte strings above are in the consumer protocol's form.
  bool is_classic = true;
  Generation epoch = kNoGeneration;
  std::vector<std::string> named_topics{};
  std::string pattern{};
  std::vector<TopicPartition> target{};     // What it is to have once the hand-offs are over.
  std::vector<TopicPartition> releasing{};  // The part of its assignment that it has been asked for.
};

struct GroupDescription {
  std::string group_id;
  GroupState state = GroupState::kEmpty;
  TimestampMs state_time = kNoTimestamp;  // When it entered `state`.
  std::string protocol_type;
  std::string protocol_name;
  Generation generation = 0;
  std::string leader_id;
  std::string rebalance_reason;            // What began the latest rebalance, if this node saw it.
  std::vector<MemberDescription> members;  // Sorted by member id.
  GroupType type = GroupType::kClassic;
  bool paused = false;
  // Its members need their own assignor, so the coordinator cannot assign for them.
  bool assigns_itself = false;
};

// What the members of a group of consumers subscribe to, sorted. It takes the coordinator far less time than
// a description, during which the group's hand-offs would wait. Fails with kGroupIdNotFound.
struct SubscribedTopicsRequest {
  using Reply = std::vector<std::string>;
  std::string group_id;
};

// The latest rebalances, oldest first. Fails with kGroupIdNotFound.
struct HistoryRequest {
  using Reply = std::vector<Rebalance>;
  std::string group_id;
};

// A paused group's members release their partitions, and get none until it is resumed. Fails with
// kGroupIdNotFound, or kInconsistentGroupProtocol for a classic group that has members.
struct PauseRequest {
  using Reply = void;
  std::string group_id;
  bool paused = true;
};

// Deletes a group with its offsets. Fails with kGroupIdNotFound or kNonEmptyGroup.
struct DeleteGroupRequest {
  using Reply = void;
  std::string group_id;
};

}  // namespace baton::coordinator
