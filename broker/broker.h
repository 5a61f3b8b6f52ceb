#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "broker/access/access_admin.h"
#include "broker/access/authenticator.h"
#include "broker/access/throttles.h"
#include "broker/api/api.h"
#include "broker/api/services.h"
#include "broker/cluster/cluster_admin.h"
#include "broker/cluster/controller.h"
#include "broker/cluster/joining.h"
#include "broker/cluster/settings_admin.h"
#include "broker/cluster/upkeep.h"
#include "broker/group_catalog.h"
#include "broker/health/health_monitor.h"
#include "broker/metadata/metadata_copy.h"
#include "broker/metadata/producer_ids.h"
#include "broker/monitor/lag_monitor.h"
#include "broker/repair/disk_admin.h"
#include "broker/replication/replica_manager.h"
#include "broker/search/record_search.h"
#include "broker/sessions/refused_batches.h"
#include "broker/topics/internal_topics.h"
#include "broker/transactions/transaction_router.h"

namespace baton::broker {

class Mirrors;
struct Queues;

// One node's core: what it is made of, how it starts and stops, and how one part hears of another's changes.
// Requests reach it only through an Api.
//
// Call it from the main thread; every call but context() blocks. The order of a node's life: start(); bind
// the doors' ports; announce(); serve; hand_over(); destroy the doors; stop().
class Broker final : Catalog::Observer {
 public:
  // Locks the data folder, recovers it, and loads the groups. A failure is one sentence for the operator.
  static Result<std::unique_ptr<Broker>> start(NodeSettings settings);
  ~Broker();

  DoorContext context() const { return DoorContext(*services_); }

  // Enters the node in the catalogue, with the addresses to give to clients.
  Status announce(std::vector<Endpoint> endpoints);
  // Has other nodes take over what this one leads, as far as they can, while it still serves.
  void hand_over();
  // Fails the waiting group requests and syncs the logs. It posts nothing to a door's executor after it has
  // returned; requests that it has not answered by then are dropped. The destructor calls it.
  Status stop();

 private:
  explicit Broker(NodeSettings settings);

  Status open();
  Status open_metadata();
  void open_partitions();
  Status open_groups();
  Status open_transactions();
  Status open_queues();
  ProduceSession::Dependencies for_producing();
  coordinator::Runtime::Dependencies runtime_on(InternalLog& log);
  void open_api();
  MetadataAccess metadata() { return {*membership_.store, *catalog_, executors_.control, is_clustered()}; }
  bool is_clustered() const { return settings_.cluster.is_clustered(); }
  void leave_partitions_to_others();

  void on_role_changed(const Partition& partition);
  void on_topic_changed(const TopicPtr& topic) override;
  void on_topic_removed(const TopicInfo& topic) override;
  void on_applied(const Catalog::Summary& summary) override;

  // Each uses only those above it, except through callbacks.
  const NodeSettings settings_;
  Executors executors_{is_clustered()};
  DiskReserve reserve_{std::filesystem::path(settings_.data_dir) / "reserve"};
  ClusterClock clock_;
  std::unique_ptr<storage::LogStore> logs_;

  Membership membership_;
  MetadataCopy metadata_copy_{settings_.data_dir};
  std::optional<Catalog> catalog_;
  std::optional<Upkeep> upkeep_;
  std::optional<Authenticator> authenticator_;
  std::optional<AccessAdmin> access_;
  std::optional<ClusterAdmin> cluster_;
  std::optional<SettingsAdmin> settings_admin_;
  Throttles throttles_;
  std::optional<TopicAdmin> topics_;
  std::optional<ProducerIds> producer_ids_;
  std::optional<Peers> peers_;

  Strand deletion_strand_{executors_.maintenance};
  WorkQueue deletions_{deletion_strand_};
  WorkQueue disk_reads_{executors_.disk};
  WorkQueue scans_{executors_.views};
  InternalTopics internal_topics_;
  std::optional<Repairer> repairer_;
  std::optional<ReplicaManager> replicas_;
  std::optional<DiskAdmin> disks_;
  std::optional<Controller> controller_;
  std::optional<SourceTable> sources_;
  std::optional<RecordQueries> queries_;
  std::optional<LeaderQueries> leaders_;
  std::optional<RecordSearch> search_;

  std::optional<InternalLog> offsets_log_;
  std::optional<GroupCatalog> group_catalog_;
  std::unique_ptr<coordinator::Coordinator> groups_;
  std::optional<LagMonitor> lag_;

  std::optional<InternalLog> transactions_log_;
  std::optional<MarkerWriter> markers_;
  std::unique_ptr<coordinator::TransactionCoordinator> transactions_;
  std::optional<TransactionRouter> transaction_router_;

  RefusedBatches refused_batches_;
  std::optional<InternalLog> queues_log_;
  std::unique_ptr<Queues> queues_;
  std::unique_ptr<Mirrors> mirrors_;

  std::optional<HealthMonitor> health_;
  Strand scrape_strand_{executors_.control};
  WorkQueue scrapes_{scrape_strand_};
  std::optional<Services> services_;

  std::vector<Endpoint> endpoints_;
  bool is_store_reachable_ = true;
  bool is_stopped_ = false;
};

}  // namespace baton::broker
