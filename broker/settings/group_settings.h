#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/settings/topic_settings.h"
#include "coordinator/options.h"
#include "coordinator/ports.h"
#include "coordinator/queues/policy.h"

namespace baton::broker {

inline constexpr std::string_view kAssignorSetting = "consumer.assignor";
inline constexpr std::string_view kDeadLetterTopicSetting = "errors.deadletterqueue.topic.name";

// What the settings of a queue or a consumer group add up to.
struct GroupConfig {
  coordinator::QueuePolicy policy;
  // Where a queue starts in a topic: this long ago, of which 0 is the end. Nothing is the beginning.
  std::optional<Millis> start_age;
  bool reads_uncommitted = false;
  std::string dead_letter_topic;  // Empty for none.
  bool dead_letters_copy_record = true;
  Millis share_session_timeout{45'000};
  Millis share_heartbeat_interval{500};

  coordinator::ConsumerGroupSettings consumer;
};

// A setting that this node cannot read keeps its default.
GroupConfig read_group_config(std::string_view group, const SettingMap& stored);

// What `overrides` become. The changes' `topic` is the group's name. Fails with kInvalidConfig.
Result<SettingMap> apply_group_changes(const coordinator::Options& node, const SettingMap& overrides,
                                       const SettingChanges& changes);

// Every group setting with its value in force, sorted by name.
std::vector<DescribedSetting> describe_group_settings(std::string_view group,
                                                      const coordinator::Options& node,
                                                      const SettingMap& overrides);

}  // namespace baton::broker
