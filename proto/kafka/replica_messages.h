#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"

// The messages about where replicas are, and which of them leads. field.h explains the tables.
namespace baton::kafka {

// ---- DescribeLogDirs ----

struct PartitionsOfTopic {
  std::string topic;
  std::vector<std::int32_t> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic);
    BATON_FIELD(partitions);
  }
};

struct DescribeLogDirsRequest {
  static constexpr Api kApi = api_of(ApiKey::kDescribeLogDirs);
  using Response = struct DescribeLogDirsResponse;

  std::optional<std::vector<PartitionsOfTopic>> topics{std::in_place};

  static void describe(auto& table) { BATON_FIELD(topics); }
};

struct DescribeLogDirsPartition {
  std::int32_t partition_index = 0;
  std::int64_t partition_size = 0;
  std::int64_t offset_lag = 0;
  bool is_future_key = false;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(partition_size);
    BATON_FIELD(offset_lag);
    BATON_FIELD(is_future_key);
  }
};

struct DescribeLogDirsTopic {
  std::string name;
  std::vector<DescribeLogDirsPartition> partitions;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(partitions);
  }
};

struct DescribeLogDirsResult {
  ErrorCode error_code = ErrorCode::kNone;
  std::string log_dir;
  std::vector<DescribeLogDirsTopic> topics;
  std::int64_t total_bytes = -1;
  std::int64_t usable_bytes = -1;
  bool is_cordoned = false;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(log_dir);
    BATON_FIELD(topics);
    BATON_FIELD(total_bytes, .from = 4);
    BATON_FIELD(usable_bytes, .from = 4);
    BATON_FIELD(is_cordoned, .from = 5);
  }
};

struct DescribeLogDirsResponse {
  static constexpr Api kApi = api_of(ApiKey::kDescribeLogDirs);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::vector<DescribeLogDirsResult> results;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code, .from = 3);
    BATON_FIELD(results);
  }
};

// ---- AlterReplicaLogDirs ----

struct AlterReplicaLogDirTopic {
  std::string name;
  std::vector<std::int32_t> partitions;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(partitions);
  }
};

struct AlterReplicaLogDir {
  std::string path;
  std::vector<AlterReplicaLogDirTopic> topics;

  static void describe(auto& table) {
    BATON_FIELD(path);
    BATON_FIELD(topics);
  }
};

struct AlterReplicaLogDirsRequest {
  static constexpr Api kApi = api_of(ApiKey::kAlterReplicaLogDirs);
  using Response = struct AlterReplicaLogDirsResponse;

  std::vector<AlterReplicaLogDir> dirs;

  static void describe(auto& table) { BATON_FIELD(dirs); }
};

struct AlterReplicaLogDirPartitionResult {
  std::int32_t partition_index = 0;
  ErrorCode error_code = ErrorCode::kNone;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(error_code);
  }
};

struct AlterReplicaLogDirTopicResult {
  std::string topic_name;
  std::vector<AlterReplicaLogDirPartitionResult> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_name);
    BATON_FIELD(partitions);
  }
};

struct AlterReplicaLogDirsResponse {
  static constexpr Api kApi = api_of(ApiKey::kAlterReplicaLogDirs);

  std::int32_t throttle_time_ms = 0;
  std::vector<AlterReplicaLogDirTopicResult> results;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(results);
  }
};

// ---- AlterPartitionReassignments ----

struct ReassignablePartition {
  std::int32_t partition_index = 0;
  std::optional<std::vector<std::int32_t>> replicas;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(replicas);
  }
};

struct ReassignableTopic {
  std::string name;
  std::vector<ReassignablePartition> partitions;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(partitions);
  }
};

struct AlterPartitionReassignmentsRequest {
  static constexpr Api kApi = api_of(ApiKey::kAlterPartitionReassignments);
  using Response = struct AlterPartitionReassignmentsResponse;

  std::int32_t timeout_ms = 60000;
  bool allow_replication_factor_change = true;
  std::vector<ReassignableTopic> topics;

  static void describe(auto& table) {
    BATON_FIELD(timeout_ms);
    BATON_FIELD(allow_replication_factor_change, .from = 1);
    BATON_FIELD(topics);
  }
};

