#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"

// The messages for managing topics and their settings. field.h explains the tables.
namespace baton::kafka {

// ---- CreateTopics ----

struct CreatableReplicaAssignment {
  std::int32_t partition_index = 0;
  std::vector<std::int32_t> broker_ids;

  static void describe(auto& table) {
    BATON_FIELD(partition_index);
    BATON_FIELD(broker_ids);
  }
};

struct CreatableTopicConfig {
  std::string name;
  NullableString value = "";

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(value);
  }
};

struct CreatableTopic {
  std::string name;
  std::int32_t num_partitions = 0;
  std::int16_t replication_factor = 0;
  std::vector<CreatableReplicaAssignment> assignments;
  std::vector<CreatableTopicConfig> configs;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(num_partitions);
    BATON_FIELD(replication_factor);
    BATON_FIELD(assignments);
    BATON_FIELD(configs);
  }
};

struct CreatableTopicConfigs {
  std::string name;
  NullableString value = "";
  bool read_only = false;
  std::int8_t config_source = -1;
  bool is_sensitive = false;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(value);
    BATON_FIELD(read_only);
    BATON_FIELD(config_source);
    BATON_FIELD(is_sensitive);
  }
};

struct CreatableTopicResult {
  std::string name;
  Uuid topic_id;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  ErrorCode topic_config_error_code = ErrorCode::kNone;
  std::int32_t num_partitions = -1;
  std::int16_t replication_factor = -1;
  std::optional<std::vector<CreatableTopicConfigs>> configs{std::in_place};

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(topic_id, .from = 7);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(num_partitions, .from = 5);
    BATON_FIELD(replication_factor, .from = 5);
    BATON_FIELD(configs, .from = 5);
    BATON_TAGGED_FIELD(0, topic_config_error_code, .from = 5);
  }
};

using CreateTopicsResponse = TopicsResponse<ApiKey::kCreateTopics, CreatableTopicResult>;

struct CreateTopicsRequest {
  static constexpr Api kApi = api_of(ApiKey::kCreateTopics);
  using Response = CreateTopicsResponse;

  std::vector<CreatableTopic> topics;
  std::int32_t timeout_ms = 60000;
  bool validate_only = false;

  static void describe(auto& table) {
    BATON_FIELD(topics);
    BATON_FIELD(timeout_ms);
    BATON_FIELD(validate_only);
  }
};

// ---- DeleteTopics ----

struct DeleteTopicState {
  NullableString name;
  Uuid topic_id;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(topic_id);
  }
};

struct DeleteTopicsRequest {
  static constexpr Api kApi = api_of(ApiKey::kDeleteTopics);
  using Response = struct DeleteTopicsResponse;

  std::vector<DeleteTopicState> topics;
  std::vector<std::string> topic_names;
  std::int32_t timeout_ms = 0;

  static void describe(auto& table) {
    BATON_FIELD(topics, .from = 6);
    BATON_FIELD(topic_names, .to = 5);
    BATON_FIELD(timeout_ms);
  }
};

struct DeletableTopicResult {
  NullableString name = "";
  Uuid topic_id;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(name, .nullable_from = 6);
    BATON_FIELD(topic_id, .from = 6);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message, .from = 5);
  }
};

struct DeleteTopicsResponse {
  static constexpr Api kApi = api_of(ApiKey::kDeleteTopics);

  std::int32_t throttle_time_ms = 0;
  std::vector<DeletableTopicResult> responses;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(responses);
  }
};

// ---- CreatePartitions ----

struct CreatePartitionsAssignment {
  std::vector<std::int32_t> broker_ids;

  static void describe(auto& table) { BATON_FIELD(broker_ids); }
};

struct CreatePartitionsTopic {
  std::string name;
  // The new total.
  std::int32_t count = 0;
  std::optional<std::vector<CreatePartitionsAssignment>> assignments{std::in_place};

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(count);
    BATON_FIELD(assignments);
  }
};

struct CreatePartitionsTopicResult {
  std::string name;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
  }
};

using CreatePartitionsResponse = ResultsResponse<ApiKey::kCreatePartitions, CreatePartitionsTopicResult>;

struct CreatePartitionsRequest {
  static constexpr Api kApi = api_of(ApiKey::kCreatePartitions);
  using Response = CreatePartitionsResponse;

  std::vector<CreatePartitionsTopic> topics;
  std::int32_t timeout_ms = 0;
  bool validate_only = false;

  static void describe(auto& table) {
    BATON_FIELD(topics);
    BATON_FIELD(timeout_ms);
    BATON_FIELD(validate_only);
  }
};

// ---- DescribeConfigs ----

