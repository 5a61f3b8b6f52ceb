#include "broker/metadata/model.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace baton::broker {
namespace {

// Has those of `former` that no longer hold the partition erase their copies.
void release(PartitionState& state, const std::vector<NodeId>& former) {
  for (const NodeId node : former) {
    if (state.is_held_by(node)) continue;
    std::erase_if(state.in_sync, [node](const Replica& replica) { return replica.node == node; });
    if (!has_node(state.erasing, node)) state.erasing.push_back(node);
    if (state.leader == node) state.leader = kNoNode;
  }
}

}  // namespace

bool has_node(const std::vector<NodeId>& nodes, NodeId node) {
  return std::ranges::find(nodes, node) != nodes.end();
}

std::vector<NodeId> PartitionState::holders() const {
  std::vector<NodeId> nodes = replicas;
  for (const NodeId node : target) {
    if (!has_node(replicas, node)) nodes.push_back(node);
  }
  return nodes;
}

std::vector<NodeId> PartitionState::origin() const {
  std::vector<NodeId> nodes = replicas;
  std::erase_if(nodes, [this](NodeId node) { return has_node(interim, node); });
  return nodes;
}

bool PartitionState::is_held_by(NodeId node) const {
  return has_node(replicas, node) || has_node(target, node);
}

bool PartitionState::is_in_sync(const Replica& replica) const {
  return std::ranges::find(in_sync, replica) != in_sync.end();
}

std::size_t PartitionState::quorum(std::int32_t min_in_sync_replicas) const {
  return std::min(static_cast<std::size_t>(min_in_sync_replicas), replicas.size());
}

void PartitionState::move_to(std::vector<NodeId> nodes) {
  const std::vector<NodeId> former = holders();
  // A new copy that is in sync may be the only one with the latest commits, so it is kept until the end.
  for (const Replica& replica : in_sync) {
    if (has_node(nodes, replica.node) || has_node(replicas, replica.node)) continue;
    replicas.push_back(replica.node);
    interim.push_back(replica.node);
  }
  target = std::move(nodes);
  // Only the preferred leader changes, if that.
  if (std::ranges::is_permutation(target, replicas)) replicas = std::exchange(target, {});
  if (target.empty()) interim.clear();
  release(*this, former);
}

void PartitionState::finish_move() {
  interim.clear();
  release(*this, std::exchange(replicas, std::exchange(target, {})));
}

const Endpoint* NodeInfo::find(std::string_view door, std::string_view listener) const {
  const auto found = std::ranges::find_if(endpoints, [&](const Endpoint& endpoint) {
    return endpoint.door == door && endpoint.listener == listener;
  });
  return found == endpoints.end() ? nullptr : &*found;
}

std::unexpected<Failure> no_such_topic(std::string_view name) {
  if (const Status valid = check_topic_name(name); !valid) return std::unexpected(valid.error());
  return fail(ErrorCode::kUnknownTopicOrPartition, "topic {} does not exist", quote(name));
}

Status refuse_internal_topic(std::string_view name) {
  if (!is_internal_topic(name)) return {};
  return fail(ErrorCode::kInvalidTopicException, "topic {} is internal, and only Baton changes it",
              quote(name));
}

std::unexpected<Failure> no_such_queue(std::string_view name) {
  return fail(ErrorCode::kGroupIdNotFound, "there is no queue {}", quote(name));
}

Status check_topic_id(const TopicInfo& topic, const TopicId& expected) {
  if (expected.is_nil() || expected == topic.id) return {};
  return fail(ErrorCode::kUnknownTopicId, "topic {} has been deleted and made again", quote(topic.name));
}

Status check_partition(const TopicInfo& topic, PartitionIndex index) {
  if (topic.has_partition(index)) return {};
  return fail(ErrorCode::kUnknownTopicOrPartition, "topic {} has partitions 0 to {}, and no partition {}",
              quote(topic.name), topic.partition_count - 1, index);
}

std::unexpected<Failure> mirrored_failure(std::string_view topic, ErrorCode code) {
  return fail(code, "topic {} is a mirror's copy, and can only be read until `baton mirror promote`",
              quote(topic));
}

Status refuse_mirrored(const TopicInfo& topic, ErrorCode code) {
  return topic.is_mirrored() ? mirrored_failure(topic.name, code) : Status();
}

Status refuse_view(const TopicInfo& topic, ErrorCode code, std::string_view consequence) {
  if (!topic.view) return {};
  return fail(code, "{} is a view of topic {}, so {}", quote(topic.name), quote(topic.view->source),
              consequence);
}

}  // namespace baton::broker
