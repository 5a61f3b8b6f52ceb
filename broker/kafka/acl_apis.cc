#include "base/text.h"
#include "broker/api/access_api.h"
#include "broker/kafka/apis.h"
#include "proto/acl_messages.h"
#include "proto/kafka/access_messages.h"

namespace baton::broker::kafka_door {
namespace {

constexpr std::string_view kUserPrefix = "User:";
// In a filter: any value; and as its pattern type, whatever covers the name.
constexpr std::int8_t kAny = 1;
constexpr std::int8_t kMatch = 2;

// Any other kind of principal becomes a name that no principal can have.
std::string decode_user(const std::string& principal) {
  return principal.starts_with(kUserPrefix) ? principal.substr(kUserPrefix.size()) : "\n" + principal;
}

Result<Acl> decode_creation(const kafka::AclCreation& acl) {
  if (!acl.principal.starts_with(kUserPrefix)) {
    return fail(ErrorCode::kInvalidRequest, "the principal {} is not User:NAME", quote(acl.principal));
  }
  return Acl{decode_user(acl.principal),
             acl_enum<ResourceType>(acl.resource_type),
             acl_enum<PatternType>(acl.resource_pattern_type),
             acl.resource_name,
             acl_enum<AclOperation>(acl.operation),
             acl_enum<AclPermission>(acl.permission_type),
             acl.host};
}

template <typename Enum>
std::optional<Enum> unless_any(std::int8_t number) {
  return number == kAny ? std::nullopt : std::optional(acl_enum<Enum>(number));
}

AclFilter decode_filter(const kafka::AclsFilter& filter) {
  const bool covering = filter.pattern_type_filter == kMatch;
  return {.user = filter.principal_filter.transform(decode_user),
          .resource_type = unless_any<ResourceType>(filter.resource_type_filter),
          .pattern_type = covering ? std::nullopt : unless_any<PatternType>(filter.pattern_type_filter),
          .name = filter.resource_name_filter,
          .operation = unless_any<AclOperation>(filter.operation),
          .permission = unless_any<AclPermission>(filter.permission_type),
          .host = filter.host_filter,
          .covering = covering};
}

template <typename Out>
Out with_resource(const Acl& acl, Out out = {}) {
  out.resource_type = static_cast<std::int8_t>(acl.resource_type);
  out.resource_name = acl.name;
  out.pattern_type = static_cast<std::int8_t>(acl.pattern_type);
  return out;
}

template <typename Out>
Out with_entry(const Acl& acl, Out out = {}) {
  out.principal = std::string(kUserPrefix) + acl.user;
  out.host = acl.host;
  out.operation = static_cast<std::int8_t>(acl.operation);
  out.permission_type = static_cast<std::int8_t>(acl.permission);
  return out;
}

void describe_acls(const Api& api, kafka::DescribeAclsRequest& request,
                   Reply<kafka::DescribeAclsResponse> reply) {
  api.access().describe_acls(decode_filter(request), [reply](const Result<std::vector<Acl>>& acls) {
    if (!acls) return reply(with_outcome(kafka::DescribeAclsResponse{}, acls));
    kafka::DescribeAclsResponse response;
    std::map<std::tuple<ResourceType, PatternType, std::string_view>, std::size_t> places;
    for (const Acl& acl : *acls) {
      const auto [place, is_new] =
          places.try_emplace({acl.resource_type, acl.pattern_type, acl.name}, places.size());
      if (is_new) response.resources.push_back(with_resource<kafka::DescribeAclsResource>(acl));
      response.resources[place->second].acls.push_back(with_entry<kafka::AclDescription>(acl));
    }
    reply(response);
  });
}

// Each rule succeeds or fails alone.
void create_acls(const Api& api, kafka::CreateAclsRequest& request, Reply<kafka::CreateAclsResponse> reply) {
  const auto create = [&](const kafka::AclCreation& creation, Callback<kafka::AclCreationResult> done) {
    Callback<Status> report = report_to(std::move(done), {});
    const Result<Acl> acl = decode_creation(creation);
    acl ? api.access().create_acls({*acl}, UselessRules::kStore, std::move(report))
        : report(std::unexpected(acl.error()));
  };
  answer_each(request.creations, reply, &kafka::CreateAclsResponse::results, create);
}

void delete_acls(const Api& api, kafka::DeleteAclsRequest& request, Reply<kafka::DeleteAclsResponse> reply) {
  const auto remove = [&](const kafka::AclsFilter& filter, Callback<kafka::DeleteAclsFilterResult> done) {
    api.access().delete_acls(
        decode_filter(filter), [done = std::move(done)](const Result<std::vector<Acl>>& acls) mutable {
          kafka::DeleteAclsFilterResult result;
          for (const Acl& acl : acls.value_or(std::vector<Acl>())) {
            result.matching_acls.push_back(with_entry(acl, with_resource<kafka::DeleteAclsMatchingAcl>(acl)));
          }
          done(with_outcome(std::move(result), acls));
        });
  };
  answer_each(request.filters, reply, &kafka::DeleteAclsResponse::filter_results, remove);
}

}  // namespace

void add_acl_apis(Routes& routes) {
  routes.add(describe_acls);
  routes.add(create_acls);
  routes.add(delete_acls);
}

}  // namespace baton::broker::kafka_door
