#include "broker/mirrors/selection.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "proto/view_settings.h"

namespace baton::broker {
namespace {

using namespace std::string_view_literals;

// Besides those that the source calls internal.
constexpr std::array kBrokersTopics{"__share_group_state"sv, "__cluster_metadata"sv,
                                    "__remote_log_metadata"sv};

// These decide what is deleted, so they are always fixed in the copy, whatever becomes of this cluster's
// defaults.
constexpr std::array kAboutDeletion{"cleanup.policy"sv, "retention.bytes"sv, "retention.ms"sv};
// These are fixed where the source's default differs from this cluster's.
constexpr std::array kAboutRecords{"compression.type"sv,
                                   "delete.retention.ms"sv,
                                   "max.compaction.lag.ms"sv,
                                   "max.message.bytes"sv,
                                   "message.timestamp.after.max.ms"sv,
                                   "message.timestamp.before.max.ms"sv,
                                   "message.timestamp.type"sv,
                                   "min.compaction.lag.ms"sv};

bool is_among(const auto& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

Result<std::shared_ptr<const RE2>> compile_selector(const std::string& pattern) {
  if (pattern.empty()) return nullptr;
  auto compiled = std::make_shared<const RE2>(in_re2_syntax(pattern), RE2::Quiet);
  if (compiled->ok()) return compiled;
  return fail(ErrorCode::kInvalidRegularExpression, "the pattern {} is not valid: {}", quote(pattern),
              printable(compiled->error()));
}

}  // namespace

Result<Selection> Selection::of(const MirrorDefinition& mirror) {
  Selection selection;
  BATON_ASSIGN(selection.topics_, compile_selector(mirror.topics));
  BATON_ASSIGN(selection.groups_, compile_selector(mirror.groups));
  return selection;
}

std::vector<std::string> Selection::topics_in(const SourceLayout& layout) const {
  std::vector<std::string> names;
  for (const auto& [name, topic] : layout.topics) {
    if (!is_internal_topic(name) && !is_among(kBrokersTopics, name) &&
        (!topics_ || RE2::FullMatch(name, *topics_)))
      names.push_back(name);
  }
  return names;
}

bool Selection::takes_group(const std::string& id) const { return !groups_ || RE2::FullMatch(id, *groups_); }

bool CopiedSettings::is_view() const { return defines_view(settings); }

Result<std::optional<CopiedSettings>> copy_settings(const std::string& topic, const SourceLayout& layout,
                                                    const Result<std::vector<SourceSetting>>& at_source,
                                                    const SettingMap& defaults) {
  BATON_TRY(at_source);
  CopiedSettings copied;
  // Another Baton calls its views internal.
  if (layout.topics.at(topic).is_internal) {
    for (const SourceSetting& each : *at_source) {
      if (each.is_own) copied.settings[each.name] = each.value;
    }
    return copied.is_view() ? std::optional(std::move(copied)) : std::nullopt;
  }
  const std::vector<DescribedSetting> here = describe_topic_settings(defaults, {});
  for (const auto& [name, value, is_own] : *at_source) {
    const auto usual = std::ranges::find(here, name, &DescribedSetting::name);
    const bool differs = usual == here.end() || usual->value != value;
    const bool matters =
        is_own || is_among(kAboutDeletion, name) || (differs && is_among(kAboutRecords, name));
    // Those name the source's brokers.
    if (!matters || name.ends_with(".throttled.replicas")) continue;
    if (const Result<TopicConfig> valid = resolve_topic_config({}, {{name, value}})) {
      copied.settings[name] = value;
    } else if (is_among(kAboutDeletion, name)) {
      return std::unexpected(valid.error());
    } else {
      copied.notes.push_back(fmt::format("topic {} is copied without {}={}: {}", topic, name, quote(value),
                                         valid.error().message));
    }
  }
  return copied;
}

Status check_name_is_free(const Catalog& catalog, const Uuid& mirror_id, const std::string& topic,
                          const CopiedSettings& copied) {
  const TopicPtr here = catalog.find(topic).value_or(nullptr);
  if (!here || (here->mirror && here->mirror->mirror_id == mirror_id) ||
      (here->view && here->settings == copied.settings))
    return {};
  return fail(ErrorCode::kTopicAlreadyExists,
              "a topic of that name exists here already; delete it to have it copied");
}

}  // namespace baton::broker
