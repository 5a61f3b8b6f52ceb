#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"

// The messages for groups' committed offsets. field.h explains the tables.
namespace baton::kafka {

// From version FirstWithId a topic has an id in place of its name.
template <typename Partition, Version FirstWithId = 10>
struct TopicOfOffsets {
  std::string name;
  std::vector<Partition> partitions;
  Uuid topic_id;

  static void describe(auto& table) {
    BATON_FIELD(name, .to = FirstWithId - 1);
    BATON_FIELD(topic_id, .from = FirstWithId);
    BATON_FIELD(partitions);
  }
};

// ---- OffsetCommit ----

struct OffsetCommitRequestPartition {
  std::int32_t partition_index = 0;
  std::int64_t committed_offset = 0;
  std::int32_t committed_leader_epoch = -1;
  NullableString committed_metadata = "";

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(committed_offset);
    BATON_FIELD(committed_leader_epoch, .from = 6);
    BATON_FIELD(committed_metadata);
  }
};

using OffsetCommitRequestTopic = TopicOfOffsets<OffsetCommitRequestPartition>;

struct OffsetCommitRequest {
  static constexpr Api kApi = api_of(ApiKey::kOffsetCommit);
  using Response = struct OffsetCommitResponse;

  std::string group_id;
  std::int32_t generation_id_or_member_epoch = -1;
  std::string member_id;
  NullableString group_instance_id;
  std::int64_t retention_time_ms = -1;
  std::vector<OffsetCommitRequestTopic> topics;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(generation_id_or_member_epoch);
    BATON_FIELD(member_id);
    BATON_FIELD(group_instance_id, .from = 7);
    BATON_FIELD(retention_time_ms, .to = 4);
    BATON_FIELD(topics);
  }
};

struct OffsetCommitResponsePartition {
  std::int32_t partition_index = 0;
  ErrorCode error_code = ErrorCode::kNone;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(error_code);
  }
};

using OffsetCommitResponseTopic = TopicOfOffsets<OffsetCommitResponsePartition>;

struct OffsetCommitResponse {
  static constexpr Api kApi = api_of(ApiKey::kOffsetCommit);

  std::int32_t throttle_time_ms = 0;
  std::vector<OffsetCommitResponseTopic> topics;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms, .from = 3);
    BATON_FIELD(topics);
  }
};

// ---- OffsetFetch ----

struct OffsetFetchRequestTopic {
  std::string name;
  std::vector<std::int32_t> partition_indexes;
  Uuid topic_id;

  static void describe(auto& table) {
    BATON_FIELD(name, .to = 9);
    BATON_FIELD(topic_id, .from = 10);
    BATON_FIELD(partition_indexes);
  }
};

struct OffsetFetchRequestGroup {
  std::string group_id;
  NullableString member_id;
  std::int32_t member_epoch = -1;
  // Null means all.
  std::optional<std::vector<OffsetFetchRequestTopic>> topics{std::in_place};

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(member_id, .from = 9);
    BATON_FIELD(member_epoch, .from = 9);
    BATON_FIELD(topics);
  }
};

struct OffsetFetchRequest {
  static constexpr Api kApi = api_of(ApiKey::kOffsetFetch);
  using Response = struct OffsetFetchResponse;

  std::string group_id;
  // Null means all.
  std::optional<std::vector<OffsetFetchRequestTopic>> topics{std::in_place};
  std::vector<OffsetFetchRequestGroup> groups;
  bool require_stable = false;

  static void describe(auto& table) {
    BATON_FIELD(group_id, .to = 7);
    BATON_FIELD(topics, .to = 7, .nullable_from = 2);
    BATON_FIELD(groups, .from = 8);
    BATON_FIELD(require_stable, .from = 7);
  }
};

struct OffsetFetchResponsePartition {
  std::int32_t partition_index = 0;
  std::int64_t committed_offset = 0;
  std::int32_t committed_leader_epoch = -1;
  NullableString metadata = "";
  ErrorCode error_code = ErrorCode::kNone;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(committed_offset);
    BATON_FIELD(committed_leader_epoch, .from = 5);
    BATON_FIELD(metadata);
    BATON_FIELD(error_code);
  }
};

using OffsetFetchResponseTopic = TopicOfOffsets<OffsetFetchResponsePartition>;

struct OffsetFetchResponseGroup {
  std::string group_id;
  std::vector<OffsetFetchResponseTopic> topics;
  ErrorCode error_code = ErrorCode::kNone;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(topics);
    BATON_FIELD(error_code);
  }
};

struct OffsetFetchResponse {
  static constexpr Api kApi = api_of(ApiKey::kOffsetFetch);

  std::int32_t throttle_time_ms = 0;
  std::vector<OffsetFetchResponseTopic> topics;
  ErrorCode error_code = ErrorCode::kNone;
  std::vector<OffsetFetchResponseGroup> groups;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms, .from = 3);
    BATON_FIELD(topics, .to = 7);
    BATON_FIELD(error_code, .from = 2, .to = 7);
    BATON_FIELD(groups, .from = 8);
  }
};

// ---- OffsetDelete ----

struct OffsetDeleteRequestPartition {
  std::int32_t partition_index = 0;

  static void describe(auto& table) { BATON_FIELD(partition_index); }
};

using OffsetDeleteRequestTopic = NamedTopic<OffsetDeleteRequestPartition>;

struct OffsetDeleteRequest {
  static constexpr Api kApi = api_of(ApiKey::kOffsetDelete);
  using Response = struct OffsetDeleteResponse;

  std::string group_id;
  std::vector<OffsetDeleteRequestTopic> topics;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(topics);
  }
};

using OffsetDeleteResponsePartition = OffsetCommitResponsePartition;
using OffsetDeleteResponseTopic = NamedTopic<OffsetDeleteResponsePartition>;

struct OffsetDeleteResponse {
  static constexpr Api kApi = api_of(ApiKey::kOffsetDelete);

  ErrorCode error_code = ErrorCode::kNone;
  std::int32_t throttle_time_ms = 0;
  std::vector<OffsetDeleteResponseTopic> topics;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(topics);
  }
};

}  // namespace baton::kafka
