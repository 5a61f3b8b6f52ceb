#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"

// The messages for learning what a cluster holds and speaks. field.h explains the tables.
namespace baton::kafka {

// ---- ApiVersions ----

struct ApiVersionsRequest {
  static constexpr Api kApi = api_of(ApiKey::kApiVersions);
  using Response = struct ApiVersionsResponse;

  std::string client_software_name;
  std::string client_software_version;
  // Which node the client means to reach, if it knows.
  NullableString cluster_id;
  std::int32_t node_id = -1;

  static void describe(auto& table) {
    BATON_FIELD(client_software_name, .from = 3);
    BATON_FIELD(client_software_version, .from = 3);
    BATON_FIELD(cluster_id, .from = 5);
    BATON_FIELD(node_id, .from = 5);
  }
};

struct ApiVersion {
  std::int16_t api_key = 0;
  std::int16_t min_version = 0;
  std::int16_t max_version = 0;

  static void describe(auto& table) {
    BATON_FIELD(api_key);
    BATON_FIELD(min_version);
    BATON_FIELD(max_version);
  }
};

struct SupportedFeatureKey {
  std::string name;
  std::int16_t min_version = 0;
  std::int16_t max_version = 0;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(min_version);
    BATON_FIELD(max_version);
  }
  bool operator==(const SupportedFeatureKey&) const = default;
};

struct FinalizedFeatureKey {
  std::string name;
  std::int16_t max_version_level = 0;
  std::int16_t min_version_level = 0;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(max_version_level);
    BATON_FIELD(min_version_level);
  }
  bool operator==(const FinalizedFeatureKey&) const = default;
};

struct ApiVersionsResponse {
  static constexpr Api kApi = api_of(ApiKey::kApiVersions);

  ErrorCode error_code = ErrorCode::kNone;
  std::vector<ApiVersion> api_keys;
  std::int32_t throttle_time_ms = 0;
  std::vector<SupportedFeatureKey> supported_features;
  std::int64_t finalized_features_epoch = -1;
  std::vector<FinalizedFeatureKey> finalized_features;
  bool zk_migration_ready = false;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(api_keys);
    BATON_FIELD(throttle_time_ms, .from = 1);
    BATON_TAGGED_FIELD(0, supported_features, .from = 3);
    BATON_TAGGED_FIELD(1, finalized_features_epoch, .from = 3);
    BATON_TAGGED_FIELD(2, finalized_features, .from = 3);
    BATON_TAGGED_FIELD(3, zk_migration_ready, .from = 3);
  }
};

// ---- Metadata ----

struct MetadataRequestTopic {
  Uuid topic_id;
  NullableString name = "";

  static void describe(auto& table) {
    BATON_FIELD(topic_id, .from = 10);
    BATON_FIELD(name, .nullable_from = 10);
  }
};

struct MetadataRequest {
  static constexpr Api kApi = api_of(ApiKey::kMetadata);
  using Response = struct MetadataResponse;

  // Null means all, and so does empty in version 0.
  std::optional<std::vector<MetadataRequestTopic>> topics{std::in_place};
  bool allow_auto_topic_creation = true;
  bool include_cluster_authorized_operations = false;
  bool include_topic_authorized_operations = false;

  static void describe(auto& table) {
    BATON_FIELD(topics, .nullable_from = 1);
    BATON_FIELD(allow_auto_topic_creation, .from = 4);
    BATON_FIELD(include_cluster_authorized_operations, .from = 8, .to = 10);
    BATON_FIELD(include_topic_authorized_operations, .from = 8);
  }
};

struct MetadataResponseBroker {
  std::int32_t node_id = 0;
  std::string host;
  std::int32_t port = 0;
  NullableString rack;

  static void describe(auto& table) {
    BATON_FIELD(node_id);
    BATON_FIELD(host);
    BATON_FIELD(port);
    BATON_FIELD(rack, .from = 1);
  }
};

struct MetadataResponsePartition {
  ErrorCode error_code = ErrorCode::kNone;
  std::int32_t partition_index = 0;
  std::int32_t leader_id = 0;
  std::int32_t leader_epoch = -1;
  std::vector<std::int32_t> replica_nodes;
  std::vector<std::int32_t> isr_nodes;
  std::vector<std::int32_t> offline_replicas;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(partition_index);
    BATON_FIELD(leader_id);
    BATON_FIELD(leader_epoch, .from = 7);
    BATON_FIELD(replica_nodes);
    BATON_FIELD(isr_nodes);
    BATON_FIELD(offline_replicas, .from = 5);
  }
};

struct MetadataResponseTopic {
  ErrorCode error_code = ErrorCode::kNone;
  NullableString name = "";
  Uuid topic_id;
  bool is_internal = false;
  std::vector<MetadataResponsePartition> partitions;
  std::int32_t topic_authorized_operations = kOperationsOmitted;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(name, .nullable_from = 12);
    BATON_FIELD(topic_id, .from = 10);
    BATON_FIELD(is_internal, .from = 1);
    BATON_FIELD(partitions);
    BATON_FIELD(topic_authorized_operations, .from = 8);
  }
};

struct MetadataResponse {
  static constexpr Api kApi = api_of(ApiKey::kMetadata);

  std::int32_t throttle_time_ms = 0;
  std::vector<MetadataResponseBroker> brokers;
  NullableString cluster_id;
  std::int32_t controller_id = -1;
  std::vector<MetadataResponseTopic> topics;
  std::int32_t cluster_authorized_operations = kOperationsOmitted;
  ErrorCode error_code = ErrorCode::kNone;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms, .from = 3);
    BATON_FIELD(brokers);
    BATON_FIELD(cluster_id, .from = 2);
    BATON_FIELD(controller_id, .from = 1);
    BATON_FIELD(topics);
    BATON_FIELD(cluster_authorized_operations, .from = 8, .to = 10);
    BATON_FIELD(error_code, .from = 13);
  }
};

// ---- DescribeCluster ----

struct DescribeClusterRequest {
  static constexpr Api kApi = api_of(ApiKey::kDescribeCluster);
  using Response = struct DescribeClusterResponse;

  bool include_cluster_authorized_operations = false;
  // 1: brokers; 2: controllers.
  std::int8_t endpoint_type = 1;
  bool include_fenced_brokers = false;

  static void describe(auto& table) {
    BATON_FIELD(include_cluster_authorized_operations);
    BATON_FIELD(endpoint_type, .from = 1);
    BATON_FIELD(include_fenced_brokers, .from = 2);
  }
};

struct DescribeClusterBroker {
  std::int32_t broker_id = 0;
  std::string host;
  std::int32_t port = 0;
  NullableString rack;
  bool is_fenced = false;

  static void describe(auto& table) {
    BATON_FIELD(broker_id);
    BATON_FIELD(host);
    BATON_FIELD(port);
    BATON_FIELD(rack);
    BATON_FIELD(is_fenced, .from = 2);
  }
};

struct DescribeClusterResponse {
  static constexpr Api kApi = api_of(ApiKey::kDescribeCluster);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::int8_t endpoint_type = 1;
  std::string cluster_id;
  std::int32_t controller_id = -1;
  std::vector<DescribeClusterBroker> brokers;
  std::int32_t cluster_authorized_operations = kOperationsOmitted;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(endpoint_type, .from = 1);
    BATON_FIELD(cluster_id);
    BATON_FIELD(controller_id);
    BATON_FIELD(brokers);
    BATON_FIELD(cluster_authorized_operations);
  }
};

}  // namespace baton::kafka
