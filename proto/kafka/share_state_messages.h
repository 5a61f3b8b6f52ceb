#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"

// The messages by which Kafka's brokers keep the state of share groups. Baton declines them, because a
// partition's leader keeps that state itself. field.h explains the tables.
namespace baton::kafka {

template <typename Partition>
struct ShareStateTopic {
  Uuid topic_id;
  std::vector<Partition> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic_id);
    BATON_FIELD(partitions);
  }
};

template <ApiKey Key, typename Result>
struct ShareStateResponse {
  static constexpr Api kApi = api_of(Key);

  std::vector<ShareStateTopic<Result>> results;

  static void describe(auto& table) { BATON_FIELD(results); }
};

template <ApiKey Key, typename Partition, typename Result>
struct ShareStateRequest {
  static constexpr Api kApi = api_of(Key);
  using Response = ShareStateResponse<Key, Result>;

  std::string group_id;
  std::vector<ShareStateTopic<Partition>> topics;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(topics);
  }
};

struct ShareStateBatch {
  std::int64_t first_offset = 0;
  std::int64_t last_offset = 0;
  std::int8_t delivery_state = 0;
  std::int16_t delivery_count = 0;

  static void describe(auto& table) {
    BATON_FIELD(first_offset);
    BATON_FIELD(last_offset);
    BATON_FIELD(delivery_state);
    BATON_FIELD(delivery_count);
  }
};

struct InitializedShareState {
  std::int32_t partition = 0;
  std::int32_t state_epoch = 0;
  std::int64_t start_offset = 0;

  static void describe(auto& table) {
    BATON_FIELD(partition);
    BATON_FIELD(state_epoch);
    BATON_FIELD(start_offset);
  }
};

struct WantedShareState {
  std::int32_t partition = 0;
  std::int32_t leader_epoch = 0;

  static void describe(auto& table) {
    BATON_FIELD(partition);
    BATON_FIELD(leader_epoch);
  }
};

struct WrittenShareState {
  std::int32_t partition = 0;
  std::int32_t state_epoch = 0;
  std::int32_t leader_epoch = 0;
  std::int64_t start_offset = 0;
  std::int32_t delivery_complete_count = -1;
  std::vector<ShareStateBatch> state_batches;

  static void describe(auto& table) {
    BATON_FIELD(partition);
    BATON_FIELD(state_epoch);
    BATON_FIELD(leader_epoch);
    BATON_FIELD(start_offset);
    BATON_FIELD(delivery_complete_count, .from = 1);
    BATON_FIELD(state_batches);
  }
};

struct DeletedShareState {
  std::int32_t partition = 0;

  static void describe(auto& table) { BATON_FIELD(partition); }
};

struct ShareStateOutcome {
  std::int32_t partition = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(partition);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
  }
};

struct ShareState {
  std::int32_t partition = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::int32_t state_epoch = 0;
  std::int64_t start_offset = 0;
  std::vector<ShareStateBatch> state_batches;

  static void describe(auto& table) {
    BATON_FIELD(partition);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(state_epoch);
    BATON_FIELD(start_offset);
    BATON_FIELD(state_batches);
  }
};

struct ShareStateSummary {
  std::int32_t partition = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::int32_t state_epoch = 0;
  std::int32_t leader_epoch = 0;
  std::int64_t start_offset = 0;
  std::int32_t delivery_complete_count = -1;

  static void describe(auto& table) {
    BATON_FIELD(partition);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(state_epoch);
    BATON_FIELD(leader_epoch);
    BATON_FIELD(start_offset);
    BATON_FIELD(delivery_complete_count, .from = 1);
  }
};

using InitializeShareGroupStateRequest =
    ShareStateRequest<ApiKey::kInitializeShareGroupState, InitializedShareState, ShareStateOutcome>;
using ReadShareGroupStateRequest =
    ShareStateRequest<ApiKey::kReadShareGroupState, WantedShareState, ShareState>;
using WriteShareGroupStateRequest =
    ShareStateRequest<ApiKey::kWriteShareGroupState, WrittenShareState, ShareStateOutcome>;
using DeleteShareGroupStateRequest =
    ShareStateRequest<ApiKey::kDeleteShareGroupState, DeletedShareState, ShareStateOutcome>;
using ReadShareGroupStateSummaryRequest =
    ShareStateRequest<ApiKey::kReadShareGroupStateSummary, WantedShareState, ShareStateSummary>;

}  // namespace baton::kafka
