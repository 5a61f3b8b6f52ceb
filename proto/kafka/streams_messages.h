#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/declined_messages.h"
#include "proto/kafka/field.h"

// The messages of Kafka's streams groups, which Baton declines: Kafka Streams runs here on the classic
// protocol, which is its default. field.h explains the tables.
namespace baton::kafka {

struct StreamsPair {
  std::string key;
  std::string value;

  static void describe(auto& table) {
    BATON_FIELD(key);
    BATON_FIELD(value);
  }
};

struct StreamsTopic {
  std::string name;
  std::int32_t partitions = 0;
  std::int16_t replication_factor = 0;
  std::vector<StreamsPair> topic_configs;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(partitions);
    BATON_FIELD(replication_factor);
    BATON_FIELD(topic_configs);
  }
};

struct StreamsEndpoint {
  std::string host;
  std::uint16_t port = 0;

  static void describe(auto& table) {
    BATON_FIELD(host);
    BATON_FIELD(port);
  }
};

struct TaskOffset {
  std::string subtopology_id;
  std::int32_t partition = 0;
  std::int64_t offset = 0;

  static void describe(auto& table) {
    BATON_FIELD(subtopology_id);
    BATON_FIELD(partition);
    BATON_FIELD(offset);
  }
};

struct TaskIds {
  std::string subtopology_id;
  std::vector<std::int32_t> partitions;

  static void describe(auto& table) {
    BATON_FIELD(subtopology_id);
    BATON_FIELD(partitions);
  }
};

template <typename Subtopologies>
struct StreamsTopology {
  std::int32_t epoch = 0;
  Subtopologies subtopologies;

  static void describe(auto& table) {
    BATON_FIELD(epoch);
    BATON_FIELD(subtopologies);
  }
};

// ---- StreamsGroupHeartbeat ----

struct CopartitionGroup {
  std::vector<std::int16_t> source_topics;
  std::vector<std::int16_t> source_topic_regex;
  std::vector<std::int16_t> repartition_source_topics;

  static void describe(auto& table) {
    BATON_FIELD(source_topics);
    BATON_FIELD(source_topic_regex);
    BATON_FIELD(repartition_source_topics);
  }
};

struct Subtopology {
  std::string subtopology_id;
  std::vector<std::string> source_topics;
  std::vector<std::string> source_topic_regex;
  std::vector<StreamsTopic> state_changelog_topics;
  std::vector<std::string> repartition_sink_topics;
  std::vector<StreamsTopic> repartition_source_topics;
  std::vector<CopartitionGroup> copartition_groups;

  static void describe(auto& table) {
    BATON_FIELD(subtopology_id);
    BATON_FIELD(source_topics);
    BATON_FIELD(source_topic_regex);
    BATON_FIELD(state_changelog_topics);
    BATON_FIELD(repartition_sink_topics);
    BATON_FIELD(repartition_source_topics);
    BATON_FIELD(copartition_groups);
  }
};

struct StreamsGroupHeartbeatRequest {
  static constexpr Api kApi = api_of(ApiKey::kStreamsGroupHeartbeat);
  using Response = struct StreamsGroupHeartbeatResponse;

  std::string group_id;
  std::string member_id;
  std::int32_t member_epoch = 0;
  std::int32_t endpoint_information_epoch = 0;
  NullableString instance_id;
  NullableString rack_id;
  std::int32_t rebalance_timeout_ms = -1;
  std::optional<StreamsTopology<std::vector<Subtopology>>> topology;
  std::optional<std::vector<TaskIds>> active_tasks;
  std::optional<std::vector<TaskIds>> standby_tasks;
  std::optional<std::vector<TaskIds>> warmup_tasks;
  NullableString process_id;
  std::optional<StreamsEndpoint> user_endpoint;
  std::optional<std::vector<StreamsPair>> client_tags;
  std::optional<std::vector<TaskOffset>> task_offsets;
  std::optional<std::vector<TaskOffset>> task_end_offsets;
  bool shutdown_application = false;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(member_id);
    BATON_FIELD(member_epoch);
    BATON_FIELD(endpoint_information_epoch);
    BATON_FIELD(instance_id);
    BATON_FIELD(rack_id);
    BATON_FIELD(rebalance_timeout_ms);
    BATON_FIELD(topology);
    BATON_FIELD(active_tasks);
    BATON_FIELD(standby_tasks);
    BATON_FIELD(warmup_tasks);
    BATON_FIELD(process_id);
    BATON_FIELD(user_endpoint);
    BATON_FIELD(client_tags);
    BATON_FIELD(task_offsets);
    BATON_FIELD(task_end_offsets);
    BATON_FIELD(shutdown_application);
  }
};

