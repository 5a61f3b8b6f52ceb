#include "broker/cluster/controller.h"

#include <algorithm>
#include <map>
#include <utility>

#include "broker/metadata/changes.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

constexpr Millis kRetryDelay{200};

}  // namespace

Controller::Controller(const Dependencies& dependencies)
    : dependencies_(dependencies), self_(dependencies.settings.node_id) {
  const ClusterSettings& cluster = dependencies.settings.cluster;
  if (cluster.is_clustered() && cluster.return_to_preferred_leaders) prefer_leaders_later();
}

Status Controller::settle_all() { return pass({.everything = true}); }

void Controller::review(const Catalog::Summary& changed) {
  add({.everything = changed.roster, .topics = {changed.topics.begin(), changed.topics.end()}});
}

void Controller::add(Agenda more) {
  if (more.is_empty()) return;
  const std::scoped_lock lock(mutex_);
  if (agenda_.is_empty()) thread_.post([this] { run_agenda(); });
  agenda_.everything = agenda_.everything || more.everything;
  agenda_.return_to_preferred = agenda_.return_to_preferred || more.return_to_preferred;
  agenda_.topics.merge(more.topics);
}

void Controller::run_agenda() {
  std::unique_lock lock(mutex_);
  const Agenda agenda = std::exchange(agenda_, {});
  lock.unlock();
  const Status settled = pass(agenda);
  failures_.note(settled);
  if (!settled) thread_.post_at(thread_.now() + kRetryDelay, [this] { add({.everything = true}); });
}

void Controller::prefer_leaders_later() {
  thread_.post_at(thread_.now() + dependencies_.settings.cluster.preferred_leader_interval, [this] {
    add({.everything = true, .return_to_preferred = true});
    prefer_leaders_later();
  });
}

Status Controller::pass(const Agenda& agenda) {
  BATON_TRY(dependencies_.writer.update([this] { return plan_election(); }));
  return dependencies_.writer.update([&] { return plan_partitions(agenda); });
}

// The key shares the node's lease, so if it names this node, it is this run's.
MetadataWriter::Steps Controller::plan_election() const {
  const auto roster = dependencies_.catalog.roster();
  const LeaseId lease = dependencies_.registration.lease();
  if (roster->controller != kNoNode || roster->node(self_) == nullptr) return {};
  const std::string key(schema::kControllerKey);
  return {{.guards = {{key, kAbsent}}, .writes = {{key, schema::encode_controller(self_), lease}}}};
}

MetadataWriter::Steps Controller::plan_partitions(const Agenda& agenda) const {
  std::vector<std::shared_ptr<const HostedTopic>> hosted;
  if (agenda.everything) {
    hosted = dependencies_.partitions.topics();
  } else {
    for (const std::string& name : agenda.topics) {
      if (auto topic = dependencies_.partitions.find_topic(name)) hosted.push_back(std::move(*topic));
    }
  }
  // Taken after the topics, so that it knows every run and incarnation that they name.
  const auto roster = dependencies_.catalog.roster();
  if (roster->controller != self_) return {};

  std::vector<TopicPtr> topics;
  std::map<TopicId, ElectionRules> rules;
  for (const auto& topic : hosted) {
    topics.push_back(topic->info);
    (rules[topic->info->id] = rules_for(*topic)).return_to_preferred = agenda.return_to_preferred;
  }
  MetadataWriter::Steps steps =
      changes::edit_partitions(topics, [&](const TopicInfo& topic, PartitionIndex index, Revision /*seen*/) {
        const PartitionState& state = topic.partition(index);
        PartitionState next = settle(state, *roster, rules.at(topic.id));
        if (is_internal_topic(topic.name)) grow_offsets_partition(next, index, *roster);
        return next != state ? std::optional(std::move(next)) : std::nullopt;
      });
  for (MetadataTxn& step : steps) {
    step.guards.push_back({std::string(schema::kControllerKey), roster->controller_revision});
  }
  return steps;
}

ElectionRules Controller::rules_for(const HostedTopic& topic) const {
  return {.min_in_sync_replicas = topic.min_in_sync_replicas,
          .allow_unclean = topic.unclean_election,
          .prefer_after_move = dependencies_.settings.cluster.return_to_preferred_leaders};
}

void Controller::grow_offsets_partition(PartitionState& state, PartitionIndex index,
                                        const Roster& roster) const {
  const auto wanted = static_cast<std::size_t>(dependencies_.settings.cluster.offsets_replicas);
  // A move to a node that has died is given up, if another can take its place.
  const bool is_moving = !state.target.empty() && std::ranges::all_of(state.target, [&](NodeId node) {
    return has_node(state.replicas, node) || roster.node(node) != nullptr;
  });
  if (is_moving || state.replicas.size() >= wanted) return;
  std::vector<NodeId> nodes = roster.open_members();
  std::erase_if(nodes, [&](NodeId node) { return !roster.is_serving(node); });
  if (nodes.empty()) return;

  const std::vector<NodeId> preference = place(nodes, index, static_cast<std::int32_t>(nodes.size()));
  std::vector<NodeId> grown = state.replicas;
  for (const NodeId node : preference) {
    if (grown.size() < wanted && !has_node(grown, node)) grown.push_back(node);
  }
  if (grown == state.replicas) return;
  std::ranges::stable_sort(grown, {}, [&](NodeId node) { return std::ranges::find(preference, node); });
  state.move_to(std::move(grown));
}

bool Controller::is_node_needed() const {
  const auto roster = dependencies_.catalog.roster();
  const Replica own = roster->replica_on(self_);
  const auto is_needed_by = [&](const PartitionState& state, const ElectionRules& rules) {
    if (!state.is_in_sync(own)) return false;
    const PartitionState next = settle(state, *roster, rules);
    if (!next.is_in_sync(own) || (state.leader == self_ && next.leader != self_)) return true;
    // It counts towards the quorum, which another is catching up to join.
    return next.leader != kNoNode && std::ranges::any_of(state.replicas, [&](NodeId node) {
             return roster->is_serving(node) && !state.is_in_sync(roster->replica_on(node));
           });
  };
  for (const auto& topic : dependencies_.partitions.topics()) {
    for (PartitionIndex index = 0; index < topic->info->partition_count; ++index) {
      if (is_needed_by(topic->info->partition(index), rules_for(*topic))) return true;
    }
  }
  return false;
}

}  // namespace baton::broker
