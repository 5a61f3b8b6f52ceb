#include "broker/monitor/readings.h"

#include <unistd.h>
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/text.h"
#include "broker/health/assessment.h"

namespace baton::broker {
namespace {

using metrics::Reading;
using Readings = std::vector<Reading>;

void add_gauge(Readings& readings, std::string name, std::string help, auto value) {
  readings.push_back({std::move(name), std::move(help), {{static_cast<double>(value)}}});
}

void add_topics(Readings& readings, const PartitionTable& partitions) {
  const auto topics = partitions.topics();
  const auto add = [&](Reading reading, const auto& value_of) {
    for (const auto& topic : topics) {
      std::uint64_t sum = 0;
      for (const auto& partition : *topic->partitions) sum += value_of(*partition);
      reading.samples.push_back({static_cast<double>(sum), {{"topic", topic->info->name}}});
    }
    readings.push_back(std::move(reading));
  };
  constexpr auto kCounter = Reading::Kind::kCounter;
  add({"baton_produced_records_total", "Records that this node has appended as a leader.", {}, kCounter},
      [](Partition& each) { return each.traffic().records_in.load(); });
  add({"baton_produced_bytes_total", "The bytes of their batches.", {}, kCounter},
      [](Partition& each) { return each.traffic().bytes_in.load(); });
  add({"baton_fetched_bytes_total",
       "Bytes of batches that consumers have read here. A view counts as its source.",
       {},
       kCounter},
      [](Partition& each) { return each.traffic().bytes_out.load(); });
  add({"baton_log_size_bytes", "The size of this node's segment files."},
      [](Partition& each) { return each.log().size_bytes(); });
}

void add_open_transactions(Readings& readings, const PartitionTable& partitions) {
  Reading ages{"baton_oldest_open_transaction_seconds",
               "The age of the oldest open transaction in the partitions that this node leads."};
  for (const auto& topic : partitions.topics()) {
    std::optional<TimestampMs> oldest;
    for (const auto& partition : *topic->partitions) {
      const auto open = partition->log().oldest_open_transaction();
      if (open && partition->role().duty == Partition::Duty::kLead)
        oldest = std::min(open->start_time, oldest.value_or(open->start_time));
    }
    if (!oldest) continue;
    const auto age_ms = static_cast<double>(std::max<TimestampMs>(wall_now() - *oldest, 0));
    ages.samples.push_back({age_ms / 1000, {{"topic", topic->info->name}}});
  }
  readings.push_back(std::move(ages));
}

void add_groups(Readings& readings, const LagMonitor& lag) {
  Reading members{"baton_group_members", "Members of each group that this node coordinates."};
  Reading records{"baton_group_lag_records", "Records that the group has yet to commit."};
  Reading seconds{"baton_group_lag_seconds", "The age of the oldest of those records."};
  Reading unknown{"baton_group_lag_unknown", "1 if some of the group's lag cannot be measured now."};
  for (const auto& [group, standing] : lag.standings()) {
    unknown.samples.push_back({standing.is_complete ? 0.0 : 1.0, {{"group", group}}});
    members.samples.push_back({static_cast<double>(standing.member_count), {{"group", group}}});
    for (const auto& [topic, sample] : standing.topics) {
      const metrics::Labels labels{{"group", group}, {"topic", topic}};
      records.samples.push_back({static_cast<double>(sample.records), labels});
      seconds.samples.push_back({std::chrono::duration<double>(sample.delay).count(), labels});
    }
  }
  for (Reading* reading : {&members, &records, &seconds, &unknown}) readings.push_back(std::move(*reading));
}

void add_queues(Readings& readings, const QueueReports& queues) {
  constexpr auto kCounter = Reading::Kind::kCounter;
  Reading jobs{"baton_queue_jobs", "The unfinished jobs in the partitions that this node leads, by state."};
  Reading age{"baton_queue_oldest_job_seconds", "The age of the oldest of them."};
  Reading dead{"baton_queue_dead_letters", "Dead letters of those partitions that have not been redriven."};
  Reading accepted{"baton_queue_accepted_jobs_total", "Their jobs that workers have accepted.", {}, kCounter};
  Reading removed{
      "baton_queue_removed_jobs_total", "Their jobs whose records were deleted first.", {}, kCounter};
  Reading stalled{"baton_queue_stalled_partitions",
                  "Those that have no job to hand out and can track no more."};
  Reading troubled{"baton_queue_failing_partitions",
                   "Those that cannot load, read jobs or store dead letters."};
  for (const auto& [name, report] : queues) {
    if (report.partitions.empty()) continue;
    JobCounts total;
    for (const QueuePartitionReport& partition : report.partitions) total += partition.counts;
    const auto add = [&name](Reading& reading, auto value) {
      reading.samples.push_back({static_cast<double>(value), {{"queue", name}}});
    };
    for (const auto& [state, count] : {std::pair("waiting", total.waiting),
                                       {"held", total.held},
                                       {"retrying", total.retrying},
                                       {"failed", total.failed}}) {
      add(jobs, count);
      jobs.samples.back().labels["state"] = state;
    }
    add(age,
        static_cast<double>(std::max<TimestampMs>(total.oldest ? wall_now() - *total.oldest : 0, 0)) / 1000);
    add(dead, total.dead);
    add(accepted, total.accepted);
    add(removed, total.removed);
    add(stalled, std::ranges::count_if(report.partitions, &QueuePartitionReport::is_stalled));
    add(troubled, std::ranges::count_if(report.partitions, [](const auto& each) {
          return !each.status || !each.problem.empty();
        }));
  }
  for (Reading* reading : {&jobs, &age, &dead, &accepted, &removed, &stalled, &troubled})
    readings.push_back(std::move(*reading));
}

void add_cluster(Readings& readings, const ClusterHealth& health, NodeId self) {
  const Roster& roster = *health.roster;
  const auto serving = std::ranges::count_if(roster.nodes, [&](const auto& node) {
    return roster.is_serving(node.first) && !health.is_unreachable(node.first);
  });
  const NodeLoad load = health.loads.contains(self) ? health.loads.at(self) : NodeLoad{};
  add_gauge(readings, "baton_controller", "1 on the controller.", roster.controller == self);
  add_gauge(readings, "baton_node_replicas", "Replicas that this node holds.", load.replicas);
  add_gauge(readings, "baton_node_leaders", "Partitions that this node leads.", load.leaders);
  add_gauge(readings, "baton_cluster_serving_nodes", "Nodes that serve.", serving);
  add_gauge(readings, "baton_cluster_partitions", "Stored partitions.", health.partitions);
  add_gauge(readings, "baton_cluster_offline_partitions", "Partitions without a leader.", health.offline);
  add_gauge(readings, "baton_cluster_unwritable_partitions", "Partitions that refuse writes with acks=all.",
            health.unwritable);
  add_gauge(readings, "baton_cluster_under_replicated_partitions",
            "Partitions with a replica that is down or behind.", health.under_replicated);
  add_gauge(readings, "baton_cluster_moving_partitions", "Partitions that are being given other nodes.",
            health.moving);
  Reading problems{"baton_cluster_problems", "1 for each problem that `baton cluster status` lists."};
  std::set<metrics::Labels> listed;
  for (const Problem& problem : health.problems)
    listed.insert(
        {{"kind", problem.kind}, {"node", problem.node == kNoNode ? "" : std::to_string(problem.node)}});
  for (const metrics::Labels& labels : listed) problems.samples.push_back({1, labels});
  readings.push_back(std::move(problems));
}

void add_disk(Readings& readings, const std::string& folder) {
  std::error_code failure;
  const std::filesystem::space_info space = std::filesystem::space(folder, failure);
  if (failure) return;
  add_gauge(readings, "baton_disk_size_bytes", "The size of the data folder's volume.", space.capacity);
  add_gauge(readings, "baton_disk_free_bytes", "What this node may still use of it.", space.available);
}

void add_damage(Readings& readings, const DiskReport& disk) {
  add_gauge(readings, "baton_damaged_ranges", "Ranges of offsets that are damaged on this node.",
            disk.damaged_count);
  readings.push_back({"baton_repaired_ranges_total",
                      "Ranges that this node has repaired from other replicas.",
                      {{static_cast<double>(disk.repaired_count)}},
                      Reading::Kind::kCounter});
  add_gauge(readings, "baton_last_scrub_timestamp_seconds", "When this node last finished a scrub, or 0.",
            std::max<TimestampMs>(disk.scrub.last_completed, 0) / 1000);
}

void add_process(Readings& readings, const SecuritySettings& security, const Budget& memory) {
  readings.push_back({"baton_build_info", "Always 1.", {{1, {{"version", NodeRelease::current().version}}}}});
  add_gauge(readings, "baton_memory_budget_bytes", "What requests and responses may take.", memory.limit());
  add_gauge(readings, "baton_memory_budget_used_bytes", "What they take now.", memory.used());
  std::int64_t all_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  add_gauge(readings, "process_resident_memory_bytes", "The memory that the process has in use.",
            resident_pages * sysconf(_SC_PAGESIZE));

  std::map<std::string, TimestampMs> expiries;
  for (const auto& source : security.tls_sources()) {
    for (const TlsSource::Certificate& certificate : source->certificates())
      expiries[printable(certificate.path)] = certificate.validity.until;
  }
  Reading expiry{"baton_certificate_expiry_timestamp_seconds", "When each certificate in use expires."};
  for (const auto& [file, time] : expiries)
    expiry.samples.push_back({static_cast<double>(time) / 1000, {{"file", file}}});
  readings.push_back(std::move(expiry));
}

}  // namespace

Readings take_readings(const NodeSettings& settings, const ClusterHealth& health,
                       const PartitionTable& partitions, const LagMonitor& lag, const QueueReports& queues,
                       const Budget& memory) {
  Readings readings;
  add_topics(readings, partitions);
  add_open_transactions(readings, partitions);
  add_groups(readings, lag);
  add_queues(readings, queues);
  add_cluster(readings, health, settings.node_id);
  add_disk(readings, settings.data_dir);
  if (const NodeReport* own = health.report_of(settings.node_id)) add_damage(readings, own->disk);
  add_process(readings, settings.security, memory);
  return readings;
}

}  // namespace baton::broker