struct StreamsStatus {
  std::int8_t status_code = 0;
  std::string status_detail;

  static void describe(auto& table) {
    BATON_FIELD(status_code);
    BATON_FIELD(status_detail);
  }
};

struct StreamsPartitions {
  std::string topic;
  std::vector<std::int32_t> partitions;

  static void describe(auto& table) {
    BATON_FIELD(topic);
    BATON_FIELD(partitions);
  }
};

struct EndpointPartitions {
  StreamsEndpoint user_endpoint;
  std::vector<StreamsPartitions> active_partitions;
  std::vector<StreamsPartitions> standby_partitions;

  static void describe(auto& table) {
    BATON_FIELD(user_endpoint);
    BATON_FIELD(active_partitions);
    BATON_FIELD(standby_partitions);
  }
};

struct StreamsGroupHeartbeatResponse {
  static constexpr Api kApi = api_of(ApiKey::kStreamsGroupHeartbeat);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::string member_id;
  std::int32_t member_epoch = 0;
  std::int32_t heartbeat_interval_ms = 0;
  std::int32_t acceptable_recovery_lag_legacy = 0;
  std::int32_t task_offset_interval_ms = 0;
  std::int64_t acceptable_recovery_lag = -1;
  std::optional<std::vector<StreamsStatus>> status{std::in_place};
  std::optional<std::vector<TaskIds>> active_tasks;
  std::optional<std::vector<TaskIds>> standby_tasks;
  std::optional<std::vector<TaskIds>> warmup_tasks;
  bool topology_description_required = false;
  std::int32_t endpoint_information_epoch = 0;
  std::optional<std::vector<EndpointPartitions>> partitions_by_user_endpoint;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(member_id);
    BATON_FIELD(member_epoch);
    BATON_FIELD(heartbeat_interval_ms);
    BATON_FIELD(acceptable_recovery_lag_legacy, .to = 0);
    BATON_FIELD(task_offset_interval_ms);
    BATON_FIELD(acceptable_recovery_lag, .from = 1);
    BATON_FIELD(status);
    BATON_FIELD(active_tasks);
    BATON_FIELD(standby_tasks);
    BATON_FIELD(warmup_tasks);
    BATON_FIELD(topology_description_required, .from = 1);
    BATON_FIELD(endpoint_information_epoch);
    BATON_FIELD(partitions_by_user_endpoint);
  }
};

// ---- StreamsGroupTopologyDescriptionUpdate ----

struct TopologyNode {
  std::string name;
  std::int8_t node_type = 0;
  std::vector<std::string> source_topics;
  NullableString sink_topic;
  std::vector<std::string> stores;
  std::vector<std::string> successors;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(node_type);
    BATON_FIELD(source_topics);
    BATON_FIELD(sink_topic);
    BATON_FIELD(stores);
    BATON_FIELD(successors);
  }
};

struct SubtopologyNodes {
  std::string subtopology_id;
  std::vector<TopologyNode> nodes;

  static void describe(auto& table) {
    BATON_FIELD(subtopology_id);
    BATON_FIELD(nodes);
  }
};

struct GlobalStore {
  TopologyNode source;
  TopologyNode processor;

  static void describe(auto& table) {
    BATON_FIELD(source);
    BATON_FIELD(processor);
  }
};

struct TopologyDescription {
  std::vector<SubtopologyNodes> subtopologies;
  std::vector<GlobalStore> global_stores;

  static void describe(auto& table) {
    BATON_FIELD(subtopologies);
    BATON_FIELD(global_stores);
  }
};

struct StreamsGroupTopologyDescriptionUpdateRequest {
  static constexpr Api kApi = api_of(ApiKey::kStreamsGroupTopologyDescriptionUpdate);
  using Response = OutcomeResponse<kApi.key>;