struct ReassignablePartitionResponse {
  std::int32_t partition_index = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
  }
};

struct ReassignableTopicResponse {
  std::string name;
  std::vector<ReassignablePartitionResponse> partitions;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(partitions);
  }
};

struct AlterPartitionReassignmentsResponse {
  static constexpr Api kApi = api_of(ApiKey::kAlterPartitionReassignments);

  std::int32_t throttle_time_ms = 0;
  bool allow_replication_factor_change = true;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::vector<ReassignableTopicResponse> responses;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(allow_replication_factor_change, .from = 1);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(responses);
  }
};

// ---- ListPartitionReassignments ----

struct ListPartitionReassignmentsTopics {
  std::string name;
  std::vector<std::int32_t> partition_indexes;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(partition_indexes);
  }
};

struct ListPartitionReassignmentsRequest {
  static constexpr Api kApi = api_of(ApiKey::kListPartitionReassignments);
  using Response = struct ListPartitionReassignmentsResponse;

  std::int32_t timeout_ms = 60000;
  std::optional<std::vector<ListPartitionReassignmentsTopics>> topics;

  static void describe(auto& table) {
    BATON_FIELD(timeout_ms);
    BATON_FIELD(topics);
  }
};

struct OngoingPartitionReassignment {
  std::int32_t partition_index = 0;
  std::vector<std::int32_t> replicas;
  std::vector<std::int32_t> adding_replicas;
  std::vector<std::int32_t> removing_replicas;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(replicas);
    BATON_FIELD(adding_replicas);
    BATON_FIELD(removing_replicas);
  }
};

struct OngoingTopicReassignment {
  std::string name;
  std::vector<OngoingPartitionReassignment> partitions;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(partitions);
  }
};

struct ListPartitionReassignmentsResponse {
  static constexpr Api kApi = api_of(ApiKey::kListPartitionReassignments);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::vector<OngoingTopicReassignment> topics;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(topics);
  }
};

// ---- ElectLeaders ----

struct ElectLeadersRequest {
  static constexpr Api kApi = api_of(ApiKey::kElectLeaders);
  using Response = struct ElectLeadersResponse;

  std::int8_t election_type = 0;
  std::optional<std::vector<PartitionsOfTopic>> topic_partitions{std::in_place};
  std::int32_t timeout_ms = 60000;

  static void describe(auto& table) {
    BATON_FIELD(election_type, .from = 1);
    BATON_FIELD(topic_partitions);
    BATON_FIELD(timeout_ms);
  }
};

struct ElectionResult {
  std::int32_t partition_id = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(partition_id);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
  }
};

struct ReplicaElectionResult {
  std::string topic;
  std::vector<ElectionResult> partition_result;

  static void describe(auto& table) {
    BATON_FIELD(topic);
    BATON_FIELD(partition_result);
  }
};

struct ElectLeadersResponse {
  static constexpr Api kApi = api_of(ApiKey::kElectLeaders);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::vector<ReplicaElectionResult> replica_election_results;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code, .from = 1);
    BATON_FIELD(replica_election_results);
  }
};

// ---- DescribeTopicPartitions ----

struct TopicToDescribe {
  std::string name;

  static void describe(auto& table) { BATON_FIELD(name); }
};

struct PartitionCursor {
  std::string topic_name;
  std::int32_t partition_index = 0;

  static void describe(auto& table) {
    BATON_FIELD(topic_name);
    BATON_FIELD(partition_index);
  }
};

struct DescribeTopicPartitionsRequest {
  static constexpr Api kApi = api_of(ApiKey::kDescribeTopicPartitions);
  using Response = struct DescribeTopicPartitionsResponse;

  std::vector<TopicToDescribe> topics;
  std::int32_t response_partition_limit = 2000;
  std::optional<PartitionCursor> cursor;

  static void describe(auto& table) {
    BATON_FIELD(topics);
    BATON_FIELD(response_partition_limit);
    BATON_FIELD(cursor);
  }
};

