#include "broker/topics/internal_topics.h"

#include <algorithm>
#include <utility>

#include "base/server/log.h"
#include "broker/metadata/await.h"

namespace baton::broker {

void InternalLog::append(PartitionIndex index, LeaderEpoch epoch, std::string batch, Callback<Status> done) {
  Callback<Result<Stored>> on_outcome = [done = std::move(done)](const Result<Stored>& stored) mutable {
    done(stored ? Status{} : std::unexpected(stored.error()));
  };
  const auto partition = find(index);
  const Status appended = partition ? (*partition)->append(batch, epoch, Acks::kAll, on_outcome)
                                    : std::unexpected(partition.error());
  if (!appended) on_outcome(std::unexpected(appended.error()));
}

Result<std::string> InternalLog::read(PartitionIndex index, Offset from, std::size_t max_bytes) {
  BATON_ASSIGN(const auto partition, find(index));
  BATON_ASSIGN(const Bounds readable, partition->local_bounds());
  while (true) {
    Result<storage::ReadResult> read =
        partition->log().read({.offset = from, .limit = readable.high_watermark, .max_bytes = max_bytes});
    if (read && (read->size() > 0 || read->next_offset <= from)) return std::move(*read).take_bytes();
    if (read) {
      from = read->next_offset;
      continue;
    }
    // One lost record must not keep every user of the partition out.
    const auto lost = partition->loss_met_from(from);
    if (!lost || read.error().code != ErrorCode::kCorruptMessage) return std::unexpected(read.error());
    log::error("{} is loaded without its lost offsets {} to {}", partition->name(), lost->first,
               lost->end - 1);
    from = lost->end;
  }
}

Result<coordinator::LogBounds> InternalLog::bounds(PartitionIndex index) {
  BATON_ASSIGN(const auto partition, find(index));
  const bool leads = partition->role().duty == Partition::Duty::kLead;
  BATON_ASSIGN(const Bounds readable, partition->local_bounds());
  return coordinator::LogBounds{.start = readable.start,
                                .high_watermark = readable.high_watermark,
                                .end = partition->log().end_offset(),
                                .leads = leads};
}

void InternalLog::set_compaction_limit(PartitionIndex index, Offset limit) {
  if (const auto partition = find(index)) (*partition)->set_cleaning_limit(limit);
}

Result<std::shared_ptr<Partition>> InternalLog::find(PartitionIndex index) const {
  BATON_ASSIGN(const auto topic, partitions_.find_topic(topic_));
  return topic->partition(index);
}

NewTopic new_internal_topic(std::string_view name) {
  constexpr int kSegmentBytes = 32 << 20;  // Small, since only closed segments are compacted.
  return {.name = std::string(name),
          .settings = {{"cleanup.policy", "compact"},
                       {"segment.bytes", std::to_string(kSegmentBytes)},
                       {"max.message.bytes", std::to_string(coordinator::kMaxStateBatchBytes)}}};
}

NewTopic new_optional_topic(std::string_view name, const NodeSettings& settings, const Roster& roster) {
  NewTopic topic = new_internal_topic(name);
  topic.partitions = settings.coordinator.offsets_partitions;
  topic.replicas =
      std::min(settings.cluster.offsets_replicas, static_cast<std::int32_t>(roster.open_members().size()));
  return topic;
}

void InternalTopics::add(const InternalTopic& topic) {
  BATON_CHECK(is_internal_topic(topic.name));
  topics_.push_back(topic);
}

// Each begins on one node, and the controller gives it more replicas.
Status InternalTopics::create_missing(TopicAdmin& admin, const NodeSettings& settings) const {
  for (const InternalTopic& topic : topics_) {
    if (topic.partitions == 0) continue;
    NewTopic request = new_internal_topic(topic.name);
    request.placement = Placement(static_cast<std::size_t>(topic.partitions), {settings.node_id});
    BATON_ASSIGN(const TopicPtr found, await(admin, &TopicAdmin::ensure_topic, request));
    if (found->partition_count == topic.partitions) continue;
    return fail(ErrorCode::kInvalidConfig, "{} is {}, but this {} fixed it at {}", topic.partitions_setting,
                topic.partitions, settings.cluster.is_clustered() ? "cluster" : "data folder",
                found->partition_count);
  }
  return {};
}

Status InternalTopics::wait_until_loaded() const {
  for (const InternalTopic& topic : topics_)
    BATON_TRY(await(topic.runtime, &coordinator::Runtime::when_loaded));
  return {};
}

void InternalTopics::on_role_changed(const Partition& partition) {
  coordinator::Runtime* const runtime = runtime_of(partition);
  if (runtime == nullptr) return;
  // Of two changes that race, the later must reach the runtime last.
  const std::scoped_lock lock(roles_mutex_);
  if (const Partition::Role role = partition.role(); role.duty == Partition::Duty::kLead) {
    runtime->become_leader(partition.index(), role.epoch);
  } else {
    runtime->resign(partition.index());
  }
}

void InternalTopics::on_copy_committed(const Partition& partition) const {
  if (coordinator::Runtime* const runtime = runtime_of(partition))
    runtime->on_follower_committed(partition.index());
}

void InternalTopics::stop() const {
  for (const InternalTopic& topic : topics_) topic.runtime.stop();
}

coordinator::Runtime* InternalTopics::runtime_of(const Partition& partition) const {
  const auto found = std::ranges::find(topics_, partition.topic().name, &InternalTopic::name);
  return found == topics_.end() ? nullptr : &found->runtime;
}

}  // namespace baton::broker
