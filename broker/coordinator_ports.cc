#include "broker/coordinator_ports.h"

#include <utility>

#include "broker/replication/leader_calls.h"

namespace baton::broker {

void CoordinatorPorts::append(PartitionIndex index, LeaderEpoch epoch, std::string batch,
                              Callback<Status> done) {
  Callback<Result<Stored>> on_outcome = [done = std::move(done)](const Result<Stored>& stored) mutable {
    done(stored ? Status{} : std::unexpected(stored.error()));
  };
  const auto partition = offsets_partition(index);
  const Status appended = partition ? (*partition)->append(batch, epoch, Acks::kAll, on_outcome)
                                    : std::unexpected(partition.error());
  if (!appended) on_outcome(std::unexpected(appended.error()));
}

Result<std::string> CoordinatorPorts::read(PartitionIndex index, Offset from, std::size_t max_bytes) {
  BATON_ASSIGN(const auto partition, offsets_partition(index));
  BATON_ASSIGN(const Bounds readable, partition->local_bounds());
  while (true) {
    BATON_ASSIGN(
        storage::ReadResult read,
        partition->log().read({.offset = from, .limit = readable.high_watermark, .max_bytes = max_bytes}));
    if (read.size() > 0 || read.next_offset <= from) return std::move(read).take_bytes();
    from = read.next_offset;
  }
}

Result<coordinator::LogBounds> CoordinatorPorts::bounds(PartitionIndex index) {
  BATON_ASSIGN(const auto partition, offsets_partition(index));
  const bool leads = partition->role().duty == Partition::Duty::kLead;
  BATON_ASSIGN(const Bounds readable, partition->local_bounds());
  return coordinator::LogBounds{.start = readable.start,
                                .high_watermark = readable.high_watermark,
                                .end = partition->log().end_offset(),
                                .leads = leads};
}

void CoordinatorPorts::set_compaction_limit(PartitionIndex index, Offset limit) {
  if (const auto partition = offsets_partition(index)) (*partition)->set_cleaning_limit(limit);
}

std::optional<coordinator::CatalogTopic> CoordinatorPorts::find(std::string_view name) const {
  const Result<TopicPtr> topic = catalog_.find(name);
  if (!topic) return std::nullopt;
  return coordinator::CatalogTopic{(*topic)->id, (*topic)->partition_count, (*topic)->view.has_value()};
}

std::vector<std::string> CoordinatorPorts::names() const {
  std::vector<std::string> names;
  for (const TopicPtr& topic : catalog_.stored_topics()) names.push_back(topic->name);
  return names;
}

void CoordinatorPorts::find_ends(std::vector<std::string> topics,
                                 Callback<coordinator::PartitionEnds> done) const {
  peer_calls_.pool().post(
      [this, topics = std::move(topics), done = std::move(done)]() mutable { done(ends_of(topics)); });
}

coordinator::PartitionEnds CoordinatorPorts::ends_of(const std::vector<std::string>& topics) const {
  coordinator::PartitionEnds ends;
  std::vector<TopicPartition> led_elsewhere;
  for (const std::string& name : topics) {
    const Result<TopicPtr> topic = catalog_.find(name);
    if (!topic) continue;
    for (PartitionIndex index = 0; index < (*topic)->partition_count; ++index) {
      const auto partition = partitions_.find({{name, index}});
      const Result<Bounds> bounds = partition ? (*partition)->as_leader(kNoEpoch, &LeaderRole::bounds)
                                              : std::unexpected(partition.error());
      ends[name].push_back(bounds ? bounds->high_watermark : kNoOffset);
      if (!bounds) led_elsewhere.push_back({name, index});
    }
  }
  for (const auto& [where, end] : ask_for_offsets(peers_, led_elsewhere, OffsetQuery::Target::kLatest))
    ends[where.topic][where.partition] = end;
  return ends;
}

Result<std::shared_ptr<Partition>> CoordinatorPorts::offsets_partition(PartitionIndex index) const {
  BATON_ASSIGN(const auto topic, partitions_.find_topic(kOffsetsTopic));
  return topic->partition(index);
}

}  // namespace baton::broker
