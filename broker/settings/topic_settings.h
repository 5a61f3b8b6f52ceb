#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "broker/settings/setting.h"
#include "proto/batch_admission.h"
#include "proto/support/result.h"
#include "storage/log_config.h"

namespace baton::broker {

// The most that max.message.bytes can be.
inline constexpr std::size_t kLargestBatchBytes = std::size_t{64} << 20;

// Values as text, by the setting's name.
using SettingMap = std::map<std::string, std::string, std::less<>>;

// What a topic's settings add up to.
struct TopicConfig {
  storage::LogConfig log;
  AdmissionPolicy admission;
  std::int32_t min_in_sync_replicas = 1;
  bool unclean_election = false;
};

// Baton's defaults, under the node's, under the topic's own. Fails with kInvalidConfig, naming the setting
// and the nearest valid name or value.
Result<TopicConfig> resolve_topic_config(const SettingMap& node_defaults, const SettingMap& overrides);

// Fails as resolve_topic_config() does.
Status check_topic_setting_name(std::string_view name);

// Changes to a topic's own settings, which are made together or not at all. Each setting may be named once.
struct SettingChanges {
  std::string topic;
  SettingMap set;
  std::vector<std::string> reset;  // To the node's value.
  bool reset_others = false;       // Also resets every setting that is not named.
  // Items, separated by commas, to add to or take from the value in force of a setting that is a list.
  SettingMap append;
  SettingMap subtract;
  bool validate_only = false;
};

// What `overrides` become. It checks the changes' names, and leaves the values to resolve_topic_config().
Result<SettingMap> apply_changes(const SettingMap& node_defaults, const SettingMap& overrides,
                                 const SettingChanges& changes);

enum class SettingSource : std::uint8_t { kDefault, kNode, kTopic };

struct OverriddenValue {
  std::string value;
  SettingSource source = SettingSource::kDefault;
};

struct DescribedSetting {
  // The setting at its field's present value, which counts as the default.
  static DescribedSetting of(const Setting& setting);

  // Takes the value that `layer` has for this setting, if it has one.
  void overlay(const SettingMap& layer, SettingSource layer_source);

  std::string_view name;
  std::string value;
  SettingSource source = SettingSource::kDefault;
  SettingType type = SettingType::kText;
  std::string_view meaning;
  std::vector<OverriddenValue> overridden;  // What `value` hides, ending with the default.
};

// Every topic setting with its value in force, sorted by name. A view has only those that define it.
std::vector<DescribedSetting> describe_topic_settings(const SettingMap& node_defaults,
                                                      const SettingMap& overrides);

// The table of topic settings, sorted by name. Its rows read and write `config`.
SettingTable topic_setting_table(TopicConfig& config);

}  // namespace baton::broker
