// Draining and balancing a real cluster.
#include <algorithm>
#include <filesystem>

#include "tests/cluster_clients/support.h"

namespace baton::test::clients {
namespace {

namespace fs = std::filesystem;

// Of a topic's segments on a node, whose files may come and go meanwhile.
std::uintmax_t stored_bytes(const BrokerProcess& node, const std::string& topic) {
  for (;;) {
    try {
      const fs::path folder = node.data_dir() / "logs" / topic;
      std::uintmax_t bytes = 0;
      if (!fs::exists(folder)) return bytes;
      for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        if (entry.path().extension() == ".log") bytes += entry.file_size();
      }
      return bytes;
    } catch (const fs::filesystem_error& error) {
      if (error.code() != std::errc::no_such_file_or_directory) throw;
    }
  }
}

std::vector<std::int64_t> replica_counts(Admin& admin) {
  std::vector<std::int64_t> counts;
  for (const NodeStatus& node : admin.cluster_status().nodes) counts.push_back(node.replica_count);
  return counts;
}

TEST_CASE("A single node reports its status and refuses moves that have nowhere to go") {
  BrokerProcess broker({.settings = {{"offsets.topic.num.partitions", "3"}}});
  admin_at({broker.address()}).create_topic({.name = "orders", .partitions = 2});
  const auto baton = [&](Arguments arguments) {
    arguments.insert(arguments.begin(), "cluster");
    return run_baton(broker.address(), std::move(arguments));
  };
  const auto refuses = [&](int exit_code, const Arguments& arguments, std::string_view cause) {
    const Outcome outcome = baton(arguments);
    CAPTURE(arguments, outcome.err);
    CHECK(outcome.exit_code == exit_code);
    CHECK(contains(outcome.err, cause));
  };

  const Outcome status = baton({"status", "--check"});
  CHECK(status.exit_code == 0);
  CHECK(contains(status.out,
                 "5        5  0.2.0    serving, controller\n\n5 partitions, all writable and in sync.\n"));
  CHECK(baton({"balance"}).out == "No partition needs a new move.\n");
  CHECK(json_at(baton({"status", "--json"}).out, "/move_bytes_per_second") == "52428800");
  CHECK(baton({"balance", "--rate", "3KiB"}).exit_code == 0);
  CHECK(json_at(baton({"status", "--json"}).out, "/move_bytes_per_second") == "3072");

  refuses(1, {"status", "--min-nodes", "2"}, "only 1 of the 2 nodes");
  refuses(1, {"drain", "1"}, "nowhere to go");
  refuses(1, {"drain", "7"}, "no node 7");
  refuses(1, {"drain", "7", "--undo"}, "no node 7");
  refuses(1, {"balance", "--replicas", "2"}, "cannot keep 2 replicas of topic 'orders'");
  refuses(1, {"balance", "--replicas", "1", "--topic", "absent"}, "topic 'absent' does not exist");
  refuses(1, {"balance", "--replicas", "1", "--topic", "__consumer_offsets"}, "only Baton changes it");
  refuses(2, {"balance", "--topic", "orders"}, "--replicas");
  refuses(2, {"balance", "--cancel", "--replicas", "1"}, "excludes");
  for (const char* rate : {"", "fast", "1.5M", "5X", "99999999999999G"}) {
    refuses(2, {"balance", "--rate", rate}, "is not a number of bytes");
  }
  CHECK(json_at(baton({"status", "--json"}).out, "/nodes/0/draining") == "false");
}

TEST_CASE("Replicas move to a fourth node and off a live and a dead one while clients lose nothing") {
  TestCluster cluster({.settings = {{"leader.imbalance.check.interval.seconds", "1"}}});
  Admin admin = admin_at({cluster.node(3).address()});
  await_calm(admin, 3);
  admin.create_topic({.name = "orders", .partitions = 5});
  Traffic traffic({cluster.node(1).address()}, "orders", 5);
  traffic.await_progress();
  CHECK(error_from([&] { admin.drain_node(1); }).code() == ErrorCode::kInvalidReplicationFactor);
  CHECK(admin.balance({.dry_run = true}).copy_count == 0);

  const std::string fourth = cluster.add_node().address();
  const std::string dry_run = run_baton(fourth, {"cluster", "balance", "--dry-run", "--json"}).out;
  CHECK(json_at(dry_run, "/copy_count") == "6");
  CHECK(replica_counts(admin).at(0) == 8);
  const Outcome balanced = run_baton(fourth, {"cluster", "balance"});
  CHECK(contains(balanced.out, "6 partitions to move, 6 replicas to copy"));
  CHECK(contains(balanced.err, "6 of 6 partitions moved"));
  await_calm(admin, 4);
  CHECK(replica_counts(admin) == std::vector<std::int64_t>{6, 6, 6, 6});
  for (const NodeStatus& node : admin.cluster_status().nodes) CHECK(node.leader_count == 2);
  CHECK(admin.balance().moves.empty());
  traffic.await_progress();

  CHECK(stored_bytes(cluster.node(1), "orders") > 0);
  const Outcome drained = run_baton(cluster.node(1).address(), {"cluster", "drain", "1", "--rate", "0"});
  CHECK(contains(drained.out, "Node 1 holds no replicas"));
  CHECK(eventually([&] { return stored_bytes(cluster.node(1), "orders") == 0; }));
  admin.create_topic({.name = "later", .partitions = 4});
  await_calm(admin, 4);
  CHECK(replica_counts(admin) == std::vector<std::int64_t>{0, 12, 12, 12});
  CHECK(admin.balance().copy_count == 0);
  traffic.await_progress();

  CHECK(run_baton(fourth, {"cluster", "drain", "1", "--undo"}).exit_code == 0);
  cluster.node(2).kill();
  CHECK(admin.drain_node(2).copy_count == 12);
  await_calm(admin, 3);
  CHECK(replica_counts(admin) == std::vector<std::int64_t>{12, 12, 12});
  CHECK(eventually(
      [&] { return contains(run_baton(fourth, {"cluster", "status"}).out, "3 of 3 nodes serving"); }));

  CHECK(error_from([&] { admin.change_replica_count({"orders"}, 4); }).code() ==
        ErrorCode::kInvalidReplicationFactor);
  for (const std::int32_t replicas : {2, 3}) {
    admin.change_replica_count({"orders"}, replicas);
    await_calm(admin, 3);
    CHECK(admin.describe_topic("orders").replica_count == replicas);
    traffic.await_progress();
  }
  traffic.finish();
}

TEST_CASE("Moves keep to their rate and outlast an interrupted command and can be cancelled or sped up") {
  constexpr std::size_t kRecordBytes = 64 << 10;
  constexpr std::uintmax_t kTopicBytes = 16 << 20;
  constexpr std::uintmax_t kRate = 64 << 10;
  constexpr std::uintmax_t kBurstBytes = 512 << 10;
  TestCluster cluster({.nodes = 2});
  Admin admin = admin_at(cluster.addresses());
  await_calm(admin, 2);
  admin.create_topic({.name = "bulk", .partitions = 1, .replicas = 1});
  const std::vector<NodeId> home = admin.describe_topic("bulk").partitions[0].replicas;
  const BrokerProcess& other = cluster.node(home[0] == 1 ? 2 : 1);
  Producer producer(producer_options(cluster.addresses()));
  for (std::size_t bytes = 0; bytes < kTopicBytes; bytes += kRecordBytes) {
    producer.send({.topic = "bulk", .value = std::string(kRecordBytes, 'x')});
  }
  producer.close();

  const Instant began = steady_now();
  const Arguments grow{"cluster", "balance", "--replicas", "2", "--topic", "bulk", "--rate", "64K"};
  Process command(baton_command(cluster.brokers(), grow));
  REQUIRE(command.wait_for_err("0 of 1 partition moved"));
  const Outcome interrupted = command.stop(SIGINT);
  CHECK(interrupted.exit_code == 1);
  CHECK(contains(interrupted.err, "the moves go on"));

  REQUIRE(eventually([&] { return stored_bytes(other, "bulk") > 0 && steady_now() - began > 3s; }));
  const std::uintmax_t moved = stored_bytes(other, "bulk");
  const auto seconds =
      static_cast<std::uintmax_t>(std::chrono::ceil<std::chrono::seconds>(steady_now() - began).count());
  CHECK(moved <= (kRate * seconds) + kBurstBytes);
  CHECK(contains(run_baton(cluster.brokers(), {"cluster", "status"}).out, "1 moving at up to 64 KiB/s"));

  CHECK(run_baton(cluster.brokers(), {"cluster", "balance", "--cancel"}).exit_code == 0);
  CHECK(eventually([&] { return stored_bytes(other, "bulk") == 0; }));
  await_calm(admin, 2);
  CHECK(admin.describe_topic("bulk").partitions[0].replicas == home);

  CHECK(admin.change_replica_count({}, 2, {.bytes_per_second = 1}).copy_count == 1);
  CHECK(admin.balance({.bytes_per_second = 0}).copy_count == 0);
  await_calm(admin, 2);
  CHECK(stored_bytes(other, "bulk") == stored_bytes(cluster.node(home[0]), "bulk"));
}

}  // namespace
}  // namespace baton::test::clients
