#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"

// The messages of Kafka's incremental group protocol, KIP-848. field.h explains the tables.
namespace baton::kafka {

// ---- ConsumerGroupHeartbeat ----

struct HeartbeatPartitions {
  Uuid topic_id;
  std::vector<std::int32_t> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_id);
    BATON_FIELD(partitions);
  }
};

// Null, and a timeout of -1, mean unchanged.
struct ConsumerGroupHeartbeatRequest {
  static constexpr Api kApi = api_of(ApiKey::kConsumerGroupHeartbeat);
  using Response = struct ConsumerGroupHeartbeatResponse;

  std::string group_id;
  std::string member_id;
  std::int32_t member_epoch = 0;
  NullableString instance_id;
  NullableString rack_id;
  std::int32_t rebalance_timeout_ms = -1;
  std::optional<std::vector<std::string>> subscribed_topic_names;
  NullableString subscribed_topic_regex;
  NullableString server_assignor;
  std::optional<std::vector<HeartbeatPartitions>> topic_partitions;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(member_id);
    BATON_FIELD(member_epoch);
    BATON_FIELD(instance_id);
    BATON_FIELD(rack_id);
    BATON_FIELD(rebalance_timeout_ms);
    BATON_FIELD(subscribed_topic_names);
    BATON_FIELD(subscribed_topic_regex, .from = 1);
    BATON_FIELD(server_assignor);
    BATON_FIELD(topic_partitions);
  }
};

struct HeartbeatAssignment {
  std::vector<HeartbeatPartitions> topic_partitions;

  static void describe(auto& table) { BATON_FIELD(topic_partitions); }
};

struct ConsumerGroupHeartbeatResponse {
  static constexpr Api kApi = api_of(ApiKey::kConsumerGroupHeartbeat);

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

// ---- ConsumerGroupDescribe ----

struct ConsumerGroupDescribeRequest {
  static constexpr Api kApi = api_of(ApiKey::kConsumerGroupDescribe);
  using Response = struct ConsumerGroupDescribeResponse;

  std::vector<std::string> group_ids;
  bool include_authorized_operations = false;

  static void describe(auto& table) {
    BATON_FIELD(group_ids);
    BATON_FIELD(include_authorized_operations);
  }
};

struct DescribedPartitions {
  Uuid topic_id;
  std::string topic_name;
  std::vector<std::int32_t> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_id);
    BATON_FIELD(topic_name);
    BATON_FIELD(partitions);
  }
};

struct DescribedAssignment {
  std::vector<DescribedPartitions> topic_partitions;

  static void describe(auto& table) { BATON_FIELD(topic_partitions); }
};

struct DescribedConsumer {
  std::string member_id;
  NullableString instance_id;
  NullableString rack_id;
  std::int32_t member_epoch = 0;
  std::string client_id;
  std::string client_host;
  std::vector<std::string> subscribed_topic_names;
  NullableString subscribed_topic_regex;
  DescribedAssignment assignment;
  DescribedAssignment target_assignment;
  // 0: classic; 1: incremental.
  std::int8_t member_type = -1;

  static void describe(auto& table) {
    BATON_FIELD(member_id);
    BATON_FIELD(instance_id);
    BATON_FIELD(rack_id);
    BATON_FIELD(member_epoch);
    BATON_FIELD(client_id);
    BATON_FIELD(client_host);
    BATON_FIELD(subscribed_topic_names);
    BATON_FIELD(subscribed_topic_regex);
    BATON_FIELD(assignment);
    BATON_FIELD(target_assignment);
    BATON_FIELD(member_type, .from = 1);
  }
};

struct DescribedConsumerGroup {
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::string group_id;
  std::string group_state;
  std::int32_t group_epoch = 0;
  std::int32_t assignment_epoch = 0;
  std::string assignor_name;
  std::vector<DescribedConsumer> members;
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

struct ConsumerGroupDescribeResponse {
  static constexpr Api kApi = api_of(ApiKey::kConsumerGroupDescribe);

  std::int32_t throttle_time_ms = 0;
  std::vector<DescribedConsumerGroup> groups;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(groups);
  }
};

}  // namespace baton::kafka
