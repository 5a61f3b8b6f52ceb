#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"
#include "proto/kafka/offset_messages.h"

// The messages of transactional producers, and of the tools that inspect them. field.h explains the tables.
namespace baton::kafka {

// ---- AddPartitionsToTxn. Only brokers send its later versions. ----

using AddPartitionsToTxnTopic = NamedTopic<std::int32_t>;

struct AddPartitionsToTxnTransaction {
  std::string transactional_id;
  std::int64_t producer_id = 0;
  std::int16_t producer_epoch = 0;
  bool verify_only = false;
  std::vector<AddPartitionsToTxnTopic> topics;

  static void describe(auto& table) {
    BATON_FIELD(transactional_id);
    BATON_FIELD(producer_id);
    BATON_FIELD(producer_epoch);
    BATON_FIELD(verify_only);
    BATON_FIELD(topics);
  }
};

struct AddPartitionsToTxnRequest {
  static constexpr Api kApi = api_of(ApiKey::kAddPartitionsToTxn);
  using Response = struct AddPartitionsToTxnResponse;

  std::string v3_and_below_transactional_id;
  std::int64_t v3_and_below_producer_id = 0;
  std::int16_t v3_and_below_producer_epoch = 0;
  std::vector<AddPartitionsToTxnTopic> v3_and_below_topics;
  std::vector<AddPartitionsToTxnTransaction> transactions{};

  static void describe(auto& table) {
    BATON_FIELD(transactions, .from = 4);
    BATON_FIELD(v3_and_below_transactional_id, .to = 3);
    BATON_FIELD(v3_and_below_producer_id, .to = 3);
    BATON_FIELD(v3_and_below_producer_epoch, .to = 3);
    BATON_FIELD(v3_and_below_topics, .to = 3);
  }
};

struct AddPartitionsToTxnPartitionResult {
  std::int32_t partition_index = 0;
  ErrorCode partition_error_code = ErrorCode::kNone;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(partition_error_code);
  }
};

struct AddPartitionsToTxnTopicResult {
  std::string name;
  std::vector<AddPartitionsToTxnPartitionResult> results_by_partition;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(results_by_partition);
  }
};

struct AddPartitionsToTxnResult {
  std::string transactional_id;
  std::vector<AddPartitionsToTxnTopicResult> topic_results;

  static void describe(auto& table) {
    BATON_FIELD(transactional_id);
    BATON_FIELD(topic_results);
  }
};

struct AddPartitionsToTxnResponse {
  static constexpr Api kApi = api_of(ApiKey::kAddPartitionsToTxn);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::vector<AddPartitionsToTxnResult> results_by_transaction;
  std::vector<AddPartitionsToTxnTopicResult> results_by_topic_v3_and_below;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code, .from = 4);
    BATON_FIELD(results_by_transaction, .from = 4);
    BATON_FIELD(results_by_topic_v3_and_below, .to = 3);
  }
};

// ---- AddOffsetsToTxn ----

struct AddOffsetsToTxnRequest {
  static constexpr Api kApi = api_of(ApiKey::kAddOffsetsToTxn);
  using Response = struct AddOffsetsToTxnResponse;

  std::string transactional_id;
  std::int64_t producer_id = 0;
  std::int16_t producer_epoch = 0;
  std::string group_id;

  static void describe(auto& table) {
    BATON_FIELD(transactional_id);
    BATON_FIELD(producer_id);
    BATON_FIELD(producer_epoch);
    BATON_FIELD(group_id);
  }
};

struct AddOffsetsToTxnResponse {
  static constexpr Api kApi = api_of(ApiKey::kAddOffsetsToTxn);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
  }
};

// ---- EndTxn ----

struct EndTxnRequest {
  static constexpr Api kApi = api_of(ApiKey::kEndTxn);
  using Response = struct EndTxnResponse;

  std::string transactional_id;
  std::int64_t producer_id = 0;
  std::int16_t producer_epoch = 0;
  bool committed = false;

