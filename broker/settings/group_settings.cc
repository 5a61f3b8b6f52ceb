#include "broker/settings/group_settings.h"

#include <re2/re2.h>

#include <array>

#include "base/text.h"
#include "proto/dead_letter.h"

namespace baton::broker {
namespace {

constexpr std::string_view kByDuration = "by_duration:";
constexpr std::int64_t kDayMs = Millis(std::chrono::days(1)).count();

// As Java's Duration.parse() reads it, in whole seconds.
std::optional<Millis> parse_iso_duration(std::string_view text) {
  static const RE2 kDuration(
      R"((?i)P(?:(\d{1,9})D)?(?:T(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,12})(?:\.\d+)?S)?)?)");
  std::array<std::string, 4> parts;
  if (!RE2::FullMatch(std::string(text), kDuration, parts.data(), &parts[1], &parts[2], &parts[3]) ||
      parts == decltype(parts){}) {
    return std::nullopt;
  }
  const auto number = [&parts](std::size_t index) { return parse_integer(parts.at(index)).value_or(0); };
  return std::chrono::days(number(0)) + std::chrono::hours(number(1)) + std::chrono::minutes(number(2)) +
         std::chrono::seconds(number(3));
}

Setting start_setting(std::optional<Millis>& age) {
  const auto store = [&age](std::string_view text) -> Status {
    age.reset();
    if (equals_ignoring_case(text, "earliest")) return {};
    if (equals_ignoring_case(text, "latest")) age = Millis::zero();
    if (text.starts_with(kByDuration)) age = parse_iso_duration(text.substr(kByDuration.size()));
    if (age) return {};
    return fail(ErrorCode::kInvalidConfig, "earliest, latest, or a duration such as by_duration:PT1H30M");
  };
  const auto load = [&age]() -> std::string {
    if (!age) return "earliest";
    return *age == Millis::zero() ? "latest" : fmt::format("{}PT{}S", kByDuration, age->count() / 1000);
  };
  return {"share.auto.offset.reset", SettingType::kText,
          "Where a queue starts in a topic that is added to it.", load, store};
}

Setting dead_letter_topic_setting(std::string& topic) {
  return {kDeadLetterTopicSetting, SettingType::kText,
          "The topic for a queue's failed jobs. If it is empty, they are dropped.",
          [&topic] { return topic; },
          [&topic](std::string_view text) -> Status {
            if (!text.empty() && !check_topic_name(text))
              return fail(ErrorCode::kInvalidConfig, "a topic's name, or nothing");
            topic = text;
            return {};
          }};
}

// A group's configuration while its settings are being applied.
class GroupDraft {
 public:
  GroupDraft(std::string_view group, const coordinator::Options& node)
      : session_timeout_(node.heartbeat_session_timeout), heartbeat_interval_(node.heartbeat_interval) {
    constexpr Range kRecordCounts{1, 10'000'000};
    const Range sessions{node.min_session_timeout.count(), node.max_session_timeout.count()};
    coordinator::QueuePolicy& policy = config_.policy;
    config_.dead_letter_topic = default_dead_letter_topic(group);
    table_ = {
        choice_setting<std::string_view>(
            kAssignorSetting, config_.consumer.assignor,
            {{"none", ""},
             {"sticky", "sticky"},
             {"range", "range"},
             {"roundrobin", "roundrobin"},
             {"load", "load"}},
            "The assignor with which the coordinator assigns, whatever the members offer."),
        duration_setting(
            "consumer.disconnect.grace.ms", config_.consumer.disconnect_grace, {0, kMaxInt32},
            "How soon a Kafka client's member that has closed its connection is removed; 0 is never."),
        duration_setting("consumer.heartbeat.interval.ms", heartbeat_interval_, {1, kMaxInt32},
                         "How often Kafka's clients with group.protocol=consumer send a heartbeat."),
        duration_setting("consumer.session.timeout.ms", session_timeout_, sessions,
                         "How long such a client may be silent, if it joins from now on."),
        boolean_setting(
            "errors.deadletterqueue.copy.record.enable", config_.dead_letters_copy_record,
            "Whether a dead letter holds the job's key, value and headers, which a redrive needs."),
        dead_letter_topic_setting(config_.dead_letter_topic),
        start_setting(config_.start_age),
        integer_setting("share.delivery.count.limit", policy.delivery_limit, {1, 10'000},
                        "How often a job is handed out before it becomes a dead letter."),
        duration_setting("share.heartbeat.interval.ms", config_.share_heartbeat_interval, {50, kMaxInt32},
                         "How often Kafka's share consumers send a heartbeat."),
        choice_setting<bool>("share.isolation.level", config_.reads_uncommitted,
                             {{"read_committed", false}, {"read_uncommitted", true}},
                             "Whether the records of open and aborted transactions are jobs."),
        choice_setting<bool>("share.order", policy.keeps_key_order, {{"none", false}, {"key", true}},
                             "Whether a job waits until the earlier ones of its key are finished."),
        integer_setting("share.partition.max.record.locks", policy.max_held, kRecordCounts,
                        "How many jobs of one partition workers may hold at once."),
        integer_setting("share.partition.max.waiting.records", policy.max_waiting, kRecordCounts,
                        "How many waiting jobs a partition looks past to find one that it can hand out."),
        duration_setting("share.record.lock.duration.ms", policy.lock_duration, {100, kDayMs},
                         "How long a worker may hold a job without renewing its lock."),
        boolean_setting("share.renew.acknowledge.enable", policy.allows_renewal,
                        "Whether a worker may renew a lock."),
        duration_setting("share.retry.backoff.max.ms", policy.max_backoff, {0, 7 * kDayMs},
                         "Where the pause before a retry stops doubling."),
        duration_setting("share.retry.backoff.ms", policy.backoff, {0, 7 * kDayMs},
                         "The pause before a job's first retry."),
        duration_setting("share.session.timeout.ms", config_.share_session_timeout, sessions,
                         "How long a silent share consumer counts as a member."),
    };
  }
  GroupDraft(const GroupDraft&) = delete;
  GroupDraft& operator=(const GroupDraft&) = delete;

  const SettingTable& table() const { return table_; }

  Result<const Setting*> find(std::string_view name) const {
    if (const Setting* setting = find_setting(table_, name)) return setting;
    return unknown_setting("group setting", name, names_in(table_));
  }

  void read(const SettingMap& stored) const {
    for (const auto& [name, value] : stored) {
      if (const Setting* setting = find_setting(table_, name)) std::ignore = setting->assign(value);
    }
  }

  Status check_consistent() const {
    const auto check = [](std::string_view prefix, Millis interval, Millis timeout) -> Status {
      if (interval < timeout) return {};
      return fail(ErrorCode::kInvalidConfig,
                  "{0}.heartbeat.interval.ms is {1}, which is not below {0}.session.timeout.ms ({2})", prefix,
                  interval.count(), timeout.count());
    };
    BATON_TRY(check("consumer", heartbeat_interval_, session_timeout_));
    return check("share", config_.share_heartbeat_interval, config_.share_session_timeout);
  }

  GroupConfig finish(const SettingMap& stored) {
    if (stored.contains("consumer.session.timeout.ms")) config_.consumer.session_timeout = session_timeout_;
    if (stored.contains("consumer.heartbeat.interval.ms"))
      config_.consumer.heartbeat_interval = heartbeat_interval_;
    return config_;
  }

 private:
  GroupConfig config_;
  Millis session_timeout_;
  Millis heartbeat_interval_;
  SettingTable table_;
};

}  // namespace

// The node that took the settings has held them to its limits.
GroupConfig read_group_config(std::string_view group, const SettingMap& stored) {
  GroupDraft draft(group, {.min_session_timeout = Millis(1), .max_session_timeout = Millis(kMaxInt32)});
  draft.read(stored);
  return draft.finish(stored);
}

Result<SettingMap> apply_group_changes(const coordinator::Options& node, const SettingMap& overrides,
                                       const SettingChanges& changes) {
  if (!changes.append.empty() || !changes.subtract.empty())
    return fail(ErrorCode::kInvalidConfig, "no group setting is a list");
  const GroupDraft draft(changes.topic, node);
  SettingMap changed = changes.reset_others ? SettingMap() : overrides;
  for (const std::string& name : changes.reset) {
    if (changes.set.contains(name))
      return fail(ErrorCode::kInvalidConfig, "{} is changed in two ways at once", quote(name));
    if (changed.erase(name) == 0 && !changes.may_reset_unknown) BATON_TRY(draft.find(name));
  }
  draft.read(changed);
  for (const auto& [name, value] : changes.set) {
    BATON_ASSIGN(const Setting* const setting, draft.find(name));
    BATON_TRY(setting->assign(value));
    changed[name] = trim(value);
  }
  BATON_TRY(draft.check_consistent());
  return changed;
}

std::vector<DescribedSetting> describe_group_settings(std::string_view group,
                                                      const coordinator::Options& node,
                                                      const SettingMap& overrides) {
  const GroupDraft draft(group, node);
  std::vector<DescribedSetting> described;
  for (const Setting& setting : draft.table())
    described.emplace_back(DescribedSetting::of(setting)).overlay(overrides, SettingSource::kGroup);
  return described;
}

}  // namespace baton::broker
