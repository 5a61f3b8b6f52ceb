#pragma once

#include <baton/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "broker/metadata/store.h"
#include "broker/settings/topic_settings.h"
#include "proto/ids.h"

// What the cluster knows about its nodes and topics.
namespace baton::broker {

// Where clients reach one listener of a node.
struct Endpoint {
  std::string door;      // Such as "grpc".
  std::string listener;  // The listener's name.
  std::string host;
  std::uint16_t port = 0;
};

struct NodeInfo {
  // Null if the node has no such listener.
  const Endpoint* find(std::string_view door, std::string_view listener) const;

  NodeId id = kNoNode;
  std::vector<Endpoint> endpoints;
};

struct PartitionState {
  NodeId leader = kNoNode;
  LeaderEpoch leader_epoch = 0;
  std::vector<NodeId> replicas;
  std::vector<NodeId> in_sync;
};

// Consecutive partitions that share one key of the store.
struct PartitionPage {
  static constexpr std::int32_t kCapacity = 128;

  std::vector<PartitionState> partitions;
  Revision revision = kAbsent;
};

// One topic at one moment. Shared and immutable: a change makes a new one, which shares the unchanged pages.
struct TopicInfo {
  bool has_partition(PartitionIndex index) const { return index >= 0 && index < partition_count; }

  const PartitionState& partition(PartitionIndex index) const {
    return pages[static_cast<std::size_t>(index / PartitionPage::kCapacity)]
        ->partitions[static_cast<std::size_t>(index % PartitionPage::kCapacity)];
  }

  std::int32_t replica_count() const { return static_cast<std::int32_t>(partition(0).replicas.size()); }

  std::string name;
  TopicId id;
  std::int32_t partition_count = 0;
  SettingMap settings;  // Only those given for this topic.
  Revision revision = kAbsent;
  std::vector<std::shared_ptr<const PartitionPage>> pages;
};

using TopicPtr = std::shared_ptr<const TopicInfo>;

// The failure for a name that no topic has: kInvalidTopicException if none could.
std::unexpected<Failure> no_such_topic(std::string_view name);

// Fails for a topic that only Baton may write to or reshape.
Status refuse_internal_topic(std::string_view name);

// An id that no topic has, whose pages or folders may remain.
struct Leftovers {
  TopicId id;
  std::string topic;
};

}  // namespace baton::broker
