#pragma once

#include <baton/admin.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "proto/record_reader.h"
#include "tools/cli/position.h"
#include "tools/load/workloads.h"

// What commands find out, before text_output.h or json_output.h gives it a form.
namespace baton::cli {

struct TopicReport {
  TopicDescription topic;
  // Of the partitions that are not offline.
  OffsetRanges ranges;
  std::vector<ConfigEntry> settings;
  // In bytes. A view has none, nor has a partition whose leader does not answer.
  std::map<PartitionIndex, std::int64_t> sizes{};

  std::optional<std::int64_t> size_of(PartitionIndex partition) const {
    return sizes.contains(partition) ? std::optional(sizes.at(partition)) : std::nullopt;
  }

  // Absent if that of a partition is.
  std::optional<std::int64_t> size() const {
    std::int64_t total = 0;
    for (const auto& [partition, bytes] : sizes) total += bytes;
    return std::ssize(sizes) == topic.partition_count ? std::optional(total) : std::nullopt;
  }

  std::optional<OffsetRange> range_of(PartitionIndex partition) const {
    const auto found = ranges.find({topic.name, partition});
    return found == ranges.end() ? std::nullopt : std::optional(found->second);
  }
};

// One row of `group list`.
struct GroupStanding {
  ConsumerGroupListing group;
  // Each is absent unless it is known for every partition.
  std::optional<std::int64_t> lag{};
  bool lag_is_estimated = false;
  std::optional<Millis> delay{};
};

// A group's place in one partition.
struct PartitionProgress {
  TopicPartition where;
  // Absent while the partition is offline.
  std::optional<OffsetRange> range;
  std::optional<Offset> committed;
  // An index into the group's members.
  std::optional<std::size_t> owner;
  // The records that the group has yet to commit; absent while the partition is offline.
  std::optional<std::int64_t> lag;
  // A view had more to scan than there was time for.
  bool lag_is_estimated = false;
  // The age of the first of those records; absent if that could not be read.
  std::optional<Millis> delay;
  std::optional<OpenTransaction> held_up_by;
};

// A view with enough lanes for every member that subscribes to `topic`.
struct ViewSuggestion {
  std::string topic;
  std::string name;
  ViewDefinition view;
};

struct GroupReport {
  ConsumerGroupDescription group;
  // Every partition that the group subscribes to or has a commit in, sorted.
  std::vector<PartitionProgress> partitions;
  // Subscribed to, but not there.
  std::vector<std::string> missing_topics;
  // For the topics of idle members.
  std::vector<ViewSuggestion> suggestions;
  // The past rebalances that stopped partitions which did not move, if consumer.assignor would prevent that.
  std::int64_t needless_stops = 0;

  std::int64_t lag() const {
    std::int64_t total = 0;
    for (const PartitionProgress& partition : partitions) total += partition.lag.value_or(0);
    return total;
  }

  bool lag_is_estimated() const {
    return std::ranges::any_of(partitions, &PartitionProgress::lag_is_estimated);
  }

  // Absent if that of a partition with lag is.
  std::optional<Millis> delay() const {
    Millis longest{};
    for (const PartitionProgress& partition : partitions) {
      if (partition.lag > 0 && !partition.delay) return std::nullopt;
      longest = std::max(longest, partition.delay.value_or(longest));
    }
    return longest;
  }

  // Whether the last rebalance left the member with nothing to read.
  bool is_idle(const MemberDescription& member) const {
    return group.state == GroupState::kStable && !group.paused && !member.topics.empty() &&
           member.assignment.empty();
  }
};

// A change to a group's offset, or to a partition's first offset.
struct OffsetMove {
  TopicPartition where;
  std::optional<Offset> from;
  Offset to = kNoOffset;
};

struct MoveReport {
  std::vector<OffsetMove> moves;
  bool is_dry_run = false;
};

struct PlanReport {
  MovePlan plan;
  bool is_dry_run = false;
};

struct ThroughputReport {
  std::string topic;
  load::Totals totals;
  // Only of records that were read.
  std::optional<std::int64_t> verified{};
};

struct LatencyReport {
  std::string topic;
  std::int64_t rate = 0;
  load::Delays delays;
};

// One batch of a segment file. It borrows its bytes.
struct BatchReport {
  std::uint64_t file_position = 0;
  BatchView batch;
  std::vector<RecordView> records;
  // The internal topic that the records belong to, if any.
  std::string_view internal_topic;
  // What is wrong with the batch, if anything.
  std::optional<std::string> damage;
};

}  // namespace baton::cli
