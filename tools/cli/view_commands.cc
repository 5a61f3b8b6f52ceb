#include "tools/cli/view_commands.h"

#include "base/text.h"
#include "proto/view_settings.h"
#include "tools/cli/json_output.h"
#include "tools/cli/table.h"
#include "tools/cli/text_output.h"
#include "tools/cli/topic_commands.h"

namespace baton::cli {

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
