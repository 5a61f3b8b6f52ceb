#include "broker/broker.h"

#include <thread>
#include <tuple>
#include <utility>

#include "base/server/log.h"
#include "broker/metadata/await.h"
#include "broker/mirrors/mirrors.h"
#include "broker/queues/queues.h"

namespace baton::broker {
namespace {

constexpr Millis kHandOverPollInterval{10};
constexpr Millis kLongestAnnouncement{10'000};
constexpr Millis kAnnouncementRetryDelay{100};

}  // namespace

Result<std::unique_ptr<Broker>> Broker::start(NodeSettings settings) {
  std::unique_ptr<Broker> broker(new Broker(std::move(settings)));
  BATON_TRY(broker->open());
  return broker;
}

Broker::Broker(NodeSettings settings) : settings_(std::move(settings)) {}

Broker::~Broker() {
  if (const Status stopped = stop(); !stopped) log::error("cannot stop cleanly: {}", stopped.error().message);
}

Status Broker::open() {
  storage::StoreOptions options = settings_.store;
  options.clock = [this] { return clock_.now(); };
  options.expiry_clock = [this] { return clock_.expiry_time(); };
  BATON_ASSIGN(logs_, storage::LogStore::open(storage::local_file_system(), settings_.data_dir, options));

  const DiskReserve::ScopedRelease room(reserve_);
  BATON_TRY(open_metadata());
  open_partitions();
  BATON_TRY(open_groups());
  BATON_TRY(open_transactions());
  BATON_TRY(open_queues());
  mirrors_ = std::make_unique<Mirrors>(
      MirrorContext{settings_, metadata(), replicas_->partitions(), *topics_, *access_, *peers_, *groups_});
  open_api();
  topics_->clear_leftovers_soon();
  BATON_TRY(internal_topics_.create_missing(*topics_, settings_));
  BATON_TRY(report_stray_logs(*catalog_, *logs_));

  catalog_->observe(this);
  queues_->table.refresh_soon();
  mirrors_->review_soon();
  if (is_clustered()) {
    // For what changed before there was an observer.
    on_applied({.roster = true, .leftovers = true});
    return {};
  }
  BATON_TRY(await(*controller_, &Controller::settle_all));
  // Topics are still served without the groups, and the runtime keeps trying.
  if (const Status loaded = internal_topics_.wait_until_loaded(); !loaded)
    log::error("some groups, transactions or queues are unavailable: {}", loaded.error().message);
  return {};
}

Status Broker::open_metadata() {
  BATON_ASSIGN(membership_, join_cluster(settings_, *logs_, reserve_, executors_));
  catalog_.emplace(*membership_.store, executors_.control,
                   std::bind_front(&MetadataCopy::record, &metadata_copy_));
  BATON_TRY(await(*catalog_, &Catalog::load));
  std::ignore = await(upkeep_.emplace(settings_, metadata(), *logs_, clock_), &Upkeep::start);
  authenticator_.emplace(settings_.security, catalog_->access(), executors_.control);
  access_.emplace(metadata());
  cluster_.emplace(metadata());
  settings_admin_.emplace(metadata(), settings_);
  topics_.emplace(metadata(), settings_, clock_, [this](const Leftovers& leftovers) {
    const DiskReserve::ScopedRelease room(reserve_);
    return logs_->remove_topic(leftovers.topic, leftovers.id);
  });
  peers_.emplace(settings_, *catalog_, authenticator_->node_authorization(), executors_);
  producer_ids_.emplace(metadata());
  // New producers must be able to start while etcd is away.
  return is_clustered() ? await(*producer_ids_, &ProducerIds::reserve) : Status();
}

void Broker::open_partitions() {
  Registration& registration = *membership_.registration;
  repairer_.emplace(*peers_, executors_.maintenance);
  replicas_.emplace(ReplicaManager::Dependencies{
      .self = membership_.self,
      .settings = settings_,
      .metadata = metadata(),
      .logs = *logs_,
      .threads = {executors_.timers, executors_.appends, executors_.disk, executors_.maintenance},
      .open_stream = std::bind_front(&Peers::open_stream, &*peers_),
      .on_outdated = std::bind_front(&Registration::note_outdated, &registration),
      .on_role_changed = std::bind_front(&Broker::on_role_changed, this),
      .on_copy_committed = std::bind_front(&InternalTopics::on_copy_committed, &internal_topics_),
      .on_damage = std::bind_front(&Repairer::note_damage, &*repairer_)});
  const PartitionTable& partitions = replicas_->partitions();
  disks_.emplace(DiskAdmin::Dependencies{settings_.node_id, *catalog_, partitions, *logs_, *repairer_,
                                         *peers_, disk_reads_});
  controller_.emplace(Controller::Dependencies{settings_.node_id, settings_.cluster, metadata(), partitions,
                                               std::bind_front(&Registration::lease, &registration),
                                               std::bind_front(&DiskAdmin::find_log_ends, &*disks_)});
  health_.emplace(
      NodeInspector::Dependencies{membership_.self, settings_, metadata(), registration, *replicas_, *disks_},
      *peers_, std::bind_front(&Registration::set_unreachable, &registration));
  sources_.emplace(partitions, settings_.views, disk_reads_, scans_);
  queries_.emplace(partitions, *sources_, deletions_);
  leaders_.emplace(settings_.node_id, *catalog_, *queries_, *peers_);
  search_.emplace(settings_.node_id, *catalog_, *sources_, *peers_, executors_.searches);
}

coordinator::Runtime::Dependencies Broker::runtime_on(InternalLog& log) {
  return {.log = log,
          .threads = executors_.machines,
          .blocking = executors_.control,
          .clock = [this] { return clock_.now(); },
          .expiry_clock = [this] { return clock_.expiry_time(); }};
}

Status Broker::open_groups() {
  const auto dependencies = runtime_on(offsets_log_.emplace(kOffsetsTopic, replicas_->partitions()));
  group_catalog_.emplace(*catalog_, *leaders_, executors_.control);
  const auto folder = std::filesystem::path(settings_.data_dir) / "offsets";
  BATON_ASSIGN(groups_,
               coordinator::Coordinator::open(folder, settings_.coordinator, *group_catalog_, dependencies));
  internal_topics_.add({kOffsetsTopic, settings_.coordinator.offsets_partitions,
                        "offsets.topic.num.partitions", groups_->runtime()});
  lag_.emplace(*groups_, *catalog_, *leaders_, settings_.http.lag_interval, executors_.control);
  return {};
}

Status Broker::open_transactions() {
  markers_.emplace(MarkerWriter::Dependencies{
      .self = settings_.node_id,
      .catalog = *catalog_,
      .partitions = replicas_->partitions(),
      .clock = [this] { return clock_.now(); },
      .settle_offsets = std::bind_front(&coordinator::Coordinator::end_transaction, groups_.get()),
      .send = std::bind_front(send_markers, std::ref(*peers_))});
  const auto dependencies =
      runtime_on(transactions_log_.emplace(kTransactionsTopic, replicas_->partitions()));
  const auto folder = std::filesystem::path(settings_.data_dir) / "transactions";
  BATON_ASSIGN(transactions_, coordinator::TransactionCoordinator::open(
                                  folder, settings_.transactions, *group_catalog_,
                                  std::bind_front(&MarkerWriter::write, &*markers_), dependencies));
  internal_topics_.add({.name = kTransactionsTopic, .runtime = transactions_->runtime()});
  transaction_router_.emplace(
      TransactionRouter::Dependencies{settings_, *catalog_, *topics_, *peers_, *transactions_, *markers_});
  return {};
}

Status Broker::open_queues() {
  const auto dependencies = runtime_on(queues_log_.emplace(kQueuesTopic, replicas_->partitions()));
  const auto folder = std::filesystem::path(settings_.data_dir) / "queues";
  BATON_ASSIGN(auto keeper,
               QueueStateKeeper::open(folder, settings_.node_id, *catalog_, *peers_, dependencies));
  internal_topics_.add({.name = kQueuesTopic, .runtime = keeper->runtime()});
  queues_ = std::make_unique<Queues>(
      Queues::Dependencies{settings_, metadata(), *topics_, *peers_, *sources_, *queries_, *groups_,
                           for_producing(), executors_.machines, dependencies.clock},
      std::move(keeper));
  return {};
}

ProduceSession::Dependencies Broker::for_producing() {
  return {replicas_->partitions(),
          *topics_,
          executors_.timers,
          executors_.appends,
          clock_,
          refused_batches_,
          *transaction_router_,
          settings_.store.durability == storage::Durability::kSync};
}

void Broker::open_api() {
  services_.emplace(
      settings_, *catalog_, *membership_.registration, *authenticator_, *access_, *topics_, *cluster_,
      *settings_admin_, *controller_, throttles_, *producer_ids_, *replicas_, *disks_, *queries_, *leaders_,
      *search_, *peers_, *groups_, *transactions_, *transaction_router_, *markers_, *queues_, *mirrors_,
      *lag_, *health_, scrapes_, std::make_shared<Budget>(settings_.max_queued_bytes), for_producing(),
      FetchSession::Dependencies{*sources_, executors_.timers, *catalog_, settings_.cluster.rack});
}

Status Broker::announce(std::vector<Endpoint> endpoints) {
  endpoints_ = std::move(endpoints);
  const Instant deadline = steady_now() + kLongestAnnouncement;
  while (true) {
    const Result<Revision> revision = membership_.registration->update(NodeInfo::Phase::kServing, endpoints_);
    if (revision) return await(*catalog_, &Catalog::when_applied, *revision);
    if (!is_clustered() || steady_now() > deadline) return std::unexpected(revision.error());
    // The lease may have run out while the node started. Its next renewal replaces it.
    std::this_thread::sleep_for(kAnnouncementRetryDelay);
  }
}

void Broker::hand_over() {
  if (is_clustered()) leave_partitions_to_others();
  groups_->ignore_detachments();
  queues_->table.ignore_disconnections();
}

void Broker::leave_partitions_to_others() {
  const Instant deadline = steady_now() + settings_.cluster.hand_over_timeout;
  const Result<Revision> leaving = membership_.registration->update(NodeInfo::Phase::kLeaving, endpoints_);
  if (!leaving) {
    is_store_reachable_ = false;
    return log::warn("stopping without handing over: {}", leaving.error().message);
  }
  while (catalog_->revision() < *leaving || controller_->is_node_needed()) {
    if (steady_now() > deadline) {
      return log::warn(
          "stopping although some partitions still need this node (controlled.shutdown.timeout.ms)");
    }
    std::this_thread::sleep_for(kHandOverPollInterval);
  }
}

// Also for a start that failed halfway.
Status Broker::stop() {
  if (is_stopped_) return {};
  is_stopped_ = true;
  if (catalog_) catalog_->observe(nullptr);
  if (membership_.store) {
    if (is_store_reachable_) membership_.registration->withdraw();
    membership_.store->interrupt();
  }
  internal_topics_.stop();
  if (mirrors_) mirrors_->stop();
  if (repairer_) repairer_->interrupt();
  if (replicas_) replicas_->stop_tidying();
  executors_.stop();
  if (logs_) BATON_TRY(logs_->close());

  if (!membership_.identity.unsynced) return {};
  membership_.identity.unsynced = false;
  const DiskReserve::ScopedRelease room(reserve_);
  return membership_.identity.save(settings_.data_dir);
}

void Broker::on_role_changed(const Partition& partition) {
  internal_topics_.on_role_changed(partition);
  queues_->table.refresh_soon();
  mirrors_->review_soon();
}

// A view enters the source table first and leaves it last. Otherwise a fetch could get the error that is
// meant for writes to a view.
void Broker::on_topic_changed(const TopicPtr& topic) {
  sources_->update(topic);
  replicas_->partitions().update(topic, catalog_->roster()->live);
}

void Broker::on_topic_removed(const TopicInfo& topic) {
  replicas_->partitions().remove(topic);
  sources_->remove(topic);
  groups_->topic_deleted(topic.name, topic.id);
}

void Broker::on_applied(const Catalog::Summary& summary) {
  for (const std::string& topic : summary.topics) groups_->topic_changed(topic);
  if (summary.mirrors || summary.roster || !summary.topics.empty()) mirrors_->review_soon();
  if (summary.rules) groups_->rules_changed();
  if (summary.groups || !summary.topics.empty()) queues_->table.refresh_soon();
  if (summary.settings) log::set_level(catalog_->roster()->live.log_level(settings_.log_level));
  // A single node's partitions are settled at its start and at their creation, and stay so.
  if (!is_clustered()) return;
  controller_->review(summary);
  upkeep_->on_applied(summary);
  if (summary.roster) replicas_->on_roster_changed();
  if (summary.roster) health_->on_roster_changed();
  if (summary.roster) topics_->share_bans_soon();
  if (summary.leftovers) topics_->clear_leftovers_soon();
}

}  // namespace baton::broker
