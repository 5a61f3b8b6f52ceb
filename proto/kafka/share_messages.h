#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "proto/kafka/consumer_group_messages.h"

// The messages of Kafka's share groups, KIP-932. field.h explains the tables.
namespace baton::kafka {

// ---- ShareGroupHeartbeat ----

// Null means unchanged.
struct ShareGroupHeartbeatRequest {
  static constexpr Api kApi = api_of(ApiKey::kShareGroupHeartbeat);
  using Response = struct ShareGroupHeartbeatResponse;

  std::string group_id;
  std::string member_id;
  std::int32_t member_epoch = 0;
  NullableString rack_id;
  std::optional<std::vector<std::string>> subscribed_topic_names;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(member_id);
    BATON_FIELD(member_epoch);
    BATON_FIELD(rack_id);
    BATON_FIELD(subscribed_topic_names);
  }
};

struct ShareGroupHeartbeatResponse {
  static constexpr Api kApi = api_of(ApiKey::kShareGroupHeartbeat);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  NullableString member_id;
  std::int32_t member_epoch = 0;
  std::int32_t heartbeat_interval_ms = 0;
  std::optional<HeartbeatAssignment> assignment;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(member_id);
    BATON_FIELD(member_epoch);
    BATON_FIELD(heartbeat_interval_ms);
    BATON_FIELD(assignment);
  }
};

// ---- ShareGroupDescribe ----

struct ShareGroupDescribeRequest {
  static constexpr Api kApi = api_of(ApiKey::kShareGroupDescribe);
  using Response = struct ShareGroupDescribeResponse;

  std::vector<std::string> group_ids;
  bool include_authorized_operations = false;

  static void describe(auto& table) {
    BATON_FIELD(group_ids);
    BATON_FIELD(include_authorized_operations);
  }
};

struct DescribedShareConsumer {
  std::string member_id;
  NullableString rack_id;
  std::int32_t member_epoch = 0;
  std::string client_id;
  std::string client_host;
  std::vector<std::string> subscribed_topic_names;
  DescribedAssignment assignment;

  static void describe(auto& table) {
    BATON_FIELD(member_id);
    BATON_FIELD(rack_id);
    BATON_FIELD(member_epoch);
    BATON_FIELD(client_id);
    BATON_FIELD(client_host);
    BATON_FIELD(subscribed_topic_names);
    BATON_FIELD(assignment);
  }
};

struct DescribedShareGroup {
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::string group_id;
  std::string group_state;
  std::int32_t group_epoch = 0;
  std::int32_t assignment_epoch = 0;
  std::string assignor_name;
  std::vector<DescribedShareConsumer> members;
  std::int32_t authorized_operations = kOperationsOmitted;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(group_id);
    BATON_FIELD(group_state);
    BATON_FIELD(group_epoch);
    BATON_FIELD(assignment_epoch);
    BATON_FIELD(assignor_name);
    BATON_FIELD(members);
    BATON_FIELD(authorized_operations);
  }
};

struct ShareGroupDescribeResponse {
  static constexpr Api kApi = api_of(ApiKey::kShareGroupDescribe);

  std::int32_t throttle_time_ms = 0;
  std::vector<DescribedShareGroup> groups;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(groups);
  }
};

// ---- ShareFetch and ShareAcknowledge ----

// It has one type for all its offsets, or one for each. 0: gap; 1: accept; 2: release; 3: reject; 4: renew.
struct AcknowledgementBatch {
  std::int64_t first_offset = 0;
  std::int64_t last_offset = 0;
  std::vector<std::int8_t> acknowledge_types;

  static void describe(auto& table) {
    BATON_FIELD(first_offset);
    BATON_FIELD(last_offset);
    BATON_FIELD(acknowledge_types);
  }
};

struct SharePartition {
  std::int32_t partition_index = 0;
  std::vector<AcknowledgementBatch> acknowledgement_batches;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(acknowledgement_batches);
  }
};

struct ShareTopic {
  Uuid topic_id;
  std::vector<SharePartition> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_id);
    BATON_FIELD(partitions);
  }
};

