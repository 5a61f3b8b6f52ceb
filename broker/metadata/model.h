#pragma once

#include <baton/view.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "broker/metadata/mirror_model.h"
#include "broker/metadata/store.h"
#include "broker/settings/group_settings.h"

// What the cluster knows about its nodes and topics.
namespace baton::broker {

struct ClusterRecord {
  // Whether `later` is this record with at most a higher feature level, so that the metadata goes on from it.
  bool is_continued_by(const ClusterRecord& later) const {
    return later.id == id && later.recovery_count == recovery_count && later.level >= level &&
           !later.importing;
  }

  Uuid id;
  bool importing = false;
  FeatureLevel level = kLevelOfRelease01;
  // How often the metadata has been rebuilt from the data folders, and the revision of the last such copy.
  std::int32_t recovery_count = 0;
  Revision recovered_revision = kAbsent;
};

// Where clients reach one listener of a node.
struct Endpoint {
  // The door that nodes use among themselves.
  static constexpr std::string_view kGrpcDoor = "grpc";
  static constexpr std::string_view kKafkaDoor = "kafka";
  static constexpr std::string_view kHttpDoor = "http";

  std::string door;
  std::string listener;  // The listener's name.
  std::string host;
  std::uint16_t port = 0;
};

// Counts the times that a node's disk may have lost what it had. It starts at 1.
using Incarnation = std::int32_t;
// No node has it, so it marks a copy that cannot be trusted.
inline constexpr Incarnation kUntrusted = 0;

// Counts a node's starts. A node leads only under epochs chosen for its present run, since it may have
// handed out records that it lost when it stopped.
using Run = std::int64_t;
inline constexpr Run kNoRun = 0;

// A node that has joined the cluster, whether or not it is live.
struct Member {
  Uuid disk;
  Run run = kNoRun;
  Incarnation incarnation = kUntrusted;
  // The first incarnation of this disk. Those since then ended only by unclean stops.
  Incarnation disk_since = kUntrusted;
  bool draining = false;  // It gets no new replicas.
  Revision revision = kAbsent;
  // As of its last start.
  NodeRelease release{};
  std::string rack{};
};

// A live node.
struct NodeInfo {
  enum class Phase : std::uint8_t { kStarting, kServing, kLeaving };

  // Null if the node has no such listener.
  const Endpoint* find(std::string_view door, std::string_view listener) const;

  NodeId id = kNoNode;
  std::vector<Endpoint> endpoints;
  Phase phase = Phase::kServing;
  std::vector<NodeId> unreachable{};  // Those whose advertised addresses it cannot reach.
  Millis lease_time{};                // 0 from a node of 0.1.0.
};

// One disk's copy of a partition.
struct Replica {
  NodeId node = kNoNode;
  Incarnation incarnation = kUntrusted;

  friend bool operator==(const Replica&, const Replica&) = default;
};

// This process.
struct Self {
  Replica replica;
  Run run = kNoRun;
};

bool has_node(const std::vector<NodeId>& nodes, NodeId node);

struct PartitionState {
  // The replicas, and then the nodes that they are moving to.
  std::vector<NodeId> holders() const;
  bool is_held_by(NodeId node) const;
  // Where the replicas will be once any move has ended.
  const std::vector<NodeId>& destination() const { return target.empty() ? replicas : target; }
  // Where they were before it began.
  std::vector<NodeId> origin() const;
  bool is_in_sync(const Replica& replica) const;
  // What min.insync.replicas comes to here. As in Kafka, more than the replicas means all of them.
  std::size_t quorum(std::int32_t min_in_sync_replicas) const;

  // Starts, redirects or, given its origin(), cancels a move. The controller finishes it.
  void move_to(std::vector<NodeId> nodes);
  // Makes the target the replicas. If the leader is not among them, the partition has none.
  void finish_move();

  friend bool operator==(const PartitionState&, const PartitionState&) = default;

  NodeId leader = kNoNode;
  Run leader_run = kNoRun;
  LeaderEpoch leader_epoch = 0;
  std::vector<NodeId> replicas;   // The preferred leader first.
  std::vector<Replica> in_sync;   // Each holds every committed record, unless its incarnation has ended.
  std::vector<NodeId> target;     // Empty unless the partition is moving.
  std::vector<NodeId> erasing;    // They must delete a former copy before they may make another.
  std::vector<NodeId> interim{};  // Those of `replicas` that an unfinished move has added.
};

// A report lists at most this many partitions. Its counts cover them all.
inline constexpr std::size_t kMaxListedPartitions = 1000;

// Consecutive partitions that share one key of the store.
struct PartitionPage {
  static constexpr std::int32_t kCapacity = 128;

