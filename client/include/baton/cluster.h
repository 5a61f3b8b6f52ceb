#pragma once

#include <baton/metadata.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What Admin says about a cluster's health, and about moving replicas between its nodes.
namespace baton {

enum class NodeState : std::uint8_t { kDown, kStarting, kServing, kLeaving, kUnreachable };

// Such as "serving".
std::string_view to_string(NodeState state);

// Records that are damaged or missing on one node.
struct DamagedRange {
  TopicPartition where;
  Offset first_offset = 0;
  Offset last_offset = 0;
  // No other replica has a sound copy. Otherwise a repair is pending.
  bool lost = false;
};

// What a node knows of the soundness of its replicas.
struct DiskStatus {
  bool scrubbing = false;
  // Of the scrub that is running, or else of the last. The total is what the node held when that began.
  std::uint64_t scrubbed_bytes = 0;
  std::uint64_t total_bytes = 0;
  // Segments that it could not read, and partitions that were offline.
  std::int64_t unreadable_count = 0;
  std::optional<TimestampMs> last_scrub{};
  // Ranges that it has repaired since it started.
  std::int64_t repaired_count = 0;
  // Up to 1,000 of the ranges that are damaged now, and how many there are in all.
  std::vector<DamagedRange> damage{};
  std::int64_t damaged_count = 0;
};

struct NodeStatus {
  NodeId id = kNoNode;
  // Empty if the node is down.
  std::string address;
  NodeState state = NodeState::kDown;
  // It gets no new replicas.
  bool draining = false;
  // Copies that it holds or is making.
  std::int64_t replica_count = 0;
  std::int64_t leader_count = 0;
  // The release that it last started with. Empty if the node that answered is of 0.1.0, and cannot tell.
  std::string version{};
  // The highest feature level that that release supports.
  std::int32_t feature_level = 0;
  // Nothing if the node did not answer.
  std::optional<DiskStatus> disk{};
  // Its zone, from broker.rack. Empty if it has none.
  std::string rack{};
};

struct PartitionStatus {
  TopicPartition where;
  // kNoNode if the partition is offline.
  NodeId leader = kNoNode;
  std::vector<NodeId> replicas;
  std::vector<NodeId> in_sync_replicas;
  // Empty unless it is moving.
  std::vector<NodeId> target;
  // Whether it takes writes with acks=all.
  bool writable = false;
};

// One thing that is wrong with the cluster.
struct ClusterProblem {
  // Such as "disk_full". Later releases may add kinds.
  std::string kind;
  // kNoNode if it concerns no one node.
  NodeId node = kNoNode;
  // These two are for people.
  std::string cause;
  std::string remedy;
};

struct ClusterStatus {
  std::string cluster_id;
  NodeId controller = kNoNode;
  // Rises with each change to the metadata.
  std::int64_t revision = 0;
  // Every node that has joined, by id, except those that were drained and then stopped.
  std::vector<NodeStatus> nodes;

  std::int64_t partition_count = 0;
  // Without a leader.
  std::int64_t offline_count = 0;
  // Offline, or unable to commit a write now.
  std::int64_t unwritable_count = 0;
  // With a replica that is down or behind.
  std::int64_t under_replicated_count = 0;
  std::int64_t moving_count = 0;
  // Up to 1,000 of the partitions that those four count, the worst first, and how many there are in all.
  std::vector<PartitionStatus> unsettled;
  std::int64_t unsettled_count = 0;

  // From each node. 0 is no limit.
  std::uint64_t move_bytes_per_second = 0;
  // The least level that every node supports, which decides what may be stored. It only rises.
  std::int32_t feature_level = 0;
  std::vector<ClusterProblem> problems{};
};

struct MoveOptions {
  // The most that each node sends for moves, including those under way. 0 is no limit.
  std::uint64_t bytes_per_second = std::uint64_t{50} << 20;
  // Plans the moves, and changes nothing.
  bool dry_run = false;
};

// Both lists have the preferred leader first.
struct PartitionMove {
  TopicPartition where;
  std::vector<NodeId> from;
  std::vector<NodeId> to;
};

struct MovePlan {
  // Partitions that go to other nodes, and the new replicas that this takes.
  std::int64_t move_count = 0;
  std::int64_t copy_count = 0;
  // Partitions that only get another preferred leader.
  std::int64_t leader_change_count = 0;
  // Up to 1,000 of both kinds, in that order.
  std::vector<PartitionMove> moves;
  // A ClusterStatus of at least this revision knows of the plan.
  std::int64_t revision = 0;
};

}  // namespace baton
