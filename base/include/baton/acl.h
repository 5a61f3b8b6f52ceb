#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Access rules, as Kafka has them. The numbers are Kafka's too.
namespace baton {

enum class ResourceType : std::uint8_t {
  kTopic = 2,
  kGroup = 3,
  kCluster = 4,
  kTransactionalId = 5,
  // Rules that come from Kafka may name these. No call needs them.
  kDelegationToken = 6,
  kUser = 7,
};

enum class PatternType : std::uint8_t { kLiteral = 3, kPrefixed = 4 };

enum class AclOperation : std::uint8_t {
  kAll = 2,
  kRead = 3,
  kWrite = 4,
  kCreate = 5,
  kDelete = 6,
  kAlter = 7,
  kDescribe = 8,
  kDescribeConfigs = 10,
  kAlterConfigs = 11,
  kIdempotentWrite = 12,
  // Rules that come from Kafka may name these. No call needs them.
  kClusterAction = 9,
  kCreateTokens = 13,
  kDescribeTokens = 14,
  kTwoPhaseCommit = 15,
};

enum class AclPermission : std::uint8_t { kDeny = 2, kAllow = 3 };

// As a user, a host or a literal name: any.
inline constexpr const char* kAclWildcard = "*";
// The name of the one resource of type kCluster.
inline constexpr const char* kClusterResource = "kafka-cluster";

// A user may do what some rule allows and none denies.
struct Acl {
  std::string user;
  ResourceType resource_type = ResourceType::kTopic;
  PatternType pattern_type = PatternType::kLiteral;
  std::string name;
  AclOperation operation = AclOperation::kRead;
  AclPermission permission = AclPermission::kAllow;
  // The client's IP address, or a range such as 10.0.0.0/8.
  std::string host = kAclWildcard;

  friend auto operator<=>(const Acl&, const Acl&) = default;
};

// Picks the rules that equal it in every member that it has.
struct AclFilter {
  std::optional<std::string> user{};
  std::optional<ResourceType> resource_type{};
  std::optional<PatternType> pattern_type{};
  std::optional<std::string> name{};
  std::optional<AclOperation> operation{};
  std::optional<AclPermission> permission{};
  std::optional<std::string> host{};
  // Also picks the wildcards and prefixes that cover `name`.
  bool covering = false;
};

// As in "topic", "prefixed", "describe-configs" and "deny". Empty for a number that stands for nothing.
std::string_view to_string(ResourceType type);
std::string_view to_string(PatternType type);
std::string_view to_string(AclOperation operation);
std::string_view to_string(AclPermission permission);

}  // namespace baton
