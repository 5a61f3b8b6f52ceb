#include "broker/broker.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <utility>

#include "broker/coordinator_ports.h"
#include "broker/disk_reserve.h"
#include "broker/identity.h"
#include "broker/metadata/await.h"
#include "broker/metadata/embedded_store.h"
#include "broker/metadata/node_registration.h"
#include "broker/metadata/producer_ids.h"
#include "proto/partitioner.h"
#include "proto/server/log.h"
#include "proto/support/text.h"

namespace baton::broker {
namespace {

constexpr int kDiskThreads = 4;

}  // namespace

// Each part uses only those above it.
struct Broker::Parts final : Catalog::Observer {
  explicit Parts(NodeSettings given) : settings(std::move(given)) {}

  Status open();
  Status open_metadata();
  Status open_groups();
  Status close();

  void on_topic_changed(const TopicPtr& topic) override;
  void on_topic_removed(const TopicInfo& topic) override;

  const NodeSettings settings;
  const std::filesystem::path data_dir = settings.data_dir;
  DiskReserve reserve{data_dir / "reserve"};
  std::unique_ptr<storage::LogStore> logs;
  std::unique_ptr<MetadataStore> store;
  Uuid cluster_id;
  std::unique_ptr<Catalog> catalog;
  std::optional<PartitionTable> partitions;
  std::optional<Controller> controller;
  std::optional<ProducerIds> producer_ids;
  std::optional<CoordinatorPorts> coordinator_ports;

  ThreadPool timers{"timers", 1};
  WorkQueue disk{"disk", kDiskThreads};
  WorkQueue producer_id_thread{"producer-ids", 1};
  ThreadPool groups_thread{"groups", 1};
  ThreadPool offsets_thread{"offsets", 1};
  std::unique_ptr<coordinator::Coordinator> groups;
  std::optional<NodeRegistration> registration;
  bool closed = false;
};

Status Broker::Parts::open() {
  BATON_ASSIGN(logs,
               storage::LogStore::open(storage::local_file_system(), settings.data_dir, settings.store));
  const DiskReserve::Loan room(reserve);
  BATON_TRY(open_metadata());
  return open_groups();
}

Status Broker::Parts::open_metadata() {
  BATON_ASSIGN(store, open_embedded_store(data_dir / "metadata", reserve));
  BATON_ASSIGN(cluster_id, establish_cluster(*store, *logs));
  BATON_ASSIGN(catalog, Catalog::load(*store));
  BATON_TRY(check_node_id(*catalog, settings.node_id));
  partitions.emplace(settings.node_id, *logs, settings.topic_defaults);
  producer_ids.emplace(*store);
  controller.emplace(*store, *catalog, settings, [this](const Leftovers& leftovers) {
    const DiskReserve::Loan room(reserve);
    return logs->remove_topic(leftovers.topic, leftovers.id);
  });
  BATON_TRY(controller->take_charge());
  return report_stray_logs(*catalog, *logs);
}

Status Broker::Parts::open_groups() {
  coordinator_ports.emplace(*partitions, *catalog);
  const coordinator::Dependencies dependencies{*coordinator_ports, *coordinator_ports, groups_thread,
                                               offsets_thread};
  BATON_ASSIGN(groups,
               coordinator::Coordinator::open(data_dir / "offsets", settings.coordinator, dependencies));
  catalog->observe(this);
  // Topics are still served without the groups, and the coordinator keeps trying.
  if (const Status loaded = await(*groups, &coordinator::Coordinator::when_loaded); !loaded) {
    log::error("some groups are unavailable: {}", loaded.error().message);
  }
  return {};
}

// Also for a start that failed halfway.
Status Broker::Parts::close() {
  if (std::exchange(closed, true)) return {};
  registration.reset();
  if (controller) controller->stop();
  if (catalog) catalog->observe(nullptr);
  if (groups) groups->stop();
  producer_id_thread.pool().stop();
  disk.pool().stop();
  Status synced = logs ? logs->close() : Status{};
  groups_thread.stop();
  offsets_thread.stop();
  timers.stop();
  return synced;
}

void Broker::Parts::on_topic_changed(const TopicPtr& topic) {
  partitions->update(topic);
  if (topic->name != kOffsetsTopic) return;
  for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
    if (const PartitionState& state = topic->partition(index); state.leader == settings.node_id) {
      groups->become_leader(index, state.leader_epoch);
    } else {
      groups->resign(index);
    }
  }
}