  std::vector<PartitionState> partitions;
  Revision revision = kAbsent;
};

// One topic at one moment. Shared and immutable: a change makes a new one, which shares the unchanged pages.
struct TopicInfo {
  bool has_partition(PartitionIndex index) const { return index >= 0 && index < partition_count; }

  const PartitionState& partition(PartitionIndex index) const {
    const PartitionIndex stored = view ? index / view->lanes : index;
    return pages[static_cast<std::size_t>(stored / PartitionPage::kCapacity)]
        ->partitions[static_cast<std::size_t>(stored % PartitionPage::kCapacity)];
  }

  std::int32_t replica_count() const { return static_cast<std::int32_t>(partition(0).destination().size()); }

  // Whether a mirror has it, so that nobody else may change it.
  bool is_mirrored() const { return mirror && mirror->phase != MirrorLink::Phase::kPromoted; }

  // Gives a view the partitions that its source has now.
  void follow(const TopicInfo& source) {
    pages = source.pages;
    partition_count = source.partition_count * view->lanes;
  }

  std::string name;
  TopicId id;
  std::int32_t partition_count = 0;
  SettingMap settings;  // Only those given for this topic.
  Revision revision = kAbsent;
  std::vector<std::shared_ptr<const PartitionPage>> pages;
  // What the settings of a view say. Its pages are its source's, and its partitions are their lanes.
  std::optional<ViewDefinition> view{};
  std::optional<MirrorLink> mirror{};
};

using TopicPtr = std::shared_ptr<const TopicInfo>;

// The failure for a name that no topic has: kInvalidTopicException if none could.
std::unexpected<Failure> no_such_topic(std::string_view name);

// Fails with kUnknownTopicId if `expected` is neither nil nor the topic's id.
Status check_topic_id(const TopicInfo& topic, const TopicId& expected);

// Fails with kUnknownTopicOrPartition unless the topic has the partition.
Status check_partition(const TopicInfo& topic, PartitionIndex index);

// Fails for a topic that only Baton may write to or reshape.
Status refuse_internal_topic(std::string_view name);

// Fails for a view, with `consequence` as the end of the sentence.
Status refuse_view(const TopicInfo& topic, ErrorCode code, std::string_view consequence);

// Fails for a topic that a mirror has.
Status refuse_mirrored(const TopicInfo& topic, ErrorCode code);
std::unexpected<Failure> mirrored_failure(std::string_view topic, ErrorCode code);

// One topic or view that a queue reads. The queue also reads any later topic of that name.
struct QueueTopic {
  friend bool operator==(const QueueTopic&, const QueueTopic&) = default;

  Uuid id;  // New each time that the topic is added, so that the queue starts afresh.
  // As they were then. Nil and 0 if the topic did not exist.
  TopicId topic_id;
  std::int32_t partition_count = 0;
};

struct QueueDefinition {
  friend bool operator==(const QueueDefinition&, const QueueDefinition&) = default;

  std::map<std::string, QueueTopic, std::less<>> topics;
  bool is_paused = false;
};

// A queue, or the settings of a group that is none. Shared and immutable.
struct GroupInfo {
  std::string name;
  SettingMap settings{};  // Only those given for this group.
  GroupConfig config;
  std::optional<QueueDefinition> queue{};
  Revision revision = kAbsent;
};

using GroupPtr = std::shared_ptr<const GroupInfo>;

std::unexpected<Failure> no_such_queue(std::string_view name);

// What a node has said of its time: as stored, since 1970; in the catalogue, less this node's uptime when it
// heard.
struct ClockReport {
  Millis sure{};
  Millis wall{};
};

// How far the nodes have reserved producer ids.
struct ProducerIdBlocks {
  ProducerId next = 0;
  Revision revision = kAbsent;
};

// Keeps a name from being given to an automatically created topic.
struct AutoCreationBan {
  std::string reason;  // Continues "since".
  TimestampMs asked_at = kNoTimestamp;
  Revision revision = kAbsent;
};

// An id that no topic has, whose pages or folders may remain.
struct Leftovers {
  TopicId id;
  std::string topic;
  std::vector<NodeId> nodes;  // Those that have yet to clear their part.
  Revision revision = kAbsent;
};

}  // namespace baton::broker
