#include "broker/partitions/partition_table.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/server/log.h"
#include "base/text.h"

namespace baton::broker {

Result<std::shared_ptr<Partition>> HostedTopic::partition(PartitionIndex index) const {
  BATON_TRY(check_partition(*info, index));
  return (*partitions)[static_cast<std::size_t>(index)];
}

PartitionTable::PartitionTable(const ReplicaNode& node, Partition::Observer& observer,
                               storage::LogStore& logs, SettingMap topic_defaults)
    : node_(node), observer_(observer), logs_(logs), topic_defaults_(std::move(topic_defaults)) {}

Result<std::shared_ptr<const HostedTopic>> PartitionTable::find_topic(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  if (const auto found = topics_.find(name); found != topics_.end()) return found->second;
  if (const auto view = views_.find(name); view != views_.end()) {
    BATON_TRY(refuse_view(*view->second, ErrorCode::kInvalidTopicException, "it can only be read"));
  }
  return no_such_topic(name);
}

Result<std::shared_ptr<Partition>> PartitionTable::find(const PartitionRef& partition) const {
  BATON_ASSIGN(const auto topic, find_topic(partition.where.topic));
  BATON_TRY(check_topic_id(*topic->info, partition.topic_id));
  return topic->partition(partition.where.partition);
}

std::vector<std::shared_ptr<const HostedTopic>> PartitionTable::topics() const {
  const std::shared_lock lock(mutex_);
  const auto all = std::views::values(topics_);
  return {all.begin(), all.end()};
}

void PartitionTable::update(const TopicPtr& topic, const LiveSettings& live) {
  if (topic->view) {
    const std::scoped_lock lock(mutex_);
    views_[topic->name] = topic;
    return;
  }
  const std::shared_ptr<const HostedTopic> previous = find_topic(topic->name).value_or(nullptr);
  const auto hosted = previous ? std::make_shared<HostedTopic>(*previous) : std::make_shared<HostedTopic>();
  hosted->info = topic;
  hosted->live = live;
  const bool is_reconfigured =
      !previous || previous->info->settings != topic->settings || previous->live != live;
  if (is_reconfigured || previous->info->partition_count != topic->partition_count) {
    apply_settings(*hosted, is_reconfigured);
  }
  if (topic->mirror) {
    for (const auto& partition : *hosted->partitions) partition->set_mirror_phase(topic->mirror->phase);
  }
  {
    // First, because whoever hears of a partition's new role looks it up here.
    const std::scoped_lock lock(mutex_);
    topics_[topic->name] = hosted;
  }

  for (std::size_t number = 0; number < topic->pages.size(); ++number) {
    const PartitionPage& page = *topic->pages[number];
    const auto first = static_cast<PartitionIndex>(number) * PartitionPage::kCapacity;
    const PartitionIndex end = std::min(first + PartitionPage::kCapacity, topic->partition_count);
    const bool is_known = !is_reconfigured && end <= previous->info->partition_count;
    if (is_known && previous->info->pages[number].get() == &page) continue;
    for (PartitionIndex index = first; index < end; ++index) {
      (*hosted->partition(index))
          ->assign(topic->partition(index), page.revision, hosted->min_in_sync_replicas);
    }
  }
}

void PartitionTable::remove(const TopicInfo& topic) {
  std::unique_lock lock(mutex_);
  if (views_.erase(topic.name) > 0) return;
  const auto removed = topics_.extract(topic.name);
  lock.unlock();
  const Failure reason{ErrorCode::kUnknownTopicOrPartition,
                       fmt::format("topic {} was deleted", quote(topic.name))};
  for (const auto& partition : *removed.mapped()->partitions) partition->close(reason);
}

TopicConfig PartitionTable::config_of(const TopicInfo& topic, const LiveSettings& live) const {
  const StoredConfig stored = read_stored_config(live.over(topic_defaults_), topic.settings);
  for (const Failure& problem : stored.problems)
    log::error("topic {} has a setting that this node cannot apply: {}", quote(topic.name), problem.message);
  return stored.config;
}

// Also opens the partitions that the topic lacks.
void PartitionTable::apply_settings(HostedTopic& topic, bool have_changed) {
  const TopicInfo& info = *topic.info;
  TopicConfig config = config_of(info, topic.live);
  // A refused append would make a state machine reload, so producers must not crowd it out.
  config.log.back_pressure = !is_internal_topic(info.name);
  const auto log_config = std::make_shared<const storage::LogConfig>(config.log);
  topic.admission = config.admission;
  topic.min_in_sync_replicas = config.min_in_sync_replicas;
  topic.is_compacted = config.log.compact;
  topic.unclean_election = config.unclean_election;
  topic.has_strict_acks = config.has_strict_acks;

  std::vector<std::shared_ptr<Partition>> partitions;
  if (topic.partitions) partitions = *topic.partitions;
  if (have_changed) {
    for (const auto& partition : partitions) partition->reconfigure(log_config);
  }
  const auto identity = std::make_shared<const TopicIdentity>(info.name, info.id);
  for (auto index = static_cast<PartitionIndex>(partitions.size()); index < info.partition_count; ++index) {
    // Nothing is cleaned before the partition has set its limits. An internal topic's runtime raises its
    // limit as it stores what it has read.
    const auto log = logs_.open_log({info.name, info.id, index}, log_config, /*cleaning_limit=*/0);
    partitions.push_back(Partition::create(node_, observer_, identity, index, log));
    if (!is_internal_topic(info.name)) log->set_cleaning_limit(storage::kNoLimit);
  }
  topic.partitions = std::make_shared<const std::vector<std::shared_ptr<Partition>>>(std::move(partitions));
}

}  // namespace baton::broker
