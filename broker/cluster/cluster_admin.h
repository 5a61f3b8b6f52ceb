#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "broker/cluster/requests.h"
#include "broker/metadata/writer.h"
#include "broker/planning/moves.h"

namespace baton::broker {

struct MoveOptions {
  // Becomes the cluster's move rate. 0 is no limit.
  std::uint64_t bytes_per_second = std::uint64_t{50} << 20;
  bool validate_only = false;
};

struct Balancing {
  MoveOptions options;
  std::optional<std::int32_t> replicas{};
  // Those that get `replicas`. None means all but the internal ones.
  std::vector<std::string> topics{};
};

struct PlannedMove {
  TopicPartition where;
  moves::Replicas from;
  moves::Replicas to;
};

struct MovePlan {
  std::int64_t moved = 0;           // Partitions that go to other nodes.
  std::int64_t copies = 0;          // The new replicas that this takes.
  std::int64_t reordered = 0;       // Partitions that only get another preferred leader.
  std::vector<PlannedMove> listed;  // Up to kMaxListedPartitions of both kinds, in that order.
  Revision revision = kAbsent;      // By which it was stored.
};

// What an operator asks of the cluster as a whole, on any node. It only sets the partitions' targets: their
// replicas and the controller carry the moves out. Plans start from where the moves under way will end, so a
// request that is repeated adds nothing, and one that failed halfway is completed.
//
// Thread-safe. No call blocks, and callbacks run on any thread.
class ClusterAdmin {
 public:
  explicit ClusterAdmin(const MetadataAccess& metadata) : catalog_(metadata.catalog), writer_(metadata) {}

  // Changes nothing if the node is unknown, or one of its replicas has nowhere to go.
  void drain(NodeId node, MoveOptions options, Callback<Result<MovePlan>> done);
  void undrain(NodeId node, Callback<Status> done) { set_draining(node, false, std::move(done)); }
  void balance(Balancing request, Callback<Result<MovePlan>> done);
  void cancel_moves(bool validate_only, Callback<Result<MovePlan>> done);
  // Each succeeds or fails alone. The move rate stays as it is.
  void reassign(std::vector<Reassignment> wanted, Callback<Result<Each<void>>> done);
  void list_moves(PartitionSelection selection, Callback<Result<MovingPartitions>> done);
  void set_move_rate(std::uint64_t bytes_per_second, Callback<Status> done);

 private:
  class Draft;

  Result<Draft> draft_drain(NodeId node) const;
  Result<Draft> draft_balance(const Balancing& request) const;
  void carry_out(Result<Draft> draft, const MoveOptions& options, Callback<Result<MovePlan>> done);
  void set_draining(NodeId node, bool draining, Callback<Status> done);

  const Catalog& catalog_;
  MetadataWriter writer_;
};

}  // namespace baton::broker
