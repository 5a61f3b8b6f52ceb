#include "broker/recovery/recovery_plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "broker/metadata/rollback.h"
#include "broker/metadata/roster.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

using FoldersByNode = std::map<NodeId, const FolderState*>;

Result<FoldersByNode> index_folders(std::span<const FolderState> folders,
                                    const std::vector<NodeId>& lost_nodes) {
  FoldersByNode by_node;
  const FolderState& first = folders.front();
  for (const FolderState& folder : folders) {
    if (folder.cluster.id != first.cluster.id) {
      return fail(ErrorCode::kInvalidConfig, "{} belongs to cluster {}, but {} to cluster {}", first.path,
                  first.cluster.id.to_string(), folder.path, folder.cluster.id.to_string());
    }
    if (const auto [other, is_new] = by_node.emplace(folder.node, &folder); !is_new) {
      return fail(ErrorCode::kInvalidConfig, "{} and {} both belong to node {}", other->second->path,
                  folder.path, folder.node);
    }
    if (has_node(lost_nodes, folder.node))
      return fail(ErrorCode::kInvalidConfig, "node {} is given as lost, but {} is its folder", folder.node,
                  folder.path);
  }
  return by_node;
}

class Planner {
 public:
  Planner(FoldersByNode folders, const FolderState& newest)
      : folders_(std::move(folders)),
        plan_{.cluster = newest.cluster,
              .revision = newest.metadata.revision,
              .entries = newest.metadata.entries} {}

  Result<RecoveryPlan> run(const std::vector<NodeId>& lost_nodes) && {
    std::erase_if(plan_.entries, [](const Entry& entry) { return entry.key == schema::kClusterKey; });
    for (const Entry& entry : plan_.entries) BATON_TRY(learn(entry));
    for (Entry& entry : plan_.entries) BATON_TRY(recover_page(entry));
    for (const NodeId node : lost_nodes) {
      if (roster_.member(node) == nullptr)
        return fail(ErrorCode::kInvalidConfig, "the cluster has no node {}", node);
      missing_.erase(node);
    }
    if (missing_.empty()) return std::move(plan_);
    return fail(ErrorCode::kInvalidConfig,
                "node {0} holds replicas, but its folder is not given; add it, or if it is gone, give "
                "--lost-node {0}",
                *missing_.begin());
  }

 private:
  Status learn(const Entry& entry) {
    const schema::Key key = schema::parse_key(entry.key);
    if (key.kind == schema::Key::Kind::kTopic) {
      BATON_ASSIGN(const TopicInfo topic, schema::decode_topic(*entry.value));
      topic_names_[topic.id] = key.topic;
      ++plan_.topic_count;
    } else if (key.kind == schema::Key::Kind::kMember) {
      return roster_.apply(entry);
    }
    return {};
  }

  Status recover_page(Entry& entry) {
    const schema::Key key = schema::parse_key(entry.key);
    if (key.kind != schema::Key::Kind::kPage || !topic_names_.contains(key.topic_id)) return {};
    BATON_ASSIGN(std::vector<PartitionState> states, schema::decode_page(*entry.value));
    PartitionIndex index = key.page * PartitionPage::kCapacity;
    for (PartitionState& state : states) recover_partition(state, key.topic_id, index++);
    entry.value = schema::encode_page(states);
    return {};
  }

  // A folder that its node will take for an old copy, or for another disk, cannot be elected.
  bool is_usable(const FolderState& folder) const {
    const Member* member = roster_.member(folder.node);
    return member != nullptr && member->disk == folder.disk && member->run <= folder.run;
  }

  void recover_partition(PartitionState& state, const TopicId& topic, PartitionIndex index) {
    LogEnds ends;
    std::vector<NodeId> present;
    LeaderEpoch last_epoch = state.leader_epoch;
    for (const NodeId node : state.holders()) {
      const auto folder = folders_.find(node);
      if (folder == folders_.end()) missing_.insert(node);
      if (folder == folders_.end() || has_node(state.erasing, node)) continue;
      const auto log = folder->second->logs.find({topic, index});
      ends[node] = log == folder->second->logs.end() ? LogEnd{} : log->second;
      last_epoch = std::max(last_epoch, ends[node].last_epoch);
      if (is_usable(*folder->second)) present.push_back(node);
    }

    // Logs alone can mislead: a former leader may have uncommitted records of a later epoch than those that
    // were committed in their place. So the in-sync set counts, unless the logs show that it is out of date.
    const bool is_state_current = last_epoch == state.leader_epoch;
    std::vector<NodeId> candidates = present;
    std::erase_if(candidates, [&](NodeId node) { return !state.is_in_sync(roster_.replica_on(node)); });
    if (candidates.empty()) plan_.incomplete.push_back({topic_names_.at(topic), index});
    if (candidates.empty() || !is_state_current) candidates = present;

    state.leader = kNoNode;
    state.leader_run = kNoRun;
    state.leader_epoch = last_epoch + 1;
    if (candidates.empty()) return;
    const LogEnd best = ends.at(most_complete(candidates, ends));
    // The others most likely have every committed record too, but must not cut the best log to match theirs.
    for (Replica& replica : state.in_sync) replica.incarnation = kUntrusted;
    for (const NodeId node : candidates) {
      if (ends.at(node).last_epoch != best.last_epoch || ends.at(node).offset != best.offset) continue;
      std::erase_if(state.in_sync, [node](const Replica& replica) { return replica.node == node; });
      state.in_sync.push_back(roster_.replica_on(node));
    }
  }

  const FoldersByNode folders_;
  RecoveryPlan plan_;
  Roster roster_;
  std::map<TopicId, std::string> topic_names_;
  std::set<NodeId> missing_;
};

}  // namespace

Result<RecoveryPlan> plan_recovery(std::span<const FolderState> folders,
                                   const std::vector<NodeId>& lost_nodes) {
  BATON_CHECK(!folders.empty());
  BATON_ASSIGN(FoldersByNode by_node, index_folders(folders, lost_nodes));
  const FolderState& newest = *std::ranges::max_element(folders, {}, [](const FolderState& folder) {
    return std::pair(folder.cluster.recovery_count, folder.metadata.revision);
  });
  // A revision is higher only by chance if it is of another history.
  for (const FolderState& folder : folders) {
    if (check_not_behind_copy(folder.metadata, newest.metadata)) continue;
    return fail(
        ErrorCode::kInvalidConfig,
        "{} has changes that {} lacks, as when node {} has run on a restored or partly recovered etcd; leave "
        "one of them out with --lost-node",
        folder.path, newest.path, newest.node);
  }
  return Planner(std::move(by_node), newest).run(lost_nodes);
}

}  // namespace baton::broker