  std::string group_id;
  std::string member_id;
  std::int32_t topology_epoch = 0;
  TopologyDescription topology_description;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(member_id);
    BATON_FIELD(topology_epoch);
    BATON_FIELD(topology_description);
  }
};

// ---- StreamsGroupDescribe ----

struct StreamsGroupDescribeRequest {
  static constexpr Api kApi = api_of(ApiKey::kStreamsGroupDescribe);
  using Response = struct StreamsGroupDescribeResponse;

  std::vector<std::string> group_ids;
  bool include_authorized_operations = false;
  bool include_topology_description = false;

  static void describe(auto& table) {
    BATON_FIELD(group_ids);
    BATON_FIELD(include_authorized_operations);
    BATON_FIELD(include_topology_description, .from = 1);
  }
};

struct DescribedSubtopology {
  std::string subtopology_id;
  std::vector<std::string> source_topics;
  std::vector<std::string> repartition_sink_topics;
  std::vector<StreamsTopic> state_changelog_topics;
  std::vector<StreamsTopic> repartition_source_topics;

  static void describe(auto& table) {
    BATON_FIELD(subtopology_id);
    BATON_FIELD(source_topics);
    BATON_FIELD(repartition_sink_topics);
    BATON_FIELD(state_changelog_topics);
    BATON_FIELD(repartition_source_topics);
  }
};

struct TaskAssignment {
  std::vector<TaskIds> active_tasks;
  std::vector<TaskIds> standby_tasks;
  std::vector<TaskIds> warmup_tasks;

  static void describe(auto& table) {
    BATON_FIELD(active_tasks);
    BATON_FIELD(standby_tasks);
    BATON_FIELD(warmup_tasks);
  }
};

struct StreamsMember {
  std::string member_id;
  std::int32_t member_epoch = 0;
  NullableString instance_id;
  NullableString rack_id;
  std::string client_id;
  std::string client_host;
  std::int32_t topology_epoch = 0;
  std::string process_id;
  std::optional<StreamsEndpoint> user_endpoint;
  std::vector<StreamsPair> client_tags;
  std::vector<TaskOffset> task_offsets;
  std::vector<TaskOffset> task_end_offsets;
  TaskAssignment assignment;
  TaskAssignment target_assignment;
  bool is_classic = false;

  static void describe(auto& table) {
    BATON_FIELD(member_id);
    BATON_FIELD(member_epoch);
    BATON_FIELD(instance_id);
    BATON_FIELD(rack_id);
    BATON_FIELD(client_id);
    BATON_FIELD(client_host);
    BATON_FIELD(topology_epoch);
    BATON_FIELD(process_id);
    BATON_FIELD(user_endpoint);
    BATON_FIELD(client_tags);
    BATON_FIELD(task_offsets);
    BATON_FIELD(task_end_offsets);
    BATON_FIELD(assignment);
    BATON_FIELD(target_assignment);
    BATON_FIELD(is_classic);
  }
};

struct DescribedStreamsGroup {
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::string group_id;
  std::string group_state;
  std::int32_t group_epoch = 0;
  std::int32_t assignment_epoch = 0;
  std::optional<StreamsTopology<std::optional<std::vector<DescribedSubtopology>>>> topology;
  std::vector<StreamsMember> members;
  std::int32_t authorized_operations = kOperationsOmitted;
  std::optional<TopologyDescription> topology_description;
  std::int8_t topology_description_status = 0;
  NullableString assignor_name;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(group_id);
    BATON_FIELD(group_state);
    BATON_FIELD(group_epoch);
    BATON_FIELD(assignment_epoch);
    BATON_FIELD(topology);
    BATON_FIELD(members);
    BATON_FIELD(authorized_operations);
    BATON_FIELD(topology_description, .from = 1);
    BATON_FIELD(topology_description_status, .from = 1);
    BATON_FIELD(assignor_name, .from = 1);
  }
};

struct StreamsGroupDescribeResponse {
  static constexpr Api kApi = api_of(ApiKey::kStreamsGroupDescribe);

  std::int32_t throttle_time_ms = 0;
  std::vector<DescribedStreamsGroup> groups;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(groups);
  }
};

}  // namespace baton::kafka
