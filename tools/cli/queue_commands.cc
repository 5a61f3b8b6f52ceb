#include "base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/cli/queue_text.h"
#include "tools/cli/table.h"
#include "tools/cli/text_output.h"

namespace baton::cli {
namespace {

// Without changes it only shows the settings.
void configure(const GlobalOptions& global, const std::string& name, const NamedValues& set,
               const std::vector<std::string>& reset, bool is_queue) {
  Admin admin = connect(global);
  const ConfigChanges changes{.set = by_name(set), .reset = reset};
  const bool has_changes = !set.empty() || !reset.empty();
  if (has_changes) is_queue ? admin.configure_queue(name, changes) : admin.configure_group(name, changes);
  if (!has_changes && is_queue) admin.describe_queue(name);
  std::vector<ConfigEntry> settings = admin.describe_group_configs(name);
  if (global.json) return print_line(group_settings_json(name, settings));
  if (has_changes) return print(changed_settings_text(settings, changes));
  std::erase_if(settings, [is_queue](const ConfigEntry& setting) {
    return setting.source == ConfigEntry::Source::kDefault &&
           setting.name.starts_with("consumer.") == is_queue;
  });
  print(settings_text(settings));
}

void set_paused(const GlobalOptions& global, const std::string& queue, bool is_paused) {
  Admin admin = connect(global);
  is_paused ? admin.pause_queue(queue) : admin.resume_queue(queue);
  print_line(global.json ? flat_json({{"queue", queue}, {"paused", is_paused}})
                         : fmt::format("{} queue {}.", is_paused ? "Paused" : "Resumed", printable(queue)));
}

}  // namespace

void create_queue(const GlobalOptions& global, const QueueOptions& options) {
  NewQueue queue{options.name, options.topics, by_name(options.settings)};
  if (options.order &&
      queue.configs.try_emplace("share.order", *options.order).first->second != *options.order)
    fail_usage("--order and -c share.order disagree");
  Admin admin = connect(global);
  const bool is_new =
      succeeds([&] { admin.create_queue(queue); }, ErrorCode::kTopicAlreadyExists, options.if_not_exists);
  if (global.json) return print_line(flat_json({{"queue", options.name}, {"created", is_new}}));
  print_line(is_new ? fmt::format("Created queue {} on {}.", printable(options.name), joined(options.topics))
                    : fmt::format("Queue {} already exists.", printable(options.name)));
}

void list_queues(const GlobalOptions& global, const QueueOptions& /*options*/) {
  const std::vector<QueueListing> queues = connect(global).list_queues();
  global.json ? print_line(to_json(queues)) : print(to_text(queues, wall_now()));
}

void describe_queue(const GlobalOptions& global, const QueueOptions& options) {
  const QueueDescription queue = connect(global).describe_queue(options.name);
  global.json ? print_line(to_json(queue)) : print(to_text(queue, wall_now()));
}

void configure_queue(const GlobalOptions& global, const QueueOptions& options) {
  configure(global, options.name, options.settings, options.settings_to_reset, /*is_queue=*/true);
}

void configure_group(const GlobalOptions& global, const GroupOptions& options) {
  configure(global, options.group, options.settings, options.settings_to_reset, /*is_queue=*/false);
}

void seek_queue(const GlobalOptions& global, const QueueOptions& options) {
  Admin admin = connect(global);
  const QueueDescription queue = admin.describe_queue(options.name);
  std::vector<TopicPartition> partitions;
  for (const auto& [name, topic] :
       admin.describe_topics(options.topics.empty() ? queue.topics : options.topics))
    std::ranges::move(select_partitions(name, topic.partition_count, options.partitions),
                      std::back_inserter(partitions));
  const PartitionOffsets offsets = resolve(admin, options.to, look_up_ranges(admin, partitions));
  std::map<TopicPartition, std::optional<Offset>> starts;
  for (const QueuePartition& partition : queue.partitions) {
    if (partition.is_known) starts[partition.where] = partition.start_offset;
  }
  MoveReport report{.is_dry_run = options.dry_run};
  for (const auto& [where, offset] : offsets) report.moves.push_back({where, starts[where], offset});
  if (!options.dry_run) admin.seek_queue(options.name, offsets);
  global.json ? print_line(to_json(report)) : print(to_text(report));
}

void pause_queue(const GlobalOptions& global, const QueueOptions& options) {
  set_paused(global, options.name, true);
}

void resume_queue(const GlobalOptions& global, const QueueOptions& options) {
  set_paused(global, options.name, false);
}

void redrive_queue(const GlobalOptions& global, const QueueOptions& options) {
  const std::int64_t count = connect(global).redrive_queue(options.name);
  print_line(global.json ? flat_json({{"queue", options.name}, {"redriven", count}})
                         : fmt::format("Offering {} to queue {} again.", counted(count, "dead letter"),
                                       printable(options.name)));
}

void delete_queue(const GlobalOptions& global, const QueueOptions& options) {
  Admin admin = connect(global);
  const bool existed =
      succeeds([&] { admin.delete_queue(options.name); }, ErrorCode::kGroupIdNotFound, options.if_exists);
  if (global.json) return print_line(flat_json({{"queue", options.name}, {"deleted", existed}}));
  print_line(existed ? fmt::format("Deleted queue {}.", printable(options.name))
                     : fmt::format("There is no queue {}.", printable(options.name)));
}

}  // namespace baton::cli
