#include "broker/parts.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/server/log.h"
#include "broker/metadata/await.h"

namespace baton::broker {
namespace {

constexpr Millis kHandOverPollInterval{10};
constexpr Millis kLongestAnnouncement{10'000};
constexpr Millis kAnnouncementRetryDelay{100};

}  // namespace

// Each works beside one of the doors' loops.
int Broker::Parts::append_thread_count() {
  constexpr unsigned kMostThreads = 8;
  return static_cast<int>(std::clamp(std::thread::hardware_concurrency() / 2, 1U, kMostThreads));
}

Status Broker::Parts::open() {
  storage::StoreOptions options = settings.store;
  options.clock = [this] { return clock.now(); };
  options.expiry_clock = [this] { return clock.expiry_time(); };
  BATON_ASSIGN(logs, storage::LogStore::open(storage::local_file_system(), settings.data_dir, options));
  const DiskReserve::ScopedRelease room(reserve);
  BATON_TRY(open_metadata());
  BATON_TRY(open_groups());
  controller.emplace(
      Controller::Dependencies{settings, *catalog, *writer, *partitions, *membership.registration});
  if (settings.cluster.is_clustered()) open_replication();
  catalog->observe(this);
  keep_up_later();
  if (settings.cluster.is_clustered()) {
    // For what changed before there was an observer.
    on_applied({.roster = true, .leftovers = true});
    return {};
  }

  BATON_TRY(controller->settle_all());
  // Topics are still served without the groups, and the coordinator keeps trying.
  if (const Status loaded = await(groups->runtime(), &coordinator::Runtime::when_loaded); !loaded) {
    log::error("some groups are unavailable: {}", loaded.error().message);
  }
  return {};
}

Status Broker::Parts::open_metadata() {
  BATON_ASSIGN(membership, join_cluster(settings, *logs, reserve));
  BATON_ASSIGN(catalog, Catalog::load(*membership.store));
  writer.emplace(*membership.store, *catalog, settings.cluster.is_clustered());
  upgrader.emplace(Upgrader::Dependencies{settings.node_id, *membership.store, *catalog, *writer, *logs});
  clock_reporter.emplace(settings, *catalog, *writer, clock);
  keep_up();
  authenticator.emplace(settings.security, catalog->access());
  access.emplace(*writer, catalog->access());
  peers.emplace(settings, *catalog, authenticator->node_authorization());
  replica_node.emplace(membership.self, lag_limits(), timers);
  partitions.emplace(*replica_node, static_cast<Partition::Observer&>(*this), *logs, settings.topic_defaults);
  sources.emplace(*partitions, settings.views, disk, views);
  queries.emplace(*partitions, *sources, deletions);
  producer_ids.emplace(*membership.store, *writer);
  // New producers must be able to start while etcd is away.
  if (settings.cluster.is_clustered()) BATON_TRY(producer_ids->reserve_block());
  topics.emplace(*writer, *catalog, settings, clock, [this](const Leftovers& leftovers) {
    const DiskReserve::ScopedRelease room(reserve);
    return logs->remove_topic(leftovers.topic, leftovers.id);
  });
  cluster.emplace(*writer, *catalog, settings);
  BATON_TRY(topics->start());
  return report_stray_logs(*catalog, *logs);
}

Status Broker::Parts::open_groups() {
  coordinator_ports.emplace(*partitions, *catalog, *peers, peer_calls);
  const coordinator::Runtime::Dependencies dependencies{*coordinator_ports, groups_thread, offsets_thread,
                                                        [this] { return clock.now(); },
                                                        [this] { return clock.expiry_time(); }};
  const auto folder = std::filesystem::path(settings.data_dir) / "offsets";
  BATON_ASSIGN(
      groups, coordinator::Coordinator::open(folder, settings.coordinator, *coordinator_ports, dependencies));
  lag.emplace(*groups, *catalog, *peers, settings.http.lag_interval);
  return {};
}

void Broker::Parts::open_replication() {
  replicator.emplace(
      Replicator::Dependencies{.self = membership.self,
                               .settings = settings.cluster,
                               .catalog = *catalog,
                               .writer = *writer,
                               .partitions = *partitions,
                               .peers = *peers,
                               .on_outdated = [this] { membership.registration->note_outdated(); }});
}

// Neither is needed to serve, so a failure waits for the next round.
void Broker::Parts::keep_up() {
  is_upkeep_due_ = false;
  Status outcome = upgrader->advance();
  if (Status reported = clock_reporter->report(); outcome) outcome = std::move(reported);
  upkeep_failures_.note(outcome);
}

void Broker::Parts::keep_up_later() {
  upkeep.post_at(upkeep.now() + ClockReporter::kInterval, [this] {
    keep_up();
    keep_up_later();
  });
}

Status Broker::Parts::announce(std::vector<Endpoint> bound) {
  endpoints_ = std::move(bound);
  const Instant deadline = steady_now() + kLongestAnnouncement;
  while (true) {
    const Result<Revision> revision = membership.registration->update(NodeInfo::Phase::kServing, endpoints_);
    if (revision) return catalog->wait_for(*revision);
    if (!settings.cluster.is_clustered() || steady_now() > deadline) return std::unexpected(revision.error());
    // The lease may have run out while the node started. Its next renewal replaces it.
    std::this_thread::sleep_for(kAnnouncementRetryDelay);
  }
}

void Broker::Parts::hand_over() {
  if (!settings.cluster.is_clustered()) return;
  const Instant deadline = steady_now() + settings.cluster.hand_over_timeout;
  const Result<Revision> leaving = membership.registration->update(NodeInfo::Phase::kLeaving, endpoints_);
  if (!leaving) {
    is_store_reachable_ = false;
    return log::warn("stopping without handing over: {}", leaving.error().message);
  }
  while (catalog->revision() < *leaving || controller->is_node_needed()) {
    if (steady_now() > deadline) {
      return log::warn(
          "stopping although some partitions still need this node (controlled.shutdown.timeout.ms)");
    }
    std::this_thread::sleep_for(kHandOverPollInterval);
  }
}

Status Broker::Parts::close() {
  if (std::exchange(closed_, true)) return {};
  appends.stop();
  if (catalog) catalog->observe(nullptr);
  if (membership.store) {
    if (is_store_reachable_) membership.registration->withdraw();
    membership.store->interrupt();
  }
  if (catalog && settings.cluster.is_clustered()) catalog->interrupt();
  upkeep.stop();
  if (authenticator) authenticator->stop();
  if (access) access->stop();
  if (topics) topics->stop();
  if (cluster) cluster->stop();
  if (controller) controller->stop();
  if (replicator) replicator->stop();
  if (groups) groups->runtime().stop();
  if (lag) lag->stop();
  peer_calls.pool().stop();
  producer_id_thread.pool().stop();
  deletions.pool().stop();
  views.pool().stop();
  disk.pool().stop();
  Status synced = logs ? logs->close() : Status{};
  groups_thread.stop();
  offsets_thread.stop();
  timers.stop();

  BATON_TRY(synced);
  if (!std::exchange(membership.identity.unsynced, false)) return {};
  const DiskReserve::ScopedRelease room(reserve);
  return membership.identity.save(settings.data_dir);
}

void Broker::Parts::on_topic_changed(const TopicPtr& topic) {
  partitions->update(topic);
  sources->update(topic);
}

void Broker::Parts::on_topic_removed(const TopicInfo& topic) {
  sources->remove(topic);
  partitions->remove(topic);
  groups->topic_deleted(topic.name, topic.id);
}

void Broker::Parts::on_applied(const Catalog::Summary& summary) {
  for (const std::string& topic : summary.topics) groups->topic_changed(topic);
  // A single node's partitions are settled at its start and at their creation, and stay so.
  if (!replicator) return;
  controller->review(summary);
  if (summary.roster || summary.clocks) clock_reporter->hear_others();
  if (summary.roster && !upgrader->is_finished() && !is_upkeep_due_.exchange(true))
    upkeep.post([this] { keep_up(); });
  if (summary.roster) replicator->on_roster_changed();
  if (summary.roster) topics->share_bans_soon();
  if (summary.leftovers) topics->clear_leftovers_soon();
}

// A leader that hears from no follower waits longer than a lease before it blames itself. By then, followers
// that are simply dead have left the cluster.
LagLimits Broker::Parts::lag_limits() const {
  const ClusterSettings& cluster = settings.cluster;
  return {.follower = cluster.max_replica_lag,
          .isolation = cluster.max_replica_lag + (2 * cluster.session_timeout)};
}

void Broker::Parts::on_role_changed(Partition& partition) {
  if (replicator) replicator->on_role_changed(partition);
  if (partition.topic().name != kOffsetsTopic) return;
  // Of two changes that race, the later must reach the coordinator last.
  const std::scoped_lock lock(group_roles_mutex_);
  if (const Partition::Role role = partition.role(); role.duty == Partition::Duty::kLead) {
    groups->runtime().become_leader(partition.index(), role.epoch);
  } else {
    groups->runtime().resign(partition.index());
  }
}

void Broker::Parts::on_proposal(Partition& partition) {
  if (replicator) replicator->on_proposal(partition);
}

void Broker::Parts::on_copy_changed(Partition& partition) {
  if (replicator) replicator->on_copy_changed(partition);
}

void Broker::Parts::on_copy_committed(Partition& partition) {
  if (partition.topic().name == kOffsetsTopic) groups->runtime().follow(partition.index());
}

}  // namespace baton::broker
