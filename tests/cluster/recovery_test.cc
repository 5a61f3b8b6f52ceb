// An etcd that was wiped or restored, and rebuilding it from the data folders.
#include <fstream>

#include "tests/cluster/stage.h"
#include "tests/support/authority.h"
#include "tests/support/programs.h"

namespace baton::test {
namespace {

using enum ErrorCode;

struct Recoverable : Stage {
  Recoverable()
      : Stage({.settings = {{"broker.session.timeout.ms", "4000"},
                            {"log.retention.check.interval.ms", "50"}}}) {}

  std::string baton(Arguments arguments, std::string input = {}) {
    arguments.insert(arguments.begin(), {baton_path(), "-b", brokers()});
    const Outcome outcome = run_program(arguments, std::move(input));
    INFO(outcome.err);
    REQUIRE(outcome.exit_code == 0);
    return outcome.out;
  }

  Outcome recover(const Arguments& more) {
    Arguments command{batond_path(), "--etcd", etcd().endpoints(), "--recover"};
    command.insert(command.end(), more.begin(), more.end());
    return run_program(command);
  }

  Arguments folders() { return {node(1).data_dir(), node(2).data_dir(), node(3).data_dir()}; }

  void expect_recovery(const Arguments& arguments) {
    const Outcome outcome = recover(arguments);
    INFO(outcome.err);
    REQUIRE(outcome.exit_code == 0);
  }

  void expect_no_recovery(const Arguments& arguments, std::string_view cause) {
    const std::string before =
        etcdctl({"get", "--prefix", "baton/topics"}) + etcdctl({"get", "baton/cluster"});
    const Outcome outcome = recover(arguments);
    CAPTURE(outcome.err, cause);
    CHECK(outcome.exit_code == 1);
    CHECK(contains(outcome.err, cause));
    CHECK(etcdctl({"get", "--prefix", "baton/topics"}) + etcdctl({"get", "baton/cluster"}) == before);
  }

  void kill_all() {
    for (const NodeId id : {1, 2, 3}) node(id).kill();
  }

  void start_all() {
    for (const NodeId id : {1, 2, 3}) node(id).start();
  }

  void save_snapshot() { etcdctl({"snapshot", "save", files.path() / "snapshot"}); }

  // Other writers raise its revision past any that the nodes have seen, as --bump-revision does.
  void restore_snapshot(bool bumps) {
    const std::int64_t seen = etcd_field("cluster", "Revision");
    etcd().restore(files.path() / "snapshot");
    while (bumps && etcd_field("cluster", "Revision") <= seen + 5) etcdctl({"put", "other", "writer"});
  }

