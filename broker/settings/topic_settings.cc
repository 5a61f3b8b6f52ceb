#include "broker/settings/topic_settings.h"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <set>

#include "proto/compression.h"
#include "proto/support/text.h"
#include "proto/view_settings.h"

namespace baton::broker {
namespace {

constexpr Range kLimitOrNone{.min = -1};
constexpr Range kSegmentBytes{.min = 1024, .max = std::numeric_limits<std::int32_t>::max()};
constexpr Range kBatchBytes{.min = kBatchHeaderBytes, .max = kLargestBatchBytes};
constexpr Range kReplicaCount{.min = 1, .max = std::numeric_limits<std::int16_t>::max()};

// These are no slips of the pen, so the nearest name would be bad advice.
constexpr auto kSettingsOfKafkaAlone = std::to_array<std::string_view>(
    {"compression.gzip.level", "compression.lz4.level", "compression.zstd.level", "file.delete.delay.ms",
     "flush.messages", "flush.ms", "follower.replication.throttled.replicas", "index.interval.bytes",
     "leader.replication.throttled.replicas", "local.retention.bytes", "local.retention.ms",
     "max.compaction.lag.ms", "message.downconversion.enable", "message.format.version",
     "message.timestamp.difference.max.ms", "preallocate", "remote.storage.enable", "segment.index.bytes",
     "segment.jitter.ms"});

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
  if (std::ranges::count(kSettingsOfKafkaAlone, name) > 0) {
    return fail(ErrorCode::kInvalidConfig, "Baton does not have Kafka's topic setting {}", quote(name));
  }
  return unknown_setting("topic setting", name, names_in(table));
}

Status check_changed_names(const SettingChanges& changes) {
  std::set<std::string_view> seen(changes.reset.begin(), changes.reset.end());
  for (const SettingMap* values : {&changes.set, &changes.append, &changes.subtract}) {
    for (const std::string& name : std::views::keys(*values)) {
      if (!seen.insert(name).second) {
        return fail(ErrorCode::kInvalidConfig, "{} is changed in two ways at once", quote(name));
      }
    }
  }
  for (const std::string_view name : seen) BATON_TRY(check_topic_setting_name(name));
  return {};
}

enum class ListEdit : std::uint8_t { kAppend, kSubtract };

Result<std::string> edit_list(const DescribedSetting& setting, ListEdit edit, std::string_view items) {
  if (setting.type != SettingType::kList) {
    return fail(ErrorCode::kInvalidConfig, "{} is not a list, so it can only be set or reset", setting.name);
  }
  const std::vector<std::string_view> present = split_list(setting.value);
  std::set<std::string_view> kept(present.begin(), present.end());
  for (const std::string_view item : split_list(items)) {
    if (edit == ListEdit::kAppend) {
      kept.insert(item);
    } else {
      kept.erase(item);
    }
  }
  std::string list;
  for (const std::string_view item : kept) list.append(list.empty() ? "" : ",").append(item);
  return list;
}

std::vector<DescribedSetting> describe_view_settings(const SettingMap& settings) {
  std::vector<DescribedSetting> described{
      {.name = kViewLanesSetting,
       .value = "1",
       .type = SettingType::kInteger,
       .meaning = "Into how many partitions the view splits each of its source's."},
      {.name = kViewMatchSetting, .meaning = "The patterns that a record must fit, separated by semicolons."},
      {.name = kViewSourceSetting, .meaning = "The topic that holds the view's records."}};
  for (DescribedSetting& setting : described) setting.overlay(settings, SettingSource::kTopic);
  return described;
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
      integer_setting("min.insync.replicas", config.min_in_sync_replicas, kReplicaCount,
                      "How many replicas must have a record for it to be committed; 2 in a cluster."),
      integer_setting("retention.bytes", log.retention_bytes, kLimitOrNone,
                      "How many bytes each partition keeps; -1 is no limit."),
      duration_setting("retention.ms", log.retention, kLimitOrNone,
                       "How long records are kept; -1 is for ever."),
      integer_setting("segment.bytes", log.segment_bytes, kSegmentBytes,
                      "The size at which a new segment file is begun."),
      duration_setting("segment.ms", log.segment_age, {.min = 1},
                       "The age at which a new segment file is begun."),
      boolean_setting("unclean.leader.election.enable", config.unclean_election,
                      "Whether a replica that is out of sync may become the leader."),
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

Result<SettingMap> apply_changes(const SettingMap& node_defaults, const SettingMap& overrides,
                                 const SettingChanges& changes) {
  BATON_TRY(check_changed_names(changes));
  SettingMap changed = changes.reset_others ? SettingMap() : overrides;
  for (const std::string& name : changes.reset) changed.erase(name);
  for (const auto& [name, value] : changes.set) changed[name] = value;
  for (const DescribedSetting& setting : describe_topic_settings(node_defaults, overrides)) {
    if (const auto added = changes.append.find(setting.name); added != changes.append.end()) {
      BATON_ASSIGN(changed[added->first], edit_list(setting, ListEdit::kAppend, added->second));
    }
    if (const auto taken = changes.subtract.find(setting.name); taken != changes.subtract.end()) {
      BATON_ASSIGN(changed[taken->first], edit_list(setting, ListEdit::kSubtract, taken->second));
    }
  }
  return changed;
}

DescribedSetting DescribedSetting::of(const Setting& setting) {
  return {.name = setting.name, .value = setting.load(), .type = setting.type, .meaning = setting.meaning};
}

void DescribedSetting::overlay(const SettingMap& layer, SettingSource layer_source) {
  const auto found = layer.find(name);
  if (found == layer.end()) return;
  overridden.insert(overridden.begin(), OverriddenValue{std::move(value), source});
  value = found->second;
  source = layer_source;
}

std::vector<DescribedSetting> describe_topic_settings(const SettingMap& node_defaults,
                                                      const SettingMap& overrides) {
  if (defines_view(overrides)) return describe_view_settings(overrides);
  TopicConfig defaults;
  std::vector<DescribedSetting> described;
  for (const Setting& setting : topic_setting_table(defaults)) {
    DescribedSetting row = DescribedSetting::of(setting);
    row.overlay(node_defaults, SettingSource::kNode);
    row.overlay(overrides, SettingSource::kTopic);
    described.push_back(std::move(row));
  }
  return described;
}

}  // namespace baton::broker
