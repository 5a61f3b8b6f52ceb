// Settings that decide what is acknowledged, and that must mean the same on every node.
#include "tests/cluster/stage.h"
#include "tests/support/programs.h"

namespace baton::test {
namespace {

TEST_CASE("A write with acks=1 waits for the followers unless a setting says otherwise") {
  Settings node;
  Settings topic;
  bool waits = false;
  SECTION("by default") { waits = true; }
  SECTION("by the topic") { topic["strict.acks.enable"] = "false"; }
  SECTION("by the node") { node["strict.acks.enable"] = "false"; }
  SECTION("by trusting the page cache") { node["durability"] = "os"; }
  Stage stage({.settings = node});
  stage.create({1, 2, 3}, topic);
  stage.door(1).append("replicated", kAcksLeader);
  for (const NodeId follower : {2, 3}) stage.node(follower).kill();
  const ErrorCode outcome =
      stage.door(1).produce(batch_of("alone"), kAcksLeader, waits ? kBriefWait : kPatience).error_code;
  CHECK((waits ? is_retriable(outcome) : outcome == ErrorCode::kNone));
}

TEST_CASE("A stored setting that a node does not know leaves the others in force") {
  Stage stage;
  stage.create({1, 2, 3}, {{"min.insync.replicas", "2"}, {"delete.retention.ms", "1"}});
  std::string stored = stage.etcdctl({"get", "baton/topics/orders", "--print-value-only"});
  stored.pop_back();
  const std::string_view newer = "a.setting.from.2030";
  stored.replace(stored.find("delete.retention.ms"), newer.size(), newer);
  REQUIRE(
      run_program({"etcdctl", "--endpoints", stage.etcd().endpoints(), "put", "baton/topics/orders"}, stored)
          .exit_code == 0);
  stage.await_log(1, newer);
  stage.door(1).append("replicated");
  CHECK(run_program({baton_path(), "-b", stage.brokers(), "cluster", "status"}).exit_code == 0);

  stage.crash({2, 3});
  ErrorCode outcome = ErrorCode::kRequestTimedOut;
  REQUIRE(eventually([&] {
    outcome = stage.door(1).produce(batch_of("alone"), kAcksAll, kBriefWait).error_code;
    return outcome != ErrorCode::kRequestTimedOut;
  }));
  CHECK(outcome == ErrorCode::kNotEnoughReplicas);
  CHECK(stage.door(1).configure("retention.bytes", "1000000") == ErrorCode::kNone);
  CHECK(contains(stage.etcdctl({"get", "baton/topics/orders"}), newer));
}

TEST_CASE("A name whose creation one node has refused is not created automatically by any other") {
  Stage stage;
  REQUIRE(stage.door(1).create(placed_on({1}), {{"remote.storage.enable", "true"}}).error_code ==
          ErrorCode::kInvalidConfig);
  for (const NodeId id : {3, 2, 1})
    CHECK(stage.door(id).ask_for("orders") == ErrorCode::kUnknownTopicOrPartition);
  CHECK(stage.door(2).create(placed_on({2})).error_code == ErrorCode::kNone);
}

}  // namespace
}  // namespace baton::test
