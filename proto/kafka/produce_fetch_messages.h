#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"

// The two messages that carry records. field.h explains the tables.
namespace baton::kafka {

// ---- Produce ----

struct PartitionProduceData {
  std::int32_t index = 0;
  // Borrows the bytes that the request was decoded from.
  NullableBytes records;

  static void describe(auto& table) {
    BATON_FIELD(index);
    BATON_FIELD(records);
  }
};

struct TopicProduceData {
  std::string name;
  std::vector<PartitionProduceData> partition_data;
  Uuid topic_id;

  static void describe(auto& table) {
    BATON_FIELD(name, .to = 12);
    BATON_FIELD(topic_id, .from = 13);
    BATON_FIELD(partition_data);
  }
};

struct ProduceRequest {
  static constexpr Api kApi = api_of(ApiKey::kProduce);
  using Response = struct ProduceResponse;

  NullableString transactional_id;
  // 0: no response; 1: the leader has the records; -1: every in-sync replica has them.
  std::int16_t acks = 0;
  std::int32_t timeout_ms = 0;
  std::vector<TopicProduceData> topic_data;

  static void describe(auto& table) {
    BATON_FIELD(transactional_id, .from = 3);
    BATON_FIELD(acks);
    BATON_FIELD(timeout_ms);
    BATON_FIELD(topic_data);
  }
};

struct BatchIndexAndErrorMessage {
  std::int32_t batch_index = 0;
  NullableString batch_index_error_message;

  static void describe(auto& table) {
    BATON_FIELD(batch_index);
    BATON_FIELD(batch_index_error_message);
  }
};

struct LeaderIdAndEpoch {
  std::int32_t leader_id = -1;
  std::int32_t leader_epoch = -1;

  static void describe(auto& table) {
    BATON_FIELD(leader_id);
    BATON_FIELD(leader_epoch);
  }
  bool operator==(const LeaderIdAndEpoch&) const = default;
};

struct PartitionProduceResponse {
  std::int32_t index = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::int64_t base_offset = 0;
  std::int64_t log_append_time_ms = -1;
  std::int64_t log_start_offset = -1;
  std::vector<BatchIndexAndErrorMessage> record_errors;
  NullableString error_message;
  LeaderIdAndEpoch current_leader;

  static void describe(auto& table) {
    BATON_FIELD(index);
    BATON_FIELD(error_code);
    BATON_FIELD(base_offset);
    BATON_FIELD(log_append_time_ms, .from = 2);
    BATON_FIELD(log_start_offset, .from = 5);
    BATON_FIELD(record_errors, .from = 8);
    BATON_FIELD(error_message, .from = 8);
    BATON_TAGGED_FIELD(0, current_leader, .from = 10);
  }
};

struct TopicProduceResponse {
  std::string name;
  std::vector<PartitionProduceResponse> partition_responses;
  Uuid topic_id;

  static void describe(auto& table) {
    BATON_FIELD(name, .to = 12);
    BATON_FIELD(topic_id, .from = 13);
    BATON_FIELD(partition_responses);
  }
};

struct NodeEndpoint {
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
  bool operator==(const NodeEndpoint&) const = default;
};

struct ProduceResponse {
  static constexpr Api kApi = api_of(ApiKey::kProduce);

  std::vector<TopicProduceResponse> responses;
  std::int32_t throttle_time_ms = 0;
  std::vector<NodeEndpoint> node_endpoints;

  static void describe(auto& table) {
    BATON_FIELD(responses);
    BATON_FIELD(throttle_time_ms, .from = 1);
    BATON_TAGGED_FIELD(0, node_endpoints, .from = 10);
  }
};

// ---- Fetch ----

struct ReplicaState {
  std::int32_t replica_id = -1;
  std::int64_t replica_epoch = -1;

  static void describe(auto& table) {
    BATON_FIELD(replica_id);
    BATON_FIELD(replica_epoch);
  }
  bool operator==(const ReplicaState&) const = default;
};

struct FetchPartition {
  std::int32_t partition = 0;
  std::int32_t current_leader_epoch = -1;
  std::int64_t fetch_offset = 0;
  std::int32_t last_fetched_epoch = -1;
  std::int64_t log_start_offset = -1;
  std::int32_t partition_max_bytes = 0;
  // Only Kafka's own controllers send these two.
  Uuid replica_directory_id;
  std::int64_t high_watermark = std::numeric_limits<std::int64_t>::max();

