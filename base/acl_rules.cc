#include "base/acl_rules.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/ids.h"
#include "base/ip_range.h"
#include "base/text.h"

namespace baton {
namespace {

using enum AclOperation;

constexpr std::size_t kMaxUserBytes = 255;
constexpr std::size_t kMaxNameBytes = 1024;

// Whether a rule's user, host or name may be this.
bool is_field(std::string_view text) {
  return !text.empty() && text.size() <= kMaxNameBytes && is_utf8(text);
}

Status check_name_can_match(const Acl& acl) {
  const bool is_literal = acl.pattern_type == PatternType::kLiteral;
  if (acl.resource_type == ResourceType::kCluster) {
    if (is_literal && acl.name == kClusterResource) return {};
    return fail(ErrorCode::kInvalidRequest, "a rule about the cluster has the literal name {}",
                kClusterResource);
  }
  if (acl.resource_type != ResourceType::kTopic || (is_literal && acl.name == kAclWildcard) ||
      check_topic_name(acl.name))
    return {};
  return fail(ErrorCode::kInvalidRequest,
              "no topic can be called {}; for a family of names, use a prefix without *", quote(acl.name));
}

}  // namespace

std::string_view to_string(ResourceType type) {
  if (type == ResourceType::kTopic) return "topic";
  if (type == ResourceType::kGroup) return "group";
  if (type == ResourceType::kTransactionalId) return "transactional-id";
  if (type == ResourceType::kDelegationToken) return "delegation-token";
  if (type == ResourceType::kUser) return "user";
  return type == ResourceType::kCluster ? "cluster" : "";
}

std::string_view to_string(PatternType type) {
  if (type == PatternType::kLiteral) return "literal";
  return type == PatternType::kPrefixed ? "prefixed" : "";
}

std::string_view to_string(AclOperation operation) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"", "", "all", "read", "write", "create", "delete", "alter", "describe", "cluster-action",
       "describe-configs", "alter-configs", "idempotent-write", "create-tokens", "describe-tokens",
       "two-phase-commit"});
  const std::size_t number = std::to_underlying(operation);
  return number < kNames.size() ? kNames.at(number) : "";
}

std::string_view to_string(AclPermission permission) {
  if (permission == AclPermission::kAllow) return "allow";
  return permission == AclPermission::kDeny ? "deny" : "";
}

Status check_user_name(std::string_view name) {
  if (name.size() <= kMaxUserBytes && is_ascii_word(name, "._-@")) return {};
  return fail(ErrorCode::kInvalidRequest,
              "{} is no user's name: that takes 1 to {} ASCII letters, digits, '.', '_', '-' and '@'",
              quote(name), kMaxUserBytes);
}

Status check_principal_name(std::string_view name) {
  if (is_field(name) && printable(name) == name && name != kAclWildcard) return {};
  return fail(ErrorCode::kInvalidRequest,
              "{} is no principal's name: that takes 1 to {} bytes of text, other than *", quote(name),
              kMaxNameBytes);
}

Status check_acl_form(const Acl& acl) {
  if (to_string(acl.resource_type).empty())
    return fail(ErrorCode::kInvalidRequest,
                "a rule is about a topic, a group, a transactional id or the cluster");
  if (to_string(acl.pattern_type).empty())
    return fail(ErrorCode::kInvalidRequest, "a rule's name is literal or a prefix");
  if (to_string(acl.permission).empty()) return fail(ErrorCode::kInvalidRequest, "a rule allows or denies");
  if (to_string(acl.operation).empty())
    return fail(ErrorCode::kInvalidRequest, "there is no operation {}", std::to_underlying(acl.operation));
  if (acl.user != kAclWildcard) BATON_TRY(check_principal_name(acl.user));
  if (is_field(acl.name) && is_field(acl.host)) return {};
  return fail(ErrorCode::kInvalidRequest, "a rule's name and its host have 1 to {} bytes of UTF-8",
              kMaxNameBytes);
}

Status check_acl(const Acl& acl) {
  BATON_TRY(check_acl_form(acl));
  const std::span<const AclOperation> operations = operations_on(acl.resource_type);
  if (operations.empty() || (acl.operation != kAll && std::ranges::count(operations, acl.operation) == 0)) {
    return fail(ErrorCode::kInvalidRequest, "{} is no operation on a {}", to_string(acl.operation),
                to_string(acl.resource_type));
  }
  if (acl.host != kAclWildcard && !IpRange::parse(acl.host))
    return fail(ErrorCode::kInvalidRequest, "the host {} is neither an IP address, a range nor *",
                quote(acl.host));
  return check_name_can_match(acl);
}

bool covers_host(const Acl& acl, std::string_view host) {
  if (acl.host == kAclWildcard || acl.host == host) return true;
  const std::optional<IpRange> range = IpRange::parse(acl.host);
  const std::optional<IpRange> address = IpRange::parse(host.substr(0, host.find('%')));
  return range && address && range->contains(*address);
}

std::span<const AclOperation> operations_on(ResourceType type) {
  static constexpr std::array kOnTopic{kRead,  kWrite,    kCreate,          kDelete,
                                       kAlter, kDescribe, kDescribeConfigs, kAlterConfigs};
  static constexpr std::array kOnGroup{kRead, kDelete, kDescribe, kDescribeConfigs, kAlterConfigs};
  static constexpr std::array kOnTransactionalId{kWrite, kDescribe};
  static constexpr std::array kOnCluster{kCreate,          kAlter,        kDescribe,
                                         kDescribeConfigs, kAlterConfigs, kIdempotentWrite};
  if (type == ResourceType::kTopic) return kOnTopic;
  if (type == ResourceType::kGroup) return kOnGroup;
  if (type == ResourceType::kTransactionalId) return kOnTransactionalId;
  if (type == ResourceType::kCluster) return kOnCluster;
  return {};
}

bool covers(const Acl& acl, std::string_view name) {
  if (acl.pattern_type == PatternType::kPrefixed) return name.starts_with(acl.name);
  return acl.name == name || acl.name == kAclWildcard;
}

bool picks(const AclFilter& filter, const Acl& acl) {
  const auto fits = [](const auto& wanted, const auto& value) { return !wanted || *wanted == value; };
  return fits(filter.user, acl.user) && fits(filter.resource_type, acl.resource_type) &&
         fits(filter.pattern_type, acl.pattern_type) && fits(filter.operation, acl.operation) &&
         fits(filter.permission, acl.permission) && fits(filter.host, acl.host) &&
         (fits(filter.name, acl.name) || (filter.covering && covers(acl, *filter.name)));
}

std::string to_string(const Acl& acl) {
  return fmt::format("{} {} from host {} to {} {} {}{}", to_string(acl.permission), acl.user,
                     printable(acl.host), to_string(acl.operation), to_string(acl.resource_type),
                     acl.pattern_type == PatternType::kPrefixed ? "names that begin with " : "",
                     quote(acl.name));
}

}  // namespace baton
