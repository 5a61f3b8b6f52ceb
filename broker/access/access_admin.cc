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

Status check_can_apply(const Acl& acl) {
  return acl.user == kAdminUser ? check_stored_user(acl.user) : check_acl(acl);
}

// Empty for a rule that it stores and enforces alike. It compares hosts as text, with IPv6 in one spelling.
std::string_view what_release_01_lacks(const Acl& acl) {
  if (acl.resource_type == ResourceType::kTransactionalId) return "a rule about transactional ids";
  if (acl.resource_type == ResourceType::kGroup &&
      (acl.operation == AclOperation::kDescribeConfigs || acl.operation == AclOperation::kAlterConfigs))
    return "a rule about a group's settings";
  if (acl.host.contains(':') || acl.host.contains('/')) return "a rule about an IPv6 address or a range";
  const bool is_usual = check_acl(acl) && (acl.user == kAclWildcard || check_user_name(acl.user));
  return is_usual ? "" : "a rule of this kind";
}

Result<Credential::Keys> keys_of(Hash hash, const SaltedPassword& password) {
  // Kafka's range. More would make each log-in with a whole password slow.
  constexpr std::int32_t kFewestIterations = 4096;
  constexpr std::int32_t kMostIterations = 16'384;
  constexpr std::size_t kMaxSaltBytes = 1024;
  constexpr ErrorCode kUnacceptable = ErrorCode::kUnacceptableCredential;
  if (password.iterations < kFewestIterations || password.iterations > kMostIterations)
    return fail(kUnacceptable, "a credential takes {} to {} iterations, not {}", kFewestIterations,
                kMostIterations, password.iterations);
  if (password.salt.empty() || password.salt.size() > kMaxSaltBytes)
    return fail(kUnacceptable, "a salt has 1 to {} bytes", kMaxSaltBytes);
  if (password.bytes.size() != digest(hash, "").size())
    return fail(kUnacceptable, "the salted password has the wrong size for its mechanism");
  return Credential::Keys::of_salted_password(hash, password.bytes, password.salt, password.iterations);
}

Status check_room_for_acls(const AccessTable& table, std::size_t more) {
  if (table.acl_count() + more <= AccessAdmin::kMaxAcls) return {};
  return fail(ErrorCode::kInvalidRequest, "there would be over {} rules, which is the limit; use prefixes",
              AccessAdmin::kMaxAcls);
}

// Many rules take several transactions. Their order never allows more than both the start and the end do.
MetadataWriter::Steps write_acls(std::vector<Acl> acls, Change change, const Uuid& mirror_id = {}) {
  const AclPermission first = change == Change::kAdd ? AclPermission::kDeny : AclPermission::kAllow;
  std::ranges::stable_partition(acls, [first](const Acl& acl) { return acl.permission == first; });
  MetadataWriter::Steps steps;
  for (const Acl& acl : acls) {
    if (steps.empty() || steps.back().writes.size() == MetadataTxn::kMaxOperations) steps.emplace_back();
    steps.back().writes.push_back(
        {schema::rule_key(acl),
         change == Change::kAdd ? std::optional(schema::encode_rule({acl, mirror_id})) : std::nullopt});
  }
  return steps;
}

}  // namespace

void AccessAdmin::set_user(std::string name, std::string password, Callback<Result<bool>> done) {
  if (is_refused(check_stored_user(name), done) || is_refused(check_password(password), done)) return;
  const auto is_new = std::make_shared<bool>();
  auto plan = [this, name, password = std::move(password), is_new]() -> Result<Steps> {
    const std::optional<AccessTable::User> before = table_.find_user(name);
    *is_new = !before;
    const auto fits = [&](Hash hash) {
      Credential part;
      part.keys(hash) = before->credential.keys(hash);
      return part.keys(hash).is_set() && part.fits(password);
    };
    if (before && fits(Hash::kSha256) && fits(Hash::kSha512)) return Steps();
    return write_user(name, before, Credential::of(password));
  };
  writer_.update_from_latest(std::move(plan), answer_with(std::move(done), [name = std::move(name), is_new] {
                               log::info("{} user {}", *is_new ? "created" : "set the password of", name);
                               return *is_new;
                             }));
}

Result<AccessAdmin::Steps> AccessAdmin::write_user(const std::string& name,
                                                   const std::optional<AccessTable::User>& before,
                                                   const Credential& credential) const {
  if (!before && table_.user_count() >= kMaxUsers)
    return fail(ErrorCode::kInvalidRequest, "there are {} users, which is the limit", kMaxUsers);
  const std::string key = schema::user_key(name);
  const bool stays = credential.sha256.is_set() || credential.sha512.is_set();
  return Steps{{.guards = {{key, before ? before->revision : kAbsent}},
                .writes = {{key, stays ? std::optional(schema::encode_user(credential)) : std::nullopt}}}};
}

