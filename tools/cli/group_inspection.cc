#include "tools/cli/group_inspection.h"

#include <set>

#include "proto/view_settings.h"

namespace baton::cli {
namespace {

constexpr Millis kLongestCount = std::chrono::seconds(5);
// Leaves room for a suffix within the longest name that a topic may have.
constexpr std::size_t kLongestStem = 240;

// Each round takes the count of a view further.
std::map<TopicPartition, RecordCount> count_fully(Admin& admin, PartitionOffsets from) {
  std::map<TopicPartition, RecordCount> counts;
  for (const Instant deadline = steady_now() + kLongestCount; !from.empty() && steady_now() < deadline;) {
    for (const auto& [where, count] : admin.count_records(from)) {
      const RecordCount before = std::exchange(counts[where], count);
      counts[where].records += before.records - before.estimated_records;
      if (before.first_timestamp) counts[where].first_timestamp = before.first_timestamp;
      from[where] = count.estimated_from.value_or(kNoOffset);
      if (!count.estimated_from) from.erase(where);
    }
  }
  return counts;
}

void add_lags(Admin& admin, std::vector<PartitionProgress>& partitions) {
  PartitionOffsets from;
  for (const PartitionProgress& row : partitions) {
    if (row.range) from[row.where] = row.committed.value_or(0);
  }
  const std::map<TopicPartition, RecordCount> counts = count_fully(admin, std::move(from));
  const TimestampMs now = wall_now();
  for (PartitionProgress& row : partitions) {
    if (!row.range) continue;
    const RecordCount& count = counts.at(row.where);
    row.range->end = count.end_offset;
    row.lag = count.records;
    row.lag_is_estimated = count.estimated_from.has_value();
    if (count.records == 0) row.delay = Millis(0);
    if (count.first_timestamp) row.delay = Millis(std::max<TimestampMs>(now - *count.first_timestamp, 0));
  }
}

std::vector<ViewSuggestion> suggest_views(const GroupReport& report,
                                          const std::vector<TopicListing>& topics) {
  std::map<std::string_view, std::int32_t> subscribers;
  std::set<std::string_view> wanted_by_idlers;
  for (const MemberDescription& member : report.group.members) {
    for (const std::string& topic : member.topics) ++subscribers[topic];
    if (report.is_idle(member)) wanted_by_idlers.insert(member.topics.begin(), member.topics.end());
  }
  std::vector<ViewSuggestion> suggestions;
  for (const TopicListing& topic : topics) {
    if (topic.internal || !wanted_by_idlers.contains(topic.name)) continue;
    ViewDefinition view = topic.view.value_or(ViewDefinition{.source = topic.name});
    const std::int32_t stored = topic.partition_count / view.lanes;
    const std::int32_t lanes = std::min(kMaxLanes, (subscribers[topic.name] + stored - 1) / stored);
    if (lanes <= std::exchange(view.lanes, lanes)) continue;
    suggestions.push_back(
        {topic.name, fmt::format("{}-x{}", topic.name.substr(0, kLongestStem), lanes), view});
  }
  return suggestions;
}

}  // namespace

std::optional<Offset> committed_offset(const Commits& commits, const TopicPartition& where) {
  const auto found = commits.find(where);
  return found == commits.end() ? std::nullopt : std::optional(found->second.offset);
}

GroupReport inspect_group(Admin& admin, const std::string& group) {
  GroupReport report{.group = admin.describe_consumer_group(group)};
  const Commits commits = admin.list_consumer_group_offsets(group);

  std::set<std::string> subscribed;
  std::map<TopicPartition, std::size_t> owners;
  for (std::size_t i = 0; const MemberDescription& member : report.group.members) {
    subscribed.insert(member.topics.begin(), member.topics.end());
    for (const TopicPartition& where : member.assignment) owners[where] = i;
    ++i;
  }

  std::vector<TopicPartition> partitions;
  const std::vector<TopicListing> topics = admin.list_topics();
  for (const TopicListing& topic : topics) {
    const bool is_subscribed = subscribed.erase(topic.name) > 0;
    for (const TopicPartition& where : select_partitions(topic.name, topic.partition_count)) {
      if (is_subscribed || commits.contains(where)) partitions.push_back(where);
    }
  }
  report.missing_topics.assign(subscribed.begin(), subscribed.end());

  const OffsetRanges ranges = look_up_online_ranges(admin, partitions);
  for (const TopicPartition& where : partitions) {
    report.partitions.push_back({where, find_range(ranges, where), committed_offset(commits, where)});
    if (const auto owner = owners.find(where); owner != owners.end()) {
      report.partitions.back().owner = owner->second;
    }
  }
  add_lags(admin, report.partitions);
  report.suggestions = suggest_views(report, topics);
  return report;
}

}  // namespace baton::cli
