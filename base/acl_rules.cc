#include "base/acl_rules.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/ids.h"
#include "base/text.h"

namespace baton {
namespace {

using enum AclOperation;

constexpr std::size_t kMaxUserBytes = 255;
constexpr std::size_t kMaxNameBytes = 1024;

// Hosts are compared as text, so each address has one spelling.
Status check_host(const std::string& host) {
  if (host == kAclWildcard) return {};
  const int family = host.contains(':') ? AF_INET6 : AF_INET;
  in6_addr address{};
  std::array<char, INET6_ADDRSTRLEN> usual{};
  if (inet_pton(family, host.c_str(), &address) != 1 ||
      inet_ntop(family, &address, usual.data(), usual.size()) == nullptr) {
    return fail(ErrorCode::kInvalidRequest, "the host {} is neither an IP address nor *", quote(host));
  }
  std::string_view spelling = usual.data();
  // The doors see a client at ::ffff:10.0.0.1 as 10.0.0.1.
  if (spelling.starts_with("::ffff:") && spelling.contains('.'))
    spelling.remove_prefix(spelling.rfind(':') + 1);
  if (host == spelling) return {};
  return fail(ErrorCode::kInvalidRequest, "write the host {} as {}", quote(host), spelling);
}

Status check_resource_name(const Acl& acl) {
  const bool is_literal = acl.pattern_type == PatternType::kLiteral;
  if (acl.resource_type == ResourceType::kCluster) {
    if (is_literal && acl.name == kClusterResource) return {};
    return fail(ErrorCode::kInvalidRequest, "a rule about the cluster has the literal name {}",
                kClusterResource);
  }
  if (acl.name.empty() || acl.name.size() > kMaxNameBytes || !is_utf8(acl.name)) {
    return fail(ErrorCode::kInvalidRequest, "a rule's name has 1 to {} bytes of UTF-8", kMaxNameBytes);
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
  return type == ResourceType::kCluster ? "cluster" : "";
}

std::string_view to_string(PatternType type) {
  if (type == PatternType::kLiteral) return "literal";
  return type == PatternType::kPrefixed ? "prefixed" : "";
}

std::string_view to_string(AclOperation operation) {
  constexpr auto kNames = std::to_array<std::string_view>({"", "", "all", "read", "write", "create", "delete",
                                                           "alter", "describe", "", "describe-configs",
                                                           "alter-configs", "idempotent-write"});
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

Status check_acl(const Acl& acl) {
  if (to_string(acl.resource_type).empty())
    return fail(ErrorCode::kInvalidRequest,
                "a rule is about a topic, a group, a transactional id or the cluster");
  if (to_string(acl.pattern_type).empty())
    return fail(ErrorCode::kInvalidRequest, "a rule's name is literal or a prefix");
  if (to_string(acl.permission).empty()) return fail(ErrorCode::kInvalidRequest, "a rule allows or denies");
  if (to_string(acl.operation).empty()) {
    return fail(ErrorCode::kInvalidRequest, "operation {} cannot be granted; only nodes replicate",
                std::to_underlying(acl.operation));
  }
  if (acl.operation != kAll && std::ranges::count(operations_on(acl.resource_type), acl.operation) == 0) {
    return fail(ErrorCode::kInvalidRequest, "{} is no operation on a {}", to_string(acl.operation),
                to_string(acl.resource_type));
  }
  if (acl.user != kAclWildcard) BATON_TRY(check_user_name(acl.user));
  BATON_TRY(check_host(acl.host));
  return check_resource_name(acl);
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
  return kOnCluster;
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
  return fmt::format("{} {} from host {} to {} {} {}{}", to_string(acl.permission), acl.user, acl.host,
                     to_string(acl.operation), to_string(acl.resource_type),
                     acl.pattern_type == PatternType::kPrefixed ? "names that begin with " : "",
                     quote(acl.name));
}

}  // namespace baton
