#include "broker/health/assessment.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

namespace baton::broker {

namespace {

// Decides whether a partition that has a leader would commit a write now.
class WriteJudge {
 public:
  WriteJudge(const ClusterHealth& health, NodeId self) : health_(health) {
    const NodeReport* own = health.report_of(self);
    is_metadata_stuck_ =
        own != nullptr && (own->has(Problem::kEtcdUnreachable) || own->has(Problem::kEtcdOutdated) ||
                           own->has(Problem::kEtcdAlarm));
  }

  bool would_commit(const std::string& topic, PartitionIndex index, const PartitionState& state,
                    const std::vector<NodeId>& working, std::size_t quorum) const {
    if (health_.is_silent(state.leader)) return false;
    if (const NodeReport* leader = health_.report_of(state.leader)) {
      const auto blocked = leader->blocked.find(topic);
      if (blocked != leader->blocked.end() && blocked->second.contains(index)) return false;
    }
    // Commits wait for every recorded replica, and it takes etcd to replace one.
    const auto is_stuck = [&](NodeId node) { return health_.is_silent(node) || is_full(node); };
    if (is_metadata_stuck_ &&
        (working.size() < state.in_sync.size() || std::ranges::any_of(working, is_stuck)))
      return false;
    const auto has_lost_leader = [&](NodeId node) {
      const NodeReport* report = health_.report_of(node);
      return report != nullptr && has_node(report->lost_leaders, state.leader);
    };
    return std::ranges::none_of(working, has_lost_leader) &&
           std::cmp_greater_equal(std::ranges::count_if(working, [&](NodeId node) { return !is_full(node); }),
                                  quorum);
  }

 private:
  bool is_full(NodeId node) const {
    const NodeReport* report = health_.report_of(node);
    return report != nullptr && report->has(Problem::kDiskFull);
  }

  const ClusterHealth& health_;
  bool is_metadata_stuck_ = false;
};

std::optional<Problem> problem_of_member(const ClusterHealth& health, NodeId id) {
  const NodeInfo* live = health.roster->node(id);
  if (live == nullptr) {
    return Problem::of(Problem::kNodeDown, id, "it is down",
                       fmt::format("start it; if it is gone for good, run `baton cluster drain {}`", id));
  }
  if (!health.is_unreachable(id)) return std::nullopt;
  return Problem::of(Problem::kNodeUnreachable, id,
                     health.is_silent(id) ? health.reports.at(id).error().message
                                          : "the other nodes cannot reach the address that it advertises",
                     "start it if it has stopped; otherwise correct its --grpc-advertise, or the network");
}

void list_problems(ClusterHealth& health) {
  for (const auto& [id, load] : health.loads) {
    if (auto problem = problem_of_member(health, id)) health.problems.push_back(std::move(*problem));
    if (const NodeReport* report = health.report_of(id))
      std::ranges::copy(report->problems, std::back_inserter(health.problems));
  }
  if (health.offline == 0) return;
  const TopicPartition& first = health.worst.front().where;
  health.problems.push_back(Problem::of(
      Problem::kPartitionsOffline, kNoNode,
      fmt::format("partitions without a leader: {}, such as {}", health.offline, to_string(first)),
      fmt::format("start an in-sync replica's node; if all are gone for good, accept the loss with "
                  "`baton topic alter {} -c unclean.leader.election.enable=true`",
                  first.topic)));
}

std::optional<Problem> problem_of_zones(const std::vector<TopicPtr>& topics, const Roster& roster) {
  const Racks racks = roster.racks();
  if (racks.by_node.empty()) return std::nullopt;
  const std::vector<NodeId> open = roster.open_members();
  std::int64_t count = 0;
  TopicPartition first;
  for (const TopicPtr& topic : topics) {
    for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
      if (racks.could_be_spread(topic->partition(index).destination(), open) && count++ == 0)
        first = {topic->name, index};
    }
  }
  if (count == 0) return std::nullopt;
  return Problem::of(Problem::kZonesUneven, kNoNode,
                     fmt::format("partitions with more replicas in one zone than need be: {}, such as {}",
                                 count, to_string(first)),
                     "run `baton cluster balance` while every node is serving");
}

}  // namespace

const NodeReport* ClusterHealth::report_of(NodeId node) const {
  const auto found = reports.find(node);
  return found != reports.end() && found->second ? &*found->second : nullptr;
}

bool ClusterHealth::is_silent(NodeId node) const {
  const auto found = reports.find(node);
  return found != reports.end() && !found->second;
}

ClusterHealth assess_health(const Catalog& catalog, const SettingMap& topic_defaults, NodeId self,
                            NodeReports reports) {
  constexpr std::size_t kTroubles = 4;
  std::array<std::vector<PartitionHealth>, kTroubles> by_trouble;
  ClusterHealth health{
      .revision = catalog.revision(), .roster = catalog.roster(), .reports = std::move(reports)};
  const WriteJudge judge(health, self);
  for (const auto& [id, member] : health.roster->members) {
    if (!health.roster->has_left(id)) health.loads[id];
  }

  const std::vector<TopicPtr> topics = catalog.stored_topics();
  const SettingMap defaults = health.roster->live.over(topic_defaults);
  for (const TopicPtr& topic : topics) {
    const TopicConfig config = read_stored_config(defaults, topic->settings).config;
    for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
      const PartitionState& state = topic->partition(index);
      const NodeId leader = health.roster->working_leader(state);
      std::vector<NodeId> working = health.roster->working_replicas(state);
      ++health.partitions;
      for (const NodeId node : state.holders()) ++health.loads[node].replicas;
      if (leader != kNoNode) ++health.loads[leader].leaders;

      const bool offline = leader == kNoNode;
      const bool unwritable = offline || !judge.would_commit(topic->name, index, state, working,
                                                             state.quorum(config.min_in_sync_replicas));
      const bool under_replicated = working.size() < state.replicas.size();
      const bool moving = !state.target.empty();
      health.offline += offline ? 1 : 0;
      health.unwritable += unwritable ? 1 : 0;
      health.under_replicated += under_replicated ? 1 : 0;
      health.moving += moving ? 1 : 0;

      const std::array<bool, kTroubles> troubles{offline, unwritable, under_replicated, moving};
      const auto worst = static_cast<std::size_t>(std::ranges::find(troubles, true) - troubles.begin());
      if (worst == kTroubles) continue;
      ++health.unsettled;
      if (by_trouble[worst].size() == kMaxListedPartitions) continue;
      by_trouble[worst].push_back(
          {{topic->name, index}, leader, state.replicas, std::move(working), state.target, !unwritable});
    }
  }

  for (std::vector<PartitionHealth>& partitions : by_trouble) {
    partitions.resize(std::min(partitions.size(), kMaxListedPartitions - health.worst.size()));
    std::ranges::move(partitions, std::back_inserter(health.worst));
  }
  list_problems(health);
  if (auto problem = problem_of_zones(topics, *health.roster)) health.problems.push_back(std::move(*problem));
  return health;
}

}  // namespace baton::broker