struct DescribedPartition {
  ErrorCode error_code = ErrorCode::kNone;
  std::int32_t partition_index = 0;
  std::int32_t leader_id = 0;
  std::int32_t leader_epoch = -1;
  std::vector<std::int32_t> replica_nodes;
  std::vector<std::int32_t> isr_nodes;
  std::optional<std::vector<std::int32_t>> eligible_leader_replicas;
  std::optional<std::vector<std::int32_t>> last_known_elr;
  std::vector<std::int32_t> offline_replicas;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(partition_index);
    BATON_FIELD(leader_id);
    BATON_FIELD(leader_epoch);
    BATON_FIELD(replica_nodes);
    BATON_FIELD(isr_nodes);
    BATON_FIELD(eligible_leader_replicas);
    BATON_FIELD(last_known_elr);
    BATON_FIELD(offline_replicas);
  }
};

struct DescribedTopic {
  ErrorCode error_code = ErrorCode::kNone;
  NullableString name = "";
  Uuid topic_id;
  bool is_internal = false;
  std::vector<DescribedPartition> partitions;
  std::int32_t topic_authorized_operations = kOperationsOmitted;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(name);
    BATON_FIELD(topic_id);
    BATON_FIELD(is_internal);
    BATON_FIELD(partitions);
    BATON_FIELD(topic_authorized_operations);
  }
};

struct DescribeTopicPartitionsResponse {
  static constexpr Api kApi = api_of(ApiKey::kDescribeTopicPartitions);

  std::int32_t throttle_time_ms = 0;
  std::vector<DescribedTopic> topics;
  std::optional<PartitionCursor> next_cursor;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(topics);
    BATON_FIELD(next_cursor);
  }
};

// ---- DescribeQuorum ----

struct QuorumPartitionToDescribe {
  std::int32_t partition_index = 0;

  static void describe(auto& table) { BATON_FIELD(partition_index); }
};

struct QuorumTopicToDescribe {
  std::string topic_name;
  std::vector<QuorumPartitionToDescribe> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_name);
    BATON_FIELD(partitions);
  }
};

struct DescribeQuorumRequest {
  static constexpr Api kApi = api_of(ApiKey::kDescribeQuorum);
  using Response = struct DescribeQuorumResponse;

  std::vector<QuorumTopicToDescribe> topics;

  static void describe(auto& table) { BATON_FIELD(topics); }
};

struct QuorumReplica {
  std::int32_t replica_id = 0;
  Uuid replica_directory_id;
  std::int64_t log_end_offset = 0;
  std::int64_t last_fetch_timestamp = -1;
  std::int64_t last_caught_up_timestamp = -1;

  static void describe(auto& table) {
    BATON_FIELD(replica_id);
    BATON_FIELD(replica_directory_id, .from = 2);
    BATON_FIELD(log_end_offset);
    BATON_FIELD(last_fetch_timestamp, .from = 1);
    BATON_FIELD(last_caught_up_timestamp, .from = 1);
  }
};

struct QuorumPartition {
  std::int32_t partition_index = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::int32_t leader_id = 0;
  std::int32_t leader_epoch = 0;
  std::int64_t high_watermark = 0;
  std::vector<QuorumReplica> current_voters;
  std::vector<QuorumReplica> observers;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message, .from = 2);
    BATON_FIELD(leader_id);
    BATON_FIELD(leader_epoch);
    BATON_FIELD(high_watermark);
    BATON_FIELD(current_voters);
    BATON_FIELD(observers);
  }
};

struct QuorumTopic {
  std::string topic_name;
  std::vector<QuorumPartition> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_name);
    BATON_FIELD(partitions);
  }
};

struct QuorumListener {
  std::string name;
  std::string host;
  std::uint16_t port = 0;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(host);
    BATON_FIELD(port);
  }
};

struct QuorumNode {
  std::int32_t node_id = 0;
  std::vector<QuorumListener> listeners;

  static void describe(auto& table) {
    BATON_FIELD(node_id);
    BATON_FIELD(listeners);
  }
};

struct DescribeQuorumResponse {
  static constexpr Api kApi = api_of(ApiKey::kDescribeQuorum);

  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::vector<QuorumTopic> topics;
  std::vector<QuorumNode> nodes;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(error_message, .from = 2);
    BATON_FIELD(topics);
    BATON_FIELD(nodes, .from = 2);
  }
};

}  // namespace baton::kafka
