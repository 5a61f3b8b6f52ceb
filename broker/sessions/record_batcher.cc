#include "broker/sessions/record_batcher.h"

#include <algorithm>
#include <random>
#include <utility>

#include "proto/partitioner.h"

namespace baton::broker {
namespace {

// Not a counter: one-off sessions would all start at one partition, and topics written in turn would skip
// some.
std::uint32_t random_turn() {
  thread_local std::minstd_rand generator(std::random_device{}());
  return static_cast<std::uint32_t>(generator());
}

Result<std::shared_ptr<const HostedTopic>> topic_accepting(const ProducedRecord& record,
                                                           const PartitionTable& table,
                                                           const TopicFailures& refused, TimestampMs now) {
  if (const auto failed = refused.find(record.topic); failed != refused.end()) {
    return std::unexpected(failed->second);
  }
  BATON_ASSIGN(auto topic, table.find_topic(record.topic));
  BATON_TRY(admit_record(record.timestamp.value_or(now), record.key.has_value(), topic->admission, now));
  return topic;
}

PartitionIndex choose_partition(const ProducedRecord& record, std::int32_t count,
                                std::uint32_t keyless_turn) {
  if (record.partition) return *record.partition;
  if (record.key) return partition_for_key(*record.key, count);
  return static_cast<PartitionIndex>(keyless_turn % static_cast<std::uint32_t>(count));
}

}  // namespace

BatchedRecords::BatchedRecords(std::span<const ProducedRecord> records, const PartitionTable& table,
                               const TopicFailures& refused, TimestampMs now,
                               std::optional<std::uint32_t> keyless_turn) {
  if (!keyless_turn) keyless_turn = random_turn();
  std::vector<BatchBuilder> builders;
  std::map<std::pair<std::string_view, PartitionIndex>, std::size_t> open_batches;

  for (const ProducedRecord& record : records) {
    const auto topic = topic_accepting(record, table, refused, now);
    if (!topic) {
      places_.emplace_back(std::unexpected(topic.error()));
      continue;
    }
    const PartitionIndex partition = choose_partition(record, (*topic)->info->partition_count, *keyless_turn);
    const NewRecord added{record.timestamp.value_or(now), record.key, record.value, record.headers};

    const auto [open, is_first] = open_batches.try_emplace({record.topic, partition});
    std::size_t& batch = open->second;
    if (is_first || builders[batch].size_with(added) > (*topic)->admission.max_batch_bytes) {
      batch = builders.size();
      builders.emplace_back();
      batches_.push_back({record.topic, partition});
    }
    places_.emplace_back(Place{batch, builders[batch].record_count()});
    builders[batch].append(added);
  }
  for (std::size_t i = 0; i < builders.size(); ++i) batches_[i].bytes = std::move(builders[i]).finish();
}

std::vector<ProducedBatch> BatchedRecords::batches() const {
  std::vector<ProducedBatch> views;
  views.reserve(batches_.size());
  for (const Batch& batch : batches_) views.push_back({batch.topic, batch.partition, batch.bytes});
  return views;
}

std::vector<Result<Stored>> BatchedRecords::outcomes(std::span<const Result<Stored>> batch_outcomes) const {
  const auto outcome_at = [&](const Result<Place>& place) -> Result<Stored> {
    BATON_TRY(place);
    Result<Stored> stored = batch_outcomes[place->batch];
    if (stored) stored->offset += place->offset_delta;
    return stored;
  };
  std::vector<Result<Stored>> all;
  all.reserve(places_.size());
  std::ranges::transform(places_, std::back_inserter(all), outcome_at);
  return all;
}

}  // namespace baton::broker
