#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "proto/kafka/api.h"
#include "proto/kafka/field.h"
#include "proto/kafka/replica_messages.h"

// The messages about delegation tokens and KRaft's nodes, of which Baton has neither. field.h explains the
// tables.
namespace baton::kafka {

// ---- Delegation tokens ----

struct TokenPrincipal {
  std::string principal_type;
  std::string principal_name;

  static void describe(auto& table) {
    BATON_FIELD(principal_type);
    BATON_FIELD(principal_name);
  }
};

struct CreateDelegationTokenRequest {
  static constexpr Api kApi = api_of(ApiKey::kCreateDelegationToken);
  using Response = struct CreateDelegationTokenResponse;

  NullableString owner_principal_type{std::in_place};
  NullableString owner_principal_name{std::in_place};
  std::vector<TokenPrincipal> renewers;
  std::int64_t max_lifetime_ms = 0;

  static void describe(auto& table) {
    BATON_FIELD(owner_principal_type, .from = 3);
    BATON_FIELD(owner_principal_name, .from = 3);
    BATON_FIELD(renewers);
    BATON_FIELD(max_lifetime_ms);
  }
};

struct CreateDelegationTokenResponse {
  static constexpr Api kApi = api_of(ApiKey::kCreateDelegationToken);

  ErrorCode error_code = ErrorCode::kNone;
  std::string principal_type;
  std::string principal_name;
  std::string token_requester_principal_type;
  std::string token_requester_principal_name;
  std::int64_t issue_timestamp_ms = 0;
  std::int64_t expiry_timestamp_ms = 0;
  std::int64_t max_timestamp_ms = 0;
  std::string token_id;
  std::string hmac;
  std::int32_t throttle_time_ms = 0;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(principal_type);
    BATON_FIELD(principal_name);
    BATON_FIELD(token_requester_principal_type, .from = 3);
    BATON_FIELD(token_requester_principal_name, .from = 3);
    BATON_FIELD(issue_timestamp_ms);
    BATON_FIELD(expiry_timestamp_ms);
    BATON_FIELD(max_timestamp_ms);
    BATON_FIELD(token_id);
    BATON_FIELD(hmac, .binary = true);
    BATON_FIELD(throttle_time_ms);
  }
};

template <ApiKey Key>
struct TokenExpiryResponse {
  static constexpr Api kApi = api_of(Key);

  ErrorCode error_code = ErrorCode::kNone;
  std::int64_t expiry_timestamp_ms = 0;
  std::int32_t throttle_time_ms = 0;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(expiry_timestamp_ms);
    BATON_FIELD(throttle_time_ms);
  }
};

struct RenewDelegationTokenRequest {
  static constexpr Api kApi = api_of(ApiKey::kRenewDelegationToken);
  using Response = TokenExpiryResponse<kApi.key>;

  std::string hmac;
  std::int64_t renew_period_ms = 0;

  static void describe(auto& table) {
    BATON_FIELD(hmac, .binary = true);
    BATON_FIELD(renew_period_ms);
  }
};

struct ExpireDelegationTokenRequest {
  static constexpr Api kApi = api_of(ApiKey::kExpireDelegationToken);
  using Response = TokenExpiryResponse<kApi.key>;

  std::string hmac;
  std::int64_t expiry_time_period_ms = 0;

  static void describe(auto& table) {
    BATON_FIELD(hmac, .binary = true);
    BATON_FIELD(expiry_time_period_ms);
  }
};

struct DescribeDelegationTokenRequest {
  static constexpr Api kApi = api_of(ApiKey::kDescribeDelegationToken);
  using Response = struct DescribeDelegationTokenResponse;

  std::optional<std::vector<TokenPrincipal>> owners{std::in_place};

  static void describe(auto& table) { BATON_FIELD(owners); }
};

struct DescribedDelegationToken {
  std::string principal_type;
  std::string principal_name;
  std::string token_requester_principal_type;
  std::string token_requester_principal_name;
  std::int64_t issue_timestamp = 0;
  std::int64_t expiry_timestamp = 0;
  std::int64_t max_timestamp = 0;
  std::string token_id;
  std::string hmac;
  std::vector<TokenPrincipal> renewers;

  static void describe(auto& table) {
    BATON_FIELD(principal_type);
    BATON_FIELD(principal_name);
    BATON_FIELD(token_requester_principal_type, .from = 3);
    BATON_FIELD(token_requester_principal_name, .from = 3);
    BATON_FIELD(issue_timestamp);
    BATON_FIELD(expiry_timestamp);
    BATON_FIELD(max_timestamp);
    BATON_FIELD(token_id);
    BATON_FIELD(hmac, .binary = true);
    BATON_FIELD(renewers);
  }
};

struct DescribeDelegationTokenResponse {
  static constexpr Api kApi = api_of(ApiKey::kDescribeDelegationToken);

  ErrorCode error_code = ErrorCode::kNone;
  std::vector<DescribedDelegationToken> tokens;
  std::int32_t throttle_time_ms = 0;

  static void describe(auto& table) {
    BATON_FIELD(error_code);
    BATON_FIELD(tokens);
    BATON_FIELD(throttle_time_ms);
  }
};

// ---- KRaft's brokers and voters ----

template <ApiKey Key>
struct OutcomeResponse {
  static constexpr Api kApi = api_of(Key);

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  NullableString error_message;

  static void describe(auto& table) {
    BATON_FIELD(throttle_time_ms);
    BATON_FIELD(error_code);
    BATON_FIELD(error_message);
  }
};

struct UnregisterBrokerRequest {
  static constexpr Api kApi = api_of(ApiKey::kUnregisterBroker);
  using Response = OutcomeResponse<kApi.key>;

  std::int32_t broker_id = 0;

  static void describe(auto& table) { BATON_FIELD(broker_id); }
};

struct UnregisterControllerRequest {
  static constexpr Api kApi = api_of(ApiKey::kUnregisterController);
  using Response = OutcomeResponse<kApi.key>;

  std::int32_t controller_id = 0;

  static void describe(auto& table) { BATON_FIELD(controller_id); }
};

struct AddRaftVoterRequest {
  static constexpr Api kApi = api_of(ApiKey::kAddRaftVoter);
  using Response = OutcomeResponse<kApi.key>;

  NullableString cluster_id{std::in_place};
  std::int32_t timeout_ms = 0;
  std::int32_t voter_id = 0;
  Uuid voter_directory_id;
  std::vector<QuorumListener> listeners;
  bool ack_when_committed = true;

  static void describe(auto& table) {
    BATON_FIELD(cluster_id);
    BATON_FIELD(timeout_ms);
    BATON_FIELD(voter_id);
    BATON_FIELD(voter_directory_id);
    BATON_FIELD(listeners);
    BATON_FIELD(ack_when_committed, .from = 1);
  }
};

struct RemoveRaftVoterRequest {
  static constexpr Api kApi = api_of(ApiKey::kRemoveRaftVoter);
  using Response = OutcomeResponse<kApi.key>;

  NullableString cluster_id{std::in_place};
  std::int32_t voter_id = 0;
  Uuid voter_directory_id;

  static void describe(auto& table) {
    BATON_FIELD(cluster_id);
    BATON_FIELD(voter_id);
    BATON_FIELD(voter_directory_id);
  }
};

}  // namespace baton::kafka
