#include <algorithm>

#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/cli/stop_signal.h"
#include "tools/cli/table.h"
#include "tools/cli/text_output.h"

namespace baton::cli {
namespace {

constexpr Millis kProgressInterval{500};

// Nothing while no node can tell, or the one that answers has yet to hear of the plan.
std::optional<ClusterStatus> status_since(Admin& admin, const MovePlan& plan) {
  try {
    ClusterStatus status = admin.cluster_status();
    if (status.revision >= plan.revision) return status;
  } catch (const Error& error) {
    if (!is_transient(error)) throw;
    print_warning(error.what());
  }
  return std::nullopt;
}

// Whether every partition that is still moving waits at records that its leader has lost.
bool is_held_up_by_loss(const ClusterStatus& status) {
  const auto is_held_up = [&](const PartitionStatus& partition) {
    const auto leader = std::ranges::find(status.nodes, partition.leader, &NodeStatus::id);
    return !partition.target.empty() && leader != status.nodes.end() && leader->disk &&
           std::ranges::any_of(leader->disk->damage, [&](const DamagedRange& range) {
             return range.lost && range.where == partition.where;
           });
  };
  return std::ranges::count_if(status.unsettled, is_held_up) == status.moving_count;
}

// Reports progress until nothing is moving, and returns the status then. Nothing if it was told to stop.
std::optional<ClusterStatus> follow_moves(const GlobalOptions& global, Admin& admin, const MovePlan& plan) {
  catch_stop_signals();
  std::int64_t total = plan.move_count;
  std::string last_line;
  do {
    const std::optional<ClusterStatus> status = status_since(admin, plan);
    if (!status) continue;
    // Earlier moves may still be under way.
    total = std::max(total, status->moving_count);
    const std::string line = progress_text(*status, total);
    if (total > 0 && std::exchange(last_line, line) != line) print_progress(line);
    if (status->moving_count == 0) return status;
    if (!is_held_up_by_loss(*status)) continue;
    if (!global.json) print("\n" + damage_text(*status));
    fail_command("{} cannot be copied past lost records; the moves go on after `baton cluster accept-loss`",
                 counted(status->moving_count, "partition"));
  } while (wait_for(-1, 0, kProgressInterval) == Wait::kTimedOut);
  return std::nullopt;
}

// Prints the plan and waits for it, as the options say. Returns the status at its end, if it waited.
std::optional<ClusterStatus> see_through(const GlobalOptions& global, const ClusterOptions& options,
                                         Admin& admin, const MovePlan& plan) {
  const PlanReport report{plan, options.moves.dry_run};
  global.json ? print_line(to_json(report)) : print(to_text(report));
  if (options.moves.dry_run || options.no_wait) return std::nullopt;
  std::optional<ClusterStatus> status = follow_moves(global, admin, plan);
  if (!status) {
    fail_command(
        "stopped waiting, but the moves go on: `baton cluster status` shows them, and `baton cluster balance "
        "--cancel` ends them");
  }
  return status;
}

void check_health(const ClusterStatus& status, std::int32_t min_nodes) {
  const std::int64_t serving = std::ranges::count(status.nodes, NodeState::kServing, &NodeStatus::state);
  if (serving < min_nodes) fail_command("only {} of the {} nodes required are serving", serving, min_nodes);
  if (status.unwritable_count > 0) {
    fail_command("{} cannot be written to", counted(status.unwritable_count, "partition"));
  }
}

}  // namespace

void show_cluster(const GlobalOptions& global, const ClusterOptions& options) {
  const ClusterStatus status = connect(global).cluster_status();
  global.json ? print_line(to_json(status)) : print(to_text(status));
  if (options.check || options.min_nodes) check_health(status, options.min_nodes.value_or(1));
}

void drain_node(const GlobalOptions& global, const ClusterOptions& options) {
  const NodeId node = options.node.value();
  Admin admin = connect(global);
  if (options.undo) {
    admin.undrain_node(node);
    if (global.json) return print_line(flat_json({{"node", node}, {"draining", false}}));
    return print_line(
        fmt::format("Node {} may have replicas again. `baton cluster balance` gives it its share.", node));
  }

  const auto status = see_through(global, options, admin, admin.drain_node(node, options.moves));
  if (!status) return;
  const auto drained = std::ranges::find(status->nodes, node, &NodeStatus::id);
  if (drained != status->nodes.end() && drained->replica_count > 0) {
    fail_command("node {} still has {}, since the moves were cancelled or changed meanwhile", node,
                 counted(drained->replica_count, "replica"));
  }
  if (!global.json) print_line(fmt::format("Node {} holds no replicas, and can be stopped.", node));
}

void balance_cluster(const GlobalOptions& global, const ClusterOptions& options) {
  Admin admin = connect(global);
  MovePlan plan;
  if (options.cancel) {
    plan = admin.cancel_moves(options.moves.dry_run);
  } else if (options.replicas) {
    plan = admin.change_replica_count(options.topics, *options.replicas, options.moves);
  } else {
    plan = admin.balance(options.moves);
  }
  see_through(global, options, admin, plan);
}

void configure_cluster(const GlobalOptions& global, const ClusterOptions& options) {
  Admin admin = connect(global);
  const ConfigChanges changes{.set = by_name(options.settings), .reset = options.settings_to_reset};
  const bool has_changes = !changes.set.empty() || !changes.reset.empty();
  if (has_changes) admin.configure_cluster(changes);
  std::vector<ConfigEntry> settings = admin.describe_cluster_configs();
  if (global.json) return print_line(cluster_settings_json(settings));
  // A setting may have been changed under another of its names, so all that the cluster sets are shown.
  if (has_changes)
    std::erase_if(settings,
                  [](const ConfigEntry& each) { return each.source != ConfigEntry::Source::kCluster; });
  print(settings.empty() ? "Each node has its own settings.\n" : settings_text(settings));
}

}  // namespace baton::cli
