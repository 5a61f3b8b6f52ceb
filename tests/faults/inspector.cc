#include "tests/faults/inspector.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "tests/support/catch.h"

namespace baton::test {

namespace fs = std::filesystem;

// The segments are at logs/TOPIC/TOPIC_ID/PARTITION/BASE_OFFSET.log.
NodeLogs read_logs(const fs::path& data_dir, std::string_view topic) {
  std::set<fs::path> segments;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(data_dir / "logs" / topic)) {
    std::error_code replaced;
    if (entry.path().extension() == ".log" && entry.file_size(replaced) > 0) segments.insert(entry.path());
  }
  NodeLogs logs;
  for (const fs::path& segment : segments) {
    const fs::path folder = segment.parent_path();
    std::ostringstream bytes;
    bytes << std::ifstream(segment, std::ios::binary).rdbuf();
    logs[{folder.parent_path().parent_path().filename(), std::stoi(folder.filename())}] += bytes.view();
  }
  return logs;
}

Inspector::Inspector(TestCluster& cluster, std::map<std::string, std::string> topic_settings)
    : cluster_(cluster), admin_({.brokers = cluster.addresses()}) {
  admin_.create_topic({.name = kTopic,
                       .partitions = kPartitions,
                       .replicas = cluster.size(),
                       .configs = std::move(topic_settings)});
  await_whole();
}

void Inspector::await_whole() {
  std::string flaw;
  if (!eventually([&] { return (flaw = find_flaw()).empty(); })) FAIL("the cluster is not whole: " << flaw);
}

Aftermath Inspector::conclude(Workload& workload) {
  await_whole();
  const Instant healed = steady_now();
  REQUIRE(eventually([&] { return workload.has_written_since(healed); }));
  REQUIRE(eventually([&] { return workload.has_committed_since(healed); }));
  workload.stop_producing();
  REQUIRE(eventually([&] { return workload.has_read(end_offsets()); }));
  workload.stop_consuming();
  await_whole();

  admin_.scrub_cluster();
  Aftermath aftermath;
  for (const auto& [where, commit] : admin_.list_consumer_group_offsets(kGroup)) {
    aftermath.committed[where.partition] = commit.offset;
  }
  // The group's last records may still be on their way. If the replicas never agree, the checker says where.
  std::ignore = eventually([&] {
    for (NodeId id = 1; id <= cluster_.size(); ++id) {
      aftermath.nodes[id] = read_logs(cluster_.node(id).data_dir(), kTopic);
      aftermath.nodes[id].merge(read_logs(cluster_.node(id).data_dir(), "__consumer_offsets"));
    }
    return std::ranges::all_of(aftermath.nodes,
                               [&](const auto& node) { return node.second == aftermath.nodes.at(1); });
  });
  return aftermath;
}

std::string Inspector::find_flaw() {
  try {
    for (const TopicListing& topic : admin_.list_topics()) {
      for (const PartitionInfo& info : admin_.describe_topic(topic.name).partitions) {
        if (std::ssize(info.in_sync_replicas) == cluster_.size() && info.leader == info.replicas.front())
          continue;
        return fmt::format("{}/{} has {} replicas in sync, and leader {}", topic.name, info.partition,
                           info.in_sync_replicas.size(), info.leader);
      }
    }
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

std::map<PartitionIndex, Offset> Inspector::end_offsets() {
  std::map<TopicPartition, OffsetSpec> latest;
  for (PartitionIndex partition = 0; partition < kPartitions; ++partition) {
    latest[{kTopic, partition}] = OffsetSpec::latest();
  }
  std::map<PartitionIndex, Offset> ends;
  for (const auto& [where, end] : admin_.list_offsets(latest)) ends[where.partition] = end.offset;
  return ends;
}

}  // namespace baton::test
