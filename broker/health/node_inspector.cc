#include "broker/health/node_inspector.h"

#include <filesystem>

#include "base/text.h"

namespace baton::broker {

NodeReport NodeInspector::inspect() const {
  NodeReport report{.disk = dependencies_.disks.report()};
  if (auto problem = etcd_.problem()) report.problems.push_back(std::move(*problem));
  inspect_disk(report);
  inspect_followers(report);
  inspect_leaders(report);
  inspect_certificates(report);
  return report;
}

Status NodeInspector::check_ready() const {
  const auto unready = [this](std::string_view why) {
    return fail(ErrorCode::kBrokerNotAvailable, "node {} {}", self_, why);
  };
  BATON_TRY(dependencies_.registration.check_informed());
  const auto roster = dependencies_.metadata.catalog.roster();
  if (!roster->is_serving(self_)) return unready("is leaving the cluster, or has lost its lease");
  if (!roster->is_reachable(self_)) return unready("cannot be reached by the other nodes");
  for (const TopicPtr& topic : dependencies_.metadata.catalog.stored_topics()) {
    for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
      // Without a leader there is nothing to catch up with, and the node that is missing may be waiting its
      // turn.
      const PartitionState& state = topic->partition(index);
      if (has_node(state.replicas, self_) && !state.is_in_sync(dependencies_.self.replica) &&
          roster->working_leader(state) != kNoNode)
        return unready("is still catching up with other nodes");
    }
  }
  return {};
}

void NodeInspector::inspect_leaders(NodeReport& report) const {
  std::size_t count = 0;
  std::string example;
  for (const auto& topic : dependencies_.replicas.partitions().topics()) {
    for (const auto& partition : *topic->partitions) {
      if (topic->info->partition(partition->index()).leader != self_) continue;
      const Status commits = partition->as_leader(kNoEpoch, &LeaderRole::check_commits);
      if (commits) continue;
      report.blocked[topic->info->name].insert(partition->index());
      if (count++ == 0) example = fmt::format("{}: {}", partition->name(), commits.error().message);
    }
  }
  if (count == 0) return;
  report.problems.push_back(
      Problem::of(Problem::kCommitsBlocked, self_,
                  fmt::format("partitions in which it cannot commit: {}, such as {}", count, example),
                  "mend the other problems first; then read this node's log and its followers'"));
}

void NodeInspector::inspect_followers(NodeReport& report) const {
  for (const auto& [leader, failure] : dependencies_.replicas.failing_links()) {
    report.lost_leaders.push_back(leader);
    report.problems.push_back(Problem::of(
        Problem::kReplicationFailing, self_,
        fmt::format("it cannot copy from node {}: {}", leader, failure.message),
        fmt::format("check that node {} runs, and that both have the same secret and can reach each other",
                    leader)));
  }
}

void NodeInspector::inspect_disk(NodeReport& report) const {
  // Less than one batch of the usual largest size.
  constexpr std::uintmax_t kFullBelowBytes = 1 << 20;
  std::error_code failure;
  const std::uintmax_t available = std::filesystem::space(dependencies_.settings.data_dir, failure).available;
  if (!failure && available < kFullBelowBytes) {
    report.problems.push_back(
        Problem::of(Problem::kDiskFull, self_, "its disk is full",
                    "enlarge the volume, or run `baton topic trim` or `baton topic delete`"));
  }
  if (report.disk.damage.empty()) return;
  const auto lost = std::ranges::find(report.disk.damage, true, &DamagedRange::is_lost);
  report.problems.push_back(Problem::of(
      Problem::kRecordsDamaged, self_,
      fmt::format("ranges of damaged records: {}", report.disk.damaged_count),
      lost == report.disk.damage.end()
          ? "start every node that holds them, so that they can be repaired"
          : fmt::format(
                "no replica has some of them; to give those up, run `baton cluster accept-loss {} {}`",
                lost->where.topic, lost->where.partition)));
}

void NodeInspector::inspect_certificates(NodeReport& report) const {
  for (const auto& source : dependencies_.settings.security.tls_sources()) {
    for (const TlsSource::Certificate& certificate : source->certificates()) {
      if (const Status lasts = certificate.check_lasts(wall_now()); !lasts) {
        report.problems.push_back(Problem::of(Problem::kCertificateExpiring, self_, lasts.error().message,
                                              "replace the file; the node then loads it by itself"));
      }
    }
  }
}

}  // namespace baton::broker