struct DescribeConfigsResource {
  // 2: a topic; 4: a broker.
  std::int8_t resource_type = 0;
  std::string resource_name;
  // Null means all.
  std::optional<std::vector<std::string>> configuration_keys{std::in_place};

  static void describe(auto& table) {
    BATON_FIELD(resource_type);
    BATON_FIELD(resource_name);
    BATON_FIELD(configuration_keys);
  }
};

struct DescribeConfigsSynonym {
  std::string name;
  NullableString value = "";
  std::int8_t source = 0;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(value);
    BATON_FIELD(source);
  }
};

struct DescribeConfigsResourceResult {
  std::string name;
  NullableString value = "";
  bool read_only = false;
  std::int8_t config_source = -1;
  bool is_sensitive = false;
  std::vector<DescribeConfigsSynonym> synonyms;
  std::int8_t config_type = 0;
  NullableString documentation = "";

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(value);
    BATON_FIELD(read_only);
    BATON_FIELD(config_source);
    BATON_FIELD(is_sensitive);
    BATON_FIELD(synonyms);
    BATON_FIELD(config_type, .from = 3);
    BATON_FIELD(documentation, .from = 3);
  }
};

struct DescribeConfigsResult {
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::int8_t resource_type = 0;
  std::string resource_name;
  std::vector<DescribeConfigsResourceResult> configs;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(resource_type);
    BATON_FIELD(resource_name);
    BATON_FIELD(configs);
  }
};

using DescribeConfigsResponse = ResultsResponse<ApiKey::kDescribeConfigs, DescribeConfigsResult>;

struct DescribeConfigsRequest {
  static constexpr Api kApi = api_of(ApiKey::kDescribeConfigs);
  using Response = DescribeConfigsResponse;

  std::vector<DescribeConfigsResource> resources;
  bool include_synonyms = false;
  bool include_documentation = false;

  static void describe(auto& table) {
    BATON_FIELD(resources);
    BATON_FIELD(include_synonyms);
    BATON_FIELD(include_documentation, .from = 3);
  }
};

// ---- AlterConfigs and IncrementalAlterConfigs ----

using AlterableConfig = CreatableTopicConfig;

template <typename Config>
struct AlteredResource {
  std::int8_t resource_type = 0;
  std::string resource_name;
  std::vector<Config> configs;

  static void describe(auto& table) {
    BATON_FIELD(resource_type);
    BATON_FIELD(resource_name);
    BATON_FIELD(configs);
  }
};

struct AlterConfigsResourceResponse {
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::int8_t resource_type = 0;
  std::string resource_name;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(resource_type);
    BATON_FIELD(resource_name);
  }
};

template <ApiKey Key>
struct AlteredConfigs {
  static constexpr Api kApi = api_of(Key);

  std::int32_t throttle_time_ms = 0;
  std::vector<AlterConfigsResourceResponse> responses;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(responses);
  }
};

template <ApiKey Key, typename Config>
struct ConfigAlterations {
  static constexpr Api kApi = api_of(Key);
  using Response = AlteredConfigs<Key>;

  std::vector<AlteredResource<Config>> resources;
  bool validate_only = false;

  static void describe(auto& table) {
    BATON_FIELD(resources);
    BATON_FIELD(validate_only);
  }
};

struct IncrementalAlterableConfig {
  std::string name;
  // 0: set; 1: delete; 2: append to a list; 3: subtract from one.
  std::int8_t config_operation = 0;
  NullableString value = "";

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(config_operation);
    BATON_FIELD(value);
  }
};

using AlterConfigsRequest = ConfigAlterations<ApiKey::kAlterConfigs, AlterableConfig>;
using IncrementalAlterConfigsRequest =
    ConfigAlterations<ApiKey::kIncrementalAlterConfigs, IncrementalAlterableConfig>;

// ---- ListConfigResources ----

struct ListConfigResourcesRequest {
  static constexpr Api kApi = api_of(ApiKey::kListConfigResources);
  using Response = struct ListConfigResourcesResponse;

  std::vector<std::int8_t> resource_types;

  static void describe(auto& table) { BATON_FIELD(resource_types, .from = 1); }
};

struct ConfigResource {
  std::string resource_name;
  std::int8_t resource_type = 16;

  static void describe(auto& table) {
    BATON_FIELD(resource_name);
    BATON_FIELD(resource_type, .from = 1);
  }
};

struct ListConfigResourcesResponse {
  static constexpr Api kApi = api_of(ApiKey::kListConfigResources);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::vector<ConfigResource> config_resources;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(config_resources);
  }
};

}  // namespace baton::kafka