  static void describe(auto& table) {
    BATON_FIELD(partition);
    BATON_FIELD(current_leader_epoch, .from = 9);
    BATON_FIELD(fetch_offset);
    BATON_FIELD(last_fetched_epoch, .from = 12);
    BATON_FIELD(log_start_offset, .from = 5);
    BATON_FIELD(partition_max_bytes);
    BATON_TAGGED_FIELD(0, replica_directory_id, .from = 17);
    BATON_TAGGED_FIELD(1, high_watermark, .from = 18);
  }
};

template <typename Partition>
struct TopicInFetch {
  std::string topic;
  Uuid topic_id;
  std::vector<Partition> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic, .to = 12);
    BATON_FIELD(topic_id, .from = 13);
    BATON_FIELD(partitions);
  }
};

using FetchTopic = TopicInFetch<FetchPartition>;
using ForgottenTopic = TopicInFetch<std::int32_t>;

struct FetchRequest {
  static constexpr Api kApi = api_of(ApiKey::kFetch);
  using Response = struct FetchResponse;

  NullableString cluster_id;
  std::int32_t replica_id = -1;
  ReplicaState replica_state;
  std::int32_t max_wait_ms = 0;
  std::int32_t min_bytes = 0;
  std::int32_t max_bytes = std::numeric_limits<std::int32_t>::max();
  // 0: uncommitted records too; 1: only committed ones.
  std::int8_t isolation_level = 0;
  std::int32_t session_id = 0;
  // -1: no session; 0: start one.
  std::int32_t session_epoch = -1;
  std::vector<FetchTopic> topics;
  std::vector<ForgottenTopic> forgotten_topics_data;
  std::string rack_id;

  static void describe(auto& table) {
    BATON_FIELD(replica_id, .to = 14);
    BATON_FIELD(max_wait_ms);
    BATON_FIELD(min_bytes);
    BATON_FIELD(max_bytes);
    BATON_FIELD(isolation_level);
    BATON_FIELD(session_id, .from = 7);
    BATON_FIELD(session_epoch, .from = 7);
    BATON_FIELD(topics);
    BATON_FIELD(forgotten_topics_data, .from = 7);
    BATON_FIELD(rack_id, .from = 11);
    BATON_TAGGED_FIELD(0, cluster_id, .from = 12);
    BATON_TAGGED_FIELD(1, replica_state, .from = 15);
  }
};

struct DivergingEpoch {
  std::int32_t epoch = -1;
  std::int64_t end_offset = -1;

  static void describe(auto& table) {
    BATON_FIELD(epoch);
    BATON_FIELD(end_offset);
  }
  bool operator==(const DivergingEpoch&) const = default;
};

struct SnapshotId {
  std::int64_t end_offset = -1;
  std::int32_t epoch = -1;

  static void describe(auto& table) {
    BATON_FIELD(end_offset);
    BATON_FIELD(epoch);
  }
  bool operator==(const SnapshotId&) const = default;
};

struct AbortedTransaction {
  std::int64_t producer_id = 0;
  std::int64_t first_offset = 0;

  static void describe(auto& table) {
    BATON_FIELD(producer_id);
    BATON_FIELD(first_offset);
  }
};

struct FetchablePartitionResponse {
  std::int32_t partition_index = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::int64_t high_watermark = 0;
  std::int64_t last_stable_offset = -1;
  std::int64_t log_start_offset = -1;
  DivergingEpoch diverging_epoch;
  LeaderIdAndEpoch current_leader;
  SnapshotId snapshot_id;
  std::optional<std::vector<AbortedTransaction>> aborted_transactions{std::in_place};
  std::int32_t preferred_read_replica = -1;
  FetchedRecords records;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(error_code);
    BATON_FIELD(high_watermark);
    BATON_FIELD(last_stable_offset);
    BATON_FIELD(log_start_offset, .from = 5);
    BATON_FIELD(aborted_transactions);
    BATON_FIELD(preferred_read_replica, .from = 11);
    BATON_FIELD(records);
    BATON_TAGGED_FIELD(0, diverging_epoch, .from = 12);
    BATON_TAGGED_FIELD(1, current_leader, .from = 12);
    BATON_TAGGED_FIELD(2, snapshot_id, .from = 12);
  }
};

using FetchableTopicResponse = TopicInFetch<FetchablePartitionResponse>;

struct FetchResponse {
  static constexpr Api kApi = api_of(ApiKey::kFetch);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::int32_t session_id = 0;
  std::vector<FetchableTopicResponse> responses;
  std::vector<NodeEndpoint> node_endpoints;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code, .from = 7);
    BATON_FIELD(session_id, .from = 7);
    BATON_FIELD(responses);
    BATON_TAGGED_FIELD(0, node_endpoints, .from = 16);
  }
};

}  // namespace baton::kafka
