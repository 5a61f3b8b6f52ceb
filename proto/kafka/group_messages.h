#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"

// The messages for finding, joining and inspecting groups. field.h explains the tables.
namespace baton::kafka {

// ---- FindCoordinator ----

struct FindCoordinatorRequest {
  static constexpr Api kApi = api_of(ApiKey::kFindCoordinator);
  using Response = struct FindCoordinatorResponse;

  std::string key;
  // 0: a group; 1: a transactional id.
  std::int8_t key_type = 0;
  std::vector<std::string> coordinator_keys;

  static void describe(auto& table) {
    BATON_FIELD(key, .to = 3);
    BATON_FIELD(key_type, .from = 1);
    BATON_FIELD(coordinator_keys, .from = 4);
  }
};

struct FoundCoordinator {
  std::string key;
  std::int32_t node_id = 0;
  std::string host;
  std::int32_t port = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(key);
    BATON_FIELD(node_id);
    BATON_FIELD(host);
    BATON_FIELD(port);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
  }
};

struct FindCoordinatorResponse {
  static constexpr Api kApi = api_of(ApiKey::kFindCoordinator);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::int32_t node_id = 0;
  std::string host;
  std::int32_t port = 0;
  std::vector<FoundCoordinator> coordinators;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms, .from = 1);
    BATON_FIELD(error_code, .to = 3);
    BATON_FIELD(error_message, .from = 1, .to = 3);
    BATON_FIELD(node_id, .to = 3);
    BATON_FIELD(host, .to = 3);
    BATON_FIELD(port, .to = 3);
    BATON_FIELD(coordinators, .from = 4);
  }
};

// ---- JoinGroup ----

struct JoinGroupRequestProtocol {
  std::string name;
  std::string metadata;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(metadata, .binary = true);
  }
};

struct JoinGroupRequest {
  static constexpr Api kApi = api_of(ApiKey::kJoinGroup);
  using Response = struct JoinGroupResponse;

  std::string group_id;
  std::int32_t session_timeout_ms = 0;
  std::int32_t rebalance_timeout_ms = -1;
  std::string member_id;
  NullableString group_instance_id;
  std::string protocol_type;
  std::vector<JoinGroupRequestProtocol> protocols;
  NullableString reason;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(session_timeout_ms);
    BATON_FIELD(rebalance_timeout_ms, .from = 1);
    BATON_FIELD(member_id);
    BATON_FIELD(group_instance_id, .from = 5);
    BATON_FIELD(protocol_type);
    BATON_FIELD(protocols);
    BATON_FIELD(reason, .from = 8);
  }
};

struct JoinGroupResponseMember {
  std::string member_id;
  NullableString group_instance_id;
  std::string metadata;

  static void describe(auto& table) {
    BATON_FIELD(member_id);
    BATON_FIELD(group_instance_id, .from = 5);
    BATON_FIELD(metadata, .binary = true);
  }
};

struct JoinGroupResponse {
  static constexpr Api kApi = api_of(ApiKey::kJoinGroup);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::int32_t generation_id = -1;
  NullableString protocol_type;
  NullableString protocol_name = "";
  std::string leader;
  bool skip_assignment = false;
  std::string member_id;
  std::vector<JoinGroupResponseMember> members;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms, .from = 2);
    BATON_FIELD(error_code);
    BATON_FIELD(generation_id);
    BATON_FIELD(protocol_type, .from = 7);
    BATON_FIELD(protocol_name, .nullable_from = 7);
    BATON_FIELD(leader);
    BATON_FIELD(skip_assignment, .from = 9);
    BATON_FIELD(member_id);
    BATON_FIELD(members);
  }
};

// ---- SyncGroup ----

struct SyncGroupRequestAssignment {
  std::string member_id;
  std::string assignment;

  static void describe(auto& table) {
    BATON_FIELD(member_id);
    BATON_FIELD(assignment, .binary = true);
  }
};

struct SyncGroupRequest {
  static constexpr Api kApi = api_of(ApiKey::kSyncGroup);
  using Response = struct SyncGroupResponse;

  std::string group_id;
  std::int32_t generation_id = 0;
  std::string member_id;
  NullableString group_instance_id;
  NullableString protocol_type;
  NullableString protocol_name;
  std::vector<SyncGroupRequestAssignment> assignments;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(generation_id);
    BATON_FIELD(member_id);
    BATON_FIELD(group_instance_id, .from = 3);
    BATON_FIELD(protocol_type, .from = 5);
    BATON_FIELD(protocol_name, .from = 5);
    BATON_FIELD(assignments);
  }
};

struct SyncGroupResponse {
  static constexpr Api kApi = api_of(ApiKey::kSyncGroup);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString protocol_type;
  NullableString protocol_name;
  std::string assignment;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms, .from = 1);
    BATON_FIELD(error_code);
    BATON_FIELD(protocol_type, .from = 5);
    BATON_FIELD(protocol_name, .from = 5);
    BATON_FIELD(assignment, .binary = true);
  }
};

// ---- Heartbeat ----

