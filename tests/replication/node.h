#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "broker/cluster/identity.h"
#include "broker/partitions/partition.h"
#include "broker/peers/peer_stream.h"
#include "broker/recovery/folder_state.h"
#include "broker/support/cluster_clock.h"
#include "tests/replication/surroundings.h"
#include "tests/support/storage/simulated_disk.h"

namespace baton::broker::simulation {

class TransactionService;

// A machine with a disk. While it is up, it runs the real log store, catalogue, controller and replica
// manager.
class Node {
 public:
  using FindNode = std::function<Node&(NodeId)>;

  Node(Surroundings& world, NodeId id, FindNode find_node);
  ~Node();

  NodeId id() const { return id_; }
  bool is_up() const { return run_ != nullptr; }
  // Whether it has a new disk, of which the metadata does not know yet.
  bool hides_a_wipe() const { return hides_a_wipe_; }

  // These do nothing if the node is up, or down, already.
  void start();
  void kill();
  void cut_power();
  void replace_disk();
  // As after SIGTERM, but it stays up.
  void begin_leaving();
  void pause();
  void resume();
  storage::test::SimulatedDisk& disk() { return *disk_; }

  // Null while the node does not serve the topic.
  std::shared_ptr<Partition> partition(PartitionIndex index) const;
  // Runs a client's request on the node's threads, unless it dies first.
  void serve(Task request);
  void serve_transactions(Callback<TransactionService&> request);
  // Whether this machine's disk has ever held the record that was written at `offset` in `epoch`.
  bool has_synced(PartitionIndex index, Offset offset, LeaderEpoch epoch);

  // In the first batch of its copy. Returns false if it has no such committed batch.
  bool flip_a_bit(const TopicId& topic, PartitionIndex index);
  void shift_clock(Millis by) { clock_shift_ = by; }
  // Nothing if the folder is as good as empty.
  std::optional<FolderState> stop_and_read_folder(const TopicId& topic);

 private:
  class Run;

  void note_synced();

  Surroundings& world_;
  const NodeId id_;
  const FindNode find_node_;
  NodeSettings settings_;
  std::unique_ptr<storage::test::SimulatedDisk> disk_ = std::make_unique<storage::test::SimulatedDisk>();
  Identity identity_;
  bool hides_a_wipe_ = false;
  std::map<PartitionIndex, std::set<std::pair<Offset, LeaderEpoch>>> synced_;
  Millis clock_shift_{};
  ClusterClock clock_{[this] {
    const TimestampMs now = world_.events.wall_time();
    return ClusterClock::Reading{now + clock_shift_.count(), Millis(now)};
  }};
  std::map<std::string, Entry> metadata_copy_;
  Revision metadata_revision_ = kAbsent;
  std::unique_ptr<Run> run_;
};

}  // namespace baton::broker::simulation
