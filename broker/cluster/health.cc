#include "broker/cluster/health.h"

#include <algorithm>
#include <array>
#include <utility>

namespace baton::broker {
namespace {

class Survey {
 public:
  explicit Survey(const Catalog& catalog)
      : health_{.revision = catalog.revision(), .roster = catalog.roster()} {
    for (const auto& [id, member] : health_.roster->members) health_.loads[id];
  }

  void add(const TopicInfo& topic, PartitionIndex index, std::int32_t min_in_sync) {
    const PartitionState& state = topic.partition(index);
    const NodeId leader = health_.roster->working_leader(state);
    std::vector<NodeId> working = health_.roster->working_replicas(state);
    ++health_.partitions;
    for (const NodeId node : state.holders()) ++health_.loads[node].replicas;
    if (leader != kNoNode) ++health_.loads[leader].leaders;

    const bool offline = leader == kNoNode;
    const bool unwritable = offline || working.size() < state.quorum(min_in_sync);
    const bool under_replicated = working.size() < state.replicas.size();
    const bool moving = !state.target.empty();
    health_.offline += offline ? 1 : 0;
    health_.unwritable += unwritable ? 1 : 0;
    health_.under_replicated += under_replicated ? 1 : 0;
    health_.moving += moving ? 1 : 0;

    const std::array<bool, kTroubles> troubles{offline, unwritable, under_replicated, moving};
    const auto worst = static_cast<std::size_t>(std::ranges::find(troubles, true) - troubles.begin());
    if (worst == kTroubles) return;
    ++health_.unsettled;
    if (by_trouble_[worst].size() == kMaxListedPartitions) return;
    by_trouble_[worst].push_back(
        {{topic.name, index}, leader, state.replicas, std::move(working), state.target, !unwritable});
  }

  ClusterHealth finish() && {
    for (std::vector<PartitionHealth>& partitions : by_trouble_) {
      partitions.resize(std::min(partitions.size(), kMaxListedPartitions - health_.worst.size()));
      std::ranges::move(partitions, std::back_inserter(health_.worst));
    }
    return std::move(health_);
  }

 private:
  static constexpr std::size_t kTroubles = 4;

  ClusterHealth health_;
  std::array<std::vector<PartitionHealth>, kTroubles> by_trouble_;
};

}  // namespace

Result<ClusterHealth> assess_health(const Catalog& catalog, const SettingMap& topic_defaults) {
  Survey survey(catalog);
  for (const TopicPtr& topic : catalog.stored_topics()) {
    const TopicConfig config = read_stored_config(topic_defaults, topic->settings).config;
    for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
      survey.add(*topic, index, config.min_in_sync_replicas);
    }
  }
  return std::move(survey).finish();
}

}  // namespace baton::broker
