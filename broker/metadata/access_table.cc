#include "broker/metadata/access_table.h"

#include <mutex>
#include <ranges>

#include "base/acl_rules.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

using enum AclOperation;

// Only of rules that allow: denying `read` does not hide a topic.
bool implies(AclOperation granted, AclOperation wanted) {
  if (wanted == kDescribeConfigs) return granted == kAlterConfigs;
  return wanted == kDescribe &&
         (granted == kRead || granted == kWrite || granted == kDelete || granted == kAlter);
}

// What some rules say about one operation.
struct RuleTally {
  void hear(const Acl& acl) {
    const bool names_it = acl.operation == operation || acl.operation == kAll;
    if (acl.permission == AclPermission::kAllow) {
      is_allowed = is_allowed || names_it || implies(acl.operation, operation);
    } else {
      is_denied = is_denied || names_it;
    }
  }
  bool allows() const { return is_allowed && !is_denied; }

  AclOperation operation;
  bool is_allowed = false;
  bool is_denied = false;
};

}  // namespace

Status AccessTable::apply(const Entries& changes) {
  std::unique_lock lock(mutex_, std::defer_lock);
  for (const Entry& entry : changes.entries) {
    const bool is_user = entry.key.starts_with(schema::kUsersPrefix);
    if (!is_user && !entry.key.starts_with(schema::kAclsPrefix)) continue;
    if (!lock.owns_lock()) lock.lock();
    if (is_user) {
      const std::string name = entry.key.substr(schema::kUsersPrefix.size());
      users_.erase(name);
      if (!entry.value) continue;
      BATON_ASSIGN(Credential credential, schema::decode_user(*entry.value));
      users_[name] = {std::move(credential), entry.revision};
    } else if (entry.value) {
      BATON_ASSIGN(const schema::StoredRule rule, schema::decode_rule(*entry.value));
      acls_by_key_[entry.key] = {rule.acl, rule.mirror_id};
      acls_.insert(rule.acl);
    } else if (const auto gone = acls_by_key_.extract(entry.key)) {
      acls_.erase(gone.mapped().first);
    }
  }
  return {};
}

std::optional<AccessTable::User> AccessTable::find_user(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  const auto found = users_.find(name);
  return found == users_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> AccessTable::user_names() const {
  const std::shared_lock lock(mutex_);
  const auto names = std::views::keys(users_);
  return {names.begin(), names.end()};
}

std::size_t AccessTable::user_count() const {
  const std::shared_lock lock(mutex_);
  return users_.size();
}

std::vector<Acl> AccessTable::find_acls(const AclFilter& filter) const {
  const std::shared_lock lock(mutex_);
  std::vector<Acl> found;
  for (const Acl& acl : acls_) {
    if (picks(filter, acl)) found.push_back(acl);
  }
  return found;
}

std::vector<Acl> AccessTable::acls_copied_by(const Uuid& mirror_id) const {
  const std::shared_lock lock(mutex_);
  std::vector<Acl> found;
  for (const auto& [acl, copier] : std::views::values(acls_by_key_)) {
    if (copier == mirror_id) found.push_back(acl);
  }
  return found;
}

std::size_t AccessTable::acl_count() const {
  const std::shared_lock lock(mutex_);
  return acls_.size();
}

bool AccessTable::has(const Acl& acl) const {
  const std::shared_lock lock(mutex_);
  return acls_.contains(acl);
}

bool AccessTable::has_rules_by_host(const std::string& user) const {
  const std::shared_lock lock(mutex_);
  for (const std::string& name : {user, std::string(kAclWildcard)}) {
    for (auto acl = acls_.lower_bound({name, {}, {}, "", {}, {}, ""});
         acl != acls_.end() && acl->user == name; ++acl) {
      if (acl->host != kAclWildcard) return true;
    }
  }
  return false;
}

bool AccessTable::is_current(const Principal& who) const {
  const std::shared_lock lock(mutex_);
  const auto found = users_.find(who.user);
  if (found == users_.end()) return false;
  const Credential::Keys& keys = found->second.credential.keys(who.hash);
  return keys.is_set() && keys.stored == who.stored_key;
}

void AccessTable::visit_rules(const Principal& who, ResourceType type, PatternType pattern,
                              std::optional<std::string_view> name, const auto& visit) const {
  for (const std::string_view user : {std::string_view(who.user), std::string_view(kAclWildcard)}) {
    const Acl least{std::string(user), type, pattern, std::string(name.value_or("")), {}, {}, ""};
    for (auto acl = acls_.lower_bound(least); acl != acls_.end(); ++acl) {
      if (acl->user != user || acl->resource_type != type || acl->pattern_type != pattern ||
          (name && acl->name != *name))
        break;
      if (covers_host(*acl, who.host)) visit(*acl);
    }
  }
}

bool AccessTable::allows(const Principal& who, AclOperation operation, ResourceType type,
                         std::string_view name) const {
  RuleTally verdict{operation};
  const auto hear = [&](const Acl& acl) {
    if (covers(acl, name)) verdict.hear(acl);
  };
  const std::shared_lock lock(mutex_);
  visit_rules(who, type, PatternType::kLiteral, name, hear);
  visit_rules(who, type, PatternType::kLiteral, kAclWildcard, hear);
  visit_rules(who, type, PatternType::kPrefixed, std::nullopt, hear);
  return verdict.allows();
}

bool AccessTable::allows_all(const Principal& who, AclOperation operation, ResourceType type,
                             std::string_view prefix) const {
  RuleTally verdict{operation};
  const auto hear = [&](const Acl& acl) {
    const bool covers_all =
        acl.pattern_type == PatternType::kLiteral ? acl.name == kAclWildcard : prefix.starts_with(acl.name);
    if (covers_all || (acl.permission == AclPermission::kDeny && acl.name.starts_with(prefix)))
      verdict.hear(acl);
  };
  const std::shared_lock lock(mutex_);
  for (const PatternType pattern : {PatternType::kLiteral, PatternType::kPrefixed})
    visit_rules(who, type, pattern, std::nullopt, hear);
  return verdict.allows();
}

bool AccessTable::allows_some(const Principal& who, AclOperation operation, ResourceType type) const {
  RuleTally verdict{operation};
  const auto hear = [&](const Acl& acl) {
    if (acl.permission == AclPermission::kAllow) verdict.hear(acl);
  };
  const std::shared_lock lock(mutex_);
  for (const PatternType pattern : {PatternType::kLiteral, PatternType::kPrefixed})
    visit_rules(who, type, pattern, std::nullopt, hear);
  return verdict.allows();
}

}  // namespace baton::broker
