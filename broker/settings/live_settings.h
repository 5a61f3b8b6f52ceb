#pragma once

#include <string_view>

#include "base/server/log.h"
#include "broker/settings/topic_settings.h"

namespace baton::broker {

inline constexpr std::string_view kLogLevelSetting = "log.level";
Setting log_level_setting(log::Level& field);

// The settings that hold for every node, override the nodes' own, and change without a restart.
struct LiveSettings {
  // Whether a node's setting, by any of its names, is one of them.
  static bool includes(std::string_view name);

  // The topic defaults in force on a node that has these of its own.
  SettingMap over(SettingMap node_defaults) const;
  log::Level log_level(log::Level nodes_own) const;
  // Fails with kInvalidConfig, as a node with `node_defaults` would not start with the result.
  Result<LiveSettings> with(const SettingChanges& changes, const SettingMap& node_defaults) const;

  friend bool operator==(const LiveSettings&, const LiveSettings&) = default;

  SettingMap values{};  // Topic defaults by their topic-level names, and log.level.
};

}  // namespace baton::broker