struct HeartbeatRequest {
  static constexpr Api kApi = api_of(ApiKey::kHeartbeat);
  using Response = struct HeartbeatResponse;

  std::string group_id;
  std::int32_t generation_id = 0;
  std::string member_id;
  NullableString group_instance_id;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(generation_id);
    BATON_FIELD(member_id);
    BATON_FIELD(group_instance_id, .from = 3);
  }
};

struct HeartbeatResponse {
  static constexpr Api kApi = api_of(ApiKey::kHeartbeat);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms, .from = 1);
    BATON_FIELD(error_code);
  }
};

// ---- LeaveGroup ----

struct MemberIdentity {
  std::string member_id;
  NullableString group_instance_id;
  NullableString reason;

  static void describe(auto& table) {
    BATON_FIELD(member_id);
    BATON_FIELD(group_instance_id);
    BATON_FIELD(reason, .from = 5);
  }
};

struct LeaveGroupRequest {
  static constexpr Api kApi = api_of(ApiKey::kLeaveGroup);
  using Response = struct LeaveGroupResponse;

  std::string group_id;
  std::string member_id;
  std::vector<MemberIdentity> members;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(member_id, .to = 2);
    BATON_FIELD(members, .from = 3);
  }
};

struct LeaveGroupResponseMember {
  std::string member_id;
  NullableString group_instance_id = "";
  ErrorCode error_code = ErrorCode::kNone;

  static void describe(auto& table) {
    BATON_FIELD(member_id);
    BATON_FIELD(group_instance_id);
    BATON_FIELD(error_code);
  }
};

struct LeaveGroupResponse {
  static constexpr Api kApi = api_of(ApiKey::kLeaveGroup);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::vector<LeaveGroupResponseMember> members;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms, .from = 1);
    BATON_FIELD(error_code);
    BATON_FIELD(members, .from = 3);
  }
};

// ---- DescribeGroups ----

struct DescribeGroupsRequest {
  static constexpr Api kApi = api_of(ApiKey::kDescribeGroups);
  using Response = struct DescribeGroupsResponse;

  std::vector<std::string> groups;
  bool include_authorized_operations = false;

  static void describe(auto& table) {
    BATON_FIELD(groups);
    BATON_FIELD(include_authorized_operations, .from = 3);
  }
};

struct DescribedGroupMember {
  std::string member_id;
  NullableString group_instance_id;
  std::string client_id;
  std::string client_host;
  std::string member_metadata;
  std::string member_assignment;

  static void describe(auto& table) {
    BATON_FIELD(member_id);
    BATON_FIELD(group_instance_id, .from = 4);
    BATON_FIELD(client_id);
    BATON_FIELD(client_host);
    BATON_FIELD(member_metadata, .binary = true);
    BATON_FIELD(member_assignment, .binary = true);
  }
};

struct DescribedGroup {
  ErrorCode error_code = ErrorCode::kNone;
  std::string group_id;
  std::string group_state;
  std::string protocol_type;
  std::string protocol_data;
  std::vector<DescribedGroupMember> members;
  std::int32_t authorized_operations = kOperationsOmitted;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(error_message, .from = 6);
    BATON_FIELD(group_id);
    BATON_FIELD(group_state);
    BATON_FIELD(protocol_type);
    BATON_FIELD(protocol_data);
    BATON_FIELD(members);
    BATON_FIELD(authorized_operations, .from = 3);
  }
};

struct DescribeGroupsResponse {
  static constexpr Api kApi = api_of(ApiKey::kDescribeGroups);

  std::int32_t throttle_time_ms = 0;
  std::vector<DescribedGroup> groups;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms, .from = 1);
    BATON_FIELD(groups);
  }
};

// ---- ListGroups ----

struct ListGroupsRequest {
  static constexpr Api kApi = api_of(ApiKey::kListGroups);
  using Response = struct ListGroupsResponse;

  std::vector<std::string> states_filter;
  std::vector<std::string> types_filter;

  static void describe(auto& table) {
    BATON_FIELD(states_filter, .from = 4);
    BATON_FIELD(types_filter, .from = 5);
  }
};

struct ListedGroup {
  std::string group_id;
  std::string protocol_type;
  std::string group_state;
  std::string group_type;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(protocol_type);
    BATON_FIELD(group_state, .from = 4);
    BATON_FIELD(group_type, .from = 5);
  }
};

struct ListGroupsResponse {
  static constexpr Api kApi = api_of(ApiKey::kListGroups);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::vector<ListedGroup> groups;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms, .from = 1);
    BATON_FIELD(error_code);
    BATON_FIELD(groups);
  }
};

// ---- DeleteGroups ----

struct DeletableGroupResult {
  std::string group_id;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(group_id);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message, .from = 3);
  }
};

using DeleteGroupsResponse = ResultsResponse<ApiKey::kDeleteGroups, DeletableGroupResult>;

struct DeleteGroupsRequest {
  static constexpr Api kApi = api_of(ApiKey::kDeleteGroups);
  using Response = DeleteGroupsResponse;

  std::vector<std::string> groups_names;

  static void describe(auto& table) { BATON_FIELD(groups_names); }
};

}  // namespace baton::kafka
