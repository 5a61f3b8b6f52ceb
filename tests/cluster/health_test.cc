// The status, the probes and the metrics against what clients can really do.
#include <list>

#include "tests/cluster/stage.h"
#include "tests/support/skip.h"
#include "tests/support/small_disk.h"
#include "tests/support/web.h"

namespace baton::test {
namespace {

using enum ErrorCode;

WebReply page_of(const BrokerProcess& node, const std::string& path) {
  return http_get("http://" + node.http_address() + path);
}

// Node 1 leads "orders", is asked for the status, and comes to no harm unless all do.
struct Watched : Stage {
  explicit Watched(std::size_t etcd_members = 1)
      : Stage({.settings = {{"broker.session.timeout.ms", "3000"}, {"log.journal.bytes", "1048576"}},
               .etcd_hosts = std::vector<Host>(etcd_members)}) {}

  ~Watched() {
    for (const NodeId id : {1, 2, 3}) node(id).kill();  // Before their disks go.
  }

  void create_orders() {
    create({1, 2, 3});
    door(1).append("before");
    expect_truth(true);
  }

  bool use_small_disk(NodeId id) {
    node(id).stop();
    TempDir saved;
    std::filesystem::remove(node(id).data_dir() / "reserve");
    std::filesystem::copy(node(id).data_dir(), saved.path(), std::filesystem::copy_options::recursive);
    if (!disks.emplace_back(node(id).data_dir()).is_mounted()) return false;
    std::filesystem::copy(saved.path(), node(id).data_dir(), std::filesystem::copy_options::recursive);
    node(id).start();
    return true;
  }

