#include "broker/cluster/settings_admin.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

constexpr auto kLimitNames =
    std::to_array<std::string_view>({kProducerByteRate, kConsumerByteRate, kRequestPercentage});

// What Kafka's 64-bit integers hold.
constexpr double kLargestLimit = 0x1p63;

Status check_limit_name(std::string_view name) {
  if (std::ranges::count(kLimitNames, name) > 0) return {};
  return fail(ErrorCode::kInvalidRequest, "{} is no quota; Baton has {}, {} and {}", quote(name),
              kLimitNames[0], kLimitNames[1], kLimitNames[2]);
}

Status check_quota(const QuotaChanges& changes) {
  const QuotaEntity& entity = changes.entity;
  if (!entity.user && !entity.client_id)
    return fail(ErrorCode::kInvalidRequest, "a quota is for a user, a client id or both");
  for (const std::string& name : {entity.user.value_or("-"), entity.client_id.value_or("-")}) {
    if (name.empty() || name.size() > kMaxQuotaNameBytes || !is_utf8(name))
      return fail(ErrorCode::kInvalidRequest, "a quota's user or client id has 1 to {} bytes of UTF-8",
                  kMaxQuotaNameBytes);
  }
  for (const std::string& name : changes.remove) BATON_TRY(check_limit_name(name));
  for (const auto& [name, limit] : changes.set) {
    BATON_TRY(check_limit_name(name));
    if (!std::isfinite(limit) || limit <= 0)
      return fail(ErrorCode::kInvalidRequest, "{} must be above 0, not {}", name, limit);
    if (limit > kLargestLimit)
      return fail(ErrorCode::kInvalidRequest, "{} must be at most {}, not {}", name, kLargestLimit, limit);
    if (name != kRequestPercentage && limit != std::floor(limit))
      return fail(ErrorCode::kInvalidRequest, "{} takes a whole number of bytes a second, not {}", name,
                  limit);
  }
  return {};
}

}  // namespace

void SettingsAdmin::configure(SettingChanges changes, Callback<Status> done) {
  auto plan = [this, changes = std::move(changes)]() -> Result<MetadataWriter::Steps> {
    const auto roster = catalog_.roster();
    BATON_ASSIGN(const LiveSettings changed, roster->live.with(changes, settings_.topic_defaults));
    if (changed == roster->live) return MetadataWriter::Steps();
    BATON_TRY(roster->require_level(kLevelOfRelease02, "a setting for the whole cluster"));
    if (changes.validate_only) return MetadataWriter::Steps();
    const std::string key(schema::kSettingsKey);
    return MetadataWriter::Steps{
        {.guards = {{key, roster->live_revision}}, .writes = {{key, schema::encode_live_settings(changed)}}}};
  };
  writer_.update_from_latest(std::move(plan), std::move(done));
}

void SettingsAdmin::alter_quota(QuotaChanges changes, bool validate_only, Callback<Status> done) {
  if (is_refused(check_quota(changes), done)) return;
  auto plan = [this, changes = std::move(changes), validate_only]() -> Result<MetadataWriter::Steps> {
    BATON_TRY(catalog_.roster()->require_level(kLevelOfRelease02, "a quota"));
    const auto quotas = catalog_.quotas();
    const StoredQuota before = quotas->contains(changes.entity) ? quotas->at(changes.entity) : StoredQuota{};
    Quota quota{changes.entity, before.limits};
    for (const std::string& name : changes.remove) quota.limits.erase(name);
    for (const auto& [name, limit] : changes.set) quota.limits[name] = limit;
    if (before.limits.empty() && !quota.limits.empty() && quotas->size() >= kMaxQuotas)
      return fail(ErrorCode::kInvalidRequest, "there are {} quotas, which is the limit; use a default",
                  kMaxQuotas);
    if (validate_only || quota.limits == before.limits) return MetadataWriter::Steps();
    const std::string key = schema::quota_key(quota.entity);
    return MetadataWriter::Steps{
        {.guards = {{key, before.revision}},
         .writes = {
             {key, quota.limits.empty() ? std::nullopt : std::optional(schema::encode_quota(quota))}}}};
  };
  writer_.update_from_latest(std::move(plan), std::move(done));
}

}  // namespace baton::broker
