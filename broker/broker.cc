#include "broker/broker.h"

#include <algorithm>
#include <utility>

#include "base/server/log.h"
#include "base/text.h"
#include "broker/monitor/readings.h"
#include "broker/parts.h"
#include "broker/replication/feed.h"
#include "broker/replication/leader_calls.h"
#include "proto/partitioner.h"

namespace baton::broker {

Broker::Broker(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Broker::~Broker() {
  if (const Status stopped = stop(); !stopped) log::error("cannot stop cleanly: {}", stopped.error().message);
}

Result<std::unique_ptr<Broker>> Broker::start(NodeSettings settings) {
  std::unique_ptr<Broker> broker(new Broker(std::make_unique<Parts>(std::move(settings))));
  BATON_TRY(broker->parts_->open());
  return broker;
}

Status Broker::announce(std::vector<Endpoint> endpoints) { return parts_->announce(std::move(endpoints)); }

void Broker::hand_over() {
  parts_->hand_over();
  parts_->groups->ignore_detachments();
}

Status Broker::stop() { return parts_->close(); }

const NodeSettings& Broker::settings() const { return parts_->settings; }

const Uuid& Broker::cluster_id() const { return catalog().cluster_id(); }

NodeId Broker::controller_id() const {
  const auto roster = catalog().roster();
  return roster->is_serving(roster->controller) ? roster->controller : settings().node_id;
}

Status Broker::check_informed() const {
  if (!parts_->membership.registration->is_cut_off()) return {};
  return fail(ErrorCode::kBrokerNotAvailable, "node {} has lost etcd, and its metadata is out of date",
              settings().node_id);
}

const Catalog& Broker::catalog() const { return *parts_->catalog; }

TopicAdmin& Broker::topics() { return *parts_->topics; }

ClusterAdmin& Broker::cluster() { return *parts_->cluster; }

coordinator::Coordinator& Broker::groups() { return *parts_->groups; }

Authenticator& Broker::authenticator() { return *parts_->authenticator; }

AccessAdmin& Broker::access() { return *parts_->access; }

Peers& Broker::peers() { return *parts_->peers; }

LagMonitor& Broker::lag() { return *parts_->lag; }

Status Broker::check_ready() const {
  BATON_TRY(check_informed());
  if (catalog().roster()->is_serving(settings().node_id)) return {};
  return fail(ErrorCode::kBrokerNotAvailable, "node {} is leaving the cluster, or has lost its lease",
              settings().node_id);
}

std::string Broker::render_metrics() const {
  return metrics::render(take_readings(settings(), catalog(), *parts_->partitions, *parts_->lag));
}

Result<NodeInfo> Broker::find_coordinator(std::string_view group) const {
  BATON_TRY(check_informed());
  BATON_ASSIGN(const TopicPtr offsets, catalog().find(kOffsetsTopic));
  const auto roster = catalog().roster();
  const PartitionState& state = offsets->partition(partition_for_group(group, offsets->partition_count));
  if (const NodeInfo* leader = roster->node(roster->working_leader(state))) return *leader;
  return fail(ErrorCode::kCoordinatorNotAvailable, "no live node coordinates group {}", quote(group));
}

void Broker::new_producer_id(Callback<Result<ProducerId>> done) {
  parts_->producer_id_thread.run([this] { return parts_->producer_ids->next(); }, std::move(done));
}

std::shared_ptr<ProduceSession> Broker::open_produce_session(std::shared_ptr<Executor> loop, Rights rights) {
  const ProduceSession::Dependencies dependencies{*parts_->partitions,
                                                  topics(),
                                                  parts_->timers,
                                                  parts_->appends,
                                                  parts_->clock,
                                                  parts_->refused_batches,
                                                  settings().store.durability == storage::Durability::kSync,
                                                  std::move(rights)};
  return std::make_shared<ProduceSession>(dependencies, std::move(loop));
}

std::shared_ptr<FetchSession> Broker::open_fetch_session(std::shared_ptr<Executor> loop, Rights rights) {
  const FetchSession::Dependencies dependencies{*parts_->sources, parts_->timers, std::move(rights)};
  return std::make_shared<FetchSession>(dependencies, std::move(loop));
}

std::shared_ptr<Feed> Broker::open_feed(std::shared_ptr<Executor> loop, std::function<void()> on_news) {
  Feed::Dependencies dependencies{
      .cluster = cluster_id(),
      .self = settings().node_id,
      .partitions = *parts_->partitions,
      .moves = parts_->replicator->moves(),
      .timers = parts_->timers,
      .disk = parts_->disk.pool(),
      .on_outdated = [this] { parts_->membership.registration->note_outdated(); }};
  return std::make_shared<Feed>(std::move(dependencies), std::move(loop), std::move(on_news));
}

void Broker::list_offsets(std::vector<OffsetQuery> queries, Callback<std::vector<Result<FoundOffset>>> done) {
  parts_->queries->list_offsets(std::move(queries), std::move(done));
}

void Broker::find_starts(std::vector<TopicPartition> partitions,
                         Callback<Result<std::map<TopicPartition, Offset>>> done) {
  const auto ask = [this, partitions = std::move(partitions)]() -> Result<std::map<TopicPartition, Offset>> {
    return ask_for_offsets(peers(), partitions, OffsetQuery::Target::kEarliest);
  };
  parts_->peer_calls.run(ask, std::move(done));
}

void Broker::count_records(std::vector<CountQuery> queries, Callback<std::vector<Result<RecordCount>>> done) {
  parts_->queries->count_records(std::move(queries), std::move(done));
}

std::vector<Result<storage::EpochEnd>> Broker::find_epoch_ends(const std::vector<EpochQuery>& queries) const {
  return parts_->queries->find_epoch_ends(queries);
}

void Broker::delete_records(std::vector<RecordCut> cuts, Callback<std::vector<Result<Offset>>> done) {
  parts_->queries->delete_records(std::move(cuts), std::move(done));
}

}  // namespace baton::broker
