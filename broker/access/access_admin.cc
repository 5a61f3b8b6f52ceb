#include "broker/access/access_admin.h"

#include <algorithm>

#include "base/acl_rules.h"
#include "base/server/log.h"
#include "base/text.h"
#include "broker/metadata/schema.h"
#include "broker/settings/security_settings.h"

namespace baton::broker {
namespace {

enum class Change : std::uint8_t { kAdd, kRemove };

Status check_stored_user(std::string_view name) {
  if (name != kAdminUser) return check_user_name(name);
  return fail(ErrorCode::kInvalidRequest,
              "the user admin is defined by each node's admin.password.file, and no rule applies to it");
}

// Many rules take several transactions. Their order never allows more than both the start and the end do.
MetadataWriter::Steps write_acls(std::vector<Acl> acls, Change change) {
  const AclPermission first = change == Change::kAdd ? AclPermission::kDeny : AclPermission::kAllow;
  std::ranges::stable_partition(acls, [first](const Acl& acl) { return acl.permission == first; });
  MetadataWriter::Steps steps;
  for (const Acl& acl : acls) {
    if (steps.empty() || steps.back().writes.size() == MetadataTxn::kMaxOperations) steps.emplace_back();
    steps.back().writes.push_back({schema::rule_key(acl), change == Change::kAdd
                                                              ? std::optional(schema::encode_rule(acl))
                                                              : std::nullopt});
  }
  return steps;
}

}  // namespace

void AccessAdmin::set_user(std::string name, std::string password, Callback<Result<bool>> done) {
  queue_.run(
      [this, name = std::move(name), password = std::move(password)] { return store_user(name, password); },
      std::move(done));
}

void AccessAdmin::delete_user(std::string name, Callback<Status> done) {
  queue_.run([this, name = std::move(name)] { return remove_user(name); }, std::move(done));
}

void AccessAdmin::list_users(Callback<Result<std::vector<std::string>>> done) {
  queue_.run([this]() -> Result<std::vector<std::string>> { return table_.user_names(); }, std::move(done));
}

void AccessAdmin::create_acls(std::vector<Acl> acls, Callback<Status> done) {
  queue_.run([this, acls = std::move(acls)]() mutable { return store_acls(std::move(acls)); },
             std::move(done));
}

void AccessAdmin::describe_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done) {
  queue_.run(
      [this, filter = std::move(filter)]() -> Result<std::vector<Acl>> { return table_.find_acls(filter); },
      std::move(done));
}

void AccessAdmin::delete_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done) {
  queue_.run([this, filter = std::move(filter)] { return remove_acls(filter); }, std::move(done));
}

Result<bool> AccessAdmin::store_user(const std::string& name, const std::string& password) {
  BATON_TRY(check_stored_user(name));
  BATON_TRY(check_password(password));
  std::optional<AccessTable::User> before;
  const auto plan = [&]() -> Result<Steps> {
    before = table_.find_user(name);
    if (before && before->credential.fits(password)) return Steps();
    if (!before && table_.user_count() >= kMaxUsers) {
      return fail(ErrorCode::kInvalidRequest, "there are {} users, which is the limit", kMaxUsers);
    }
    const std::string key = schema::user_key(name);
    return Steps{{.guards = {{key, before ? before->revision : kAbsent}},
                  .writes = {{key, schema::encode_user(Credential::of(password))}}}};
  };
  BATON_TRY(writer_.update_from_latest(plan));
  log::info("{} user {}", before ? "set the password of" : "created", name);
  return !before;
}

Status AccessAdmin::remove_user(const std::string& name) {
  BATON_TRY(check_stored_user(name));
  const auto plan = [&]() -> Result<Steps> {
    const std::optional<AccessTable::User> user = table_.find_user(name);
    if (!user) return fail(ErrorCode::kResourceNotFound, "there is no user {}", quote(name));
    const std::string key = schema::user_key(name);
    return Steps{{.guards = {{key, user->revision}}, .writes = {{.key = key}}}};
  };
  BATON_TRY(writer_.update_from_latest(plan));
  log::info("deleted user {}", name);
  return {};
}

Status AccessAdmin::store_acls(std::vector<Acl> acls) {
  for (const Acl& acl : acls) {
    BATON_TRY(check_acl(acl));
    if (acl.user != kAclWildcard) BATON_TRY(check_stored_user(acl.user));
  }
  std::ranges::sort(acls);
  acls.erase(std::ranges::unique(acls).begin(), acls.end());
  const auto plan = [&]() -> Result<Steps> {
    std::erase_if(acls, [this](const Acl& acl) { return table_.has(acl); });
    if (table_.acl_count() + acls.size() <= kMaxAcls) return write_acls(acls, Change::kAdd);
    return fail(ErrorCode::kInvalidRequest, "there would be over {} rules, which is the limit; use prefixes",
                kMaxAcls);
  };
  BATON_TRY(writer_.update_from_latest(plan));
  for (const Acl& acl : acls) log::info("added the rule: {}", to_string(acl));
  return {};
}

Result<std::vector<Acl>> AccessAdmin::remove_acls(const AclFilter& filter) {
  std::vector<Acl> picked;
  const auto plan = [&]() -> Result<Steps> {
    picked = table_.find_acls(filter);
    return write_acls(picked, Change::kRemove);
  };
  BATON_TRY(writer_.update_from_latest(plan));
  for (const Acl& acl : picked) log::info("deleted the rule: {}", to_string(acl));
  return picked;
}

}  // namespace baton::broker