  TempDir files;
};

TEST_CASE("A recovery into a wiped etcd brings back every topic and view and record and commit") {
  Recoverable stage;
  stage.create({1, 2, 3}, {{"retention.bytes", "123456789"}});
  stage.create({2}, {}, "doomed");
  stage.door(1).append("paid");
  REQUIRE(eventually([&] { return stage.door(1).commit(1) == kNone; }));
  REQUIRE(stage.door(1).remove("doomed") == kNone);
  stage.baton({"topic", "create", "wide", "-p", "130"});
  stage.baton({"view", "create", "lanes", "--from", "orders", "--lanes", "2"});
  const auto definitions = [&] { return stage.baton({"topic", "list"}) + stage.baton({"view", "list"}); };
  const std::string before = definitions();

  // The second time, the folders' copies are of recovered metadata.
  for (const bool uses_exports : {false, true}) {
    stage.kill_all();
    stage.etcd().wipe();
    Arguments paths = stage.folders();
    for (std::string& path : paths) {
      if (!uses_exports) break;
      REQUIRE(
          run_program({batond_path(), "--data-dir", path, "--export-folder", path + ".export"}).exit_code ==
          0);
      path += ".export";
    }
    stage.expect_recovery(paths);
    stage.start_all();
    CHECK(definitions() == before);
  }

  stage.await_leader(1);
  stage.await_in_sync(1, {1, 2, 3});
  CHECK(stage.door(1).setting("retention.bytes") == "123456789");
  CHECK(eventually([&] { return stage.door(1).committed() == 1; }));
  CHECK(stage.door(1).append("shipped") == 1);
  stage.await_copies({1, 2, 3}, {"paid", "shipped"});
}

TEST_CASE("A recovery into a wiped etcd brings back users and their rules") {
  Authority authority;
  const BrokerOptions secured = authority.secured_node();
  TestCluster cluster({.nodes = 1, .settings = secured.settings, .environment = secured.environment});
  const auto succeeds = [&](const std::string& user, Arguments arguments, const std::string& input = "") {
    arguments.insert(arguments.begin(), {baton_path(), "-b", cluster.brokers(), "--ca",
                                         authority.certificate(), "--user", user});
    const std::string password = user == "admin" ? kAdminPassword : "her password";
    return Process(arguments, {.input = input, .environment = {{"BATON_PASSWORD", password}}})
               .wait()
               .exit_code == 0;
  };
  for (const char* topic : {"orders", "wages"})
    REQUIRE(succeeds("admin", {"topic", "create", topic, "-r", "1"}));
  REQUIRE(succeeds("admin", {"user", "set", "ann"}, "her password\n"));
  REQUIRE(succeeds("admin", {"acl", "add", "ann", "write", "--topic", "orders"}));

  cluster.node(1).kill();
  cluster.etcd().wipe();
  REQUIRE(run_program(
              {batond_path(), "--etcd", cluster.etcd().endpoints(), "--recover", cluster.node(1).data_dir()})
              .exit_code == 0);
  cluster.node(1).start();
  CHECK(succeeds("ann", {"produce", "orders"}, "paid\n"));
  CHECK_FALSE(succeeds("ann", {"produce", "wages"}, "raised\n"));
}

TEST_CASE("Nodes delete nothing on a restored snapshot and a recovery brings back what it lacks") {
  const bool bumps = GENERATE(false, true);
  const bool keeps_running = GENERATE(false, true);
  CAPTURE(bumps, keeps_running);
  Recoverable stage;
  stage.create({1, 2, 3}, {{"retention.ms", "1"}});
  stage.save_snapshot();
  REQUIRE(stage.door(1).configure("retention.ms", "-1") == kNone);
  for (const NodeId id : {2, 3})
    REQUIRE(eventually([&] { return stage.door(id).setting("retention.ms") == "-1"; }));
  stage.door(1).append("kept");

  // They must not see the revision while it is still low.
  for (const NodeId id : {1, 2, 3}) keeps_running ? stage.pause(id) : stage.node(id).kill();
  stage.restore_snapshot(bumps);
  if (keeps_running) {
    for (const NodeId id : {1, 2, 3}) stage.resume(id);
    REQUIRE(eventually([&] { return contains(stage.cluster_command({"status"}).out, "batond --recover"); }));
    CHECK(stage.door(1).setting("retention.ms") == "-1");
    CHECK(stage.door(1).read() == Values{"kept"});
    stage.kill_all();
  }
  for (const NodeId id : {1, 3})
    expect_refusal(stage.node(id), stage.node(id).options().flags, "batond --recover");

  stage.expect_recovery(stage.folders());
  stage.start_all();
  CHECK(stage.door(1).setting("retention.ms") == "-1");
  stage.await_copies({1, 2, 3}, {"kept"});
}

TEST_CASE("A raised revision does not hide that a snapshot lacks only a new topic") {
  Recoverable stage;
  stage.save_snapshot();
  stage.create({2}, {}, "newer");
  REQUIRE(eventually([&] {
    return stage.etcd_field("clocks/1", "ModRevision") > stage.etcd_field("topics/newer", "ModRevision");
  }));
  stage.node(1).stop();
  stage.kill_all();
  stage.restore_snapshot(true);
  expect_refusal(stage.node(1), stage.node(1).options().flags, "batond --recover");
}

TEST_CASE("A recovery does not take the metadata of a node that has run on the old snapshot") {
  Recoverable stage;
  stage.create({1, 2, 3}, {{"retention.ms", "1"}});
  stage.node(3).stop();
  stage.save_snapshot();
  REQUIRE(stage.door(1).configure("retention.ms", "-1") == kNone);
  stage.kill_all();
  stage.restore_snapshot(true);
  stage.node(3).start();
  stage.node(3).stop();

  stage.expect_no_recovery(stage.folders(), "node 3 has run on a restored");
  stage.expect_recovery({stage.node(1).data_dir(), stage.node(2).data_dir(), "--lost-node", "3"});
  stage.start_all();
  CHECK(stage.door(3).setting("retention.ms") == "-1");
}

TEST_CASE("A recovery without the only in-sync replica says so and picks the longest log") {
  Recoverable stage;
  stage.create({3, 2, 1}, {{"min.insync.replicas", "1"}});
  stage.door(3).append("on all");
  stage.crash({2});
  stage.await_in_sync(3, {1, 3});
  stage.door(3).append("on two");
  stage.crash({1});
  stage.await_in_sync(3, {3});
  stage.door(3).append("on one");
  stage.crash({3});
  stage.node(2).start();
  stage.node(2).stop();
  stage.etcd().wipe();

  const Outcome outcome =
      stage.recover({stage.node(1).data_dir(), stage.node(2).data_dir(), "--lost-node", "3"});
  CHECK(contains(outcome.out, "orders/0 may lack committed records"));
  stage.node(2).start();
  stage.node(1).start();
  stage.await_leader(1);
  stage.await_copies({1, 2}, {"on all", "on two"});
}

TEST_CASE("A recovery refuses wrong or too few folders and an etcd that is in use") {
  Recoverable stage;
  stage.create({1, 2, 3});
  BrokerProcess stranger({.flags = {"--etcd", stage.etcd().endpoints(), "--set", "etcd.prefix=other/"}});
  stranger.stop();
  const Arguments all = stage.folders();
  stage.expect_no_recovery(all, "locked by another batond");

  stage.save_snapshot();
  stage.create({1}, {}, "newer");
  stage.node(1).stop();
  stage.node(2).stop();
  stage.expect_no_recovery({all[0], all[1], "--lost-node", "3"}, "already has all that these folders have");
  stage.restore_snapshot(false);
  stage.expect_no_recovery({all[0], all[1], "--lost-node", "3"}, "node 3 is running");
  stage.node(3).kill();
  stage.expect_no_recovery({all[0], all[1], all[2], "--set", "etcd.prefix=other/"},
                           "etcd is in use by cluster");

  stage.etcd().wipe();
  stage.expect_no_recovery({all[0], all[1], stranger.data_dir()}, "belongs to cluster");
  stage.expect_no_recovery({all[0], all[1]}, "node 3 holds replicas");
  stage.expect_no_recovery({all[0], all[1], all[1]}, "both belong to node 2");
  stage.expect_no_recovery({all[0], all[1], all[2], "--lost-node", "9"}, "no node 9");
  stage.expect_no_recovery({stage.files.path()}, "is no data folder");
  const std::string cut_short = stage.files.path() / "export";
  REQUIRE(run_program({batond_path(), "--data-dir", all[2], "--export-folder", cut_short}).exit_code == 0);
  std::filesystem::resize_file(cut_short, std::filesystem::file_size(cut_short) - 1);
  stage.expect_no_recovery({all[0], all[1], cut_short}, "is damaged");
}

}  // namespace
}  // namespace baton::test
