#include "baton/v1/access.pb.h"
#include "broker/api/access_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"
#include "proto/acl_messages.h"

namespace baton::broker::grpc_door {
namespace {

v1::SetUserResponse encode_set(const Result<bool>& created) {
  v1::SetUserResponse response;
  if (!report_failure(created, response)) response.set_created(*created);
  return response;
}

void set_user(const Api& api, v1::SetUserRequest& request, UnaryCall& call) {
  api.access().set_user(request.name(), request.password(), reply_with(call, encode_set));
}

void delete_user(const Api& api, v1::DeleteUserRequest& request, UnaryCall& call) {
  api.access().delete_user(request.name(), reply_with(call, encode_status<v1::DeleteUserResponse>));
}

v1::ListUsersResponse encode_users(const Result<std::vector<std::string>>& names) {
  v1::ListUsersResponse response;
  if (!report_failure(names, response)) response.mutable_names()->Add(names->begin(), names->end());
  return response;
}

void list_users(const Api& api, v1::ListUsersRequest& /*request*/, UnaryCall& call) {
  api.access().list_users(reply_with(call, encode_users));
}

void create_acls(const Api& api, v1::CreateAclsRequest& request, UnaryCall& call) {
  std::vector<Acl> acls;
  for (const v1::Acl& acl : request.acls()) acls.push_back(decode_acl(acl));
  api.access().create_acls(std::move(acls), reply_with(call, encode_status<v1::CreateAclsResponse>));
}

template <typename Enum>
std::optional<Enum> unless_unspecified(int number) {
  return number == 0 ? std::nullopt : std::optional(acl_enum<Enum>(number));
}

AclFilter decode_filter(const v1::AclFilter& filter) {
  const auto text = [](bool is_set, const std::string& value) {
    return is_set ? std::optional(value) : std::nullopt;
  };
  return {.user = text(filter.has_user(), filter.user()),
          .resource_type = unless_unspecified<ResourceType>(filter.resource_type()),
          .pattern_type = unless_unspecified<PatternType>(filter.pattern_type()),
          .name = text(filter.has_name(), filter.name()),
          .operation = unless_unspecified<AclOperation>(filter.operation()),
          .permission = unless_unspecified<AclPermission>(filter.permission()),
          .host = text(filter.has_host(), filter.host()),
          .covering = filter.covering()};
}

template <typename Response>
Response encode_acls(const Result<std::vector<Acl>>& acls) {
  Response response;
  if (report_failure(acls, response)) return response;
  for (const Acl& acl : *acls) encode_acl(acl, *response.add_acls());
  return response;
}

void describe_acls(const Api& api, v1::DescribeAclsRequest& request, UnaryCall& call) {
  api.access().describe_acls(decode_filter(request.filter()),
                             reply_with(call, encode_acls<v1::DescribeAclsResponse>));
}

void delete_acls(const Api& api, v1::DeleteAclsRequest& request, UnaryCall& call) {
  api.access().delete_acls(decode_filter(request.filter()),
                           reply_with(call, encode_acls<v1::DeleteAclsResponse>));
}

}  // namespace

void add_access_methods(Routes& routes) {
  routes.add(set_user);
  routes.add(delete_user);
  routes.add(list_users);
  routes.add(create_acls);
  routes.add(describe_acls);
  routes.add(delete_acls);
}

}  // namespace baton::broker::grpc_door
