#pragma once

#include <string>

#include "baton/acl.h"
#include "broker/access/credential_changes.h"
#include "broker/access/useless_rules.h"
#include "broker/api/api.h"

namespace baton::broker {

// Users and rules. Without authentication, every call fails with kSecurityDisabled.
class AccessApi : ApiArea {
 public:
  using ApiArea::ApiArea;

  void set_user(std::string name, std::string password, Callback<Result<bool>> done) const;
  void alter_credentials(std::string name, CredentialChanges changes, Callback<Status> done) const;
  void list_credentials(Callback<Result<CredentialListing>> done) const;
  void delete_user(std::string name, Callback<Status> done) const;
  void list_users(Callback<Result<std::vector<std::string>>> done) const;
  void create_acls(std::vector<Acl> acls, UselessRules useless, Callback<Status> done) const;
  void describe_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done) const;
  void delete_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done) const;

 private:
  Status to_manage_access(AclOperation operation) const;
};

}  // namespace baton::broker
