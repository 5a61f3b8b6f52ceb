#include "broker/settings/topic_settings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <set>

#include "base/text.h"
#include "broker/settings/tuning_settings.h"
#include "proto/compression.h"
#include "proto/view_settings.h"

namespace baton::broker {
namespace {

constexpr Range kAnyNumber{.min = std::numeric_limits<std::int64_t>::min()};
constexpr std::string_view kTimestampsAfter = "message.timestamp.after.max.ms";
constexpr std::string_view kTimestampsBefore = "message.timestamp.before.max.ms";

std::string load_cleanup_policy(const storage::LogConfig& log) {
  if (!log.compact) return log.delete_old ? "delete" : "";
  return log.delete_old ? "compact,delete" : "compact";
}

Status store_cleanup_policy(std::string_view text, TopicConfig& config) {
  constexpr std::array<std::string_view, 2> kPolicies{"delete", "compact"};
  std::array<bool, kPolicies.size()> chosen{};
  for (const std::string_view word : split_list(text)) {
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

Setting gzip_level_setting(int& level) {
  Setting setting = integer_setting("compression.gzip.level", level, {-1, 9},
                                    "How hard the broker tries when it changes a batch's codec to gzip.");
  setting.store = [store = setting.store](std::string_view text) -> Status {
    if (parse_integer(text) != 0 && store(text)) return {};
    return fail(ErrorCode::kInvalidConfig, "a whole number from 1 to 9, or -1");
  };
  return setting;
}

Setting dead_letters_of_setting(std::string& queue) {
  return {kDeadLettersOfSetting, SettingType::kText, "The queue for whose dead letters the topic was made.",
          [&queue] { return queue; },
          [&queue](std::string_view text) -> Status {
            if (!is_utf8(text)) return fail(ErrorCode::kInvalidConfig, "a queue's name");
            queue = text;
            return {};
          }};
}

// Kafka 3's one limit for both directions.
Setting timestamp_difference_setting(std::optional<std::int64_t>& limit) {
  return {"message.timestamp.difference.max.ms", SettingType::kInteger,
          "Stands in for each of the other two limits on timestamps that the topic does not set.",
          [&limit] { return std::to_string(limit.value_or(Range().max)); },
          [&limit](std::string_view text) -> Status {
            BATON_ASSIGN(limit, parse_in_range(text, {}));
            return {};
          }};
}

// A topic's configuration while its settings are being applied.
class TopicDraft {
 public:
  TopicDraft() {
    std::ranges::move(retired_tuning_settings(), std::back_inserter(table_));
    table_.push_back(timestamp_difference_setting(timestamp_difference_));
  }
  TopicDraft(const TopicDraft&) = delete;
  TopicDraft& operator=(const TopicDraft&) = delete;

  const SettingTable& table() const { return table_; }
  bool knows(std::string_view name) const { return find_setting(table_, name) != nullptr; }

  Status check_known(std::string_view name) const {
    if (knows(name)) return {};
    return unknown_setting("topic setting", name, names_in(table_));
  }

  Status assign(std::string_view name, std::string_view value) {
    BATON_TRY(check_known(name));
    return find_setting(table_, name)->assign(value);
  }

  TopicConfig finish(const SettingMap& overrides) {
    AdmissionPolicy& admission = config_.admission;
    if (timestamp_difference_ && !overrides.contains(kTimestampsAfter))
      admission.max_timestamp_ahead_ms = *timestamp_difference_;
    if (timestamp_difference_ && !overrides.contains(kTimestampsBefore))
      admission.max_timestamp_behind_ms = *timestamp_difference_;
    return config_;
  }

 private:
  TopicConfig config_;
  std::optional<std::int64_t> timestamp_difference_;
  SettingTable table_ = topic_setting_table(config_);
};

Status check_consistent(const TopicConfig& config) {
  const storage::LogConfig& log = config.log;
  if (log.min_compaction_lag <= log.max_compaction_lag) return {};
  return fail(ErrorCode::kInvalidConfig,
              "min.compaction.lag.ms is {}, which is above max.compaction.lag.ms ({})",
              log.min_compaction_lag.count(), log.max_compaction_lag.count());
}

Status check_changed_names(const SettingChanges& changes, const SettingMap& overrides) {
  const TopicDraft draft;
  std::set<std::string_view> seen(changes.reset.begin(), changes.reset.end());
  for (const SettingMap* values : {&changes.set, &changes.append, &changes.subtract}) {
    for (const std::string& name : std::views::keys(*values)) {
      BATON_TRY(draft.check_known(name));
      if (!seen.insert(name).second) {
        return fail(ErrorCode::kInvalidConfig, "{} is changed in two ways at once", quote(name));
      }
    }
  }
  for (const std::string& name : changes.reset) {
    if (!changes.may_reset_unknown && !overrides.contains(name)) BATON_TRY(draft.check_known(name));
  }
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
  return fmt::to_string(fmt::join(kept, ","));
}

std::vector<DescribedSetting> describe_view_settings(const SettingMap& settings) {
  std::vector<DescribedSetting> described{
      {.name = kViewLanesSetting,
       .value = "1",
       .type = SettingType::kInteger,
       .meaning = "Into how many partitions the view splits each of its source's."},
      {.name = kViewMatchSetting, .meaning = "The patterns that a record must fit, separated by semicolons."},
      {.name = kViewSourceSetting, .meaning = "The topic that holds the view's records."},
      {.name = kViewTombstonesSetting,
       .meaning = "Whether the view keeps all tombstones, or the matching ones."}};
  for (DescribedSetting& setting : described) setting.overlay(settings, SettingSource::kTopic);
  return described;
}

}  // namespace

SettingTable topic_setting_table(TopicConfig& config) {
  storage::LogConfig& log = config.log;
  AdmissionPolicy& admission = config.admission;
  CompressionLevels& levels = admission.compression_levels;
  SettingTable table{
      {"cleanup.policy", SettingType::kList,
       "Whether old records are deleted, compacted to the last of each key, both or neither.",
       [&log] { return load_cleanup_policy(log); },
       [&config](std::string_view text) { return store_cleanup_policy(text, config); }},
      gzip_level_setting(levels.gzip),
      integer_setting("compression.lz4.level", levels.lz4, {1, 17},
                      "How hard the broker tries when it changes a batch's codec to lz4."),
      integer_setting("compression.zstd.level", levels.zstd, {-131'072, 22},
                      "How hard the broker tries when it changes a batch's codec to zstd."),
      choice_setting("compression.type", admission.compression, compression_choices(),
                     "The codec in which batches are stored."),
      duration_setting("delete.retention.ms", log.delete_retention, {},
                       "How long a tombstone stays after the first compaction that sees it."),
      integer_setting("flush.messages", log.flush_records, {.min = 1},
                      "Under durability=os, after how many records a partition is synced."),
      duration_setting("flush.ms", log.flush_delay, {}, "Under durability=os, how soon a record is synced."),
      duration_setting("max.compaction.lag.ms", log.max_compaction_lag, {.min = 1},
                       "The longest that a record waits for compaction."),
      integer_setting("max.decompressed.message.bytes", admission.max_inflated_record_bytes,
                      {1, static_cast<std::int64_t>(AdmissionPolicy().max_inflated_record_bytes)},
                      "The largest record that is accepted in a compressed batch."),
      integer_setting("max.message.bytes", admission.max_batch_bytes, {0, kMaxInt32},
                      "The largest batch that is accepted, after compression."),
      integer_setting(kTimestampsAfter, admission.max_timestamp_ahead_ms, {},
                      "How far ahead of the broker's clock a record may be stamped."),
      integer_setting(kTimestampsBefore, admission.max_timestamp_behind_ms, {},
                      "How far behind the broker's clock a record may be stamped."),
      choice_setting<TimestampType>(
          "message.timestamp.type", admission.timestamp_type,
          {{"CreateTime", TimestampType::kCreateTime}, {"LogAppendTime", TimestampType::kLogAppendTime}},
          "Whether records keep their producer's timestamp or get the broker's."),
      fraction_setting("min.cleanable.dirty.ratio", log.min_cleanable_dirty_ratio,
                       "The share of a log that must be new before it is compacted again."),
      duration_setting("min.compaction.lag.ms", log.min_compaction_lag, {},
                       "How long a record is safe from compaction."),
      integer_setting("min.insync.replicas", config.min_in_sync_replicas, {1, kMaxInt32},
                      "How many replicas must have a record for it to be committed; 2 in a cluster."),
      integer_setting("retention.bytes", log.retention_bytes, kAnyNumber,
                      "How many bytes each partition keeps; -1 is no limit."),
      duration_setting("retention.ms", log.retention, {.min = -1},
                       "How long records are kept; -1 is for ever."),
      integer_setting("segment.bytes", log.segment_bytes, {1024, kMaxInt32},
                      "The size at which a new segment file is begun."),
      duration_setting("segment.jitter.ms", log.segment_jitter, {},
                       "The most by which a segment's span is randomly shortened."),
      duration_setting("segment.ms", log.segment_age, {.min = 1},
                       "The span of time after which a new segment file is begun."),
      dead_letters_of_setting(config.dead_letters_of),
      boolean_setting("strict.acks.enable", config.has_strict_acks,
                      "Whether a Kafka client's acks=1 waits as acks=all does, under durability=sync."),
      boolean_setting("unclean.leader.election.enable", config.unclean_election,
                      "Whether a replica that is out of sync may become the leader."),
  };
  std::ranges::move(tuning_settings(), std::back_inserter(table));
  std::ranges::sort(table, {}, &Setting::name);
  return table;
}

Result<TopicConfig> resolve_topic_config(const SettingMap& node_defaults, const SettingMap& overrides) {
  StoredConfig read = read_stored_config(node_defaults, overrides);
  if (!read.problems.empty()) return std::unexpected(std::move(read.problems.front()));
  BATON_TRY(check_consistent(read.config));
  return read.config;
}

StoredConfig read_stored_config(const SettingMap& node_defaults, const SettingMap& stored) {
  constexpr std::size_t kMaxProblems = 10;
  TopicDraft draft;
  StoredConfig read;
  bool has_unreadable_value = false;
  for (const SettingMap* layer : {&node_defaults, &stored}) {
    for (const auto& [name, value] : *layer) {
      if (!draft.knows(name) && read.problems.size() >= kMaxProblems) continue;
      Status assigned = draft.assign(name, value);
      if (assigned) continue;
      has_unreadable_value = has_unreadable_value || draft.knows(name);
      read.problems.push_back(std::move(assigned).error());
    }
  }
  read.config = draft.finish(stored);
  if (has_unreadable_value) read.config.log.delete_old = read.config.log.compact = false;
  return read;
}

FeatureLevel level_needed_by(std::string_view name, std::string_view value) {
  constexpr auto kOfFirstRelease = std::to_array<std::string_view>(
      {"cleanup.policy", "compression.type", "delete.retention.ms", "max.message.bytes", kTimestampsAfter,
       kTimestampsBefore, "message.timestamp.type", "min.cleanable.dirty.ratio", "min.compaction.lag.ms",
       "min.insync.replicas", "retention.bytes", "retention.ms", "segment.bytes", "segment.ms",
       "unclean.leader.election.enable", kViewLanesSetting, kViewMatchSetting, kViewSourceSetting});
  // That release took fewer values for these.
  const auto is_outside = [&](std::string_view setting, Range range) {
    return name == setting && !parse_in_range(trim(value), range);
  };
  const bool is_new = std::ranges::count(kOfFirstRelease, name) == 0 ||
                      (name == "cleanup.policy" && split_list(value).empty()) ||
                      is_outside("max.message.bytes", {kBatchHeaderBytes, 64 << 20}) ||
                      is_outside("min.insync.replicas", {1, std::numeric_limits<std::int16_t>::max()}) ||
                      is_outside("retention.bytes", {.min = -1});
  return is_new ? kLevelOfRelease02 : kLevelOfRelease01;
}

Result<SettingMap> apply_changes(const SettingMap& node_defaults, const SettingMap& overrides,
                                 const SettingChanges& changes) {
  BATON_TRY(check_changed_names(changes, overrides));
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
  TopicDraft draft;
  for (const auto& [name, value] : changed) {
    const auto before = overrides.find(name);
    if (before == overrides.end() || before->second != value) BATON_TRY(draft.assign(name, value));
  }
  BATON_TRY(check_consistent(read_stored_config(node_defaults, changed).config));
  return changed;
}

DescribedSetting DescribedSetting::of(const Setting& setting) {
  return {.name = setting.name,
          .value = setting.load(),
          .type = setting.type,
          .meaning = setting.meaning,
          .has_effect = setting.has_effect};
}

void DescribedSetting::overlay(const SettingMap& layer, SettingSource layer_source) {
  const auto found = layer.find(name);
  if (found == layer.end()) return;
  overridden.insert(overridden.begin(), OverriddenValue{std::move(value), source});
  value = found->second;
  source = layer_source;
}

std::vector<DescribedSetting> describe_topic_settings(const SettingMap& node_defaults,
                                                      const SettingMap& overrides,
                                                      const SettingMap& cluster_defaults) {
  if (defines_view(overrides)) return describe_view_settings(overrides);
  TopicConfig defaults;
  SettingTable table = topic_setting_table(defaults);
  // Those of Kafka 3 show only where they are set.
  const TopicDraft draft;
  for (const Setting& setting : draft.table() | std::views::drop(table.size())) {
    if (overrides.contains(setting.name)) table.push_back(setting);
  }
  std::ranges::sort(table, {}, &Setting::name);
  std::vector<DescribedSetting> described;
  for (const Setting& setting : table) {
    DescribedSetting& row = described.emplace_back(DescribedSetting::of(setting));
    row.overlay(node_defaults, SettingSource::kNode);
    row.overlay(cluster_defaults, SettingSource::kCluster);
    row.overlay(overrides, SettingSource::kTopic);
  }
  return described;
}

}  // namespace baton::broker
