// Joining a cluster, being refused by it, and losing touch with etcd.
#include <algorithm>

#include "tests/cluster/stage.h"

namespace baton::test {
namespace {

using enum ErrorCode;

Arguments member_flags(NodeId id, const EtcdCluster& etcd) {
  return {"--node-id", std::to_string(id), "--etcd", etcd.endpoints()};
}

TEST_CASE("A single node's folder becomes the first node of a cluster with all that it had") {
  const Settings settings{{"offsets.topic.num.partitions", "1"}, {"broker.session.timeout.ms", "60000"}};
  EtcdCluster etcd;
  BrokerProcess first({.settings = settings});
  Door alone(first);
  const TopicId topic_id = alone.create(placed_on({1}), {{"retention.bytes", "1234567"}}).topic_id;
  const auto cluster_id = alone.metadata().cluster_id;
  const ProducerId producer = alone.new_producer_id();
  const std::string batch = batch_of("paid", 1, {producer, 0, 0});
  REQUIRE(alone.produce(batch).base_offset == 0);
  REQUIRE(alone.commit(1) == kNone);

  first.stop();
  first.options().flags = member_flags(1, etcd);
  first.start();
  const BrokerProcess second({.settings = settings, .flags = member_flags(2, etcd)});
  Door joined(second);
  CHECK(joined.metadata().cluster_id == cluster_id);
  const auto topics = joined.metadata().topics;
  CHECK(std::ranges::count(topics, topic_id, &kafka::MetadataResponseTopic::topic_id) == 1);
  CHECK(joined.setting("retention.bytes") == "1234567");
  CHECK(joined.new_producer_id() > producer);

  Door member(first);
  REQUIRE(eventually([&] { return member.state().leader_id == 1; }));
  CHECK(member.new_producer_id() > producer);
  CHECK(member.produce(batch).base_offset == 0);
  CHECK(member.append("shipped") == 1);
  CHECK(member.read() == Values{"paid", "shipped"});

  REQUIRE(eventually([&] { return member.state(kOffsetsTopic).isr_nodes == Nodes{1, 2}; }));
  CHECK(eventually([&] { return member.committed() == 1; }));
}

TEST_CASE("A node with a taken id or the wrong folder is refused in one line and keeps its data") {
  Stage stage({.nodes = 2, .settings = {{"broker.session.timeout.ms", "6000"}}});
  stage.create({1, 2});
  stage.door(1).append("paid");
  BrokerProcess& member = stage.node(2);
  member.stop();
  const Arguments usual = member.options().flags;

  expect_refusal(member, {"--node-id", "2"}, "give that cluster's --etcd");
  expect_refusal(member, member_flags(3, stage.etcd()), "this data folder belongs to node 2");

  Arguments elsewhere = usual;
  elsewhere.insert(elsewhere.end(), {"--set", "etcd.prefix=other/"});
  const BrokerProcess other_cluster({.flags = elsewhere});
  expect_refusal(member, elsewhere, "but etcd has cluster");

  BrokerProcess single({.flags = {"--node-id", "3"}});
  REQUIRE(Door(single).create(placed_on({3})).error_code == kNone);
  Door(single).append("its own");
  single.stop();
  expect_refusal(single, member_flags(3, stage.etcd()), "a single node must be the first");

  std::filesystem::remove_all(single.data_dir());
  single.options().settings = member.options().settings;
  expect_refusal(single, member_flags(1, stage.etcd()), "a live node has id 1 already");

  member.start();
  stage.await_in_sync(1, {1, 2});
  stage.await_copies({1, 2}, {"paid"});
}

TEST_CASE("A node that was killed waits out a lease that is longer than its own setting") {
  Stage stage({.nodes = 1, .settings = {{"broker.session.timeout.ms", "8000"}}});
  stage.node(1).kill();
  std::filesystem::remove_all(stage.node(1).data_dir());
  stage.node(1).options().settings["broker.session.timeout.ms"] = "2000";
  stage.node(1).start();
  CHECK_FALSE(contains(stage.node(1).log(), "another --node-id"));
}

TEST_CASE("A node that was replaced while it was paused exits when it wakes") {
  Stage stage({.nodes = 1, .settings = {{"broker.session.timeout.ms", "6000"}}});
  stage.pause(1);
  const BrokerProcess replacement(stage.node(1).options());
  stage.resume(1);
  CHECK(stage.node(1).wait_for_exit() == 1);
  CHECK(contains(stage.node(1).log(), "another process has started as node 1"));
  CHECK(Door(replacement).metadata().brokers.size() == 1);
}

TEST_CASE("A topic cannot have more replicas than there are nodes or any on a stranger") {
  Stage stage({.nodes = 2});
  Door door = stage.door(2);
  for (const std::int16_t replicas : {std::int16_t{3}, std::int16_t{-1}}) {
    const auto refused = door.create({"orders", 1, replicas});
    CHECK(refused.error_code == kInvalidReplicationFactor);
    CHECK(
        contains(refused.error_message.value_or(""), "cannot keep 3 replicas of each partition on 2 nodes"));
  }
  CHECK(door.create(placed_on({1, 3})).error_code == kInvalidReplicaAssignment);
  CHECK(door.create(placed_on({1, 1})).error_code == kInvalidReplicaAssignment);
  CHECK(door.partitions("orders").empty());
}

TEST_CASE("Partitions and groups serve while etcd is away but no topic changes and no node starts") {
  Stage stage({.settings = {{"broker.session.timeout.ms", "6000"}}});
  stage.create({1, 2, 3});
  stage.door(1).append("before");
  stage.node(3).stop();
  stage.await_in_sync(1, {1, 2});
  REQUIRE(eventually([&] { return stage.door(1).commit(1) == kNone; }));

  stage.etcd().kill(0);
  Door admin = stage.door(2);
  admin.send(kafka::CreateTopicsRequest{.topics = {placed_on({2}, "later")}});
  // This takes longer than the others' leases.
  expect_refusal(stage.node(3), stage.node(3).options().flags,
                 "cannot reach etcd at " + stage.etcd().endpoints());
  const auto refused = admin.receive<kafka::CreateTopicsRequest>().topics.at(0);
  CHECK(contains(refused.error_message.value_or(""), "cannot reach etcd"));

  Door leader = stage.door(1);
  CHECK(admin.state().leader_id == 1);
  CHECK(leader.produce(batch_of("meanwhile", 1, {leader.new_producer_id(), 0, 0})).base_offset == 1);
  CHECK(leader.read() == Values{"before", "meanwhile"});
  CHECK(leader.commit(2) == kNone);
  CHECK(leader.committed() == 2);

  stage.etcd().start(0);
  stage.node(3).start();
  stage.await_copies({1, 2, 3}, {"before", "meanwhile"});
  CHECK(eventually([&] { return admin.create(placed_on({2}, "later")).error_code == kNone; }));
}

TEST_CASE("Nodes whose etcd is wiped say so and keep their data and refuse to start again") {
  Stage stage({.nodes = 2, .settings = {{"broker.session.timeout.ms", "6000"}}});
  stage.create({1, 2});
  stage.door(1).append("before");

  stage.etcd().wipe();
  for (const NodeId id : {1, 2}) stage.await_log(id, "etcd lacks changes that this node has seen");
  const auto refused = stage.door(2).create(placed_on({2}, "later"));
  CHECK(contains(refused.error_message.value_or(""), "batond --recover"));
  stage.door(1).append("after");
  CHECK(stage.door(1).read() == Values{"before", "after"});

  stage.node(2).stop();
  expect_refusal(stage.node(2), stage.node(2).options().flags, "if it was wiped, rebuild it");
  stage.await_copies({1, 2}, {"before", "after"});
  CHECK(stage.etcdctl({"get", "--prefix", "--keys-only", ""}).empty());
}

TEST_CASE("A controller that was paused past its lease changes nothing and reloads what was compacted") {
  Stage stage({.nodes = 1, .settings = {{"broker.session.timeout.ms", "8000"}}});
  // Only node 1 wants preferred leaders, and it looks for them more often than its lease can end.
  stage.node(1).stop();
  stage.node(1).options().settings["auto.leader.rebalance.enable"] = "true";
  stage.node(1).start();
  REQUIRE(eventually([&] { return stage.etcd_field("controller", "Lease") != 0; }));
  stage.add_node();
  stage.add_node();
  stage.create({2, 3});
  stage.create({1}, {}, "doomed");

  // It falls asleep with a change to make, to a partition that its successor leaves alone.
  do {
    stage.resume(1);
    stage.node(2).stop();
    stage.node(2).start();
    stage.await_in_sync(1, {2, 3});
    stage.pause(1);
  } while (stage.door(3).state().leader_id != 3);
  // What is already on its way to it is lost with the connection.
  stage.etcd().kill(0);
  stage.etcd().start(0);
  REQUIRE(eventually([&] { return stage.door(3).metadata().brokers.size() == 2; }));
  REQUIRE(stage.door(3).remove("doomed") == kNone);
  stage.create({3}, {}, "missed");
  stage.etcdctl({"compact", std::to_string(stage.etcd_field("cluster", "Revision"))});
  const LeaderEpoch epoch = stage.door(3).state().leader_epoch;

  stage.resume(1);
  stage.await_log(1, "reading the metadata again");
  REQUIRE(eventually([&] { return stage.door(3).metadata().brokers.size() == 3; }));
  stage.create({1}, {}, "watched");
  Door woken = stage.door(1);
  CHECK(woken.state("missed").leader_id == 3);
  CHECK(woken.partitions("doomed").empty());
  CHECK(woken.metadata().controller_id != 1);
  CHECK(woken.state().leader_epoch == epoch);
}

}  // namespace
}  // namespace baton::test
