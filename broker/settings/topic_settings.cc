#include "broker/settings/topic_settings.h"

#include <array>
#include <optional>

#include "proto/compression.h"
#include "proto/support/text.h"

namespace baton::broker {
namespace {

constexpr Range kLimitOrNone{.min = -1};
constexpr Range kSegmentBytes{.min = 1024, .max = std::numeric_limits<std::int32_t>::max()};
constexpr Range kBatchBytes{.min = kBatchHeaderBytes, .max = kLargestBatchBytes};

std::string load_cleanup_policy(const storage::LogConfig& log) {
  if (!log.compact) return "delete";
  return log.delete_old ? "compact,delete" : "compact";
}

Status store_cleanup_policy(std::string_view text, TopicConfig& config) {
  constexpr std::array<std::string_view, 2> kPolicies{"delete", "compact"};
  std::array<bool, kPolicies.size()> chosen{};
  const std::vector<std::string_view> words = split_list(text);
  if (words.empty()) return fail(ErrorCode::kInvalidConfig, "delete, compact or both");
  for (const std::string_view word : words) {
    BATON_ASSIGN(const std::size_t policy, parse_choice(word, kPolicies));
    chosen.at(policy) = true;
  }
  config.log.delete_old = chosen[0];
  config.log.compact = chosen[1];
  config.admission.require_keys = config.log.compact;
  return {};
}

std::vector<std::pair<std::string_view, std::optional<Compression>>> compression_choices() {
  std::vector<std::pair<std::string_view, std::optional<Compression>>> choices{
      {"producer", std::nullopt}, {"uncompressed", Compression::kNone}};
  for (const Compression codec : {Compression::kNone, Compression::kGzip, Compression::kSnappy,
                                  Compression::kLz4, Compression::kZstd}) {
    choices.emplace_back(compression_name(codec), codec);
  }
  return choices;
}

Result<const Setting*> find_topic_setting(const SettingTable& table, std::string_view name) {
  if (const Setting* setting = find_setting(table, name)) return setting;
  return unknown_setting("topic setting", name, names_in(table));
}

}  // namespace

SettingTable topic_setting_table(TopicConfig& config) {
  storage::LogConfig& log = config.log;
  AdmissionPolicy& admission = config.admission;
  return {
      {"cleanup.policy", SettingType::kList,
       "Whether old records are deleted, compacted to the last of each key, or both.",
       [&log] { return load_cleanup_policy(log); },
       [&config](std::string_view text) { return store_cleanup_policy(text, config); }},
      choice_setting("compression.type", admission.compression, compression_choices(),
                     "The codec in which batches are stored."),
      duration_setting("delete.retention.ms", log.delete_retention, {},
                       "How long a tombstone stays after the first compaction that sees it."),
      integer_setting("max.message.bytes", admission.max_batch_bytes, kBatchBytes,
                      "The largest batch that is accepted, after compression."),
      integer_setting("message.timestamp.after.max.ms", admission.max_timestamp_ahead_ms, {},
                      "How far ahead of the broker's clock a record may be stamped."),
      integer_setting("message.timestamp.before.max.ms", admission.max_timestamp_behind_ms, {},
                      "How far behind the broker's clock a record may be stamped."),
      choice_setting<TimestampType>(
          "message.timestamp.type", admission.timestamp_type,
          {{"CreateTime", TimestampType::kCreateTime}, {"LogAppendTime", TimestampType::kLogAppendTime}},
          "Whether records keep their producer's timestamp or get the broker's."),
      fraction_setting("min.cleanable.dirty.ratio", log.min_cleanable_dirty_ratio,
                       "The share of a log that must be new before it is compacted again."),
      duration_setting("min.compaction.lag.ms", log.min_compaction_lag, {},
                       "How long a record is safe from compaction."),
      integer_setting("retention.bytes", log.retention_bytes, kLimitOrNone,
                      "How many bytes each partition keeps; -1 is no limit."),
      duration_setting("retention.ms", log.retention, kLimitOrNone,
                       "How long records are kept; -1 is for ever."),
      integer_setting("segment.bytes", log.segment_bytes, kSegmentBytes,
                      "The size at which a new segment file is begun."),
      duration_setting("segment.ms", log.segment_age, {.min = 1},
                       "The age at which a new segment file is begun."),
  };
}

Result<TopicConfig> resolve_topic_config(const SettingMap& node_defaults, const SettingMap& overrides) {
  TopicConfig config;
  const SettingTable table = topic_setting_table(config);
  for (const SettingMap* layer : {&node_defaults, &overrides}) {
    for (const auto& [name, value] : *layer) {
      BATON_ASSIGN(const Setting* setting, find_topic_setting(table, name));
      BATON_TRY(setting->assign(value));
    }
  }
  return config;
}

Status check_topic_setting_name(std::string_view name) {
  TopicConfig config;
  BATON_TRY(find_topic_setting(topic_setting_table(config), name));
  return {};
}

std::vector<DescribedSetting> describe_topic_settings(const SettingMap& node_defaults,
                                                      const SettingMap& overrides) {
  TopicConfig defaults;
  std::vector<DescribedSetting> described;
  for (const Setting& setting : topic_setting_table(defaults)) {
    DescribedSetting row{.name = setting.name, .type = setting.type, .meaning = setting.meaning};
    if (const auto own = overrides.find(setting.name); own != overrides.end()) {
      row.value = own->second;
      row.source = SettingSource::kTopic;
    } else if (const auto inherited = node_defaults.find(setting.name); inherited != node_defaults.end()) {
      row.value = inherited->second;
      row.source = SettingSource::kNode;
    } else {
      row.value = setting.load();
    }
    described.push_back(std::move(row));
  }
  return described;
}

}  // namespace baton::broker
