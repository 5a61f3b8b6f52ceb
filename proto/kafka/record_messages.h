#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"
#include "proto/kafka/produce_fetch_messages.h"

// The messages for writing and reading records. field.h explains the tables.
namespace baton::kafka {

// ---- ListOffsets ----

struct ListOffsetsPartition {
  std::int32_t partition_index = 0;
  std::int32_t current_leader_epoch = -1;
  // Or -1 for the latest offset, -2 for the earliest, -3 for that of the largest timestamp.
  std::int64_t timestamp = 0;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(current_leader_epoch, .from = 4);
    BATON_FIELD(timestamp);
  }
};

using ListOffsetsTopic = NamedTopic<ListOffsetsPartition>;

struct ListOffsetsRequest {
  static constexpr Api kApi = api_of(ApiKey::kListOffsets);
  using Response = struct ListOffsetsResponse;

  std::int32_t replica_id = 0;
  std::int8_t isolation_level = 0;
  std::vector<ListOffsetsTopic> topics;
  std::int32_t timeout_ms = 0;

  static void describe(auto& table) {
    BATON_FIELD(replica_id);
    BATON_FIELD(isolation_level, .from = 2);
    BATON_FIELD(topics);
    BATON_FIELD(timeout_ms, .from = 10);
  }
};

struct ListOffsetsPartitionResponse {
  std::int32_t partition_index = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::int64_t timestamp = -1;
  std::int64_t offset = -1;
  std::int32_t leader_epoch = -1;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(error_code);
    BATON_FIELD(timestamp);
    BATON_FIELD(offset);
    BATON_FIELD(leader_epoch, .from = 4);
  }
};

using ListOffsetsTopicResponse = NamedTopic<ListOffsetsPartitionResponse>;

struct ListOffsetsResponse {
  static constexpr Api kApi = api_of(ApiKey::kListOffsets);

  std::int32_t throttle_time_ms = 0;
  std::vector<ListOffsetsTopicResponse> topics;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms, .from = 2);
    BATON_FIELD(topics);
  }
};

// ---- OffsetForLeaderEpoch ----

struct OffsetForLeaderPartition {
  std::int32_t partition = 0;
  std::int32_t current_leader_epoch = -1;
  std::int32_t leader_epoch = 0;

  static void describe(auto& table) {
    BATON_FIELD(partition);
    BATON_FIELD(current_leader_epoch);
    BATON_FIELD(leader_epoch);
  }
};

template <typename Partition>
struct TopicInEpochLookup {
  std::string topic;
  std::vector<Partition> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic);
    BATON_FIELD(partitions);
  }
};

using OffsetForLeaderTopic = TopicInEpochLookup<OffsetForLeaderPartition>;

struct EpochEndOffset {
  ErrorCode error_code = ErrorCode::kNone;
  std::int32_t partition = 0;
  std::int32_t leader_epoch = -1;
  std::int64_t end_offset = -1;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(partition);
    BATON_FIELD(leader_epoch);
    BATON_FIELD(end_offset);
  }
};

using OffsetForLeaderTopicResult = TopicInEpochLookup<EpochEndOffset>;

using OffsetForLeaderEpochResponse =
    TopicsResponse<ApiKey::kOffsetForLeaderEpoch, OffsetForLeaderTopicResult>;

struct OffsetForLeaderEpochRequest {
  static constexpr Api kApi = api_of(ApiKey::kOffsetForLeaderEpoch);
  using Response = OffsetForLeaderEpochResponse;

  std::int32_t replica_id = -2;
  std::vector<OffsetForLeaderTopic> topics;

  static void describe(auto& table) {
    BATON_FIELD(replica_id, .from = 3);
    BATON_FIELD(topics);
  }
};

// ---- InitProducerId ----

struct InitProducerIdRequest {
  static constexpr Api kApi = api_of(ApiKey::kInitProducerId);
  using Response = struct InitProducerIdResponse;

  NullableString transactional_id = "";
  std::int32_t transaction_timeout_ms = 0;
  std::int64_t producer_id = -1;
  std::int16_t producer_epoch = -1;

  static void describe(auto& table) {
    BATON_FIELD(transactional_id);
    BATON_FIELD(transaction_timeout_ms);
    BATON_FIELD(producer_id, .from = 3);
    BATON_FIELD(producer_epoch, .from = 3);
  }
};

struct InitProducerIdResponse {
  static constexpr Api kApi = api_of(ApiKey::kInitProducerId);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::int64_t producer_id = -1;
  std::int16_t producer_epoch = 0;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(producer_id);
    BATON_FIELD(producer_epoch);
  }
};

// ---- DeleteRecords ----

struct DeleteRecordsPartition {
  std::int32_t partition_index = 0;
  // The first offset to keep; -1 means the high watermark.
  std::int64_t offset = 0;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(offset);
  }
};

using DeleteRecordsTopic = NamedTopic<DeleteRecordsPartition>;

struct DeleteRecordsPartitionResult {
  std::int32_t partition_index = 0;
  std::int64_t low_watermark = 0;
  ErrorCode error_code = ErrorCode::kNone;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(low_watermark);
    BATON_FIELD(error_code);
  }
};

using DeleteRecordsTopicResult = NamedTopic<DeleteRecordsPartitionResult>;

using DeleteRecordsResponse = TopicsResponse<ApiKey::kDeleteRecords, DeleteRecordsTopicResult>;

struct DeleteRecordsRequest {
  static constexpr Api kApi = api_of(ApiKey::kDeleteRecords);
  using Response = DeleteRecordsResponse;

  std::vector<DeleteRecordsTopic> topics;
  std::int32_t timeout_ms = 0;

  static void describe(auto& table) {
    BATON_FIELD(topics);
    BATON_FIELD(timeout_ms);
  }
};

}  // namespace baton::kafka
