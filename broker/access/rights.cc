#include "broker/access/rights.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/server/log.h"
#include "base/server/metrics.h"
#include "base/text.h"
#include "broker/metadata/access_table.h"

namespace baton::broker {
namespace {

const metrics::Counter kDenials("baton_denied_requests_total",
                                "Requests, or parts of them, that no rule allowed.");

ErrorCode refusal_code(ResourceType type) {
  if (type == ResourceType::kTopic) return ErrorCode::kTopicAuthorizationFailed;
  if (type == ResourceType::kTransactionalId) return ErrorCode::kTransactionalIdAuthorizationFailed;
  return type == ResourceType::kGroup ? ErrorCode::kGroupAuthorizationFailed
                                      : ErrorCode::kClusterAuthorizationFailed;
}

// What every match begins with.
std::string fixed_prefix(const std::string& expression) {
  constexpr int kLongestName = 249;
  constexpr std::size_t kLongestExpression = 4096;
  std::string least;
  std::string most;
  if (expression.size() > kLongestExpression ||
      !RE2(in_re2_syntax(expression), RE2::Quiet).PossibleMatchRange(&least, &most, kLongestName))
    return "";
  return {least.begin(), std::ranges::mismatch(least, most).in1};
}

}  // namespace

Rights::Rights(const AccessTable& table, Principal who)
    : table_(&table), who_(std::make_shared<const Principal>(std::move(who))) {}

bool Rights::is_bound_by_rules() const {
  using enum Principal::Role;
  return who_ && (who_->role == kUser || who_->role == kExternal) && !who_->is_super_user;
}

bool Rights::have_lapsed() const {
  return who_ && who_->role == Principal::Role::kUser && !table_->is_current(*who_);
}

Instant Rights::expires_at() const { return who_ ? who_->expires_at : Instant::max(); }

bool Rights::allows(AclOperation operation, ResourceType type, std::string_view name) const {
  return !have_lapsed() && (!is_bound_by_rules() || table_->allows(*who_, operation, type, name));
}

Status Rights::check(AclOperation operation, ResourceType type, std::string_view name) const {
  if (allows(operation, type, name)) return {};
  if (type == ResourceType::kCluster)
    return refuse(type, fmt::format("{} the cluster", to_string(operation)));
  return refuse(type, fmt::format("{} {} {}", to_string(operation), to_string(type), quote(name)));
}

Status Rights::to_create_topic(std::string_view name) const {
  if (allows(AclOperation::kCreate, ResourceType::kCluster, kClusterResource)) return {};
  return on_topic(AclOperation::kCreate, name);
}

Status Rights::to_subscribe_by_pattern(const std::string& expression) const {
  if (!is_bound_by_rules() || expression.empty()) return {};
  const std::string prefix = fixed_prefix(expression);
  if (table_->allows_all(*who_, AclOperation::kDescribe, ResourceType::kTopic, prefix)) return {};
  return refuse(ResourceType::kTopic,
                fmt::format("describe all topics that begin with {}, as the pattern {} needs", quote(prefix),
                            quote(expression)));
}

Status Rights::to_get_producer_id() const {
  if (allows(AclOperation::kIdempotentWrite, ResourceType::kCluster, kClusterResource)) return {};
  if (!have_lapsed() && table_->allows_some(*who_, AclOperation::kWrite, ResourceType::kTopic)) return {};
  return refuse(ResourceType::kCluster, "write to any topic");
}

Status Rights::to_replicate() const {
  if (!who_ || who_->role == Principal::Role::kNode) return {};
  return refuse(ResourceType::kCluster, "replicate, which is for nodes only");
}

Status Rights::refuse(ResourceType type, std::string_view deed) const {
  kDenials.add();
  const auto failure = fail(refusal_code(type), "user {} may not {}{}", quote(who_->user), deed,
                            have_lapsed() ? ": the user has been deleted or has a new password" : "");
  log::refusal(fmt::format("refusing a request from {}: {}", who_->host, failure.error().message));
  return failure;
}

}  // namespace baton::broker
