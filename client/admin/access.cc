// Admin's calls about users and their rights.
#include <baton/admin.h>

#include "base/acl_rules.h"
#include "base/credentials.h"
#include "baton/v1/access.pb.h"
#include "client/admin/blocking_cluster.h"
#include "client/net/rpc.h"
#include "proto/acl_messages.h"

namespace baton {
namespace client {
namespace {

// Not in rpc.h, which would make every other file compile these messages.
BATON_METHOD(Access, SetUser);
BATON_METHOD(Access, DeleteUser);
BATON_METHOD(Access, ListUsers);
BATON_METHOD(Access, CreateAcls);
BATON_METHOD(Access, DescribeAcls);
BATON_METHOD(Access, DeleteAcls);

template <typename Request>
Request with_filter(const AclFilter& filter) {
  Request request;
  v1::AclFilter& out = *request.mutable_filter();
  if (filter.user) out.set_user(checked_text("user", *filter.user));
  if (filter.resource_type) out.set_resource_type(static_cast<v1::Acl::ResourceType>(*filter.resource_type));
  if (filter.pattern_type) out.set_pattern_type(static_cast<v1::Acl::PatternType>(*filter.pattern_type));
  if (filter.name) out.set_name(checked_text("name", *filter.name));
  if (filter.operation) out.set_operation(static_cast<v1::Acl::Operation>(*filter.operation));
  if (filter.permission) out.set_permission(static_cast<v1::Acl::Permission>(*filter.permission));
  if (filter.host) out.set_host(checked_text("host", *filter.host));
  out.set_covering(filter.covering);
  return request;
}

std::vector<Acl> acls_in(const auto& response) {
  std::vector<Acl> acls;
  for (const v1::Acl& acl : response.acls()) acls.push_back(decode_acl(acl));
  return acls;
}

}  // namespace
}  // namespace client

using client::value_or_raise;

bool Admin::set_user(const std::string& name, const std::string& password) {
  value_or_raise(check_user_name(name));
  value_or_raise(check_password(password));
  if (!cluster().has_tls())
    client::raise(ErrorCode::kSecurityDisabled,
                  "a password is only ever sent over TLS, and this client has none");
  v1::SetUserRequest request;
  request.set_name(name);
  request.set_password(password);
  return cluster().change_at_any(client::kSetUser, std::move(request)).created();
}

void Admin::delete_user(const std::string& name) {
  value_or_raise(check_user_name(name));
  v1::DeleteUserRequest request;
  request.set_name(name);
  cluster().change_at_any(client::kDeleteUser, std::move(request));
}

std::vector<std::string> Admin::list_users() {
  const auto response = cluster().call_any(client::kListUsers, {});
  return {response.names().begin(), response.names().end()};
}

void Admin::create_acls(const std::vector<Acl>& acls) {
  v1::CreateAclsRequest request;
  for (const Acl& acl : acls) {
    value_or_raise(check_acl(acl));
    encode_acl(acl, *request.add_acls());
  }
  cluster().change_at_any(client::kCreateAcls, std::move(request), client::RetryPolicy::Repeats::kInTurn);
}

std::vector<Acl> Admin::describe_acls(const AclFilter& filter) {
  return client::acls_in(
      cluster().call_any(client::kDescribeAcls, client::with_filter<v1::DescribeAclsRequest>(filter)));
}

std::vector<Acl> Admin::delete_acls(const AclFilter& filter) {
  return client::acls_in(
      cluster().change_at_any(client::kDeleteAcls, client::with_filter<v1::DeleteAclsRequest>(filter)));
}

}  // namespace baton
