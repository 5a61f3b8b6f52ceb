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
};

// Baton's defaults, under the node's, under the topic's own. Fails with kInvalidConfig, naming the setting
// and the nearest valid name or value.
Result<TopicConfig> resolve_topic_config(const SettingMap& node_defaults, const SettingMap& overrides);

// Fails as resolve_topic_config() does.
Status check_topic_setting_name(std::string_view name);

enum class SettingSource : std::uint8_t { kDefault, kNode, kTopic };

struct DescribedSetting {
  std::string_view name;
  std::string value;
  SettingSource source = SettingSource::kDefault;
  SettingType type = SettingType::kText;
  std::string_view meaning;
};

// Every topic setting with its value in force, sorted by name.
std::vector<DescribedSetting> describe_topic_settings(const SettingMap& node_defaults,
                                                      const SettingMap& overrides);

// The table of topic settings, sorted by name. Its rows read and write `config`.
SettingTable topic_setting_table(TopicConfig& config);

}  // namespace baton::broker