struct ShareFetchRequest {
  static constexpr Api kApi = api_of(ApiKey::kShareFetch);
  using Response = struct ShareFetchResponse;

  NullableString group_id;
  NullableString member_id = "";
  std::int32_t share_session_epoch = 0;
  std::int32_t max_wait_ms = 0;
  std::int32_t min_bytes = 0;
  std::int32_t max_bytes = std::numeric_limits<std::int32_t>::max();
  std::int32_t max_records = 0;
  std::int32_t batch_size = 0;
  std::int8_t share_acquire_mode = 0;
  bool is_renew_ack = false;
  std::vector<ShareTopic> topics;
  std::vector<HeartbeatPartitions> forgotten_topics_data;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(member_id);
    BATON_FIELD(share_session_epoch);
    BATON_FIELD(max_wait_ms);
    BATON_FIELD(min_bytes);
    BATON_FIELD(max_bytes);
    BATON_FIELD(max_records);
    BATON_FIELD(batch_size);
    BATON_FIELD(share_acquire_mode, .from = 2);
    BATON_FIELD(is_renew_ack, .from = 2);
    BATON_FIELD(topics);
    BATON_FIELD(forgotten_topics_data);
  }
};

struct ShareLeader {
  std::int32_t leader_id = 0;
  std::int32_t leader_epoch = 0;

  static void describe(auto& table) {
    BATON_FIELD(leader_id);
    BATON_FIELD(leader_epoch);
  }
};

struct ShareEndpoint {
  std::int32_t node_id = 0;
  std::string host;
  std::int32_t port = 0;
  NullableString rack;

  static void describe(auto& table) {
    BATON_FIELD(node_id);
    BATON_FIELD(host);
    BATON_FIELD(port);
    BATON_FIELD(rack);
  }
};

struct AcquiredRecords {
  std::int64_t first_offset = 0;
  std::int64_t last_offset = 0;
  std::int16_t delivery_count = 0;

  static void describe(auto& table) {
    BATON_FIELD(first_offset);
    BATON_FIELD(last_offset);
    BATON_FIELD(delivery_count);
  }
};

struct ShareFetchedPartition {
  std::int32_t partition_index = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  ErrorCode acknowledge_error_code = ErrorCode::kNone;
  NullableString acknowledge_error_message;
  ShareLeader current_leader;
  FetchedRecords records;
  std::vector<AcquiredRecords> acquired_records;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(acknowledge_error_code);
    BATON_FIELD(acknowledge_error_message);
    BATON_FIELD(current_leader);
    BATON_FIELD(records, .nullable_from = kNoVersion);
    BATON_FIELD(acquired_records);
  }
};

struct ShareFetchedTopic {
  Uuid topic_id;
  std::vector<ShareFetchedPartition> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_id);
    BATON_FIELD(partitions);
  }
};

struct ShareFetchResponse {
  static constexpr Api kApi = api_of(ApiKey::kShareFetch);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::int32_t acquisition_lock_timeout_ms = 0;
  std::vector<ShareFetchedTopic> responses;
  std::vector<ShareEndpoint> node_endpoints;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(acquisition_lock_timeout_ms);
    BATON_FIELD(responses);
    BATON_FIELD(node_endpoints);
  }
};

struct ShareAcknowledgeRequest {
  static constexpr Api kApi = api_of(ApiKey::kShareAcknowledge);
  using Response = struct ShareAcknowledgeResponse;

  NullableString group_id;
  NullableString member_id = "";
  std::int32_t share_session_epoch = 0;
  bool is_renew_ack = false;
  std::vector<ShareTopic> topics;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(member_id);
    BATON_FIELD(share_session_epoch);
    BATON_FIELD(is_renew_ack, .from = 2);
    BATON_FIELD(topics);
  }
};

struct ShareAcknowledgedPartition {
  std::int32_t partition_index = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  ShareLeader current_leader;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(current_leader);
  }
};

struct ShareAcknowledgedTopic {
  Uuid topic_id;
  std::vector<ShareAcknowledgedPartition> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_id);
    BATON_FIELD(partitions);
  }
};

