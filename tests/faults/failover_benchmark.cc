// How long writes stall when nodes die or restart, with the default settings of both the nodes and the SDK.
// It lives here for the fixtures, and is hidden from CTest: faults_tests '[failover]' or '[zones]'
#include <fmt/core.h>

#include "tests/faults/inspector.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

constexpr int kRounds = 3;

// Since the last call, and until every partition has taken a new record.
Millis longest_stall(Workload& workload) {
  const Instant now = steady_now();
  REQUIRE(eventually([&] { return workload.has_written_since(now); }));
  return workload.take_longest_wait();
}

class Bench {
 public:
  Bench()
      : cluster_({.settings = {{"offsets.topic.num.partitions", "50"}}}),
        inspector_(cluster_),
        workload_(
            {.brokers = cluster_.addresses(), .producers = 1, .consumers = 0, .send_interval = Millis(10)}) {
    longest_stall(workload_);
  }

  // Ends each node in turn, starts it again, and waits until it leads its partitions again.
  void cycle_nodes(std::string_view signal, void (BrokerProcess::*end)()) {
    for (NodeId id = 1; id <= cluster_.size(); ++id) {
      const bool is_controller = inspector_.controller() == id;
      (cluster_.node(id).*end)();
      const Millis leaving = longest_stall(workload_);
      cluster_.node(id).start();
      inspector_.await_whole();
      fmt::print("{} node {}{:13}  stall {:4} ms, on its return {:4} ms\n", signal, id,
                 is_controller ? " (controller)" : "", leaving.count(), longest_stall(workload_).count());
    }
  }

  History finish() {
    workload_.stop_producing();
    return workload_.history();
  }

 private:
  TestCluster cluster_;
  Inspector inspector_;
  Workload workload_;
};

TEST_CASE("failover benchmark", "[.][failover]") {
  Bench bench;
  for (int round = 0; round < kRounds; ++round) bench.cycle_nodes("SIGKILL", &BrokerProcess::kill);
  for (int round = 0; round < kRounds; ++round) bench.cycle_nodes("SIGTERM", &BrokerProcess::stop);
  const History history = bench.finish();
  fmt::print("{} sends acknowledged, {} failed\n", history.acknowledged.size(), history.errors.size());
  CHECK(history.errors == std::vector<std::string>{});
}

TEST_CASE("zone loss benchmark", "[.][zones]") {
  TestCluster cluster({.nodes = 6, .settings = {{"offsets.topic.num.partitions", "50"}}});
  const auto nodes_in = [](int zone) { return std::array{zone, zone + 3}; };
  for (const int zone : {1, 2, 3}) {
    for (const int id : nodes_in(zone)) {
      cluster.node(id).stop();
      cluster.node(id).options().settings["broker.rack"] = std::to_string(zone);
      cluster.node(id).start();
    }
  }
  Admin admin({.brokers = cluster.addresses()});
  admin.create_topic({.name = kTopic, .partitions = kPartitions});
  Workload workload(
      {.brokers = cluster.addresses(), .producers = 1, .consumers = 0, .send_interval = Millis(10)});
  const auto is_calm = [](const PartitionInfo& each) {
    return each.in_sync_replicas.size() == 3 && each.leader == each.replicas.front();
  };
  for (const int zone : {1, 2, 3, 1, 2, 3}) {
    REQUIRE(
        eventually([&] { return std::ranges::all_of(admin.describe_topic(kTopic).partitions, is_calm); }));
    longest_stall(workload);
    for (const int id : nodes_in(zone)) cluster.node(id).kill();
    fmt::print("zone {} killed: stall {} ms\n", zone, longest_stall(workload).count());
    for (const int id : nodes_in(zone)) cluster.node(id).start();
  }
  workload.stop_producing();
  CHECK(workload.history().errors == std::vector<std::string>{});
}

}  // namespace
}  // namespace baton::test
