#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "base/server/work_queue.h"
#include "broker/access/access_admin.h"
#include "broker/access/authenticator.h"
#include "broker/broker.h"
#include "broker/cluster/clock_reporter.h"
#include "broker/cluster/cluster_admin.h"
#include "broker/cluster/controller.h"
#include "broker/cluster/joining.h"
#include "broker/cluster/upgrader.h"
#include "broker/coordinator_ports.h"
#include "broker/metadata/producer_ids.h"
#include "broker/monitor/lag_monitor.h"
#include "broker/reading/record_queries.h"
#include "broker/replication/replicator.h"
#include "broker/sessions/refused_batches.h"
#include "broker/support/disk_reserve.h"

namespace baton::broker {

// What a broker is made of, how it starts and stops, and how one part hears of another's changes.
struct Broker::Parts final : Catalog::Observer, Partition::Observer {
  static constexpr int kDiskThreads = 4;

  explicit Parts(NodeSettings given) : settings(std::move(given)) {}

  Status open();
  Status announce(std::vector<Endpoint> bound);
  void hand_over();
  // Also for a start that failed halfway.
  Status close();

  // Each uses only those above it.
  const NodeSettings settings;
  DiskReserve reserve{std::filesystem::path(settings.data_dir) / "reserve"};
  ClusterClock clock;
  RefusedBatches refused_batches;
  std::unique_ptr<storage::LogStore> logs;
  Membership membership;
  std::unique_ptr<Catalog> catalog;
  std::optional<MetadataWriter> writer;
  std::optional<Upgrader> upgrader;
  std::optional<ClockReporter> clock_reporter;
  std::optional<Authenticator> authenticator;
  std::optional<AccessAdmin> access;
  std::optional<Peers> peers;
  std::optional<PartitionTable> partitions;
  std::optional<TopicAdmin> topics;
  std::optional<ClusterAdmin> cluster;
  std::optional<ProducerIds> producer_ids;
  std::optional<Controller> controller;
  std::optional<Replicator> replicator;  // Only in a cluster.
  std::optional<CoordinatorPorts> coordinator_ports;

  ThreadPool timers{"timers", 1};
  ThreadPool appends{"appends", append_thread_count()};
  WorkQueue disk{"disk", kDiskThreads};
  WorkQueue views{"views", 2};
  std::optional<ReplicaNode> replica_node;
  std::optional<SourceTable> sources;
  std::optional<RecordQueries> queries;
  WorkQueue deletions{"deletions", 1};  // They wait for followers, whose reads need `disk`.
  WorkQueue producer_id_thread{"producer-ids", 1};
  WorkQueue peer_calls{"peer-calls", 1};
  ThreadPool upkeep{"upkeep", 1};  // For the upgrader and the clock reporter.
  ThreadPool groups_thread{"groups", 1};
  ThreadPool offsets_thread{"offsets", 1};
  std::unique_ptr<coordinator::Coordinator> groups;
  std::optional<LagMonitor> lag;

 private:
  static int append_thread_count();

  Status open_metadata();
  Status open_groups();
  void open_replication();
  void keep_up();
  void keep_up_later();

  void on_topic_changed(const TopicPtr& topic) override;
  void on_topic_removed(const TopicInfo& topic) override;
  void on_applied(const Catalog::Summary& summary) override;

  LagLimits lag_limits() const;
  void on_role_changed(Partition& partition) override;
  void on_proposal(Partition& partition) override;
  void on_copy_changed(Partition& partition) override;
  void on_copy_committed(Partition& partition) override;

  std::vector<Endpoint> endpoints_;
  std::mutex group_roles_mutex_;
  std::atomic<bool> is_upkeep_due_ = false;
  FailureLog upkeep_failures_{"cannot update this node's records in the metadata"};
  bool is_store_reachable_ = true;
  bool closed_ = false;
};

}  // namespace baton::broker