struct ShareAcknowledgeResponse {
  static constexpr Api kApi = api_of(ApiKey::kShareAcknowledge);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::int32_t acquisition_lock_timeout_ms = 0;
  std::vector<ShareAcknowledgedTopic> responses;
  std::vector<ShareEndpoint> node_endpoints;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(acquisition_lock_timeout_ms, .from = 2);
    BATON_FIELD(responses);
    BATON_FIELD(node_endpoints);
  }
};

// ---- DescribeShareGroupOffsets ----

struct ShareOffsetsTopic {
  std::string topic_name;
  std::vector<std::int32_t> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_name);
    BATON_FIELD(partitions);
  }
};

// Null topics mean all.
struct ShareOffsetsGroup {
  std::string group_id;
  std::optional<std::vector<ShareOffsetsTopic>> topics{std::in_place};

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(topics);
  }
};

struct DescribeShareGroupOffsetsRequest {
  static constexpr Api kApi = api_of(ApiKey::kDescribeShareGroupOffsets);
  using Response = struct DescribeShareGroupOffsetsResponse;

  std::vector<ShareOffsetsGroup> groups;

  static void describe(auto& table) { BATON_FIELD(groups); }
};

struct DescribedShareOffset {
  std::int32_t partition_index = 0;
  std::int64_t start_offset = 0;
  std::int32_t leader_epoch = 0;
  std::int64_t lag = -1;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(start_offset);
    BATON_FIELD(leader_epoch);
    BATON_FIELD(lag, .from = 1);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
  }
};

struct DescribedShareTopic {
  std::string topic_name;
  Uuid topic_id;
  std::vector<DescribedShareOffset> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_name);
    BATON_FIELD(topic_id);
    BATON_FIELD(partitions);
  }
};

struct DescribedShareOffsets {
  std::string group_id;
  std::vector<DescribedShareTopic> topics;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(topics);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
  }
};

struct DescribeShareGroupOffsetsResponse {
  static constexpr Api kApi = api_of(ApiKey::kDescribeShareGroupOffsets);

  std::int32_t throttle_time_ms = 0;
  std::vector<DescribedShareOffsets> groups;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(groups);
  }
};

// ---- AlterShareGroupOffsets ----

struct NewShareOffset {
  std::int32_t partition_index = 0;
  std::int64_t start_offset = 0;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(start_offset);
  }
};

struct NewShareOffsets {
  std::string topic_name;
  std::vector<NewShareOffset> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_name);
    BATON_FIELD(partitions);
  }
};

struct AlterShareGroupOffsetsRequest {
  static constexpr Api kApi = api_of(ApiKey::kAlterShareGroupOffsets);
  using Response = struct AlterShareGroupOffsetsResponse;

  std::string group_id;
  std::vector<NewShareOffsets> topics;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(topics);
  }
};

struct AlteredShareOffset {
  std::int32_t partition_index = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
  }
};

struct AlteredShareTopic {
  std::string topic_name;
  Uuid topic_id;
  std::vector<AlteredShareOffset> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_name);
    BATON_FIELD(topic_id);
    BATON_FIELD(partitions);
  }
};

struct AlterShareGroupOffsetsResponse {
  static constexpr Api kApi = api_of(ApiKey::kAlterShareGroupOffsets);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::vector<AlteredShareTopic> responses;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(responses);
  }
};

// ---- DeleteShareGroupOffsets ----

struct ShareTopicName {
  std::string topic_name;

  static void describe(auto& table) { BATON_FIELD(topic_name); }
};

struct DeleteShareGroupOffsetsRequest {
  static constexpr Api kApi = api_of(ApiKey::kDeleteShareGroupOffsets);
  using Response = struct DeleteShareGroupOffsetsResponse;

  std::string group_id;
  std::vector<ShareTopicName> topics;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(topics);
  }
};

struct DeletedShareTopic {
  std::string topic_name;
  Uuid topic_id;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(topic_name);
    BATON_FIELD(topic_id);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
  }
};

struct DeleteShareGroupOffsetsResponse {
  static constexpr Api kApi = api_of(ApiKey::kDeleteShareGroupOffsets);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::vector<DeletedShareTopic> responses;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(responses);
  }
};

}  // namespace baton::kafka
