#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "base/server/failure_log.h"
#include "broker/metadata/writer.h"
#include "broker/partitions/partition_table.h"
#include "broker/replication/feed.h"
#include "broker/replication/leader_link.h"
#include "broker/replication/move_limiter.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {

// Owns this node's partitions, and carries out what they need in a cluster: it copies those that the node
// follows, feeds their followers, tidies their logs, and writes their proposals to the metadata. Thread-safe,
// and only stop_tidying() blocks.
class ReplicaManager final : Partition::Observer {
 public:
  // As in Executors.
  struct Threads {
    Scheduler& timers;
    Scheduler& appends;
    Executor& disk;
    Scheduler& maintenance;
  };

  // The references must outlive it, and its threads must have stopped before it is destroyed.
  struct Dependencies {
    Self self;
    const NodeSettings& settings;
    MetadataAccess metadata;
    storage::LogStore& logs;
    Threads threads;
    PeerStream::Open open_stream;
    // Another node knows of a later epoch than this one does.
    std::function<void()> on_outdated;
    // As in Partition::Observer.
    std::function<void(const Partition&)> on_role_changed;
    std::function<void(const Partition&)> on_copy_committed;
    std::function<void(Partition&)> on_damage;
  };

  explicit ReplicaManager(Dependencies dependencies);

  PartitionTable& partitions() { return partitions_; }
  Scheduler& threads() const { return dependencies_.threads.appends; }
  // For another node that copies from this one.
  std::shared_ptr<Feed> open_feed(std::shared_ptr<Executor> loop, std::function<void()> on_news);
  void on_roster_changed();

  // The leaders that this node cannot copy from, and why.
  std::map<NodeId, Failure> failing_links();
  // Waits for the copy that is being erased or trimmed, and leaves the others for the next start.
  void stop_tidying() { tidying_.close(); }

 private:
  using Proposers = std::map<PartitionId, std::shared_ptr<Partition>>;

  void on_role_changed(Partition& partition) override;
  void on_proposal(Partition& partition) override;
  void on_copy_changed(Partition& partition) override;
  void on_copy_committed(Partition& partition) override { dependencies_.on_copy_committed(partition); }
  void on_damage(Partition& partition) override { dependencies_.on_damage(partition); }

  LeaderLink& link_to(NodeId leader);  // Call it with the mutex held.
  void tidy_soon(Partition& partition);
  void trim(const std::shared_ptr<Partition>& partition, Offset start);
  void check_later();
  void check_partitions();
  void write_proposals();
  MetadataWriter::Steps plan_proposals(const Proposers& proposers) const;

  const Dependencies dependencies_;
  const Catalog& catalog_;
  const ReplicaNode node_;
  PartitionTable partitions_;
  MoveLimiter moves_;
  std::atomic<bool> is_check_due_ = false;

  std::mutex mutex_;
  std::map<NodeId, LeaderLink> links_;
  std::map<PartitionId, Partition::Role> followed_;
  Proposers proposers_;
  std::set<PartitionId> being_tidied_;

  FailureLog failures_{"cannot change which replicas are in sync"};  // Belongs to the writer's strand.
  // Apart, so that neither etcd nor the disk can hold up the checks.
  MetadataWriter writer_;
  Strand checks_;
  Strand tidying_;
};

}  // namespace baton::broker
