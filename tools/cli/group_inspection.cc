#include "tools/cli/group_inspection.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "proto/view_settings.h"
#include "tools/cli/connection.h"

namespace baton::cli {
namespace {

constexpr Millis kLongestCount = std::chrono::seconds(5);
// Leaves room for a suffix within the longest name that a topic may have.
constexpr std::size_t kLongestStem = 240;

// The coordinator scans only so much of a view. Each round here takes those counts further.
void refine_estimates(Admin& admin, std::vector<PartitionLag>& lags) {
  for (const Instant deadline = steady_now() + kLongestCount; steady_now() < deadline;) {
    PartitionOffsets from;
    for (const PartitionLag& lag : lags) {
      if (lag.count && lag.count->estimated_from) from[lag.where] = *lag.count->estimated_from;
    }
    if (from.empty()) return;
    for (const auto& [where, rest] : admin.count_records(from)) {
      PartitionLag& lag = *std::ranges::lower_bound(lags, where, {}, &PartitionLag::where);
      const RecordCount before = *std::exchange(lag.count, rest);
      lag.count->records += before.records - before.estimated_records;
      if (before.records > before.estimated_records) continue;
      lag.delay = rest.records == 0 ? std::optional(Millis(0)) : std::nullopt;
      if (rest.first_timestamp)
        lag.delay = Millis(std::max<TimestampMs>(wall_now() - *rest.first_timestamp, 0));
    }
  }
}

// An eager rebalance stops every partition.
std::int64_t count_needless_stops(Admin& admin, const ConsumerGroupDescription& group,
                                  std::int64_t partitions) {
  if (group.protocol != GroupProtocol::kClassic || group.assigns_itself ||
      group.assignor.contains("cooperative") || group.members.size() < 2) {
    return 0;
  }
  return std::ranges::count_if(admin.consumer_group_history(group.group), [&](const Rebalance& each) {
    return each.protocol == GroupProtocol::kClassic && each.duration && each.member_count > 0 &&
           each.hand_off_count < partitions;
  });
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

GroupStanding measure_group(Admin& admin, const ConsumerGroupListing& group) {
  std::vector<PartitionLag> partitions;
  try {
    partitions = admin.consumer_group_lag(group.group);
  } catch (const Error& error) {
    // It has just gone, or the user may not describe it. One such group must not hide the others.
    constexpr std::array kExpected{ErrorCode::kGroupIdNotFound, ErrorCode::kGroupAuthorizationFailed};
    if (std::ranges::count(kExpected, error.code()) == 0 && !is_transient(error)) throw;
    return {group};
  }
  GroupStanding standing{.group = group, .lag = 0, .delay = Millis::zero()};
  for (const PartitionLag& partition : partitions) {
    if (!partition.count) return {group};
    *standing.lag += partition.count->records;
    standing.lag_is_estimated |= partition.count->estimated_from.has_value();
    standing.delay =
        partition.delay && standing.delay ? std::max(standing.delay, partition.delay) : std::nullopt;
  }
  return standing;
}

GroupReport inspect_group(Admin& admin, const std::string& group) {
  GroupReport report{.group = admin.describe_consumer_group(group)};

  std::set<std::string> subscribed;
  std::map<TopicPartition, std::size_t> owners;
  for (std::size_t i = 0; const MemberDescription& member : report.group.members) {
    subscribed.insert(member.topics.begin(), member.topics.end());
    for (const TopicPartition& where : member.assignment) owners[where] = i;
    ++i;
  }

  const std::vector<TopicListing> topics = admin.list_topics();
  for (const TopicListing& topic : topics) subscribed.erase(topic.name);
  report.missing_topics.assign(subscribed.begin(), subscribed.end());

  std::vector<PartitionLag> lags = admin.consumer_group_lag(group);
  std::vector<TopicPartition> partitions;
  for (const PartitionLag& lag : lags) {
    if (std::ranges::binary_search(topics, lag.where.topic, {}, &TopicListing::name))
      partitions.push_back(lag.where);
  }
  const OffsetRanges ranges = look_up_online_ranges(admin, partitions);
  for (PartitionLag& lag : lags) {
    // The coordinator does not wait for a leader that is slow or just taking over, and one that runs 0.1.0
    // does not say what it has estimated. Such partitions are counted again at their leaders.
    if (ranges.contains(lag.where) && (!lag.count || lag.count->end_offset == kNoOffset))
      lag.count = RecordCount{.estimated_from = lag.committed.value_or(0)};
  }
  refine_estimates(admin, lags);

  for (const auto& [where, committed, count, delay, held_up_by] : lags) {
    if (!std::ranges::binary_search(partitions, where)) continue;
    PartitionProgress& row = report.partitions.emplace_back(
        PartitionProgress{.where = where, .committed = committed, .held_up_by = held_up_by});
    if (const auto owner = owners.find(where); owner != owners.end()) row.owner = owner->second;
    if (!count || !ranges.contains(where)) continue;
    row.range = ranges.at(where);
    if (count->end_offset != kNoOffset) row.range->end = count->end_offset;
    row.lag = count->records;
    row.lag_is_estimated = count->estimated_from.has_value();
    row.delay = delay;
  }
  report.suggestions = suggest_views(report, topics);
  report.needless_stops = count_needless_stops(admin, report.group, std::ssize(owners));
  return report;
}

}  // namespace baton::cli