  static void describe(auto& table) {
    BATON_FIELD(transactional_id);
    BATON_FIELD(producer_id);
    BATON_FIELD(producer_epoch);
    BATON_FIELD(committed);
  }
};

struct EndTxnResponse {
  static constexpr Api kApi = api_of(ApiKey::kEndTxn);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::int64_t producer_id = -1;
  std::int16_t producer_epoch = -1;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(producer_id, .from = 5);
    BATON_FIELD(producer_epoch, .from = 5);
  }
};

// ---- TxnOffsetCommit ----

struct TxnOffsetCommitRequestPartition {
  std::int32_t partition_index = 0;
  std::int64_t committed_offset = 0;
  std::int32_t committed_leader_epoch = -1;
  NullableString committed_metadata = "";

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(committed_offset);
    BATON_FIELD(committed_leader_epoch, .from = 2);
    BATON_FIELD(committed_metadata);
  }
};

inline constexpr Version kFirstTxnCommitWithTopicIds = 6;

using TxnOffsetCommitRequestTopic =
    TopicOfOffsets<TxnOffsetCommitRequestPartition, kFirstTxnCommitWithTopicIds>;
using TxnOffsetCommitResponse =
    TopicsResponse<ApiKey::kTxnOffsetCommit,
                   TopicOfOffsets<OffsetCommitResponsePartition, kFirstTxnCommitWithTopicIds>>;

struct TxnOffsetCommitRequest {
  static constexpr Api kApi = api_of(ApiKey::kTxnOffsetCommit);
  using Response = TxnOffsetCommitResponse;

  std::string transactional_id;
  std::string group_id;
  std::int64_t producer_id = 0;
  std::int16_t producer_epoch = 0;
  std::int32_t generation_id_or_member_epoch = -1;
  std::string member_id;
  NullableString group_instance_id;
  std::vector<TxnOffsetCommitRequestTopic> topics;

  static void describe(auto& table) {
    BATON_FIELD(transactional_id);
    BATON_FIELD(group_id);
    BATON_FIELD(producer_id);
    BATON_FIELD(producer_epoch);
    BATON_FIELD(generation_id_or_member_epoch, .from = 3);
    BATON_FIELD(member_id, .from = 3);
    BATON_FIELD(group_instance_id, .from = 3);
    BATON_FIELD(topics);
  }
};

// ---- WriteTxnMarkers ----

using IndexedTopic = OffsetFetchRequestTopic;

struct WritableTxnMarker {
  std::int64_t producer_id = 0;
  std::int16_t producer_epoch = 0;
  bool transaction_result = false;
  std::vector<IndexedTopic> topics;
  std::int32_t coordinator_epoch = 0;
  std::int8_t transaction_version = 0;

  static void describe(auto& table) {
    BATON_FIELD(producer_id);
    BATON_FIELD(producer_epoch);
    BATON_FIELD(transaction_result);
    BATON_FIELD(topics);
    BATON_FIELD(coordinator_epoch);
    BATON_FIELD(transaction_version, .from = 2);
  }
};

struct WriteTxnMarkersRequest {
  static constexpr Api kApi = api_of(ApiKey::kWriteTxnMarkers);
  using Response = struct WriteTxnMarkersResponse;

  std::vector<WritableTxnMarker> markers;

  static void describe(auto& table) { BATON_FIELD(markers); }
};

struct WritableTxnMarkerResult {
  std::int64_t producer_id = 0;
  std::vector<OffsetCommitResponseTopic> topics;

  static void describe(auto& table) {
    BATON_FIELD(producer_id);
    BATON_FIELD(topics);
  }
};

struct WriteTxnMarkersResponse {
  static constexpr Api kApi = api_of(ApiKey::kWriteTxnMarkers);

  std::vector<WritableTxnMarkerResult> markers;

  static void describe(auto& table) { BATON_FIELD(markers); }
};

