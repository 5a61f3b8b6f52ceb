#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/text.h"
#include "broker/settings/topic_settings.h"
#include "proto/kafka/field.h"

// Between Kafka's configs and Baton's settings.
namespace baton::broker::kafka_door {

// Kafka's ConfigSource.
inline std::int8_t encode_source(SettingSource source) {
  constexpr std::int8_t kDynamicTopicConfig = 1;
  constexpr std::int8_t kDynamicDefaultBrokerConfig = 3;
  constexpr std::int8_t kStaticBrokerConfig = 4;
  constexpr std::int8_t kDefaultConfig = 5;
  constexpr std::int8_t kDynamicGroupConfig = 8;
  if (source == SettingSource::kTopic) return kDynamicTopicConfig;
  if (source == SettingSource::kGroup) return kDynamicGroupConfig;
  if (source == SettingSource::kCluster) return kDynamicDefaultBrokerConfig;
  return source == SettingSource::kNode ? kStaticBrokerConfig : kDefaultConfig;
}

inline Status add_setting(const std::string& name, const kafka::NullableString& value, SettingMap& settings) {
  if (!value) return fail(ErrorCode::kInvalidConfig, "setting {} has a null value", quote(name));
  if (settings.emplace(name, *value).second) return {};
  return fail(ErrorCode::kInvalidRequest, "setting {} is given twice", quote(name));
}

template <typename Config>
Result<SettingMap> decode_settings(const std::vector<Config>& configs) {
  SettingMap settings;
  for (const Config& config : configs) BATON_TRY(add_setting(config.name, config.value, settings));
  return settings;
}

// For a request that would change one topic or group twice.
inline Status named_twice(std::string_view topic) {
  return fail(ErrorCode::kInvalidRequest, "the request names topic {} more than once", quote(topic));
}

}  // namespace baton::broker::kafka_door
