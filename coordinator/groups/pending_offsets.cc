#include "coordinator/groups/pending_offsets.h"

#include <algorithm>

namespace baton::coordinator {

void PendingOffsets::apply(const offsets_topic::PendingOffsetRecord& record) {
  Producers& producers = by_partition_[record.where];
  std::set<TopicPartition>& partitions = by_producer_[record.producer_id];
  if (record.value) {
    producers.insert_or_assign(record.producer_id, *record.value);
    partitions.insert(record.where);
    return;
  }
  producers.erase(record.producer_id);
  partitions.erase(record.where);
  if (partitions.empty()) by_producer_.erase(record.producer_id);
  if (!producers.empty()) return;
  by_partition_.erase(record.where);
  settled_.push_back(record.where);
}

void PendingOffsets::add(const TopicPartition& where, ProducerId producer, CommittedOffset committed,
                         Step& step) {
  std::int64_t serial = 0;
  for (const auto& [other, pending] : by_partition_[where]) serial = std::max(serial, pending.serial + 1);
  write(where, producer, {{std::move(committed), serial}}, step);
}

std::vector<std::pair<TopicPartition, CommittedOffset>> PendingOffsets::supersede_with(ProducerId producer,
                                                                                       Step& step) {
  std::vector<std::pair<TopicPartition, CommittedOffset>> offsets;
  for (const TopicPartition& where : partitions_of(producer)) {
    const Producers producers = by_partition_.at(where);
    const offsets_topic::PendingOffset& own = producers.at(producer);
    for (const auto& [other, pending] : producers) {
      if (pending.serial < own.serial) write(where, other, std::nullopt, step);
    }
    offsets.emplace_back(where, own.committed);
  }
  return offsets;
}

void PendingOffsets::drop(ProducerId producer, Step& step) {
  for (const TopicPartition& where : partitions_of(producer)) write(where, producer, std::nullopt, step);
}

void PendingOffsets::drop(const TopicPartition& where, Step& step) {
  while (by_partition_.contains(where)) write(where, producer_of(where), std::nullopt, step);
}

void PendingOffsets::drop_all(Step& step) {
  while (!by_producer_.empty()) drop(by_producer_.begin()->first, step);
}

ProducerId PendingOffsets::producer_of(const TopicPartition& where) const {
  const auto found = by_partition_.find(where);
  return found == by_partition_.end() ? kNoProducer : found->second.begin()->first;
}

std::vector<TopicPartition> PendingOffsets::partitions_of(ProducerId producer) const {
  const auto found = by_producer_.find(producer);
  if (found == by_producer_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

void PendingOffsets::write(const TopicPartition& where, ProducerId producer,
                           std::optional<offsets_topic::PendingOffset> value, Step& step) {
  offsets_topic::PendingOffsetRecord record{group_id_, where, producer, std::move(value)};
  apply(record);
  step.append(std::move(record));
}

}  // namespace baton::coordinator
