#include <set>

#include "base/text.h"
#include "broker/api/cluster_api.h"
#include "broker/kafka/apis.h"
#include "proto/kafka/user_messages.h"

namespace baton::broker::kafka_door {
namespace {

constexpr const char* kUserEntity = "user";
constexpr const char* kClientIdEntity = "client-id";
constexpr const char* kAddressEntity = "ip";

// Kafka's numbers.
enum class Match : std::int8_t { kExact = 0, kDefault = 1, kAny = 2 };

using EntityPart = std::optional<std::string> QuotaEntity::*;

Result<EntityPart> part_named(const std::string& type) {
  if (type == kUserEntity) return &QuotaEntity::user;
  if (type == kClientIdEntity) return &QuotaEntity::client_id;
  return fail(ErrorCode::kInvalidRequest, "a quota is for a user or a client-id, not for {}", quote(type));
}

std::vector<kafka::QuotaEntityPart> encode_entity(const QuotaEntity& entity) {
  std::vector<kafka::QuotaEntityPart> parts;
  for (const char* type : {kUserEntity, kClientIdEntity}) {
    if (const std::optional<std::string>& name = entity.**part_named(type))
      parts.push_back({type, name == kQuotaDefault ? std::nullopt : name});
  }
  return parts;
}

Result<bool> is_picked(const kafka::DescribeClientQuotasRequest& request, const QuotaEntity& entity) {
  bool fits = true;
  for (const kafka::QuotaFilter& filter : request.components) {
    if (filter.entity_type == kAddressEntity) return false;
    BATON_ASSIGN(const EntityPart part, part_named(filter.entity_type));
    const auto match = static_cast<Match>(filter.match_type);
    if (match != Match::kExact && match != Match::kDefault && match != Match::kAny)
      return fail(ErrorCode::kInvalidRequest, "{} is no type of match", filter.match_type);
    const std::optional<std::string>& name = entity.*part;
    fits = fits && name &&
           (match == Match::kAny || name == (match == Match::kExact ? filter.match : kQuotaDefault));
  }
  return fits && (!request.strict || request.components.size() == encode_entity(entity).size());
}

Result<std::vector<kafka::DescribedQuota>> find_quotas(const Api& api,
                                                       kafka::DescribeClientQuotasRequest& request) {
  BATON_ASSIGN(const std::vector<Quota> quotas, api.cluster().quotas());
  if (!drop_repeats(request.components, &kafka::QuotaFilter::entity_type).empty())
    return fail(ErrorCode::kInvalidRequest, "the filter names a type of entity twice");
  // A bad filter is refused even if there is no quota to try it on.
  BATON_TRY(is_picked(request, {}));
  std::vector<kafka::DescribedQuota> found;
  for (const Quota& quota : quotas) {
    if (!is_picked(request, quota.entity).value_or(false)) continue;
    found.push_back({encode_entity(quota.entity)});
    for (const auto& [name, limit] : quota.limits) found.back().values.push_back({name, limit});
  }
  return found;
}

void describe_quotas(const Api& api, kafka::DescribeClientQuotasRequest& request,
                     Reply<kafka::DescribeClientQuotasResponse> reply) {
  const auto found = find_quotas(api, request);
  reply(with_outcome(
      kafka::DescribeClientQuotasResponse{.entries = found.value_or(std::vector<kafka::DescribedQuota>())},
      found));
}

Result<QuotaChanges> decode_alteration(const kafka::QuotaAlteration& alteration) {
  QuotaChanges changes;
  for (const kafka::QuotaEntityPart& given : alteration.entity) {
    BATON_ASSIGN(const EntityPart part, part_named(given.entity_type));
    if (changes.entity.*part)
      return fail(ErrorCode::kInvalidRequest, "the entity names a {} twice", given.entity_type);
    if (given.entity_name == kQuotaDefault)
      return fail(ErrorCode::kInvalidRequest, "the name {} stands for the default; ask for that instead",
                  kQuotaDefault);
    changes.entity.*part = given.entity_name.value_or(kQuotaDefault);
  }
  std::set<std::string_view> seen;
  for (const kafka::QuotaOperation& operation : alteration.ops) {
    if (!seen.insert(operation.key).second)
      return fail(ErrorCode::kInvalidRequest, "{} is changed twice", quote(operation.key));
    if (operation.remove) {
      changes.remove.push_back(operation.key);
    } else {
      changes.set[operation.key] = operation.value;
    }
  }
  return changes;
}

void alter_quotas(const Api& api, kafka::AlterClientQuotasRequest& request,
                  Reply<kafka::AlterClientQuotasResponse> reply) {
  const auto alter = [&](const kafka::QuotaAlteration& alteration,
                         Callback<kafka::QuotaAlterationResult> done) {
    Callback<Status> report = report_to(std::move(done), {.entity = alteration.entity});
    Result<QuotaChanges> changes = decode_alteration(alteration);
    if (!changes) return report(std::unexpected(changes.error()));
    api.cluster().alter_quota(std::move(*changes), request.validate_only, std::move(report));
  };
  answer_each(request.entries, reply, &kafka::AlterClientQuotasResponse::entries, alter);
}

}  // namespace

void add_quota_apis(Routes& routes) {
  routes.add(describe_quotas);
  routes.add(alter_quotas);
}

}  // namespace baton::broker::kafka_door
