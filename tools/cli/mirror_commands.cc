#include <algorithm>

#include "tools/cli/commands.h"
#include "tools/cli/mirror_output.h"
#include "tools/cli/table.h"

namespace baton::cli {
namespace {

// Absent if the arguments name none.
std::optional<MirrorSource> source_in(const MirrorOptions& options) {
  const std::vector<std::string>& named = options.mirror.source.brokers;
  if (!options.properties) return named.empty() ? std::nullopt : std::optional(options.mirror.source);
  MirrorSource source;
  try {
    source = load_mirror_source(*options.properties);
  } catch (const Error& error) {
    fail_usage("--properties: {}", error.what());
  }
  if (!named.empty()) source.brokers = named;
  if (source.brokers.empty()) fail_usage("give --from, since the file has no bootstrap.servers");
  return source;
}

void change_mirror(const GlobalOptions& global, const std::string& name, const MirrorChanges& changes,
                   std::string_view done) {
  Admin admin = connect(global);
  admin.alter_mirror(name, changes);
  print_line(global.json ? to_json(std::vector{admin.describe_mirror(name)})
                         : fmt::format("{} mirror {}.", done, name));
}

}  // namespace

void create_mirror(const GlobalOptions& global, const MirrorOptions& options) {
  const std::optional<MirrorSource> source = source_in(options);
  if (!source) fail_usage("give --from, or --properties with bootstrap.servers");
  MirrorDefinition mirror = options.mirror;
  mirror.source = *source;
  mirror.bytes_per_second = options.rate.value_or(0);
  Admin admin = connect(global);
  const MirrorPlan plan = options.dry_run ? admin.plan_mirror(mirror) : admin.create_mirror(mirror);
  if (global.json) return print_line(to_json(plan));
  print(to_text(plan));
  if (!options.dry_run)
    print_line(fmt::format("Created mirror {0}. `baton mirror status {0}` shows its progress.", mirror.name));
}

void show_mirrors(const GlobalOptions& global, const MirrorOptions& options) {
  Admin admin = connect(global);
  const std::string& name = options.mirror.name;
  const std::vector<MirrorStatus> mirrors =
      name.empty() ? admin.list_mirrors() : std::vector{admin.describe_mirror(name)};
  if (global.json) return print_line(to_json(mirrors));
  if (mirrors.empty()) print_line("There are no mirrors.");
  for (const MirrorStatus& mirror : mirrors) print((&mirror == mirrors.data() ? "" : "\n") + to_text(mirror));
}

void alter_mirror(const GlobalOptions& global, const MirrorOptions& options) {
  const MirrorChanges changes{.bytes_per_second = options.rate, .source = source_in(options)};
  if (!changes.bytes_per_second && !changes.source) fail_usage("give --rate, --from or --properties");
  change_mirror(global, options.mirror.name, changes, "Changed");
}

void pause_mirror(const GlobalOptions& global, const MirrorOptions& options) {
  change_mirror(global, options.mirror.name, {.paused = true}, "Paused");
}

void resume_mirror(const GlobalOptions& global, const MirrorOptions& options) {
  change_mirror(global, options.mirror.name, {.paused = false}, "Resumed");
}

void promote_mirror(const GlobalOptions& global, const MirrorOptions& options) {
  constexpr Millis kProgressInterval{3000};
  Instant next_progress = steady_now() + kProgressInterval;
  const auto show_progress = [&](const std::vector<MirroredTopic>& topics) {
    const MirroredTopic& waiting =
        *std::ranges::find(topics, MirroredState::kPromoting, &MirroredTopic::state);
    if (steady_now() < next_progress || waiting.problem.empty()) return;
    print_progress("waiting: " + waiting.problem);
    next_progress = steady_now() + kProgressInterval;
  };
  const std::vector<MirroredTopic> topics =
      connect(global).promote_mirror(options.mirror.name, options.promotion, show_progress);
  print(global.json ? to_json(topics) + "\n" : to_text(topics));
  const auto refused =
      std::ssize(topics) - std::ranges::count(topics, MirroredState::kPromoted, &MirroredTopic::state);
  if (refused > 0) fail_command("{} could not be promoted", counted(refused, "topic"));
}

void delete_mirror(const GlobalOptions& global, const MirrorOptions& options) {
  Admin admin = connect(global);
  const MirrorStatus deleted = admin.describe_mirror(options.mirror.name);
  admin.delete_mirror(options.mirror.name);
  print_line(global.json ? to_json(std::vector{deleted})
                         : fmt::format("Deleted mirror {}.", options.mirror.name));
}

}  // namespace baton::cli
