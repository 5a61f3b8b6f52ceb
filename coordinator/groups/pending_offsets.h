#pragma once

#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/api.h"
#include "coordinator/runtime/step.h"

namespace baton::coordinator {

// One group's offsets that are in open transactions. Every change is a record, applied as it is at recovery.
class PendingOffsets {
 public:
  explicit PendingOffsets(std::string group_id) : group_id_(std::move(group_id)) {}

  void apply(const offsets_topic::PendingOffsetRecord& record);

  void add(const TopicPartition& where, ProducerId producer, CommittedOffset committed, Step& step);
  // Gives the producer's offsets, once its transaction has committed. Those that were added before them to
  // the same partitions can no longer take effect, and are dropped.
  std::vector<std::pair<TopicPartition, CommittedOffset>> supersede_with(ProducerId producer, Step& step);
  void drop(ProducerId producer, Step& step);
  void drop(const TopicPartition& where, Step& step);
  void drop_all(Step& step);

  // kNoProducer if the partition has none.
  ProducerId producer_of(const TopicPartition& where) const;
  auto partitions() const { return std::views::keys(by_partition_); }
  bool empty() const { return by_partition_.empty(); }
  // The partitions that have lost their last pending offset since the last call.
  std::vector<TopicPartition> take_settled() { return std::exchange(settled_, {}); }

 private:
  using Producers = std::map<ProducerId, offsets_topic::PendingOffset>;

  std::vector<TopicPartition> partitions_of(ProducerId producer) const;
  void write(const TopicPartition& where, ProducerId producer,
             std::optional<offsets_topic::PendingOffset> value, Step& step);

  std::string group_id_;
  std::map<TopicPartition, Producers> by_partition_;
  std::map<ProducerId, std::set<TopicPartition>> by_producer_;
  std::vector<TopicPartition> settled_;
};

}  // namespace baton::coordinator
