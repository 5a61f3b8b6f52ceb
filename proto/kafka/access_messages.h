#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"

// The messages for logging in and for access rules. field.h explains the tables.
namespace baton::kafka {

inline constexpr std::int8_t kLiteralPattern = 3;

// ---- SaslHandshake ----

struct SaslHandshakeRequest {
  static constexpr Api kApi = api_of(ApiKey::kSaslHandshake);
  using Response = struct SaslHandshakeResponse;

  std::string mechanism;

  static void describe(auto& table) { BATON_FIELD(mechanism); }
};

struct SaslHandshakeResponse {
  static constexpr Api kApi = SaslHandshakeRequest::kApi;

  ErrorCode error_code = ErrorCode::kNone;
  std::vector<std::string> mechanisms;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(mechanisms);
  }
};

// ---- SaslAuthenticate ----

struct SaslAuthenticateRequest {
  static constexpr Api kApi = api_of(ApiKey::kSaslAuthenticate);
  using Response = struct SaslAuthenticateResponse;

  std::string auth_bytes;

  static void describe(auto& table) { BATON_FIELD(auth_bytes, .binary = true); }
};

struct SaslAuthenticateResponse {
  static constexpr Api kApi = SaslAuthenticateRequest::kApi;

  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::string auth_bytes;
  std::int64_t session_lifetime_ms = 0;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(auth_bytes, .binary = true);
    BATON_FIELD(session_lifetime_ms, .from = 1);
  }
};

// ---- DescribeAcls ----

struct AclsFilter {
  std::int8_t resource_type_filter = 0;
  NullableString resource_name_filter = "";
  std::int8_t pattern_type_filter = kLiteralPattern;
  NullableString principal_filter = "";
  NullableString host_filter = "";
  std::int8_t operation = 0;
  std::int8_t permission_type = 0;

  static void describe(auto& table) {
    BATON_FIELD(resource_type_filter);
    BATON_FIELD(resource_name_filter);
    BATON_FIELD(pattern_type_filter);
    BATON_FIELD(principal_filter);
    BATON_FIELD(host_filter);
    BATON_FIELD(operation);
    BATON_FIELD(permission_type);
  }
};

struct DescribeAclsRequest : AclsFilter {
  static constexpr Api kApi = api_of(ApiKey::kDescribeAcls);
  using Response = struct DescribeAclsResponse;
};

struct AclDescription {
  std::string principal;
  std::string host;
  std::int8_t operation = 0;
  std::int8_t permission_type = 0;

  static void describe(auto& table) {
    BATON_FIELD(principal);
    BATON_FIELD(host);
    BATON_FIELD(operation);
    BATON_FIELD(permission_type);
  }
};

struct DescribeAclsResource {
  std::int8_t resource_type = 0;
  std::string resource_name;
  std::int8_t pattern_type = kLiteralPattern;
  std::vector<AclDescription> acls;

  static void describe(auto& table) {
    BATON_FIELD(resource_type);
    BATON_FIELD(resource_name);
    BATON_FIELD(pattern_type);
    BATON_FIELD(acls);
  }
};

struct DescribeAclsResponse {
  static constexpr Api kApi = DescribeAclsRequest::kApi;

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::vector<DescribeAclsResource> resources;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(resources);
  }
};

// ---- CreateAcls ----

struct AclCreation {
  std::int8_t resource_type = 0;
  std::string resource_name;
  std::int8_t resource_pattern_type = kLiteralPattern;
  std::string principal;
  std::string host;
  std::int8_t operation = 0;
  std::int8_t permission_type = 0;

  static void describe(auto& table) {
    BATON_FIELD(resource_type);
    BATON_FIELD(resource_name);
    BATON_FIELD(resource_pattern_type);
    BATON_FIELD(principal);
    BATON_FIELD(host);
    BATON_FIELD(operation);
    BATON_FIELD(permission_type);
  }
};

struct AclCreationResult {
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
  }
};

using CreateAclsResponse = ResultsResponse<ApiKey::kCreateAcls, AclCreationResult>;

struct CreateAclsRequest {
  static constexpr Api kApi = api_of(ApiKey::kCreateAcls);
  using Response = CreateAclsResponse;

  std::vector<AclCreation> creations;

  static void describe(auto& table) { BATON_FIELD(creations); }
};

// ---- DeleteAcls ----

struct DeleteAclsRequest {
  static constexpr Api kApi = api_of(ApiKey::kDeleteAcls);
  using Response = struct DeleteAclsResponse;

  std::vector<AclsFilter> filters;

  static void describe(auto& table) { BATON_FIELD(filters); }
};

struct DeleteAclsMatchingAcl {
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::int8_t resource_type = 0;
  std::string resource_name;
  std::int8_t pattern_type = kLiteralPattern;
  std::string principal;
  std::string host;
  std::int8_t operation = 0;
  std::int8_t permission_type = 0;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(resource_type);
    BATON_FIELD(resource_name);
    BATON_FIELD(pattern_type);
    BATON_FIELD(principal);
    BATON_FIELD(host);
    BATON_FIELD(operation);
    BATON_FIELD(permission_type);
  }
};

struct DeleteAclsFilterResult {
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::vector<DeleteAclsMatchingAcl> matching_acls;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(matching_acls);
  }
};

struct DeleteAclsResponse {
  static constexpr Api kApi = DeleteAclsRequest::kApi;

  std::int32_t throttle_time_ms = 0;
  std::vector<DeleteAclsFilterResult> filter_results;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(filter_results);
  }
};

}  // namespace baton::kafka
