#include <algorithm>
#include <utility>

#include "base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/cli/stop_signal.h"
#include "tools/cli/table.h"
#include "tools/cli/text_output.h"

namespace baton::cli {
namespace {

constexpr Millis kDiskPollInterval{250};
constexpr Millis kLongestStall = std::chrono::minutes(1);

// The sums over the serving nodes.
struct DiskTotals {
  explicit DiskTotals(const ClusterStatus& status) {
    for (const NodeStatus& node : status.nodes) {
      const bool is_listed = node.state == NodeState::kServing || node.state == NodeState::kUnreachable;
      if (!is_listed && node.replica_count > 0) absent.push_back(node.id);
      if (!is_listed) continue;
      if (!node.disk) silent.push_back(node.id);
      if (!node.disk) continue;
      is_scrubbing |= node.disk->scrubbing;
      scrubbed_bytes += node.disk->scrubbed_bytes;
      total_bytes += node.disk->total_bytes;
      if (node.disk->unreadable_count > 0) unreadable.push_back(node.id);
      repaired += node.disk->repaired_count;
      damaged += node.disk->damaged_count;
      pending += std::ranges::count(node.disk->damage, false, &DamagedRange::lost);
    }
  }

  // A repair that needs a node which is down would be awaited for ever.
  bool is_busy() const { return is_scrubbing || !silent.empty() || (pending > 0 && absent.empty()); }

  std::vector<NodeId> absent;
  std::vector<NodeId> silent;
  std::vector<NodeId> unreadable;
  bool is_scrubbing = false;
  std::uint64_t scrubbed_bytes = 0;
  std::uint64_t total_bytes = 0;
  std::int64_t repaired = 0;
  std::int64_t damaged = 0;
  std::int64_t pending = 0;
};

std::string scrub_progress(const DiskTotals& totals) {
  if (!totals.silent.empty()) return fmt::format("node {} does not answer", totals.silent.front());
  if (!totals.is_scrubbing) return fmt::format("repairing {}", counted(totals.pending, "range"));
  const std::uint64_t percent = 100 * totals.scrubbed_bytes / std::max<std::uint64_t>(totals.total_bytes, 1);
  return fmt::format("{}% checked", std::min<std::uint64_t>(percent, 99));
}

// Polls the status for as long as `progress` gives a line, and prints each new one.
ClusterStatus await_disks(Admin& admin, const std::function<std::string(const ClusterStatus&)>& progress) {
  catch_stop_signals();
  std::string last_line;
  do {
    ClusterStatus status = admin.cluster_status();
    const std::string line = progress(status);
    if (line.empty()) return status;
    if (std::exchange(last_line, line) != line) print_progress(line);
  } while (wait_for(-1, 0, kDiskPollInterval) == Wait::kTimedOut);
  fail_command("stopped waiting, but the nodes go on: `baton cluster status` shows what is damaged");
}

}  // namespace

void scrub_cluster(const GlobalOptions& global, const ClusterOptions& options) {
  Admin admin = connect(global);
  const DiskTotals before(admin.cluster_status());
  admin.scrub_cluster();
  if (options.no_wait)
    return print_line(global.json ? to_json(admin.cluster_status()) : "The scrub has begun.");

  std::int64_t repaired = before.repaired;
  Instant last_progress = steady_now();
  const ClusterStatus status = await_disks(admin, [&](const ClusterStatus& now) {
    const DiskTotals totals(now);
    if (std::exchange(repaired, totals.repaired) != totals.repaired || totals.is_scrubbing)
      last_progress = steady_now();
    return totals.is_busy() && steady_now() - last_progress < kLongestStall ? scrub_progress(totals) : "";
  });
  const DiskTotals after(status);
  if (global.json) {
    print_line(to_json(status));
  } else {
    print_line(fmt::format("Checked {} bytes, and repaired {}.", after.scrubbed_bytes,
                           counted(std::max<std::int64_t>(after.repaired - before.repaired, 0), "range")));
    print(damage_text(status));
  }
  if (after.damaged > 0) fail_command("damage remains in {}", counted(after.damaged, "range"));
  if (!after.unreadable.empty())
    fail_command("node {} cannot read some of its segments; its log says why", after.unreadable.front());
  if (!after.silent.empty()) fail_command("node {} does not answer", after.silent.front());
  if (!after.absent.empty())
    fail_command("node {} is not serving, and was not scrubbed", after.absent.front());
}

void accept_loss(const GlobalOptions& global, const ClusterOptions& options) {
  Admin admin = connect(global);
  const std::vector<DamagedRange> ranges =
      admin.accept_loss({options.topic, options.partition.value()}, options.force);
  const auto is_among_them = [&](const DamagedRange& left) {
    return std::ranges::any_of(ranges, [&](const DamagedRange& range) {
      return left.where == range.where && left.first_offset <= range.last_offset &&
             range.first_offset <= left.last_offset;
    });
  };
  await_disks(admin, [&](const ClusterStatus& status) {
    const auto busy = std::ranges::find_if(status.nodes, [&](const NodeStatus& node) {
      return node.disk && std::ranges::any_of(node.disk->damage, is_among_them);
    });
    return busy == status.nodes.end() ? "" : fmt::format("waiting for node {}", busy->id);
  });
  if (global.json) return print_line(to_json(ranges));
  for (const DamagedRange& range : ranges) {
    print_line(fmt::format("Gave up offsets {} to {} of {}/{}.", range.first_offset, range.last_offset,
                           printable(range.where.topic), range.where.partition));
  }
}

}  // namespace baton::cli
