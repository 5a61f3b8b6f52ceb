#include <unistd.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/group_inspection.h"
#include "tools/cli/json_output.h"
#include "tools/cli/line_writer.h"
#include "tools/cli/stop_signal.h"
#include "tools/cli/table.h"
#include "tools/cli/text_output.h"
#include "tools/cli/units.h"

namespace baton::cli {
namespace {

constexpr Millis kWatchInterval = std::chrono::seconds(1);
constexpr std::string_view kClearScreen = "\x1b[H\x1b[2J";

std::string watch_frame(const GlobalOptions& global, const GroupReport& report) {
  if (global.json) return to_json(report);
  const TimestampMs now = wall_now();
  return fmt::format("{}{}\n{}", isatty(STDOUT_FILENO) != 0 ? kClearScreen : "", format_time(now),
                     to_text(report, now));
}

// Outlasts a broker's restart, and waits for a group that does not exist yet.
void watch_group(const GlobalOptions& global, Admin& admin, const std::string& group) {
  catch_stop_signals();
  LineWriter output(STDOUT_FILENO);
  ErrorCode last_problem = ErrorCode::kNone;
  do {
    try {
      LineBuffer frame;
      frame.text() = watch_frame(global, inspect_group(admin, group));
      frame.end_line();
      output.write(frame);
      last_problem = ErrorCode::kNone;
    } catch (const Error& error) {
      const bool may_pass = is_transient(error) || is_retriable(error.code());
      if (!may_pass && error.code() != ErrorCode::kGroupIdNotFound) throw;
      if (std::exchange(last_problem, error.code()) != error.code()) print_warning(error.what());
    }
  } while (output.is_open() && wait_for(STDOUT_FILENO, 0, kWatchInterval) == Wait::kTimedOut);
  output.throw_if_failed();
}

// A group that does not exist is as an empty one.
ConsumerGroupDescription look_at(Admin& admin, const std::string& group) {
  ConsumerGroupDescription found{.group = group};
  succeeds([&] { found = admin.describe_consumer_group(group); }, ErrorCode::kGroupIdNotFound);
  return found;
}

// Why a group with members cannot be changed, and what to do; nothing if it has none.
std::optional<std::string> live_group_problem(const ConsumerGroupDescription& group) {
  const std::vector<MemberDescription>& members = group.members;
  if (members.empty()) return std::nullopt;
  return fmt::format(
      "group {} is live with {} ({} on {}{}), whose next commit would undo this; stop its consumers first, "
      "and if they have crashed, remove them with `baton group evict --all`",
      quote(group.group), counted(std::ssize(members), "member"), quote(members.front().client_id),
      members.front().host, members.size() > 1 ? ", ..." : "");
}

void report_pause(const GlobalOptions& global, const std::string& group, bool paused) {
  if (global.json) return print_line(flat_json({{"group", group}, {"paused", paused}}));
  print_line(fmt::format("{} group {}.", paused ? "Paused" : "Resumed", printable(group)));
}

std::vector<TopicPartition> partitions_to_seek(Admin& admin, const GroupOptions& options,
                                               const Commits& commits) {
  std::set<std::string> topics(options.topics.begin(), options.topics.end());
  if (topics.empty()) {
    for (const auto& [where, commit] : commits) topics.insert(where.topic);
  }
  if (topics.empty())
    fail_command("group {} has no offsets; name a topic with --topic", quote(options.group));

  std::vector<TopicPartition> partitions;
  for (const std::string& topic : topics) {
    const auto selected =
        select_partitions(topic, admin.describe_topic(topic).partition_count, options.partitions);
    partitions.insert(partitions.end(), selected.begin(), selected.end());
  }
  return partitions;
}

// A stored topic is as a view of itself.
ViewDefinition shape_of(Admin& admin, const std::string& topic) {
  return admin.describe_topic(topic).view.value_or(ViewDefinition{.source = topic});
}

void check_related(const std::string& from_topic, const ViewDefinition& from, const std::string& to_topic,
                   const ViewDefinition& to) {
  if (from.source != to.source) {
    fail_command("offsets carry over only among a topic and its views, but {} reads {} and {} reads {}",
                 quote(from_topic), quote(from.source), quote(to_topic), quote(to.source));
  }
  if (!from.match.empty() && !std::ranges::is_permutation(from.match, to.match)) {
    print_warning(fmt::format("earlier records that {} has and {} has not will stay unread", quote(to_topic),
                              quote(from_topic)));
  }
}

// Where a group must start in each of `targets` to miss nothing that it has yet to commit in `from_topic`.
// Throws unless all of them are one topic or its views.
//
// A record's lane is one number modulo the count of lanes. So two lanes can hold the same record only if they
// are equal modulo the counts' greatest common divisor, and a lane starts at the least commit among those.
PartitionOffsets carry_offsets(Admin& admin, const Commits& commits, const std::string& from_topic,
                               const OffsetRanges& targets) {
  const ViewDefinition from = shape_of(admin, from_topic);
  if (const auto first = commits.lower_bound({from_topic, 0});
      first == commits.end() || first->first.topic != from_topic) {
    fail_command("the group has no offsets in {}", quote(from_topic));
  }
  std::map<std::string, ViewDefinition> shapes;
  PartitionOffsets offsets;
  for (const auto& [where, range] : targets) {
    if (!shapes.contains(where.topic)) {
      check_related(from_topic, from, where.topic, shapes[where.topic] = shape_of(admin, where.topic));
    }
    const std::int32_t lanes = shapes[where.topic].lanes;
    const std::int32_t step = std::gcd(from.lanes, lanes);
    const PartitionIndex first_lane = where.partition / lanes * from.lanes;
    Offset least = range.end;
    for (std::int32_t lane = where.partition % step; lane < from.lanes; lane += step) {
      least = std::min(least, committed_offset(commits, {from_topic, first_lane + lane}).value_or(0));
    }
    offsets[where] = std::max(least, range.start);
  }
  return offsets;
}

// It stops at either end of a partition, and counts from the start of one that has no commit.
PartitionOffsets shift_offsets(const Commits& commits, std::int64_t shift, const OffsetRanges& ranges) {
  PartitionOffsets offsets;
  for (const auto& [where, range] : ranges) {
    const Offset from = std::clamp(committed_offset(commits, where).value_or(0), range.start, range.end);
    offsets[where] = from + std::clamp(shift, range.start - from, range.end - from);
  }
  return offsets;
}

void delete_offsets(const GlobalOptions& global, Admin& admin, const GroupOptions& options) {
  const Commits commits = admin.list_consumer_group_offsets(options.group);
  std::vector<TopicPartition> partitions;
  for (const std::string& topic : std::set(options.topics.begin(), options.topics.end())) {
    const std::size_t count_before = partitions.size();
    for (auto at = commits.lower_bound({topic, 0}); at != commits.end() && at->first.topic == topic; ++at) {
      partitions.push_back(at->first);
    }
    if (partitions.size() == count_before) {
      fail_command("group {} has no offsets in topic {}", quote(options.group), quote(topic));
    }
  }
  admin.delete_consumer_group_offsets(options.group, partitions);
  if (global.json) return print_line(deleted_offsets_json(options.group, partitions));
  print_line(fmt::format("Deleted {} of group {}.", counted(std::ssize(partitions), "offset"),
                         printable(options.group)));
}

std::vector<MemberDescription> find_members(const ConsumerGroupDescription& group,
                                            const std::vector<std::string>& names) {
  std::map<std::string_view, std::set<std::size_t>> members_by_name;
  for (std::size_t i = 0; i < group.members.size(); ++i) {
    const MemberDescription& member = group.members[i];
    members_by_name[member.member_id].insert(i);
    members_by_name[member.client_id].insert(i);
    if (member.instance_id) members_by_name[*member.instance_id].insert(i);
  }

  std::set<std::size_t> chosen;
  for (const std::string& name : names) {
    const std::set<std::size_t>& matches = members_by_name[name];
    if (matches.empty()) fail_command("group {} has no member {}", quote(group.group), quote(name));
    if (matches.size() > 1) {
      fail_command("{} members are called {}; give a member id from `baton group describe`", matches.size(),
                   quote(name));
    }
    chosen.insert(*matches.begin());
  }
  std::vector<MemberDescription> members;
  for (const std::size_t index : chosen) members.push_back(group.members[index]);
  return members;
}

}  // namespace

void list_groups(const GlobalOptions& global, const GroupOptions& /*options*/) {
  Admin admin = connect(global);
  const std::vector<ConsumerGroupListing> listed = admin.list_consumer_groups();
  std::vector<GroupStanding> groups;
  for (StatusLine status; const ConsumerGroupListing& group : listed) {
    status.show("Measuring the lag of group {} of {}", groups.size() + 1, listed.size());
    groups.push_back(measure_group(admin, group));
  }
  global.json ? print_line(to_json(groups)) : print(to_text(groups));
}

void describe_group(const GlobalOptions& global, const GroupOptions& options) {
  Admin admin = connect(global);
  if (options.watch) return watch_group(global, admin, options.group);
  const GroupReport report = inspect_group(admin, options.group);
  global.json ? print_line(to_json(report)) : print(to_text(report, wall_now()));
}

void show_history(const GlobalOptions& global, const GroupOptions& options) {
  const std::vector<Rebalance> history = connect(global).consumer_group_history(options.group);
  global.json ? print_line(to_json(history)) : print(history_text(options.group, history));
}

void pause_group(const GlobalOptions& global, const GroupOptions& options) {
  connect(global).pause_consumer_group(options.group);
  report_pause(global, options.group, true);
}

void resume_group(const GlobalOptions& global, const GroupOptions& options) {
  connect(global).resume_consumer_group(options.group);
  report_pause(global, options.group, false);
}

void seek_group(const GlobalOptions& global, const GroupOptions& options) {
  if (!options.to && !options.shift && !options.from_topic)
    fail_usage("say where to, with --to, --shift or --from-topic");
  Admin admin = connect(global);
  const ConsumerGroupDescription group = look_at(admin, options.group);
  if (const auto problem = live_group_problem(group); problem && group.protocol == GroupProtocol::kClassic) {
    if (!options.dry_run) fail_command("cannot seek: {}", *problem);
    print_warning(*problem);
  }

  const auto reads_old_topic = [&](const MemberDescription& member) {
    return std::ranges::count(member.topics, options.from_topic) > 0;
  };
  if (std::ranges::any_of(group.members, reads_old_topic)) {
    print_warning(fmt::format("the group still reads {}; what it reads from now on will be read again",
                              quote(*options.from_topic)));
  }

  const Commits commits = admin.list_consumer_group_offsets(options.group);
  const OffsetRanges ranges = look_up_ranges(admin, partitions_to_seek(admin, options, commits));
  const PartitionOffsets offsets = options.to ? resolve(admin, *options.to, ranges)
                                   : options.shift
                                       ? shift_offsets(commits, *options.shift, ranges)
                                       : carry_offsets(admin, commits, *options.from_topic, ranges);
  MoveReport report{.is_dry_run = options.dry_run};
  std::map<TopicPartition, OffsetAndMetadata> targets;
  for (const auto& [where, offset] : offsets) {
    report.moves.push_back({where, committed_offset(commits, where), offset});
    targets[where].offset = offset;
  }
  if (!options.dry_run) admin.alter_consumer_group_offsets(options.group, targets);
  global.json ? print_line(to_json(report)) : print(to_text(report));
}

void delete_group(const GlobalOptions& global, const GroupOptions& options) {
  Admin admin = connect(global);
  if (!options.topics.empty()) return delete_offsets(global, admin, options);
  if (const auto problem = live_group_problem(look_at(admin, options.group)))
    fail_command("cannot delete: {}", *problem);
  admin.delete_consumer_group(options.group);
  if (global.json) return print_line(flat_json({{"group", options.group}, {"deleted", true}}));
  print_line(fmt::format("Deleted group {}.", printable(options.group)));
}

void evict_members(const GlobalOptions& global, const GroupOptions& options) {
  if (options.all_members == !options.members.empty()) fail_usage("name the members to evict, or give --all");
  Admin admin = connect(global);
  const ConsumerGroupDescription group = admin.describe_consumer_group(options.group);
  const std::vector<MemberDescription> members =
      options.all_members ? group.members : find_members(group, options.members);

  std::vector<MemberToRemove> ids;
  std::string text;
  for (const MemberDescription& member : members) {
    ids.push_back({member.member_id, member.instance_id});
    text += fmt::format("Evicted {} on {}.\n", printable(member.member_id), printable(member.host));
  }
  if (!ids.empty()) admin.remove_members_from_consumer_group(options.group, ids, options.reason);
  if (global.json) return print_line(evicted_json(options.group, members));
  print(ids.empty() ? fmt::format("Group {} has no members.\n", printable(options.group)) : text);
}

}  // namespace baton::cli