void Broker::Parts::on_topic_removed(const TopicInfo& topic) {
  partitions->remove(topic);
  groups->topic_deleted(topic.name, topic.id);
}

Broker::Broker(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Broker::~Broker() {
  if (const Status stopped = stop(); !stopped) log::error("cannot stop cleanly: {}", stopped.error().message);
}

Result<std::unique_ptr<Broker>> Broker::start(NodeSettings settings) {
  std::unique_ptr<Broker> broker(new Broker(std::make_unique<Parts>(std::move(settings))));
  BATON_TRY(broker->parts_->open());
  return broker;
}

Status Broker::announce(std::vector<Endpoint> endpoints) {
  parts_->registration.emplace(*parts_->store, NodeInfo{settings().node_id, std::move(endpoints)});
  BATON_ASSIGN(const Revision revision, parts_->registration->start());
  return catalog().wait_for(revision);
}

Status Broker::stop() { return parts_->close(); }

const NodeSettings& Broker::settings() const { return parts_->settings; }

const Uuid& Broker::cluster_id() const { return parts_->cluster_id; }

NodeId Broker::controller_id() const { return settings().node_id; }

const Catalog& Broker::catalog() const { return *parts_->catalog; }

Controller& Broker::controller() { return *parts_->controller; }

coordinator::Coordinator& Broker::groups() { return *parts_->groups; }

Result<NodeInfo> Broker::find_coordinator(std::string_view group) const {
  BATON_ASSIGN(const TopicPtr offsets, catalog().find(kOffsetsTopic));
  const NodeId leader = offsets->partition(partition_for_group(group, offsets->partition_count)).leader;
  for (NodeInfo& node : catalog().nodes()) {
    if (node.id == leader) return std::move(node);
  }
  return fail(ErrorCode::kCoordinatorNotAvailable, "no live node coordinates group {}", quote(group));
}

Result<std::vector<DescribedSetting>> Broker::describe_settings(std::string_view topic) const {
  BATON_ASSIGN(const TopicPtr found, catalog().find(topic));
  return describe_topic_settings(settings().topic_defaults, found->settings);
}

void Broker::new_producer_id(Callback<Result<ProducerId>> done) {
  parts_->producer_id_thread.run([this] { return parts_->producer_ids->next(); }, std::move(done));
}

std::shared_ptr<ProduceSession> Broker::open_produce_session(std::shared_ptr<Executor> loop) {
  const ProduceSession::Dependencies dependencies{*parts_->partitions, controller(), parts_->timers};
  return std::make_shared<ProduceSession>(dependencies, std::move(loop));
}

std::shared_ptr<FetchSession> Broker::open_fetch_session(std::shared_ptr<Executor> loop) {
  const FetchSession::Dependencies dependencies{*parts_->partitions, parts_->timers, parts_->disk.pool()};
  return std::make_shared<FetchSession>(dependencies, std::move(loop));
}

void Broker::list_offsets(std::vector<OffsetQuery> queries, Callback<std::vector<Result<FoundOffset>>> done) {
  const auto find_offset = [this](const OffsetQuery& query) -> Result<FoundOffset> {
    BATON_ASSIGN(const auto partition, parts_->partitions->find(query.partition));
    return partition->find_offset(query);
  };
  if (std::ranges::any_of(queries, &OffsetQuery::may_block)) {
    parts_->disk.run_each(std::move(queries), find_offset, std::move(done));
  } else {
    done(outcome_of_each(queries, find_offset));
  }
}

std::vector<Result<storage::EpochEnd>> Broker::find_epoch_ends(const std::vector<EpochQuery>& queries) const {
  return outcome_of_each(queries, [this](const EpochQuery& query) -> Result<storage::EpochEnd> {
    BATON_ASSIGN(const auto partition, parts_->partitions->find(query.partition));
    return partition->end_of_epoch(query);
  });
}

void Broker::delete_records(std::vector<RecordCut> cuts, Callback<std::vector<Result<Offset>>> done) {
  const auto apply_cut = [this](const RecordCut& cut) -> Result<Offset> {
    BATON_TRY(refuse_internal_topic(cut.where.topic));
    BATON_ASSIGN(const auto partition, parts_->partitions->find({cut.where}));
    return partition->delete_before(cut.before);
  };
  parts_->disk.run_each(std::move(cuts), apply_cut, std::move(done));
}

}  // namespace baton::broker
