#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>

#include "base/server/failure_log.h"
#include "base/server/thread_pool.h"
#include "broker/metadata/writer.h"
#include "broker/partitions/partition_table.h"
#include "broker/replication/leader_link.h"
#include "broker/replication/move_limiter.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {

// Carries out what this node's partitions need in a cluster: it copies those that the node follows, tidies
// their logs, and writes their proposals to the metadata. Thread-safe; only stop() blocks.
class Replicator {
 public:
  // The references must outlive it.
  struct Dependencies {
    Self self;
    const ClusterSettings& settings;
    const Catalog& catalog;
    MetadataWriter& writer;
    const PartitionTable& partitions;
    const Peers& peers;
    // Another node knows of a later epoch than this one does.
    std::function<void()> on_outdated;
  };

  explicit Replicator(Dependencies dependencies);
  ~Replicator();

  // As in Partition::Host.
  void on_role_changed(Partition& partition);
  void on_proposal(Partition& partition);
  void on_copy_changed(Partition& partition);
  void on_roster_changed();

  MoveLimiter& moves() { return moves_; }

  // Afterwards the calls above do nothing.
  void stop();

 private:
  // Call these two with the mutex held.
  LeaderLink& link_to(NodeId leader);
  void tidy_soon(Partition& partition);

  void trim(const std::shared_ptr<Partition>& partition, Offset start);
  void check_later();
  void check_partitions();
  void write_proposals();
  MetadataWriter::Steps plan_proposals(const std::set<std::shared_ptr<Partition>>& proposers) const;

  const Dependencies dependencies_;
  MoveLimiter moves_;

  std::mutex mutex_;
  bool stopped_ = false;
  std::map<NodeId, std::unique_ptr<LeaderLink>> links_;
  std::unordered_map<const Partition*, Partition::Role> followed_;
  std::set<std::shared_ptr<Partition>> proposers_;
  std::set<const Partition*> being_tidied_;
  bool is_check_due_ = false;
  FailureLog failures_{"cannot change which replicas are in sync"};  // Belongs to `proposals_`.

  // Apart, so that neither etcd nor the disk can hold up the checks.
  ThreadPool checks_{"replicas", 1};
  ThreadPool proposals_{"in-sync", 1};
  ThreadPool upkeep_{"copies", 1};
  ThreadPool cuts_{"cuts", 4};
};

}  // namespace baton::broker
