#include "tools/cli/position.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "tools/cli/console.h"
#include "tools/cli/stop_signal.h"
#include "tools/cli/table.h"
#include "tools/cli/units.h"

namespace baton::cli {
namespace {

PartitionOffsets look_up(Admin& admin, const OffsetRanges& partitions, OffsetSpec spec,
                         IsolationLevel isolation = IsolationLevel::kReadCommitted) {
  if (partitions.empty()) return {};
  std::map<TopicPartition, OffsetSpec> specs;
  for (const auto& [where, range] : partitions) specs.emplace(where, spec);
  PartitionOffsets offsets;
  for (const auto& [where, found] : admin.list_offsets(specs, isolation))
    offsets.emplace(where, found.offset);
  return offsets;
}

PartitionOffsets resolve_time(Admin& admin, TimestampMs time, const OffsetRanges& ranges) {
  PartitionOffsets offsets = look_up(admin, ranges, OffsetSpec::for_timestamp(time));
  for (auto& [where, offset] : offsets) {
    if (offset == kNoOffset) offset = ranges.at(where).end;
  }
  return offsets;
}

PartitionOffsets resolve_offset(Offset wanted, const OffsetRanges& ranges) {
  PartitionOffsets offsets;
  std::vector<TopicPartition> missed;
  for (const auto& [where, range] : ranges) {
    offsets[where] = std::clamp(wanted, range.start, range.end);
    if (offsets[where] != wanted) missed.push_back(where);
  }
  if (!missed.empty()) {
    const std::int64_t others = std::ssize(missed) - 1;
    print_warning(fmt::format(
        "offset {} is outside {}; using {}{}", wanted, to_string(missed.front()), offsets[missed.front()],
        others > 0 ? ", and the nearest in " + counted(others, "other partition") : ""));
  }
  return offsets;
}

}  // namespace

std::optional<Position> parse_position(std::string_view text, TimestampMs now) {
  using enum Position::Kind;
  text = trim(text);
  if (equals_ignoring_case(text, "earliest")) return Position{kEarliest};
  if (equals_ignoring_case(text, "latest")) return Position{kLatest};
  if (const auto offset = parse_integer(text); offset && *offset >= 0) return Position{kOffset, *offset};

  constexpr std::string_view kAgo = "ago";
  std::optional<TimestampMs> time = parse_time(text);
  if (text.ends_with(kAgo)) text = trim(text.substr(0, text.size() - kAgo.size()));
  if (const auto duration = parse_duration(text)) time = now - duration->count();
  if (!time) return std::nullopt;
  return Position{kTime, std::max<TimestampMs>(*time, 0)};
}

std::vector<TopicPartition> select_partitions(const std::string& topic, std::int32_t count,
                                              const std::vector<PartitionIndex>& chosen) {
  std::vector<bool> is_selected(static_cast<std::size_t>(count), chosen.empty());
  for (const PartitionIndex index : chosen) {
    if (index >= count) {
      fail_command("topic {} has no partition {}: its last is {}", quote(topic), index, count - 1);
    }
    is_selected[index] = true;
  }
  std::vector<TopicPartition> partitions;
  for (PartitionIndex index = 0; index < count; ++index) {
    if (is_selected[index]) partitions.push_back({topic, index});
  }
  return partitions;
}

OffsetRanges look_up_ranges(Admin& admin, const std::vector<TopicPartition>& partitions,
                            IsolationLevel isolation) {
  OffsetRanges ranges;
  for (const TopicPartition& where : partitions) ranges.emplace(where, OffsetRange{});
  // Both only rise, so this order keeps each start at or below its end, unless the topic is made anew.
  for (const auto& [where, start] : look_up(admin, ranges, OffsetSpec::earliest())) {
    ranges[where].start = start;
  }
  for (const auto& [where, end] : look_up(admin, ranges, OffsetSpec::latest(), isolation)) {
    ranges[where] = {.start = std::min(ranges[where].start, end), .end = end};
  }
  return ranges;
}

OffsetRanges look_up_online_ranges(Admin& admin, std::vector<TopicPartition> partitions) {
  std::set<std::string> names;
  for (const TopicPartition& where : partitions) names.insert(where.topic);
  const auto topics = admin.describe_topics({names.begin(), names.end()});
  std::erase_if(partitions, [&](const TopicPartition& where) {
    const std::vector<PartitionInfo>& described = topics.at(where.topic).partitions;
    return where.partition >= std::ssize(described) || described[where.partition].leader == kNoNode;
  });
  return look_up_ranges(admin, partitions, IsolationLevel::kReadUncommitted);
}

bool is_time(const Position& position, const OffsetRanges& ranges) {
  constexpr std::int64_t kLeastOfThirteenDigits = 1'000'000'000'000;
  const auto has_such_offsets = [](const auto& each) { return each.second.end >= kLeastOfThirteenDigits; };
  return position.kind == Position::Kind::kTime ||
         (position.kind == Position::Kind::kOffset && position.value >= kLeastOfThirteenDigits &&
          position.value < 10 * kLeastOfThirteenDigits && std::ranges::none_of(ranges, has_such_offsets));
}

PartitionOffsets find_last(Admin& admin, std::int64_t count, const OffsetRanges& ranges,
                           IsolationLevel isolation) {
  constexpr std::int64_t kLargestPage = 10'000;
  PartitionOffsets starts;
  for (const auto& [where, range] : ranges) {
    // Compaction, transactions and views leave offsets without records, so the brokers count them.
    RecordSearch search{.topic = where.topic,
                        .partitions = {where.partition},
                        .to = {range.end},
                        .newest_first = true,
                        .max_value_bytes = 1,
                        .isolation = isolation};
    starts[where] = range.end;
    SearchPage page;
    std::int64_t left = count;
    do {
      search.limit = static_cast<std::int32_t>(std::min(left, kLargestPage));
      page = admin.search(search, page.cursor);
      left -= std::ssize(page.records);
      if (!page.records.empty()) starts[where] = page.records.back().offset;
    } while (left > 0 && page.cursor && !stop_requested());
  }
  return starts;
}

PartitionOffsets resolve(Admin& admin, const Position& position, const OffsetRanges& ranges) {
  using enum Position::Kind;
  if (is_time(position, ranges)) return resolve_time(admin, position.value, ranges);
  if (position.kind == kOffset) return resolve_offset(position.value, ranges);
  PartitionOffsets offsets;
  for (const auto& [where, range] : ranges) {
    offsets.emplace(where, position.kind == kEarliest ? range.start : range.end);
  }
  return offsets;
}

}  // namespace baton::cli
