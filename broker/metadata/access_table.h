#pragma once

#include <baton/acl.h>

#include <map>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"
#include "broker/metadata/store.h"
#include "broker/support/scram.h"

namespace baton::broker {

// Who is calling.
struct Principal {
  enum class Role : std::uint8_t {
    kUser,      // A stored user.
    kExternal,  // Named by a certificate or a token.
    kAdmin,
    kNode,
  };

  Role role = Role::kUser;
  std::string user;
  std::string host;
  // Of the password with which a stored user logged in. The rights end when that does.
  std::string stored_key{};
  Hash hash = Hash::kSha256;
  bool is_super_user = false;
  // When its token does. The doors serve it no longer than that.
  Instant expires_at = Instant::max();
};

// The catalogue's users and rules. Thread-safe.
class AccessTable {
 public:
  struct User {
    Credential credential;
    Revision revision = kAbsent;
  };

  // Takes what concerns it of one transaction, all at once.
  Status apply(const Entries& changes);

  std::optional<User> find_user(std::string_view name) const;
  std::vector<std::string> user_names() const;
  std::size_t user_count() const;
  std::vector<Acl> find_acls(const AclFilter& filter) const;
  std::vector<Acl> acls_copied_by(const Uuid& mirror_id) const;
  std::size_t acl_count() const;
  bool has(const Acl& acl) const;
  // Whether a rule for the user, or for everybody, names a host.
  bool has_rules_by_host(const std::string& user) const;

  // Whether a stored user still has the password with which it logged in.
  bool is_current(const Principal& who) const;
  bool allows(const Principal& who, AclOperation operation, ResourceType type, std::string_view name) const;
  // On every name that begins with `prefix`, whether or not it exists yet.
  bool allows_all(const Principal& who, AclOperation operation, ResourceType type,
                  std::string_view prefix) const;
  // Whether a rule allows it on anything.
  bool allows_some(const Principal& who, AclOperation operation, ResourceType type) const;

 private:
  // Calls `visit` with the rules that name `who` or everybody. With a `name`, only literal rules that equal
  // it.
  void visit_rules(const Principal& who, ResourceType type, PatternType pattern,
                   std::optional<std::string_view> name, const auto& visit) const;

  mutable std::shared_mutex mutex_;
  std::map<std::string, User, std::less<>> users_;
  std::set<Acl> acls_;
  std::map<std::string, std::pair<Acl, Uuid>> acls_by_key_;  // With the mirror that copied it.
};

}  // namespace baton::broker
