#include "broker/partitions/partition_table.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "proto/server/log.h"
#include "proto/support/text.h"

namespace baton::broker {

Result<std::shared_ptr<Partition>> HostedTopic::partition(PartitionIndex index) const {
  if (!info->has_partition(index)) {
    return fail(ErrorCode::kUnknownTopicOrPartition, "topic {} has partitions 0 to {}, and no partition {}",
                quote(info->name), info->partition_count - 1, index);
  }
  return partitions[static_cast<std::size_t>(index)];
}

Status HostedTopic::check_in_sync_replicas(PartitionIndex index) const {
  const auto in_sync = std::ssize(info->partition(index).in_sync);
  // As in Kafka, a minimum above the replica count means all of them.
  if (in_sync >= std::min(min_in_sync_replicas, info->replica_count())) return {};
  return fail(ErrorCode::kNotEnoughReplicas,
              "min.insync.replicas of topic {} is {}, but partition {} has {} in sync", quote(info->name),
              min_in_sync_replicas, index, in_sync);
}

PartitionTable::PartitionTable(NodeId self, storage::LogStore& logs, SettingMap topic_defaults)
    : self_(self), logs_(logs), topic_defaults_(std::move(topic_defaults)) {}

Result<std::shared_ptr<const HostedTopic>> PartitionTable::find_topic(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  const auto found = topics_.find(name);
  if (found == topics_.end()) return no_such_topic(name);
  return found->second;
}

Result<std::shared_ptr<Partition>> PartitionTable::find(const PartitionRef& partition) const {
  BATON_ASSIGN(const auto topic, find_topic(partition.where.topic));
  if (!partition.topic_id.is_nil() && partition.topic_id != topic->info->id) {
    return fail(ErrorCode::kUnknownTopicId, "topic {} has been deleted and made again",
                quote(topic->info->name));
  }
  return topic->partition(partition.where.partition);
}

void PartitionTable::update(const TopicPtr& topic) {
  TopicConfig config = config_of(*topic);
  // A refused append would make the coordinator reload its groups, so producers must not crowd it out.
  config.log.back_pressure = topic->name != kOffsetsTopic;
  const auto log_config = std::make_shared<const storage::LogConfig>(config.log);
  HostedTopic hosted{
      .info = topic, .admission = config.admission, .min_in_sync_replicas = config.min_in_sync_replicas};

  if (const auto previous = find_topic(topic->name)) {
    hosted.partitions = (*previous)->partitions;
    if ((*previous)->info->settings != topic->settings) {
      for (const auto& partition : hosted.partitions) partition->log().reconfigure(log_config);
    }
  }
  for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
    if (index == std::ssize(hosted.partitions)) hosted.partitions.push_back(open(*topic, index, log_config));
    const PartitionState& state = topic->partition(index);
    hosted.partitions[static_cast<std::size_t>(index)]->set_leadership(state.leader == self_,
                                                                       state.leader_epoch);
  }

  const std::scoped_lock lock(mutex_);
  topics_[topic->name] = std::make_shared<const HostedTopic>(std::move(hosted));
}

void PartitionTable::remove(const TopicInfo& topic) {
  std::unique_lock lock(mutex_);
  const auto removed = topics_.extract(topic.name);
  lock.unlock();
  const Failure reason{ErrorCode::kUnknownTopicOrPartition,
                       fmt::format("topic {} was deleted", quote(topic.name))};
  for (const auto& partition : removed.mapped()->partitions) partition->close(reason);
}

TopicConfig PartitionTable::config_of(const TopicInfo& topic) const {
  const Result<TopicConfig> config = resolve_topic_config(topic_defaults_, topic.settings);
  if (config) return *config;
  // The defaults could delete what the unreadable settings were meant to keep.
  log::error("topic {} will not be cleaned until its settings are mended: {}", quote(topic.name),
             config.error().message);
  return {.log = {.delete_old = false, .compact = false}};
}

std::shared_ptr<Partition> PartitionTable::open(const TopicInfo& topic, PartitionIndex index,
                                                std::shared_ptr<const storage::LogConfig> config) {
  // The coordinator raises the offsets topic's limit as it stores what it has read.
  const Offset cleaning_limit = topic.name == kOffsetsTopic ? 0 : storage::kNoLimit;
  return Partition::create(index,
                           logs_.open_log({topic.name, topic.id, index}, std::move(config), cleaning_limit));
}

}  // namespace baton::broker
