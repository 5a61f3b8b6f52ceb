// Groups and their offsets when the coordinator changes.
#include <algorithm>

#include "proto/consumer_protocol.h"
#include "tests/cluster/stage.h"

namespace baton::test {
namespace {

using enum ErrorCode;

// The last in which a newcomer needs no member id.
constexpr kafka::Version kJoinVersion = 3;

// Node 1 coordinates, and nodes 2 and 3 follow.
struct GroupStage : Stage {
  explicit GroupStage(Settings settings = {}) : Stage(with_replicated_offsets(std::move(settings))) {
    create({1, 2, 3});
    await_in_sync(1, {1, 2, 3}, kOffsetsTopic);
    REQUIRE(await_commit(1) == baton::kNoOffset);
  }

  static ClusterOptions with_replicated_offsets(Settings settings) {
    settings["offsets.topic.replication.factor"] = "3";
    return {.settings = std::move(settings)};
  }

  // The node's first answer as the coordinator.
  Offset await_commit(NodeId id) {
    Result<Offset> committed;
    REQUIRE(eventually([&] {
      committed = door(id).committed();
      return committed.has_value();
    }));
    return *committed;
  }
};

kafka::JoinGroupRequest joining(Millis session, std::string member_id = "") {
  return {.group_id = "billing",
          .session_timeout_ms = static_cast<std::int32_t>(session.count()),
          .rebalance_timeout_ms = kEndlessWaitMs,
          .member_id = std::move(member_id),
          .protocol_type = "consumer",
          .protocols = {{"range", encode_subscription({.topics = {"orders"}})}}};
}

std::map<std::string, std::string> assignments_in(const kafka::DescribedGroup& group) {
  std::map<std::string, std::string> assignments;
  for (const auto& member : group.members) assignments[member.member_id] = member.member_assignment;
  return assignments;
}

TEST_CASE("The offsets topic grows to three replicas as nodes join and keeps its commits") {
  Stage stage(
      {.nodes = 1,
       .settings = {{"offsets.topic.replication.factor", "3"}, {"offsets.topic.num.partitions", "3"}}});
  stage.create({1});
  REQUIRE(eventually([&] { return stage.door(1).commit(42) == kNone; }));
  const auto is_everywhere_on = [&](const Nodes& nodes) {
    return std::ranges::all_of(stage.door(1).partitions(kOffsetsTopic), [&](const auto& partition) {
      return partition.isr_nodes == nodes && partition.replica_nodes.size() == nodes.size();
    });
  };
  REQUIRE(is_everywhere_on({1}));
  stage.add_node();
  REQUIRE(eventually([&] { return is_everywhere_on({1, 2}); }));
  stage.add_node();
  REQUIRE(eventually([&] { return is_everywhere_on({1, 2, 3}); }));
  stage.add_node();

  stage.node(1).stop();
  CHECK(eventually([&] {
    const NodeId coordinator = stage.door(4).coordinator();
    return coordinator > 1 && stage.door(coordinator).committed() == 42;
  }));
  for (const auto& partition : stage.door(4).partitions(kOffsetsTopic))
    CHECK(partition.replica_nodes.size() == 3);
}

TEST_CASE("A new coordinator keeps the group's generation and assignments and expires only the dead") {
  constexpr Millis kShortSession{10'000};
  constexpr Millis kEndlessSession{kEndlessWaitMs};
  GroupStage stage;
  Door alice_door = stage.door(1);
  const std::string alice = alice_door.call(joining(kEndlessSession), kJoinVersion).member_id;
  Door bob_door = stage.door(1);
  bob_door.send(joining(kShortSession), kJoinVersion);
  REQUIRE(eventually([&] { return alice_door.describe_group().members.size() == 2; }));
  const std::int32_t generation =
      alice_door.call(joining(kEndlessSession, alice), kJoinVersion).generation_id;
  const std::string bob = bob_door.receive<kafka::JoinGroupRequest>(kJoinVersion).member_id;
  const kafka::SyncGroupRequest sync{.group_id = "billing",
                                     .generation_id = generation,
                                     .member_id = alice,
                                     .assignments = {{alice, "first half"}, {bob, "second half"}}};
  REQUIRE(alice_door.call(sync).error_code == kNone);
  REQUIRE(bob_door.call(kafka::SyncGroupRequest{"billing", generation, bob}).assignment == "second half");
  kafka::OffsetCommitRequest commit = committing(7);
  commit.generation_id_or_member_epoch = generation;
  commit.member_id = alice;
  REQUIRE(outcome_of(alice_door.call(commit)) == kNone);

  stage.node(1).kill();
  const Instant died_at = steady_now();
  stage.expire(1);
  CHECK(stage.await_commit(2) == 7);
  Door successor = stage.door(2);
  const auto heartbeat = [&] {
    return successor.call(kafka::HeartbeatRequest{"billing", generation, alice}).error_code;
  };
  const kafka::DescribedGroup restored = successor.describe_group();
  CHECK(restored.group_state == "Stable");
  CHECK(assignments_in(restored) == Settings{{alice, "first half"}, {bob, "second half"}});
  CHECK(heartbeat() == kNone);
  CHECK(outcome_of(successor.call(commit)) == kNone);
  CHECK(stage.door(3).committed().error().code == kNotCoordinator);

  // Bob never returns, but has a whole session in which he could.
  REQUIRE(eventually([&] { return heartbeat() != kNone; }));
  CHECK(steady_now() - died_at >= kShortSession);
  CHECK(heartbeat() == kRebalanceInProgress);
  const auto rejoined = successor.call(joining(kEndlessSession, alice), kJoinVersion);
  CHECK(rejoined.generation_id == generation + 1);
  CHECK(rejoined.members.size() == 1);
}

TEST_CASE(
    "A commit that its coordinator truncates fails and is never seen even once its position is committed") {
  GroupStage stage(Settings{{"broker.session.timeout.ms", "12000"}});
  REQUIRE(stage.door(1).commit(10) == kNone);
  const std::string replicated = copy_on(stage.node(1), kOffsetsTopic);
  stage.node(2).kill();
  stage.node(3).kill();
  Door committer = stage.door(1);
  committer.send(committing(20));
  REQUIRE(eventually([&] { return copy_on(stage.node(1), kOffsetsTopic) != replicated; }));
  Door reader = stage.door(1);
  reader.send(fetching_commit());

  stage.pause(1);
  for (const NodeId id : {1, 2, 3}) stage.expire(id);
  stage.node(3).start();
  stage.node(2).start();
  CHECK(stage.await_commit(3) == 10);
  for (const Offset offset : {1, 2, 3})
    REQUIRE(outcome_of(stage.door(3).call(committing(offset, "other"))) == kNone);

  stage.resume(1);
  CHECK(outcome_of(committer.receive<kafka::OffsetCommitRequest>()) == kNotCoordinator);
  CHECK(outcome_of(reader.receive<kafka::OffsetFetchRequest>()).value_or(10) == 10);
  stage.await_in_sync(3, {1, 2, 3}, kOffsetsTopic);
  CHECK(copy_on(stage.node(1), kOffsetsTopic) == copy_on(stage.node(3), kOffsetsTopic));

  // From its memory, and then from its RocksDB.
  stage.node(3).stop();
  CHECK(stage.await_commit(1) == 10);
  stage.node(2).stop();
  stage.node(1).stop();
  stage.node(1).start();
  stage.node(2).start();
  CHECK(stage.await_commit(1) == 10);
}

TEST_CASE("An added partition without a leader does not keep a group from its other offsets") {
  Stage stage({.nodes = 2});
  stage.create({1});
  REQUIRE(eventually([&] { return stage.door(1).commit(5) == ErrorCode::kNone; }));
  const std::vector<kafka::CreatePartitionsAssignment> on_node_2{{.broker_ids = {2}}};
  REQUIRE(stage.door(1)
              .call(kafka::CreatePartitionsRequest{.topics = {{"orders", 2, on_node_2}}})
              .results.at(0)
              .error_code == ErrorCode::kNone);
  stage.crash({2});
  kafka::OffsetFetchRequest request = fetching_commit();
  request.groups.at(0).topics->at(0).partition_indexes = {0, 1};
  const auto response = stage.door(1).call(request);
  CHECK(ok(outcome_of(response)) == 5);
  CHECK(response.groups.at(0).topics.at(0).partitions.at(1).committed_offset == 0);
}

}  // namespace
}  // namespace baton::test
