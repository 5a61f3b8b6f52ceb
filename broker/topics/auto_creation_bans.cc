#include "broker/topics/auto_creation_bans.h"

#include <utility>

#include "base/server/log.h"
#include "base/text.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

constexpr Millis kDuration = std::chrono::hours(1);
// A producer asks many times a second, so the time is stored at most this often.
constexpr Millis kPrecision = std::chrono::minutes(1);
constexpr std::size_t kMaxBans = 200'000;
constexpr std::size_t kMaxRemovalsAtOnce = 100;

}  // namespace

void AutoCreationBans::impose(const std::string& name, std::string reason, Callback<Status> done) {
  const std::optional<AutoCreationBan> present = find_in_force(name);
  if (present && Millis(clock_.now() - present->asked_at) < kPrecision) return done({});
  auto plan = [this, name, reason = std::move(reason)] {
    MetadataTxn change;
    impose_with(change, name, reason);
    return change.writes.empty() ? MetadataWriter::Steps() : MetadataWriter::Steps{std::move(change)};
  };
  writer_.update(std::move(plan), std::move(done));
}

void AutoCreationBans::impose_with(MetadataTxn& change, const std::string& name, std::string reason) {
  remove_lapsed_with(change, name);
  if (catalog_.ban_count() + unstored_.size() >= kMaxBans && !find_in_force(name)) {
    return log::warn("{} may be created automatically, as {} other names are banned already", name, kMaxBans);
  }
  const AutoCreationBan ban{std::move(reason), clock_.now()};
  if (catalog_.roster()->cluster.level < kLevelOfRelease02) {
    unstored_[name] = ban;
  } else {
    unstored_.erase(name);
    change.writes.push_back({schema::ban_key(name), schema::encode_ban(ban)});
  }
}

void AutoCreationBans::share() {
  if (catalog_.roster()->cluster.level < kLevelOfRelease02) return;
  for (const auto& entry : std::exchange(unstored_, {})) {
    if (has_lapsed(entry.second)) continue;
    impose(entry.first, entry.second.reason, [this, entry](const Status& stored) {
      if (!stored) unstored_.insert(entry);
    });
  }
}

Status AutoCreationBans::check(const std::string& name) {
  const std::optional<AutoCreationBan> ban = find_in_force(name);
  if (!ban) return {};
  return fail(ErrorCode::kUnknownTopicOrPartition,
              "topic {} does not exist, and is not created automatically, since {}", quote(name),
              ban->reason);
}

void AutoCreationBans::note_asked_for(const std::string& name) {
  const std::optional<AutoCreationBan> ban = find_in_force(name);
  if (!ban) return;
  if (logged_.insert(name).second)
    log::warn("not creating topic {} automatically, since {}; create it explicitly", name, ban->reason);
  impose(name, ban->reason, [name](const Status& renewed) {
    if (!renewed)
      log::refusal(fmt::format("cannot record that {} was asked for: {}", name, renewed.error().message));
  });
}

void AutoCreationBans::lift_with(MetadataTxn& creation, const std::string& name) {
  const std::optional<AutoCreationBan> stored = catalog_.find_ban(name);
  creation.guards.push_back({schema::ban_key(name), stored ? stored->revision : kAbsent});
  if (stored) creation.writes.push_back({.key = schema::ban_key(name)});
  unstored_.erase(name);
  logged_.erase(name);
}

std::optional<AutoCreationBan> AutoCreationBans::find_in_force(const std::string& name) {
  const auto own = unstored_.find(name);
  std::optional<AutoCreationBan> ban = own != unstored_.end() ? own->second : catalog_.find_ban(name);
  return ban && !has_lapsed(*ban) ? ban : std::nullopt;
}

bool AutoCreationBans::has_lapsed(const AutoCreationBan& ban) {
  return Millis(clock_.expiry_time() - ban.asked_at) > kDuration + kPrecision;
}

void AutoCreationBans::remove_lapsed_with(MetadataTxn& change, const std::string& except) {
  if (steady_now() < next_removal_) return;
  std::erase_if(unstored_, [this](const auto& entry) { return has_lapsed(entry.second); });
  std::erase_if(logged_, [this](const std::string& name) { return !find_in_force(name); });
  for (const auto& [name, ban] : catalog_.bans()) {
    if (name == except || !has_lapsed(ban)) continue;
    change.guards.push_back({schema::ban_key(name), ban.revision});
    change.writes.push_back({.key = schema::ban_key(name)});
    if (change.writes.size() >= kMaxRemovalsAtOnce) return;
  }
  next_removal_ = steady_now() + kPrecision;
}

}  // namespace baton::broker
