#pragma once

#include <baton/admin.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/reports.h"

// What commands print for people, each as printable lines that end in a newline.
namespace baton::cli {

std::string to_text(const std::vector<TopicListing>& topics);
std::string views_text(const std::vector<TopicListing>& views);
std::string to_text(const TopicReport& report);
std::string to_text(const std::vector<GroupStanding>& groups);
std::string to_text(const GroupReport& report, TimestampMs now);
std::string to_text(const MoveReport& report);
std::string to_text(const BatchReport& report);
std::string to_text(const ClusterStatus& status);
std::string to_text(const PlanReport& report);
std::string history_text(const std::string& group, const std::vector<Rebalance>& history);

// The damaged ranges of all nodes, and what to do about them. Empty if there are none.
std::string damage_text(const ClusterStatus& status);

// As in "12 of 40 partitions moved", with what may be holding up the rest.
std::string progress_text(const ClusterStatus& status, std::int64_t total);

// As in "6 partitions, 1 replica".
std::string topic_size_text(const TopicListing& topic);

std::string settings_text(const std::vector<ConfigEntry>& entries);
// The values that the changes have left in force.
std::string changed_settings_text(const std::vector<ConfigEntry>& settings, const ConfigChanges& changes);

// As one word of a shell command.
std::string shell_word(std::string_view text);

// A record of an internal topic in words, without a newline.
std::string internal_record_text(std::string_view topic, NullableBytes key, NullableBytes value);

// For both text and JSON.
std::string_view source_name(ConfigEntry::Source source);

}  // namespace baton::cli