void AccessAdmin::alter_credentials(std::string name, CredentialChanges changes, Callback<Status> done) {
  if (const Status valid = check_stored_user(name); !valid)
    return done(fail(ErrorCode::kUnacceptableCredential, "{}", valid.error().message));
  auto plan = [this, name, changes = std::move(changes)]() -> Result<Steps> {
    BATON_TRY(catalog_.roster()->require_level(kLevelOfRelease02, "a credential for one mechanism"));
    const std::optional<AccessTable::User> before = table_.find_user(name);
    Credential credential = before ? before->credential : Credential{};
    // Keys with one salt stand for one password, of which nothing may be left once it is replaced.
    const bool has_one_password = credential.sha256.salt == credential.sha512.salt;
    const bool replaces_it = changes.size() == 1 && changes.begin()->second;
    if (has_one_password && replaces_it) credential = {};
    for (const auto& [hash, password] : changes) {
      if (!password && !credential.keys(hash).is_set())
        return fail(ErrorCode::kResourceNotFound, "user {} has no credential for that mechanism",
                    quote(name));
      BATON_ASSIGN(credential.keys(hash), password ? keys_of(hash, *password) : Credential::Keys{});
    }
    return write_user(name, before, credential);
  };
  writer_.update_from_latest(std::move(plan), answer_with(std::move(done), [name = std::move(name)] {
                               log::info("changed the credentials of user {}", name);
                               return Status();
                             }));
}

void AccessAdmin::list_credentials(Callback<Result<CredentialListing>> done) {
  writer_.take_turn(answer_with(std::move(done), [this] {
    CredentialListing listing;
    for (const std::string& name : table_.user_names()) {
      const Credential credential = table_.find_user(name).value_or(AccessTable::User{}).credential;
      for (const Hash hash : {Hash::kSha256, Hash::kSha512}) {
        if (credential.keys(hash).is_set()) listing[name][hash] = credential.keys(hash).iterations;
      }
    }
    return listing;
  }));
}

void AccessAdmin::delete_user(std::string name, Callback<Status> done) {
  if (is_refused(check_stored_user(name), done)) return;
  const auto plan = [this, name]() -> Result<Steps> {
    const std::optional<AccessTable::User> user = table_.find_user(name);
    if (!user) return fail(ErrorCode::kResourceNotFound, "there is no user {}", quote(name));
    const std::string key = schema::user_key(name);
    return Steps{{.guards = {{key, user->revision}}, .writes = {{.key = key}}}};
  };
  writer_.update_from_latest(plan, answer_with(std::move(done), [name = std::move(name)] {
                               log::info("deleted user {}", name);
                               return Status();
                             }));
}

void AccessAdmin::list_users(Callback<Result<std::vector<std::string>>> done) {
  writer_.take_turn(answer_with(std::move(done), [this] { return table_.user_names(); }));
}

void AccessAdmin::create_acls(std::vector<Acl> acls, UselessRules useless, Callback<Status> done) {
  for (const Acl& acl : acls) {
    if (is_refused(useless == UselessRules::kRefuse ? check_can_apply(acl) : check_acl_form(acl), done))
      return;
    if (const std::string_view kind = what_release_01_lacks(acl);
        !kind.empty() && is_refused(catalog_.roster()->require_level(kLevelOfRelease02, kind), done))
      return;
  }
  std::ranges::sort(acls);
  acls.erase(std::ranges::unique(acls).begin(), acls.end());
  const auto added = std::make_shared<std::vector<Acl>>(std::move(acls));
  const auto plan = [this, added]() -> Result<Steps> {
    std::erase_if(*added, [this](const Acl& acl) { return table_.has(acl); });
    BATON_TRY(check_room_for_acls(table_, added->size()));
    return write_acls(*added, Change::kAdd);
  };
  writer_.update_from_latest(plan, answer_with(std::move(done), [added] {
                               for (const Acl& acl : *added) log::info("added the rule: {}", to_string(acl));
                               return Status();
                             }));
}

void AccessAdmin::copy_acls(Uuid mirror_id, std::set<Acl> wanted, Callback<Status> done) {
  auto plan = [this, mirror_id, wanted = std::move(wanted)]() -> Result<Steps> {
    std::vector<Acl> stale = table_.acls_copied_by(mirror_id);
    std::erase_if(stale, [&](const Acl& acl) { return wanted.contains(acl); });
    std::vector<Acl> missing;
    std::ranges::copy_if(wanted, std::back_inserter(missing),
                         [this](const Acl& acl) { return !table_.has(acl); });
    BATON_TRY(check_room_for_acls(table_, missing.size()));
    // Whatever allows less comes first.
    Steps steps;
    using enum AclPermission;
    for (const auto& [change, permission] : {std::pair(Change::kAdd, kDeny),
                                             {Change::kRemove, kAllow},
                                             {Change::kAdd, kAllow},
                                             {Change::kRemove, kDeny}}) {
      std::vector<Acl> some = change == Change::kAdd ? missing : stale;
      std::erase_if(some, [kind = permission](const Acl& acl) { return acl.permission != kind; });
      std::ranges::move(write_acls(std::move(some), change, mirror_id), std::back_inserter(steps));
    }
    return steps;
  };
  writer_.update(std::move(plan), std::move(done));
}

void AccessAdmin::describe_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done) {
  writer_.take_turn(
      answer_with(std::move(done), [this, filter = std::move(filter)] { return table_.find_acls(filter); }));
}

void AccessAdmin::delete_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done) {
  const auto picked = std::make_shared<std::vector<Acl>>();
  auto plan = [this, filter = std::move(filter), picked] {
    *picked = table_.find_acls(filter);
    return write_acls(*picked, Change::kRemove);
  };
  writer_.update_from_latest(std::move(plan), answer_with(std::move(done), [picked] {
                               for (const Acl& acl : *picked)
                                 log::info("deleted the rule: {}", to_string(acl));
                               return std::move(*picked);
                             }));
}

}  // namespace baton::broker
