// What a partition keeps, and who leads it, when nodes fail.
#include <algorithm>

#include "tests/cluster/stage.h"
#include "tests/support/network.h"
#include "tests/support/skip.h"
#include "tests/support/small_disk.h"

namespace baton::test {
namespace {

using enum ErrorCode;
using kafka::ProduceRequest;

// Hosts 0 to 2 are nodes 1 to 3.
constexpr int kEtcdHost = 3;

ClusterOptions spread_over(const Network& network, Settings settings) {
  return {.settings = std::move(settings),
          .node_hosts = {network.host(0), network.host(1), network.host(2)},
          .etcd_hosts = {network.host(kEtcdHost)}};
}

TEST_CASE(
    "A restarted follower leads with the records above its high watermark and gives no end until it knows") {
  Stage stage({.settings = {{"log.flush.offset.checkpoint.interval.ms", "600000"}}});
  stage.create({1, 2, 3});
  stage.door(1).append("first");
  stage.door(1).append("second");

  // No checkpoint has recorded the high watermark, and without node 3 it cannot rise again.
  stage.crash({1, 2, 3});
  stage.node(2).start();
  stage.await_leader(2);
  Door leader = stage.door(2);
  REQUIRE(leader.fetch(0).high_watermark == 0);
  CHECK(leader.latest().error_code == kOffsetNotAvailable);
  const kafka::ListOffsetsRequest latest{.topics = {{"orders", {{0, kNoEpoch, -1}}}}};
  CHECK(leader.call(latest, 4).topics.at(0).partitions.at(0).error_code == kLeaderNotAvailable);
  CHECK(leader.earliest().offset == 0);
  for (const Offset offset : {0, 1, 2}) CHECK(leader.read(offset).empty());
  CHECK(leader.fetch(3).error_code == kOffsetOutOfRange);

  stage.node(3).start();
  REQUIRE(eventually([&] { return leader.latest().error_code == kNone; }));
  CHECK(leader.latest().offset == 2);
  CHECK(leader.read() == Values{"first", "second"});
}

TEST_CASE("Replicas step back to a shared epoch after leaders took turns with unreplicated records") {
  Stage stage;
  // Nobody is ever evicted, so whoever starts first leads.
  stage.create({1, 2, 3}, {{"min.insync.replicas", "3"}, {"strict.acks.enable", "false"}});
  stage.door(1).append("committed");
  stage.crash({2});
  stage.door(1).append("a1", kAcksLeader);
  stage.await_copies({1, 3}, {"committed", "a1"});
  stage.crash({1, 3});

  const auto lead_alone = [&](NodeId id, const Values& values) {
    stage.node(id).start();
    stage.await_leader(id);
    for (const std::string& value : values) stage.door(id).append(value, kAcksLeader);
  };
  lead_alone(2, {"b1", "b2"});
  stage.crash({2});
  lead_alone(1, {"a2"});
  NodeId leader = 1;
  Values expected{"committed", "a1", "a2"};
  SECTION("A B A") { stage.node(2).start(); }
  SECTION("A B A B so that one step back is not enough") {
    stage.crash({1});
    lead_alone(2, {"b3"});
    stage.node(1).start();
    leader = 2;
    expected = {"committed", "b1", "b2", "b3"};
  }
  stage.node(3).start();

  stage.await_copies({1, 2, 3}, expected);
  REQUIRE(eventually([&] { return stage.door(leader).latest().offset == std::ssize(expected); }));
  CHECK(stage.door(leader).read() == expected);
}

TEST_CASE("An unclean election needs its setting and shows readers where the logs diverged") {
  Stage stage;
  stage.create({2, 3}, {{"min.insync.replicas", "1"}});
  stage.create({3}, {}, "witness");
  stage.door(2).append("shared");
  stage.crash({3});
  stage.await_in_sync(2, {2});
  stage.door(2).append("lost");
  REQUIRE(stage.door(2).read() == Values{"shared", "lost"});
  const LeaderEpoch read_in = stage.door(2).state().leader_epoch;

  stage.crash({2});
  stage.node(3).start();
  // The controller has decided on both topics by then.
  stage.await_leader(3, "witness");
  Door survivor = stage.door(3);
  CHECK(survivor.state().leader_id == kNoNode);
  CHECK(survivor.state().error_code == kLeaderNotAvailable);
  CHECK(survivor.state().offline_replicas == Nodes{2});

  REQUIRE(survivor.configure("unclean.leader.election.enable", "true") == kNone);
  stage.await_leader(3);
  CHECK(survivor.append("other") == 1);
  const LeaderEpoch epoch = survivor.state().leader_epoch;
  CHECK(survivor.fetch(2, read_in).error_code == kFencedLeaderEpoch);
  CHECK(survivor.fetch(2, epoch + 1).error_code == kUnknownLeaderEpoch);
  CHECK(survivor.end_of_epoch(read_in).leader_epoch == read_in);
  CHECK(survivor.end_of_epoch(read_in).end_offset == 1);
  CHECK(values_in(survivor.fetch(1, epoch)) == Values{"other"});

  stage.node(2).start();
  stage.await_copies({3, 2}, {"shared", "other"});
}

TEST_CASE("An unclean election picks the replica with the most records") {
  Stage stage({.nodes = 4});
  stage.create({2, 3, 4}, {{"min.insync.replicas", "1"}});
  stage.door(2).append("on all");
  stage.crash({3});
  stage.await_in_sync(2, {2, 4});
  stage.door(2).append("on two");
  stage.crash({4});
  stage.await_in_sync(2, {2});
  stage.door(2).append("on one");
  stage.crash({2});
  for (const NodeId id : {3, 4}) stage.node(id).start();

  REQUIRE(stage.door(1).configure("unclean.leader.election.enable", "true") == kNone);
  REQUIRE(eventually([&] { return stage.door(1).state().leader_id != kNoNode; }));
  REQUIRE(stage.door(1).state().leader_id == 4);
  stage.await_copies({4, 3}, {"on all", "on two"});
}

TEST_CASE("Commits stop below the minimum and the last survivor is not elected once it has lost its tail") {
  Stage stage;
  stage.node(1).stop();
  stage.node(1).options().settings["durability"] = "os";
  stage.node(1).start();
  stage.create({1, 2, 3});
  stage.create({1}, {}, "witness");
  stage.door(1).append("first");
  const std::size_t first_size = copy_on(stage.node(1)).size();
  stage.crash({2});
  stage.await_in_sync(1, {1, 3});
  stage.door(1).append("second");

  stage.crash({3});
  Door last = stage.door(1);
  REQUIRE(eventually([&] {
    const ErrorCode outcome = last.produce(batch_of("refused"), kAcksAll, kBriefWait).error_code;
    REQUIRE(outcome != kNone);
    return outcome == kNotEnoughReplicas;
  }));
  REQUIRE(last.configure("strict.acks.enable", "false") == kNone);
  last.append("unreplicated", kAcksLeader);
  CHECK(last.latest().offset == 2);
  CHECK(last.read() == Values{"first", "second"});

  stage.crash({1});
  std::filesystem::resize_file(segments_on(stage.node(1)).at(0), first_size);
  stage.node(2).start();
  stage.node(1).start();
  // The controller has decided on both topics by then.
  stage.await_leader(1, "witness");
  CHECK(stage.door(1).state().leader_id == kNoNode);

  stage.node(3).start();
  stage.await_in_sync(3, {1, 2, 3});
  CHECK(stage.door(3).state().leader_id == 3);
  stage.await_copies({3, 1, 2}, {"first", "second"});
  CHECK(stage.door(3).append("third") == 2);
}

TEST_CASE("A leader restored from a snapshot of its running disk gives way to a replica that has more") {
  Stage stage({.nodes = 2});
  stage.create({1, 2});
  stage.door(1).append("first");
  const TempDir snapshot;
  stage.pause(1);
  std::filesystem::copy(stage.node(1).data_dir(), snapshot.path(), std::filesystem::copy_options::recursive);
  stage.resume(1);
  // With the third record the follower learns that the second is committed.
  stage.door(1).append("second");
  stage.door(1).append("third");

  stage.node(2).stop();
  stage.crash({1});
  std::filesystem::remove_all(stage.node(1).data_dir());
  std::filesystem::copy(snapshot.path(), stage.node(1).data_dir(), std::filesystem::copy_options::recursive);
  stage.node(1).start();
  stage.await_leader(1);

  stage.node(2).start();
  stage.await_leader(2);
  stage.await_in_sync(2, {1, 2});
  stage.await_copies({2, 1}, {"first", "second", "third"});
}

TEST_CASE("A leader that reaches etcd but none of its followers gives way") {
  SKIP_UNLESS_NETWORK();
  Network network(4);
  Stage stage(
      spread_over(network, {{"replica.lag.time.max.ms", "2000"}, {"broker.session.timeout.ms", "6000"}}));
  stage.create({1, 2, 3}, {{"strict.acks.enable", "false"}});
  stage.door(1).append("before");
  stage.await_in_sync(1, {1, 2, 3});

  for (const int other : {1, 2}) network.cut(0, other);
  stage.door(1).append("doomed", kAcksLeader);
  NodeId successor = kNoNode;
  REQUIRE(eventually([&] { return (successor = stage.door(2).state().leader_id) > 1; }));
  stage.await_in_sync(successor, {2, 3});
  CHECK(stage.door(successor).append("after") == 1);
  network.heal();
  stage.await_copies({2, 1, 3}, {"before", "after"});
}

TEST_CASE("A leader or follower with a full disk steps aside where the others are enough and returns later") {
  Stage stage({.settings = {{"log.journal.bytes", "1048576"}}});
  stage.node(2).stop();
  const SmallDisk disk(stage.node(2).data_dir());
  SKIP_UNLESS(disk.is_mounted(), "root");
  stage.node(2).start();
  const Nodes replicas = GENERATE(Nodes{2, 1, 3}, Nodes{1, 2, 3});
  stage.create(replicas);
  stage.create({2, 3}, {}, "pair");
  stage.door(replicas.front()).append("before");

  disk.fill();
  const std::string large(100'000, 'x');
  const std::string batch = batch_of(large);
  ProduceRequest to_pair = producing(0, batch);
  to_pair.topic_data.at(0).name = "pair";
  REQUIRE(outcome_of(stage.door(2).call(to_pair)).error_code == kKafkaStorageError);
  REQUIRE(eventually([&] {
    const NodeId leader = stage.door(1).state().leader_id;
    return leader != kNoNode && stage.door(leader).produce(batch).error_code == kNone;
  }));
  stage.await_in_sync(1, {1, 3});
  CHECK(stage.door(1).state("pair").leader_id == 2);
  CHECK(stage.door(1).state("pair").isr_nodes == Nodes{2, 3});
  Values stored = stage.door(1).read();
  CHECK(stored.front() == "before");
  CHECK(stored.back() == large);

  const LeaderEpoch epoch = stage.door(1).state().leader_epoch;
  disk.make_room();
  stage.await_in_sync(2, {1, 2, 3});
  stage.door(1).append(stored.emplace_back("after"));
  stage.await_copies({1, 2, 3}, stored);
  CHECK(stage.door(1).state().leader_epoch == epoch);
  stage.node(2).stop();  // Before its disk goes.
}

TEST_CASE("A leader whose disk has room again stays when others could at last replace it") {
  Stage stage({.settings = {{"log.journal.bytes", "1048576"}}});
  stage.node(2).stop();
  const SmallDisk disk(stage.node(2).data_dir());
  SKIP_UNLESS(disk.is_mounted(), "root");
  stage.node(2).start();
  stage.create({2, 1, 3});
  stage.crash({3});
  stage.await_in_sync(2, {1, 2});
  const LeaderEpoch epoch = stage.door(2).state().leader_epoch;

  disk.fill();
  REQUIRE(stage.door(2).produce(batch_of(std::string(100'000, 'x'))).error_code == kKafkaStorageError);
  disk.make_room();
  stage.door(2).append("first");
  stage.node(3).start();
  stage.await_in_sync(2, {1, 2, 3});
  stage.door(2).append("second");
  stage.await_copies({1, 2, 3}, {"first", "second"});
  CHECK(stage.door(2).state().leader_epoch == epoch);
  stage.node(2).stop();  // Before its disk goes.
}

TEST_CASE("A leader that is cut off from etcd and its followers acknowledges nothing") {
  SKIP_UNLESS_NETWORK();
  Network network(4);
  Stage stage(
      spread_over(network, {{"replica.lag.time.max.ms", "3000"}, {"broker.session.timeout.ms", "8000"}}));
  // The leader alone would be enough, if it could record that.
  stage.create({1, 2, 3}, {{"min.insync.replicas", "1"}});
  stage.door(1).append("before");
  stage.await_in_sync(1, {1, 2, 3});

  for (const int other : {1, 2, kEtcdHost}) network.cut(0, other);
  Door producer = stage.door(1);
  producer.send(producing(0, batch_of("doomed")));
  stage.await_log(1, "cannot change which replicas are in sync");
  CHECK(stage.door(1).produce(batch_of("doomed too"), kAcksAll, kBriefWait).error_code == kRequestTimedOut);
  CHECK(stage.door(1).read() == Values{"before"});

  stage.await_leader(2);
  CHECK(stage.door(2).append("after") == 1);
  network.heal();
  CHECK(outcome_of(producer.receive<ProduceRequest>()).error_code == kNotLeaderOrFollower);
  stage.await_in_sync(2, {1, 2, 3});
  stage.await_copies({2, 1, 3}, {"before", "after"});
}

TEST_CASE("A node that is cut off from etcd gives seekers of a coordinator a code that they retry") {
  SKIP_UNLESS_NETWORK();
  Network network(4);
  Stage stage(
      spread_over(network, {{"replica.lag.time.max.ms", "3000"}, {"broker.session.timeout.ms", "6000"}}));
  stage.create({2, 1, 3});
  network.cut(1, kEtcdHost);
  ErrorCode answer = kNone;
  REQUIRE(eventually([&] {
    answer = stage.door(2).call(kafka::FindCoordinatorRequest{.key = "billing"}, 3).error_code;
    return answer != kNone;
  }));
  CHECK(answer == kCoordinatorNotAvailable);
  network.heal();
}

TEST_CASE("Commits wait for a follower whose admission is in flight and a wiped disk voids that admission") {
  SKIP_UNLESS_NETWORK();
  Network network(4);
  Stage stage(spread_over(network, {}));
  stage.create({1, 2, 3});
  stage.crash({3});
  stage.await_in_sync(1, {1, 2});
  stage.door(1).append("first");

  // The leader sees node 3 return, but has lost etcd by the time that it has caught up.
  network.cut(0, 2);
  stage.node(3).start();
  REQUIRE(eventually([&] { return stage.door(1).metadata().brokers.size() == 3; }));
  network.cut(0, kEtcdHost);
  network.heal(0, 2);
  stage.await_log(1, "cannot change which replicas are in sync");

  stage.crash({3});
  CHECK(stage.door(1).produce(batch_of("second"), kAcksAll, kBriefWait).error_code == kRequestTimedOut);
  stage.await_copies({1, 2}, {"first", "second"});
  CHECK(stage.door(1).latest().offset == 1);

  network.cut(0, 2);
  std::filesystem::remove_all(stage.node(3).data_dir());
  stage.node(3).start();
  network.heal(0, kEtcdHost);
  stage.door(1).append("third");
  CHECK(stage.door(1).state().isr_nodes == Nodes{1, 2});
  CHECK(copy_on(stage.node(3)).empty());

  network.heal();
  stage.await_in_sync(1, {1, 2, 3});
  CHECK(values_in(copy_on(stage.node(3))) == Values{"first", "second", "third"});
}

TEST_CASE("Five resent batches are stored once and answered with their offsets only once replicated") {
  Stage stage;
  stage.create({1, 2, 3});
  const ProducerId producer = stage.door(1).new_producer_id();
  const Values sent{"0", "1", "2", "3", "4"};
  const auto batch = [&](int sequence) {
    return batch_of(std::to_string(sequence), 1, {producer, 0, sequence});
  };
  const auto send_all = [&](NodeId id) {
    Door door = stage.door(id);
    for (int sequence = 0; sequence < 5; ++sequence) door.send(producing(0, batch(sequence)));
    return door;
  };
  const auto expect_original_offsets = [](Door& door) {
    for (Offset offset = 0; offset < 5; ++offset) {
      const auto stored = outcome_of(door.receive<ProduceRequest>());
      CHECK(stored.error_code == kNone);
      CHECK(stored.base_offset == offset);
    }
  };

  stage.pause(3);
  const Door unanswered = send_all(1);
  stage.await_copies({1, 2}, sent);
  stage.crash({1});
  stage.await_leader(2);
  CHECK(stage.door(2).produce(batch(0), kAcksAll, kBriefWait).error_code == kRequestTimedOut);
  Door after_failover = send_all(2);
  stage.resume(3);
  expect_original_offsets(after_failover);

  stage.crash({2, 3});
  stage.node(3).start();
  stage.await_leader(3);
  stage.node(2).start();
  REQUIRE(eventually([&] { return stage.door(3).produce(batch(0)).error_code != kNotEnoughReplicas; }));
  Door after_restart = send_all(3);
  expect_original_offsets(after_restart);
  CHECK(after_restart.produce(batch(6)).error_code == kOutOfOrderSequenceNumber);
  CHECK(after_restart.produce(batch(5)).base_offset == 5);
  stage.await_copies({3, 2}, {"0", "1", "2", "3", "4", "5"});
}

}  // namespace
}  // namespace baton::test
