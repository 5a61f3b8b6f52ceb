#include "baton/v1/access.pb.h"
#include "broker/api/access_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"
#include "proto/acl_messages.h"

namespace baton::broker::grpc_door {
namespace {

void set_user(const Api& api, v1::SetUserRequest& request, UnaryCall& call) {
  const auto fill = [](bool created, auto& response) { response.set_created(created); };
  api.access().set_user(request.name(), request.password(), reply_result<v1::SetUserResponse>(call, fill));
}

void delete_user(const Api& api, v1::DeleteUserRequest& request, UnaryCall& call) {
  api.access().delete_user(request.name(), reply_status<v1::DeleteUserResponse>(call));
}

void list_users(const Api& api, v1::ListUsersRequest& /*request*/, UnaryCall& call) {
  api.access().list_users(reply_result<v1::ListUsersResponse>(call, [](const auto& names, auto& response) {
    response.mutable_names()->Add(names.begin(), names.end());
  }));
}

void create_acls(const Api& api, v1::CreateAclsRequest& request, UnaryCall& call) {
  std::vector<Acl> acls;
  for (const v1::Acl& acl : request.acls()) acls.push_back(decode_acl(acl));
  api.access().create_acls(std::move(acls), UselessRules::kRefuse,
                           reply_status<v1::CreateAclsResponse>(call));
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
auto reply_acls(UnaryCall& call) {
  return reply_result<Response>(call, [](const std::vector<Acl>& acls, Response& response) {
    for (const Acl& acl : acls) encode_acl(acl, *response.add_acls());
  });
}

void describe_acls(const Api& api, v1::DescribeAclsRequest& request, UnaryCall& call) {
  api.access().describe_acls(decode_filter(request.filter()), reply_acls<v1::DescribeAclsResponse>(call));
}

void delete_acls(const Api& api, v1::DeleteAclsRequest& request, UnaryCall& call) {
  api.access().delete_acls(decode_filter(request.filter()), reply_acls<v1::DeleteAclsResponse>(call));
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