// ---- DescribeProducers ----

struct ActiveProducer {
  std::int64_t producer_id = 0;
  std::int32_t producer_epoch = 0;
  std::int32_t last_sequence = -1;
  std::int64_t last_timestamp = -1;
  std::int32_t coordinator_epoch = 0;
  std::int64_t current_txn_start_offset = -1;

  static void describe(auto& table) {
    BATON_FIELD(producer_id);
    BATON_FIELD(producer_epoch);
    BATON_FIELD(last_sequence);
    BATON_FIELD(last_timestamp);
    BATON_FIELD(coordinator_epoch);
    BATON_FIELD(current_txn_start_offset);
  }
};

struct PartitionProducers {
  std::int32_t partition_index = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::vector<ActiveProducer> active_producers;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(active_producers);
  }
};

using DescribeProducersResponse = TopicsResponse<ApiKey::kDescribeProducers, NamedTopic<PartitionProducers>>;

struct DescribeProducersRequest {
  static constexpr Api kApi = api_of(ApiKey::kDescribeProducers);
  using Response = DescribeProducersResponse;

  std::vector<IndexedTopic> topics;

  static void describe(auto& table) { BATON_FIELD(topics); }
};

// ---- DescribeTransactions ----

struct DescribeTransactionsRequest {
  static constexpr Api kApi = api_of(ApiKey::kDescribeTransactions);
  using Response = struct DescribeTransactionsResponse;

  std::vector<std::string> transactional_ids;

  static void describe(auto& table) { BATON_FIELD(transactional_ids); }
};

struct TransactionTopic {
  std::string topic;
  std::vector<std::int32_t> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic);
    BATON_FIELD(partitions);
  }
};

struct DescribedTransaction {
  ErrorCode error_code = ErrorCode::kNone;
  std::string transactional_id;
  std::string transaction_state;
  std::int32_t transaction_timeout_ms = 0;
  std::int64_t transaction_start_time_ms = 0;
  std::int64_t producer_id = 0;
  std::int16_t producer_epoch = 0;
  std::vector<TransactionTopic> topics;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(transactional_id);
    BATON_FIELD(transaction_state);
    BATON_FIELD(transaction_timeout_ms);
    BATON_FIELD(transaction_start_time_ms);
    BATON_FIELD(producer_id);
    BATON_FIELD(producer_epoch);
    BATON_FIELD(topics);
  }
};

struct DescribeTransactionsResponse {
  static constexpr Api kApi = api_of(ApiKey::kDescribeTransactions);

  std::int32_t throttle_time_ms = 0;
  std::vector<DescribedTransaction> transaction_states;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(transaction_states);
  }
};

// ---- ListTransactions ----

struct ListTransactionsRequest {
  static constexpr Api kApi = api_of(ApiKey::kListTransactions);
  using Response = struct ListTransactionsResponse;

  std::vector<std::string> state_filters;
  std::vector<std::int64_t> producer_id_filters;
  std::int64_t duration_filter = -1;
  NullableString transactional_id_pattern;

  static void describe(auto& table) {
    BATON_FIELD(state_filters);
    BATON_FIELD(producer_id_filters);
    BATON_FIELD(duration_filter, .from = 1);
    BATON_FIELD(transactional_id_pattern, .from = 2);
  }
};

struct ListedTransaction {
  std::string transactional_id;
  std::int64_t producer_id = 0;
  std::string transaction_state;

  static void describe(auto& table) {
    BATON_FIELD(transactional_id);
    BATON_FIELD(producer_id);
    BATON_FIELD(transaction_state);
  }
};

struct ListTransactionsResponse {
  static constexpr Api kApi = api_of(ApiKey::kListTransactions);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::vector<std::string> unknown_state_filters;
  std::vector<ListedTransaction> transaction_states;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(unknown_state_filters);
    BATON_FIELD(transaction_states);
  }
};

}  // namespace baton::kafka
