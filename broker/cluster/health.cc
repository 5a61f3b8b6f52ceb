#include "broker/cluster/health.h"

#include <algorithm>
#include <array>
#include <utility>

namespace baton::broker {

ClusterHealth assess_health(const Catalog& catalog, const SettingMap& topic_defaults) {
  constexpr std::size_t kTroubles = 4;
  std::array<std::vector<PartitionHealth>, kTroubles> by_trouble;
  ClusterHealth health{.revision = catalog.revision(), .roster = catalog.roster()};
  for (const auto& [id, member] : health.roster->members) health.loads[id];

  for (const TopicPtr& topic : catalog.stored_topics()) {
    const TopicConfig config = read_stored_config(topic_defaults, topic->settings).config;
    for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
      const PartitionState& state = topic->partition(index);
      const NodeId leader = health.roster->working_leader(state);
      std::vector<NodeId> working = health.roster->working_replicas(state);
      ++health.partitions;
      for (const NodeId node : state.holders()) ++health.loads[node].replicas;
      if (leader != kNoNode) ++health.loads[leader].leaders;

      const bool offline = leader == kNoNode;
      const bool unwritable = offline || working.size() < state.quorum(config.min_in_sync_replicas);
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
  return health;
}

}  // namespace baton::broker
