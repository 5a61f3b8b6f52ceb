// A cluster of the previous release becomes one of this release. Run it with `tools/test --upgrade`.
#include <cstdlib>

#include "tests/cluster_clients/support.h"

namespace baton::test::clients {
namespace {

std::string previous_batond() {
  const char* path = std::getenv("BATON_PREVIOUS_BATOND");
  if (path == nullptr) FAIL("BATON_PREVIOUS_BATOND is not set; use tools/test --upgrade");
  return path;
}

void restart_as(BrokerProcess& node, const std::string& program) {
  node.stop();
  node.options().program = program;
  node.start();
}

TEST_CASE("A cluster is upgraded one node at a time under traffic", "[.upgrade]") {
  TestCluster cluster(
      {.settings = {{"leader.imbalance.check.interval.seconds", "1"}}, .program = previous_batond()});
  Admin admin = admin_at(cluster.addresses());
  await_calm(admin, 3);
  admin.create_topic({.name = "orders", .partitions = 6, .configs = {{"retention.ms", "-1"}}});
  admin.create_view("paid", {.source = "orders", .match = {"key=paid"}});
  Traffic traffic(cluster.addresses(), "orders", 6);
  traffic.await_progress();

  const auto replace = [&](NodeId id, const std::string& program) {
    restart_as(cluster.node(id), program);
    await_calm(admin, 3);
    traffic.await_progress();
  };
  const auto through_node_1 = [&](const Arguments& arguments) {
    return run_baton(cluster.node(1).address(), arguments);
  };
  const auto set_new_setting = [&] {
    return error_from([&] {
      admin_at({cluster.node(1).address()})
          .incremental_alter_configs("orders", {.set = {{"segment.jitter.ms", "1"}}});
    });
  };

  // Until the last node has been upgraded, any other can go back.
  replace(1, "");
  replace(1, previous_batond());
  replace(1, "");
  replace(2, "");
  const std::string mixed = through_node_1({"cluster", "status", "--json"}).out;
  CHECK(json_at(mixed, "/feature_level") == "0");
  CHECK(json_at(mixed, "/nodes/2/version") == R"("0.1.0")");
  CHECK(contains(through_node_1({"cluster", "status"}).out, "The feature level stays at 0"));
  CHECK(contains(set_new_setting().what(), "node 3 has version 0.1.0; upgrade it first"));

  CHECK(through_node_1({"topic", "create", "refused", "-c", "segment.jitter.ms=1"}).exit_code == 1);

  const auto write_atomically = [&] { return through_node_1({"produce", "orders", "--atomic"}); };
  CHECK(contains(write_atomically().err, "node 3 has version 0.1.0; upgrade it first"));

  // A node that is only down may come back as it was.
  cluster.node(3).stop();
  CHECK(contains(set_new_setting().what(), "node 3 has version 0.1.0; upgrade it first"));
  replace(3, "");
  REQUIRE(eventually([&] { return set_new_setting().code() == ErrorCode::kNone; }));
  const std::string upgraded = through_node_1({"cluster", "status", "--json"}).out;
  CHECK(json_at(upgraded, "/feature_level") == "1");
  CHECK(json_at(upgraded, "/nodes/2/version") == json_at(mixed, "/nodes/0/version"));
  REQUIRE(eventually([&] {
    return contains(
        run_program({"etcdctl", "--endpoints", cluster.etcd().endpoints(), "get", "baton/bans/refused"}).out,
        "needs feature level 1");
  }));
  CHECK(eventually([&] { return write_atomically().exit_code == 0; }));
  traffic.await_progress();
  traffic.finish();
  CHECK(admin.list_views().size() == 1);

  // From now on the previous release is refused, on an old folder and on a new one.
  REQUIRE(eventually(
      [&] { return run_program({"cat", cluster.node(3).data_dir() / "format-version"}).out == "2\n"; }));
  for (const bool is_wiped : {false, true}) {
    cluster.node(3).stop();
    if (is_wiped) std::filesystem::remove_all(cluster.node(3).data_dir());
    cluster.node(3).options().program = previous_batond();
    cluster.node(3).launch();
    CHECK(cluster.node(3).wait_for_exit() != 0);
    CHECK(contains(cluster.node(3).log(),
                   is_wiped ? "the metadata has format version 2" : "has format 2, from a newer Baton"));
  }
}

TEST_CASE("A consumer built with the previous SDK gets only committed records", "[.upgrade]") {
  const BrokerProcess broker;
  Admin admin = admin_at({broker.address()});
  admin.create_topic({.name = "orders", .partitions = 1});
  admin.create_view("keyed", {.source = "orders", .match = {"key=k"}});
  const std::string previous_baton = std::filesystem::path(previous_batond()).replace_filename("baton");
  const auto start_reading = [&](const std::string& topic, const std::string& group) {
    return Process({previous_baton, "-b", broker.address(), "consume", topic, "-g", group, "-n", "100"});
  };
  const Process live = start_reading("orders", "live");

  Producer producer({.brokers = {broker.address()}, .transactional_id = "teller"});
  producer.init_transactions();
  std::string expected;
  for (int number = 0; number < 200; ++number) {
    const bool is_commit = number % 2 == 1;
    producer.begin_transaction();
    producer.send({.topic = "orders", .key = "k", .value = std::to_string(number)}).get();
    is_commit ? producer.commit_transaction() : producer.abort_transaction();
    if (is_commit) expected += fmt::format("{}\n", number);
    if (number == 1) REQUIRE(live.wait_for_out("\n"));
  }
  CHECK(live.wait().out == expected);
  for (const char* topic : {"orders", "keyed"}) CHECK(start_reading(topic, "later").wait().out == expected);
}

}  // namespace
}  // namespace baton::test::clients
