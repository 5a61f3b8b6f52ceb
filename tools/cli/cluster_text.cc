#include "tools/cli/cluster_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

#include "base/text.h"
#include "tools/cli/table.h"
#include "tools/cli/text_output.h"

namespace baton::cli {
namespace {

using enum Align;

constexpr std::int64_t kMaxRows = 20;

struct Unit {
  std::string_view name;
  std::uint64_t bytes;
};
constexpr std::array<Unit, 4> kByteUnits{{{"GiB", 1U << 30}, {"MiB", 1U << 20}, {"KiB", 1U << 10}, {"B", 1}}};

std::string rate_text(std::uint64_t bytes_per_second) {
  if (bytes_per_second == 0) return "without a limit";
  const Unit& unit =
      *std::ranges::find_if(kByteUnits, [&](const Unit& each) { return bytes_per_second % each.bytes == 0; });
  return fmt::format("at up to {} {}/s from each node", bytes_per_second / unit.bytes, unit.name);
}

std::string rows_left_out(std::int64_t total) {
  return total > kMaxRows ? fmt::format("... and {} more\n", total - kMaxRows) : "";
}

std::string nodes_table(const ClusterStatus& status) {
  Table table(
      {{"NODE", kRight}, {"ADDRESS"}, {"REPLICAS", kRight}, {"LEADERS", kRight}, {"VERSION"}, {"STATE"}});
  for (const NodeStatus& node : status.nodes) {
    std::vector<std::string> state{std::string(to_string(node.state))};
    if (node.id == status.controller) state.emplace_back("controller");
    if (node.draining) state.emplace_back(node.replica_count > 0 ? "draining" : "drained");
    table.add_row({std::to_string(node.id), node.address, std::to_string(node.replica_count),
                   std::to_string(node.leader_count), node.version, joined(state)});
  }
  return table.render();
}

// Only while an upgrade is unfinished.
std::string upgrade_note(const ClusterStatus& status) {
  const auto is_ahead = [&](const NodeStatus& node) { return node.feature_level > status.feature_level; };
  if (std::ranges::none_of(status.nodes, is_ahead)) return "";
  return fmt::format("The feature level stays at {} until every node has been upgraded.\n",
                     status.feature_level);
}

std::string partition_counts(const ClusterStatus& status) {
  const std::string all = counted(status.partition_count, "partition");
  if (status.unsettled_count == 0) return all + ", all writable and in sync.\n";
  return fmt::format("{}: {} offline, {} unwritable, {} under-replicated, {} moving{}.\n", all,
                     status.offline_count, status.unwritable_count, status.under_replicated_count,
                     status.moving_count,
                     status.moving_count > 0 ? " " + rate_text(status.move_bytes_per_second) : "");
}

std::string_view trouble_of(const PartitionStatus& partition) {
  if (partition.leader == kNoNode) return "offline";
  if (!partition.writable) return "unwritable";
  return partition.in_sync_replicas.size() < partition.replicas.size() ? "under-replicated" : "moving";
}

std::string unsettled_table(const ClusterStatus& status) {
  Table table({{"TOPIC"},
               {"PARTITION", kRight},
               {"LEADER", kRight},
               {"REPLICAS"},
               {"IN-SYNC"},
               {"MOVING-TO"},
               {"STATE"}});
  for (const PartitionStatus& row : status.unsettled | std::views::take(kMaxRows)) {
    table.add_row({row.where.topic, std::to_string(row.where.partition), node_cell(row.leader),
                   nodes_cell(row.replicas), nodes_cell(row.in_sync_replicas), nodes_cell(row.target),
                   std::string(trouble_of(row))});
  }
  return table.render() + rows_left_out(status.unsettled_count);
}

}  // namespace

std::string to_text(const ClusterStatus& status) {
  std::string text = fmt::format("Cluster {}: {} of {} serving{}\n\n{}\n{}", printable(status.cluster_id),
                                 std::ranges::count(status.nodes, NodeState::kServing, &NodeStatus::state),
                                 counted(std::ssize(status.nodes), "node"),
                                 status.controller == kNoNode ? ", no controller" : "", nodes_table(status),
                                 partition_counts(status));
  text += upgrade_note(status);
  if (status.unsettled_count > 0) text += "\n" + unsettled_table(status);
  return text;
}

std::string to_text(const PlanReport& report) {
  const MovePlan& plan = report.plan;
  if (plan.moves.empty()) return "No partition needs a new move.\n";
  Table table({{"TOPIC"}, {"PARTITION", kRight}, {"OLD"}, {"NEW"}});
  for (const PartitionMove& move : plan.moves | std::views::take(kMaxRows)) {
    table.add_row(
        {move.where.topic, std::to_string(move.where.partition), nodes_cell(move.from), nodes_cell(move.to)});
  }
  return fmt::format("{}{}\n{} to move, {} to copy, {} to change.\n{}", table.render(),
                     rows_left_out(plan.move_count + plan.leader_change_count),
                     counted(plan.move_count, "partition"), counted(plan.copy_count, "replica"),
                     counted(plan.leader_change_count, "preferred leader"),
                     report.is_dry_run ? kDryRunNote : "");
}

std::string progress_text(const ClusterStatus& status, std::int64_t total) {
  std::vector<std::string> parts{
      fmt::format("{} of {} moved", total - status.moving_count, counted(total, "partition"))};
  if (status.moving_count == 0) return parts.front();
  for (const NodeStatus& node : status.nodes) {
    if (node.state == NodeState::kDown && node.replica_count > 0)
      parts.push_back(fmt::format("node {} is down", node.id));
  }
  if (status.offline_count > 0) parts.push_back(fmt::format("{} offline", status.offline_count));
  return joined(parts);
}

std::optional<std::uint64_t> parse_bytes(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<std::int64_t> count = parse_integer(text.substr(0, digits));
  const std::string_view suffix = digits < text.size() ? text.substr(digits) : "B";
  const auto unit = std::ranges::find_if(kByteUnits, [&](const Unit& each) {
    return equals_ignoring_case(suffix, each.name) || equals_ignoring_case(suffix, each.name.substr(0, 1));
  });
  if (!count || unit == kByteUnits.end()) return std::nullopt;
  const auto value = static_cast<std::uint64_t>(*count);
  if (value > std::numeric_limits<std::int64_t>::max() / unit->bytes) return std::nullopt;
  return value * unit->bytes;
}

}  // namespace baton::cli
