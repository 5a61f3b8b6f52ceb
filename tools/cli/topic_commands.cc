#include <algorithm>
#include <functional>

#include "base/text.h"
#include "proto/view_settings.h"
#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/cli/table.h"
#include "tools/cli/text_output.h"

namespace baton::cli {
namespace {

// Seeing a topic and seeing its settings are different rights.
std::vector<ConfigEntry> visible_settings(Admin& admin, const std::string& topic) {
  try {
    return admin.describe_configs(topic);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kTopicAuthorizationFailed) throw;
    print_warning(error.what());
    return {};
  }
}

// Deleting cannot be undone, so an offset that was meant for another partition must not empty this one.
void refuse_offset_past_end(Offset offset, const OffsetRanges& ranges) {
  for (const auto& [where, range] : ranges) {
    if (offset <= range.end) continue;
    fail_command(
        "offset {} is past the end of {}, which is {}; choose partitions with -p, or use --before latest",
        offset, to_string(where), range.end);
  }
}

TopicReport inspect_topic(Admin& admin, const TopicDescription& topic) {
  TopicReport report{
      .topic = topic,
      .ranges = look_up_online_ranges(admin, select_partitions(topic.name, topic.partition_count)),
      .settings = visible_settings(admin, topic.name)};
  // During an upgrade, the node that answers may not know sizes yet.
  succeeds([&] { report.sizes = admin.partition_sizes(topic.name); }, ErrorCode::kUnsupportedVersion);
  return report;
}

void run_deletion(const GlobalOptions& global, std::string_view kind, const std::string& name, bool if_exists,
                  const std::function<void()>& remove) {
  const bool existed = succeeds(remove, ErrorCode::kUnknownTopicOrPartition, if_exists);
  if (global.json) return print_line(flat_json({{"topic", name}, {"deleted", existed}}));
  print_line(fmt::format("{} {} {}.", existed ? "Deleted" : "There is no", kind, printable(name)));
}

}  // namespace

void create_topic(const GlobalOptions& global, const TopicOptions& options) {
  Admin admin = connect(global);
  const NewTopic wanted{.name = options.topic,
                        .partitions = options.partition_count,
                        .replicas = options.replica_count,
                        .configs = by_name(options.settings)};
  TopicListing topic;
  const bool is_new = succeeds([&] { topic = admin.create_topic(wanted); }, ErrorCode::kTopicAlreadyExists,
                               options.if_not_exists);
  if (!is_new) topic = admin.describe_topic(options.topic);
  if (global.json) return print_line(created_topic_json(topic, is_new));
  print_line(fmt::format("{} topic {}: {}.", is_new ? "Created" : "Kept the existing", topic.name,
                         topic_size_text(topic)));
}

void list_topics(const GlobalOptions& global, const TopicOptions& options) {
  std::vector<TopicListing> topics = connect(global).list_topics();
  if (!options.show_internal) std::erase_if(topics, [](const TopicListing& topic) { return topic.internal; });
  global.json ? print_line(to_json(topics)) : print(to_text(topics));
}

void describe_topic(const GlobalOptions& global, const TopicOptions& options) {
  Admin admin = connect(global);
  const TopicReport report = inspect_topic(admin, admin.describe_topic(options.topic));
  global.json ? print_line(to_json(report)) : print(to_text(report));
}

void alter_topic(const GlobalOptions& global, const TopicOptions& options) {
  const ConfigChanges changes{.set = by_name(options.settings), .reset = options.settings_to_reset};
  const bool changes_settings = !changes.set.empty() || !changes.reset.empty();
  if (!changes_settings && !options.partition_count) fail_usage("nothing to alter: give -c, --reset or -p");

  Admin admin = connect(global);
  const std::int32_t old_count = admin.describe_topic(options.topic).partition_count;
  const std::int32_t new_count = options.partition_count.value_or(old_count);
  if (new_count < old_count) {
    fail_command("topic {} has {} partitions, and cannot shrink to {}", quote(options.topic), old_count,
                 new_count);
  }

  // Growing cannot be undone, so it comes after what may be refused.
  if (changes_settings) {
    admin.incremental_alter_configs(options.topic, changes);
    if (!global.json) print(changed_settings_text(admin.describe_configs(options.topic), changes));
  }
  if (new_count > old_count) admin.create_partitions(options.topic, new_count);

  if (global.json) {
    print_line(to_json(inspect_topic(admin, admin.describe_topic(options.topic))));
  } else if (new_count > old_count) {
    print_line(fmt::format("Grew topic {} from {} to {} partitions. Keys may now map to other partitions.",
                           options.topic, old_count, new_count));
  } else if (options.partition_count) {
    print_line(fmt::format("Topic {} already has {}.", options.topic, counted(old_count, "partition")));
  }
}

void trim_topic(const GlobalOptions& global, const TopicOptions& options) {
  Admin admin = connect(global);
  const std::int32_t count = admin.describe_topic(options.topic).partition_count;
  const OffsetRanges ranges =
      look_up_ranges(admin, select_partitions(options.topic, count, options.partitions));
  if (options.before.kind == Position::Kind::kOffset && !is_time(options.before, ranges))
    refuse_offset_past_end(options.before.value, ranges);

  PartitionOffsets starts = resolve(admin, options.before, ranges);
  if (!options.dry_run) starts = admin.delete_records(starts);

  MoveReport report{.is_dry_run = options.dry_run};
  for (const auto& [where, start] : starts) report.moves.push_back({where, ranges.at(where).start, start});
  global.json ? print_line(to_json(report)) : print(to_text(report));
}

void delete_topic(const GlobalOptions& global, const TopicOptions& options) {
  Admin admin = connect(global);
  run_deletion(global, "topic", options.topic, options.if_exists, [&] { admin.delete_topic(options.topic); });
}

void create_view(const GlobalOptions& global, const ViewOptions& options) {
  const ViewDefinition wanted{options.source, options.match, options.lanes.value_or(1), options.tombstones};
  if (const auto settings = settings_of_view(wanted); !settings) throw UsageError(settings.error().message);
  Admin admin = connect(global);
  TopicListing view;
  const bool is_new = succeeds([&] { view = admin.create_view(options.name, wanted); },
                               ErrorCode::kTopicAlreadyExists, options.if_not_exists);
  if (!is_new) {
    view = admin.describe_view(options.name);
    const ViewDefinition& found = view.view.value();
    const bool is_same = found.source == wanted.source && found.lanes == wanted.lanes &&
                         found.tombstones == wanted.tombstones &&
                         std::ranges::is_permutation(found.match, wanted.match);
    if (!is_same) fail_command("view {} exists with another definition", quote(options.name));
  }
  if (global.json) return print_line(created_topic_json(view, is_new));
  print_line(fmt::format("{} view {} of topic {}: {}.", is_new ? "Created" : "Kept the existing", view.name,
                         options.source, counted(view.partition_count, "partition")));
}

void list_views(const GlobalOptions& global, const ViewOptions& /*options*/) {
  const std::vector<TopicListing> views = connect(global).list_views();
  global.json ? print_line(to_json(views)) : print(views_text(views));
}

void describe_view(const GlobalOptions& global, const ViewOptions& options) {
  Admin admin = connect(global);
  const TopicReport report = inspect_topic(admin, admin.describe_view(options.name));
  global.json ? print_line(to_json(report)) : print(to_text(report));
}

void delete_view(const GlobalOptions& global, const ViewOptions& options) {
  Admin admin = connect(global);
  run_deletion(global, "view", options.name, options.if_exists, [&] { admin.delete_view(options.name); });
}

}  // namespace baton::cli
