#include "broker/settings/live_settings.h"

#include <algorithm>

#include "base/text.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {
namespace {

// A change to one of these is checked against the topic's views and queues, so it is made topic by topic.
bool is_for_single_topics(std::string_view name) {
  return name == "cleanup.policy" || name == kDeadLettersOfSetting;
}

Result<SettingMap> by_stored_names(const SettingMap& given) {
  SettingMap renamed;
  for (const auto& [name, value] : given) {
    BATON_ASSIGN(Assignment stored, as_live_setting(name, value));
    if (is_for_single_topics(stored.name))
      return fail(ErrorCode::kInvalidConfig, "{} cannot change for all topics at once; set it on each",
                  stored.name);
    if (!renamed.emplace(stored.name, std::move(stored.value)).second)
      return fail(ErrorCode::kInvalidConfig, "{} is given by two of its names", stored.name);
  }
  return renamed;
}

}  // namespace

Setting log_level_setting(log::Level& field) {
  return choice_setting<log::Level>(kLogLevelSetting, field,
                                    {{"debug", log::Level::kDebug},
                                     {"info", log::Level::kInfo},
                                     {"warn", log::Level::kWarn},
                                     {"error", log::Level::kError}},
                                    "The least severe messages that are logged.");
}

bool LiveSettings::includes(std::string_view name) {
  TopicConfig unused;
  const SettingTable table = topic_setting_table(unused);
  const Setting* setting = find_setting(table, canonical_setting_name(name));
  return name == kLogLevelSetting ||
         (setting != nullptr && setting->has_effect && !is_for_single_topics(setting->name));
}

SettingMap LiveSettings::over(SettingMap node_defaults) const {
  for (const auto& [name, value] : values) {
    if (name != kLogLevelSetting) node_defaults[name] = value;
  }
  return node_defaults;
}

log::Level LiveSettings::log_level(log::Level nodes_own) const {
  if (const auto found = values.find(kLogLevelSetting); found != values.end())
    std::ignore = log_level_setting(nodes_own).assign(found->second);
  return nodes_own;
}

Result<LiveSettings> LiveSettings::with(const SettingChanges& changes,
                                        const SettingMap& node_defaults) const {
  SettingChanges of_topics{.reset_others = changes.reset_others, .may_reset_unknown = true};
  BATON_ASSIGN(of_topics.set, by_stored_names(changes.set));
  BATON_ASSIGN(of_topics.append, by_stored_names(changes.append));
  BATON_ASSIGN(of_topics.subtract, by_stored_names(changes.subtract));
  for (const std::string& name : changes.reset) {
    if (!changes.may_reset_unknown && !includes(name))
      return unknown_setting("live setting", name, node_setting_names());
    of_topics.reset.emplace_back(canonical_setting_name(name));
  }
  if (of_topics.append.contains(kLogLevelSetting) || of_topics.subtract.contains(kLogLevelSetting))
    return fail(ErrorCode::kInvalidConfig, "{} is no list", kLogLevelSetting);

  // The level is no topic setting, so it passes by the check of those.
  auto level = of_topics.set.extract(std::string(kLogLevelSetting));
  SettingMap topic_values = values;
  auto old_level = topic_values.extract(std::string(kLogLevelSetting));
  LiveSettings changed;
  BATON_ASSIGN(changed.values, apply_changes(node_defaults, topic_values, of_topics));
  const bool is_level_reset = changes.reset_others || std::ranges::count(changes.reset, kLogLevelSetting) > 0;
  if (level || !is_level_reset) changed.values.insert(std::move(level ? level : old_level));
  return changed;
}

}  // namespace baton::broker
