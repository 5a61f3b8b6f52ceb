#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "broker/settings/feature_level.h"
#include "broker/settings/setting.h"
#include "proto/batch_admission.h"
#include "storage/log_config.h"

namespace baton::broker {

// Values as text, by the setting's name.
using SettingMap = std::map<std::string, std::string, std::less<>>;

inline constexpr std::string_view kDeadLettersOfSetting = "dead.letters.of";

// What a topic's settings add up to.
struct TopicConfig {
  storage::LogConfig log;
  AdmissionPolicy admission;
  std::int32_t min_in_sync_replicas = 1;
  bool unclean_election = false;
  bool has_strict_acks = true;
  std::string dead_letters_of{};
};

// Baton's defaults, under the node's, under the topic's own. Fails with kInvalidConfig, naming the setting
// and the nearest valid name or value.
Result<TopicConfig> resolve_topic_config(const SettingMap& node_defaults, const SettingMap& overrides);

// The same for a topic that exists, whose settings another release may have stored. Every setting that this
// node can read applies. If it cannot read the value of one that it knows, nothing is cleaned, since the
// default could delete what that value was meant to keep.
struct StoredConfig {
  TopicConfig config;
  std::vector<Failure> problems;
};
StoredConfig read_stored_config(const SettingMap& node_defaults, const SettingMap& stored);

// The level from which every node can read this valid setting of a topic or a view.
FeatureLevel level_needed_by(std::string_view name, std::string_view value);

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
  // For Kafka's tools, which reset every setting that their own version of Kafka has.
  bool may_reset_unknown = false;
};

// What `overrides` become. Fails as resolve_topic_config() does, except for settings that stay as they were.
Result<SettingMap> apply_changes(const SettingMap& node_defaults, const SettingMap& overrides,
                                 const SettingChanges& changes);

// The numbers are those of the gRPC API.
enum class SettingSource : std::uint8_t { kDefault, kNode, kTopic, kGroup, kCluster };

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
  bool has_effect = true;
  std::vector<OverriddenValue> overridden;  // What `value` hides, ending with the default.
};

// Every topic setting with its value in force, sorted by name. A view has only those that define it.
std::vector<DescribedSetting> describe_topic_settings(const SettingMap& node_defaults,
                                                      const SettingMap& overrides,
                                                      const SettingMap& cluster_defaults = {});

// The table of topic settings, sorted by name, as Kafka 4 has them. Its rows read and write `config`.
SettingTable topic_setting_table(TopicConfig& config);

}  // namespace baton::broker
