#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"

// The messages about users' credentials and quotas. field.h explains the tables.
namespace baton::kafka {

// ---- DescribeUserScramCredentials ----

struct UserName {
  std::string name;

  static void describe(auto& table) { BATON_FIELD(name); }
};

struct DescribeUserScramCredentialsRequest {
  static constexpr Api kApi = api_of(ApiKey::kDescribeUserScramCredentials);
  using Response = struct DescribeUserScramCredentialsResponse;

  std::optional<std::vector<UserName>> users{std::in_place};

  static void describe(auto& table) { BATON_FIELD(users); }
};

struct CredentialInfo {
  std::int8_t mechanism = 0;
  std::int32_t iterations = 0;

  static void describe(auto& table) {
    BATON_FIELD(mechanism);
    BATON_FIELD(iterations);
  }
};

struct DescribeUserScramCredentialsResult {
  std::string user;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::vector<CredentialInfo> credential_infos;

  static void describe(auto& table) {
    BATON_FIELD(user);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(credential_infos);
  }
};

struct DescribeUserScramCredentialsResponse {
  static constexpr Api kApi = api_of(ApiKey::kDescribeUserScramCredentials);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::vector<DescribeUserScramCredentialsResult> results;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(results);
  }
};

// ---- AlterUserScramCredentials ----

struct ScramCredentialDeletion {
  std::string name;
  std::int8_t mechanism = 0;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(mechanism);
  }
};

struct ScramCredentialUpsertion {
  std::string name;
  std::int8_t mechanism = 0;
  std::int32_t iterations = 0;
  std::string salt;
  std::string salted_password;

  static void describe(auto& table) {
    BATON_FIELD(name);
    BATON_FIELD(mechanism);
    BATON_FIELD(iterations);
    BATON_FIELD(salt, .binary = true);
    BATON_FIELD(salted_password, .binary = true);
  }
};

struct AlterUserScramCredentialsRequest {
  static constexpr Api kApi = api_of(ApiKey::kAlterUserScramCredentials);
  using Response = struct AlterUserScramCredentialsResponse;

  std::vector<ScramCredentialDeletion> deletions;
  std::vector<ScramCredentialUpsertion> upsertions;

  static void describe(auto& table) {
    BATON_FIELD(deletions);
    BATON_FIELD(upsertions);
  }
};

struct AlterUserScramCredentialsResult {
  std::string user;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(user);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
  }
};

struct AlterUserScramCredentialsResponse {
  static constexpr Api kApi = api_of(ApiKey::kAlterUserScramCredentials);

  std::int32_t throttle_time_ms = 0;
  std::vector<AlterUserScramCredentialsResult> results;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(results);
  }
};

// ---- DescribeClientQuotas ----

struct QuotaFilter {
  std::string entity_type;
  std::int8_t match_type = 0;
  NullableString match = "";

  static void describe(auto& table) {
    BATON_FIELD(entity_type);
    BATON_FIELD(match_type);
    BATON_FIELD(match);
  }
};

struct DescribeClientQuotasRequest {
  static constexpr Api kApi = api_of(ApiKey::kDescribeClientQuotas);
  using Response = struct DescribeClientQuotasResponse;

  std::vector<QuotaFilter> components;
  bool strict = false;

  static void describe(auto& table) {
    BATON_FIELD(components);
    BATON_FIELD(strict);
  }
};

struct QuotaEntityPart {
  std::string entity_type;
  NullableString entity_name = "";

  static void describe(auto& table) {
    BATON_FIELD(entity_type);
    BATON_FIELD(entity_name);
  }
};

struct QuotaValue {
  std::string key;
  double value = 0;

  static void describe(auto& table) {
    BATON_FIELD(key);
    BATON_FIELD(value);
  }
};

struct DescribedQuota {
  std::vector<QuotaEntityPart> entity;
  std::vector<QuotaValue> values;

  static void describe(auto& table) {
    BATON_FIELD(entity);
    BATON_FIELD(values);
  }
};

struct DescribeClientQuotasResponse {
  static constexpr Api kApi = api_of(ApiKey::kDescribeClientQuotas);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::optional<std::vector<DescribedQuota>> entries{std::in_place};

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(entries);
  }
};

// ---- AlterClientQuotas ----

struct QuotaOperation {
  std::string key;
  double value = 0;
  bool remove = false;

  static void describe(auto& table) {
    BATON_FIELD(key);
    BATON_FIELD(value);
    BATON_FIELD(remove);
  }
};

struct QuotaAlteration {
  std::vector<QuotaEntityPart> entity;
  std::vector<QuotaOperation> ops;

  static void describe(auto& table) {
    BATON_FIELD(entity);
    BATON_FIELD(ops);
  }
};

struct AlterClientQuotasRequest {
  static constexpr Api kApi = api_of(ApiKey::kAlterClientQuotas);
  using Response = struct AlterClientQuotasResponse;

  std::vector<QuotaAlteration> entries;
  bool validate_only = false;

  static void describe(auto& table) {
    BATON_FIELD(entries);
    BATON_FIELD(validate_only);
  }
};

struct QuotaAlterationResult {
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;
  std::vector<QuotaEntityPart> entity;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
    BATON_FIELD(entity);
  }
};

struct AlterClientQuotasResponse {
  static constexpr Api kApi = api_of(ApiKey::kAlterClientQuotas);

  std::int32_t throttle_time_ms = 0;
  std::vector<QuotaAlterationResult> entries;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(entries);
  }
};

}  // namespace baton::kafka
