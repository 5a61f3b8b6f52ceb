#include <limits>
#include <map>

#include "broker/api/records_api.h"
#include "broker/kafka/apis.h"
#include "proto/kafka/record_messages.h"

namespace baton::broker::kafka_door {
namespace {

constexpr std::int64_t kLatestTimestamp = -1;
constexpr std::int64_t kEarliestTimestamp = -2;
constexpr std::int64_t kMaxTimestamp = -3;
// Baton has no tiered storage, so every record is local, and the next two have no offset.
constexpr std::int64_t kEarliestLocalTimestamp = -4;
constexpr std::int64_t kLatestTieredTimestamp = -5;
constexpr std::int64_t kEarliestPendingUploadTimestamp = -6;

constexpr kafka::Version kFirstVersionWithMaxTimestamp = 7;
constexpr kafka::Version kFirstVersionWithEarliestLocal = 8;
constexpr kafka::Version kFirstVersionWithLatestTiered = 9;
constexpr kafka::Version kFirstVersionWithPendingUpload = 11;

PartitionRef decode_partition(const std::string& topic, PartitionIndex index, LeaderEpoch leader_epoch) {
  return {.where = partition_of(topic, index), .leader_epoch = leader_epoch};
}

std::optional<OffsetQuery::Target> decode_target(std::int64_t timestamp, kafka::Version version) {
  if (timestamp >= 0) return OffsetQuery::Target::kTime;
  if (timestamp == kLatestTimestamp) return OffsetQuery::Target::kLatest;
  if (timestamp == kEarliestTimestamp) return OffsetQuery::Target::kEarliest;
  if (timestamp == kMaxTimestamp && version >= kFirstVersionWithMaxTimestamp) {
    return OffsetQuery::Target::kMaxTimestamp;
  }
  if (timestamp == kEarliestLocalTimestamp && version >= kFirstVersionWithEarliestLocal)
    return OffsetQuery::Target::kEarliest;
  return std::nullopt;
}

bool is_about_tiers(std::int64_t timestamp, kafka::Version version) {
  return (timestamp == kLatestTieredTimestamp && version >= kFirstVersionWithLatestTiered) ||
         (timestamp == kEarliestPendingUploadTimestamp && version >= kFirstVersionWithPendingUpload);
}

// Each partition of `response` that has no error yet takes the next of `outcomes`.
void fill_in(kafka::ListOffsetsResponse& response, const std::vector<Result<FoundOffset>>& outcomes) {
  auto next = outcomes.begin();
  for (kafka::ListOffsetsTopicResponse& topic : response.topics) {
    for (kafka::ListOffsetsPartitionResponse& partition : topic.partitions) {
      if (partition.error_code != ErrorCode::kNone) continue;
      if (const Result<FoundOffset>& found = *next++) {
        partition.timestamp = found->timestamp;
        partition.offset = found->offset;
        partition.leader_epoch = found->leader_epoch;
      } else {
        partition.error_code = found.error().code;
      }
    }
  }
}

void list_offsets(const Api& api, kafka::ListOffsetsRequest& request,
                  Reply<kafka::ListOffsetsResponse> reply) {
  std::map<std::string_view, std::map<PartitionIndex, int>> mentions;
  for (const kafka::ListOffsetsTopic& topic : request.topics) {
    auto& counts = mentions[topic.name];
    for (const kafka::ListOffsetsPartition& partition : topic.partitions) ++counts[partition.partition_index];
  }

  kafka::ListOffsetsResponse response;
  std::vector<OffsetQuery> queries;
  for (const kafka::ListOffsetsTopic& topic : request.topics) {
    auto& counts = mentions[topic.name];
    auto& answers = response.topics.emplace_back(topic.name).partitions;
    for (const kafka::ListOffsetsPartition& partition : topic.partitions) {
      const PartitionIndex index = partition.partition_index;
      ErrorCode& error = answers.emplace_back(index).error_code;
      const std::optional<OffsetQuery::Target> target =
          decode_target(partition.timestamp, reply.context().version);
      if (counts[index] > 1) {
        error = ErrorCode::kInvalidRequest;
      } else if (is_about_tiers(partition.timestamp, reply.context().version)) {
        // A search for a time that no record has checks the right and the leader, and finds nothing.
        queries.push_back({decode_partition(topic.name, index, partition.current_leader_epoch),
                           OffsetQuery::Target::kTime, std::numeric_limits<TimestampMs>::max()});
      } else if (!target) {
        error = ErrorCode::kUnsupportedVersion;
      } else {
        queries.push_back({decode_partition(topic.name, index, partition.current_leader_epoch), *target,
                           partition.timestamp, decode_isolation(request.isolation_level)});
      }
    }
  }
  api.records().list_offsets(
      std::move(queries),
      [response = std::move(response), reply](const std::vector<Result<FoundOffset>>& outcomes) mutable {
        fill_in(response, outcomes);
        reply(response);
      });
}

void offset_for_leader_epoch(const Api& api, kafka::OffsetForLeaderEpochRequest& request,
                             Reply<kafka::OffsetForLeaderEpochResponse> reply) {
  kafka::OffsetForLeaderEpochResponse response;
  for (const kafka::OffsetForLeaderTopic& topic : request.topics) {
    std::vector<EpochQuery> queries;
    for (const kafka::OffsetForLeaderPartition& partition : topic.partitions) {
      queries.push_back({decode_partition(topic.topic, partition.partition, partition.current_leader_epoch),
                         partition.leader_epoch});
    }
    auto& answers = response.topics.emplace_back(topic.topic).partitions;
    for (const Result<storage::EpochEnd>& outcome : api.records().find_epoch_ends(queries)) {
      const storage::EpochEnd end = outcome.value_or(storage::EpochEnd{});
      answers.push_back({.error_code = error_code_of(outcome),
                         .partition = topic.partitions[answers.size()].partition,
                         .leader_epoch = end.epoch,
                         .end_offset = end.end_offset});
    }
  }
  reply(response);
}

}  // namespace

void add_position_apis(Routes& routes) {
  routes.add(list_offsets);
  routes.add(offset_for_leader_epoch);
}

}  // namespace baton::broker::kafka_door
