#pragma once

#include <map>
#include <memory>
#include <shared_mutex>
#include <string>
#include <vector>

#include "broker/metadata/model.h"
#include "broker/partitions/partition.h"
#include "broker/settings/live_settings.h"
#include "storage/log_store.h"

namespace baton::broker {

// A topic as this node serves it. Immutable.
struct HostedTopic {
  Result<std::shared_ptr<Partition>> partition(PartitionIndex index) const;

  TopicPtr info;
  LiveSettings live;  // Those that the rest was worked out with.
  AdmissionPolicy admission;
  std::int32_t min_in_sync_replicas = 1;
  bool unclean_election = false;
  bool has_strict_acks = true;
  bool is_compacted = false;
  // One for every partition, even where this node holds no replica.
  std::shared_ptr<const std::vector<std::shared_ptr<Partition>>> partitions;
};

// The partitions on this node, kept in step with the cluster's metadata.
// Any thread may look up; one at a time may change it.
class PartitionTable {
 public:
  PartitionTable(const ReplicaNode& node, Partition::Observer& observer, storage::LogStore& logs,
                 SettingMap topic_defaults);

  // These three know only stored topics. A view is kInvalidTopicException.
  Result<std::shared_ptr<const HostedTopic>> find_topic(std::string_view name) const;
  Result<std::shared_ptr<Partition>> find(const PartitionRef& partition) const;
  std::vector<std::shared_ptr<const HostedTopic>> topics() const;

  // Opens the topic's new partitions, and passes its settings and states on to the others.
  void update(const TopicPtr& topic, const LiveSettings& live = {});
  // Closes the topic's partitions. Their files stay.
  void remove(const TopicInfo& topic);

 private:
  TopicConfig config_of(const TopicInfo& topic, const LiveSettings& live) const;
  void apply_settings(HostedTopic& topic, bool have_changed);

  const ReplicaNode& node_;
  Partition::Observer& observer_;
  storage::LogStore& logs_;
  const SettingMap topic_defaults_;

  mutable std::shared_mutex mutex_;
  std::map<std::string, std::shared_ptr<const HostedTopic>, std::less<>> topics_;
  std::map<std::string, TopicPtr, std::less<>> views_;  // Only to say why they cannot be written.
};

}  // namespace baton::broker
