#include "broker/api/access_api.h"

#include <utility>

#include "broker/access/access_admin.h"
#include "broker/api/permitted.h"
#include "broker/api/services.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {

Status AccessApi::to_manage_access(AclOperation operation) const {
  if (services_.settings.security.authentication) return rights_.on_cluster(operation);
  return fail(ErrorCode::kSecurityDisabled,
              "node {} has no users or rules, since authentication.enable is off", api_.node_id());
}

void AccessApi::set_user(std::string name, std::string password, Callback<Result<bool>> done) const {
  if (is_refused(to_manage_access(AclOperation::kAlter), done)) return;
  services_.access.set_user(std::move(name), std::move(password), std::move(done));
}

void AccessApi::alter_credentials(std::string name, CredentialChanges changes, Callback<Status> done) const {
  if (is_refused(to_manage_access(AclOperation::kAlter), done)) return;
  services_.access.alter_credentials(std::move(name), std::move(changes), std::move(done));
}

void AccessApi::list_credentials(Callback<Result<CredentialListing>> done) const {
  if (is_refused(to_manage_access(AclOperation::kDescribe), done)) return;
  services_.access.list_credentials(std::move(done));
}

void AccessApi::delete_user(std::string name, Callback<Status> done) const {
  if (is_refused(to_manage_access(AclOperation::kAlter), done)) return;
  services_.access.delete_user(std::move(name), std::move(done));
}

void AccessApi::list_users(Callback<Result<std::vector<std::string>>> done) const {
  if (is_refused(to_manage_access(AclOperation::kDescribe), done)) return;
  services_.access.list_users(std::move(done));
}

void AccessApi::create_acls(std::vector<Acl> acls, UselessRules useless, Callback<Status> done) const {
  if (is_refused(to_manage_access(AclOperation::kAlter), done)) return;
  services_.access.create_acls(std::move(acls), useless, std::move(done));
}

void AccessApi::describe_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done) const {
  if (is_refused(to_manage_access(AclOperation::kDescribe), done)) return;
  services_.access.describe_acls(std::move(filter), std::move(done));
}

void AccessApi::delete_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done) const {
  if (is_refused(to_manage_access(AclOperation::kAlter), done)) return;
  services_.access.delete_acls(std::move(filter), std::move(done));
}

}  // namespace baton::broker