  bool takes_a_write() {
    const NodeId leader = door(1).state().leader_id;
    if (leader == kNoNode || !node(leader).is_started()) return false;
    return door(leader).produce(batch_of(std::string(50'000, 'x')), kAcksAll, Millis(2000)).error_code ==
           kNone;
  }

  // The status must know before anybody has tried to write, and still afterwards.
  void expect_truth(bool is_writable, std::string_view problem = "") {
    Outcome status;
    const auto tells = [&] {
      status = cluster_command({"status", "--check", "--json"});
      return (status.exit_code == 0) == is_writable &&
             contains(status.out,
                      problem.empty() ? R"("problems":[])" : fmt::format(R"("kind":"{}")", problem));
    };
    const bool knew = eventually(tells);
    CAPTURE(status.out, status.err, is_writable, problem);
    REQUIRE(knew);
    CHECK((is_writable ? eventually([&] { return takes_a_write(); }) : !takes_a_write()));
    CHECK(eventually(tells));
    CHECK(eventually([&] {
      return contains(page_of(node(1), "/metrics").body, "\nbaton_cluster_unwritable_partitions 0\n") ==
             is_writable;
    }));
  }

  std::list<SmallDisk> disks;
};

TEST_CASE_METHOD(Watched, "The check passes with one node stopped or dead and fails with two replicas down") {
  create_orders();
  GENERATE(false, true) ? node(3).stop() : node(3).kill();
  expect_truth(true, "node_down");
  CHECK(cluster_command({"status", "--min-nodes", "3"}).exit_code == 1);
  node(2).kill();
  expect_truth(false, "commits_blocked");
  node(3).start();
  expect_truth(true, "node_down");
}

TEST_CASE_METHOD(Watched, "The check passes with one full disk and fails when every disk is full") {
  for (const NodeId id : {3, 2, 1}) SKIP_UNLESS(use_small_disk(id), "root");
  create_orders();
  disks.front().fill();
  expect_truth(true, "disk_full");
  for (const SmallDisk& disk : disks) disk.fill();
  expect_truth(false, "disk_full");
  for (const SmallDisk& disk : disks) disk.make_room();
  expect_truth(true);
}

TEST_CASE("The check passes while etcd is partly or wholly away and fails once a replica dies too") {
  Watched stage(3);
  stage.create_orders();
  stage.etcd().kill(0);
  stage.expect_truth(true);
  stage.etcd().kill(1);
  stage.expect_truth(true, "etcd_unreachable");
  GENERATE(false, true) ? stage.pause(3) : stage.node(3).kill();
  stage.expect_truth(false, "node_unreachable");
  CHECK(contains(stage.cluster_command({"status"}).out, "2 of 3 nodes serving"));
}

TEST_CASE_METHOD(Watched,
                 "The status names a full or wiped etcd and the check fails once a replica dies too") {
  create_orders();
  const bool is_wiped = GENERATE(false, true);
  etcd().kill(0);
  if (!is_wiped) etcd().add_flag("--quota-backend-bytes=1000");
  is_wiped ? etcd().wipe() : etcd().start(0);
  if (!is_wiped) run_program({"etcdctl", "--endpoints", etcd().endpoints(), "put", "one", "too many"});
  const char* const problem = is_wiped ? "etcd_outdated" : "etcd_alarm";
  expect_truth(true, problem);
  node(3).kill();
  expect_truth(false, problem);
}

TEST_CASE("A node whose advertised address is wrong does not lead until that is corrected") {
  Stage stage({.nodes = 2,
               .settings = {{"broker.session.timeout.ms", "3000"},
                            {"auto.leader.rebalance.enable", "true"},
                            {"leader.imbalance.check.interval.seconds", "1"}}});
  BrokerProcess& lost = stage.add_node();
  stage.create({3, 1, 2});
  lost.stop();
  lost.options().settings["grpc.advertise"] = stage.node(1).address();
  lost.start();
  REQUIRE(eventually([&] { return contains(page_of(lost, "/readyz").body, "cannot be reached"); }));
  stage.await_leader(1);
  stage.await_in_sync(1, {1, 2, 3});
  CHECK(contains(stage.cluster_command({"status"}).out, "correct its --grpc-advertise"));

  // Once this topic has returned to its preferred leader, so could "orders" have.
  const LeaderEpoch epoch = stage.door(1).state().leader_epoch;
  stage.create({2, 1}, {}, "witness");
  stage.node(2).stop();
  stage.node(2).start();
  stage.await_leader(2, "witness");
  CHECK(stage.door(1).state().leader_epoch == epoch);
  stage.door(1).append("paid");

  lost.stop();
  lost.options().settings.erase("grpc.advertise");
  lost.start();
  stage.await_leader(3);
}

TEST_CASE("A node that has restarted is ready only once it has caught up") {
  Stage stage;
  stage.create({2, 1, 3});
  stage.node(3).stop();
  stage.await_in_sync(1, {1, 2});
  stage.door(2).append("missed");
  stage.pause(2);
  stage.node(3).start();
  CHECK(page_of(stage.node(3), "/healthz").status == 200);
  CHECK(contains(page_of(stage.node(3), "/readyz").body, "still catching up"));

  stage.resume(2);
  REQUIRE(eventually([&] { return page_of(stage.node(3), "/readyz").status == 200; }));
  CHECK(stage.door(3).state().isr_nodes == Nodes{1, 2, 3});
  CHECK(values_in(copy_on(stage.node(3))) == Values{"missed"});
}

TEST_CASE("A group's lag is marked unknown and does not fall while its leader is away") {
  Stage stage({.nodes = 2, .settings = {{"metrics.lag.interval.ms", "50"}}});
  stage.create({2});
  for (const char* value : {"a", "b", "c"}) stage.door(2).append(value);
  REQUIRE(eventually([&] { return stage.door(1).commit(1) == kNone; }));
  const auto shows = [&](const std::string& series) {
    return contains(page_of(stage.node(1), "/metrics").body, series);
  };
  const std::string lag = "baton_group_lag_records{group=\"billing\",topic=\"orders\"} 2\n";
  REQUIRE(eventually([&] { return shows(lag); }));

  stage.crash({2});
  REQUIRE(eventually([&] { return shows("baton_group_lag_unknown{group=\"billing\"} 1\n"); }));
  CHECK(shows(lag));
  CHECK(eventually([&] { return shows(R"(baton_cluster_problems{kind="partitions_offline",node=""} 1)"); }));
}

TEST_CASE("A node that was drained and stopped is no longer listed") {
  Stage stage({.nodes = 2});
  REQUIRE(stage.cluster_command({"drain", "2"}).exit_code == 0);
  CHECK(contains(stage.cluster_command({"status"}).out, "drained"));
  stage.node(2).stop();
  CHECK(eventually([&] { return contains(stage.cluster_command({"status"}).out, "1 of 1 node serving"); }));
}

}  // namespace
}  // namespace baton::test
