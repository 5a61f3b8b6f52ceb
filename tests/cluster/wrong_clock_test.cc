// One wrong clock deletes no record and expires no offset early.
#include "tests/cluster/stage.h"
#include "tests/support/wall_clock.h"

namespace baton::test {
namespace {

constexpr Millis kPastRetention = std::chrono::days(8);
const Settings kEagerCleaning{{"log.retention.check.interval.ms", "20"},
                              {"offsets.retention.check.interval.ms", "20"}};
const Settings kKeptForAWeek{{"retention.ms", "604800000"}};

// Returns once the node has cleaned all its logs at least once more, which shows in a topic that keeps
// nothing.
void await_cleaning(const BrokerProcess& node, NodeId id) {
  Door door(node);
  const std::string topic = fmt::format("canary-{}", id);
  door.create(placed_on({id}, topic), {{"retention.bytes", "0"}});
  const std::string batch = batch_of("tweet");
  kafka::ProduceRequest request = producing(0, batch);
  request.topic_data.at(0).name = topic;
  const kafka::ListOffsetsRequest earliest{.topics = {{topic, {{0, kNoEpoch, -2}}}}};
  for (int round = 0; round < 3; ++round) {
    Offset offset = -1;
    REQUIRE(eventually([&] { return (offset = outcome_of(door.call(request)).base_offset) >= 0; }));
    REQUIRE(eventually([&] { return door.call(earliest).topics.at(0).partitions.at(0).offset > offset; }));
  }
}

void store_and_commit(Door door) {
  REQUIRE(eventually(
      [&] { return door.produce(batch_of("recent", wall_now())).error_code == ErrorCode::kNone; }));
  REQUIRE(eventually([&] { return door.commit(1) == ErrorCode::kNone; }));
}

void expect_nothing_lost(Door door) {
  CHECK(door.earliest().offset == 0);
  REQUIRE(eventually([&] { return door.committed().has_value(); }));
  CHECK(ok(door.committed()) == 1);
}

TEST_CASE("A node whose clock leaps ahead deletes nothing whether it leads or follows") {
  const NodeId wrong = GENERATE(2, 1);
  Stage stage({.settings = kEagerCleaning});
  WallClock clock(stage.node(wrong));
  stage.create({1, 2, 3}, kKeptForAWeek);
  store_and_commit(stage.door(1));
  clock.shift(kPastRetention);
  await_cleaning(stage.node(wrong), wrong);
  REQUIRE(values_in(copy_on(stage.node(wrong))) == Values{"recent"});
  expect_nothing_lost(stage.door(1));
  stage.await_log(wrong, "holding back deletion by age");
  clock.shift(Millis::zero());
  stage.await_log(wrong, "deletion by age follows this node's clock again");
}

TEST_CASE("A node that joins with its clock ahead deletes nothing") {
  Stage stage({.settings = kEagerCleaning});
  WallClock clock(stage.node(3));
  stage.create({1, 2, 3}, kKeptForAWeek);
  store_and_commit(stage.door(1));
  stage.node(3).stop();
  // Without its last report, the node has nothing of its own to doubt the clock by.
  stage.etcdctl({"del", "baton/clocks/3"});
  std::filesystem::remove(stage.node(3).data_dir() / "metadata-copy");
  clock.shift(kPastRetention);
  stage.node(3).start();
  await_cleaning(stage.node(3), 3);
  REQUIRE(values_in(copy_on(stage.node(3))) == Values{"recent"});
  stage.await_log(3, "ahead of what the other nodes last reported");
}

TEST_CASE("What a node stamps while its clock is behind does not expire when that is put right") {
  BrokerProcess broker({.settings = kEagerCleaning});
  WallClock clock(broker);
  REQUIRE(Door(broker).create(placed_on({1}), kKeptForAWeek).error_code == ErrorCode::kNone);
  clock.shift(-kPastRetention);
  REQUIRE(Door(broker).configure("message.timestamp.type", "LogAppendTime") == ErrorCode::kNone);
  store_and_commit(Door(broker));
  clock.shift(Millis::zero());
  await_cleaning(broker, 1);
  expect_nothing_lost(Door(broker));
}

TEST_CASE("A single node whose clock leaps holds deletion back and says so") {
  BrokerProcess broker({.settings = kEagerCleaning});
  WallClock clock(broker);
  REQUIRE(Door(broker).create(placed_on({1}), kKeptForAWeek).error_code == ErrorCode::kNone);
  store_and_commit(Door(broker));
  const bool leaps_between_runs = GENERATE(false, true);
  if (leaps_between_runs) broker.kill();
  clock.shift(kPastRetention);
  if (leaps_between_runs) broker.start();
  await_cleaning(broker, 1);
  expect_nothing_lost(Door(broker));
  CHECK(contains(broker.log(), "holding back deletion by age: the clock has leapt 691"));
}

TEST_CASE("A ban on automatic creation ends when nobody has asked for the name for an hour") {
  // Two clocks that agree are believed at once.
  Stage stage({.nodes = 2, .settings = {{"default.replication.factor", "2"}}});
  WallClock first(stage.node(1));
  WallClock second(stage.node(2));
  // A creation is answered only after node 1 has stored any renewal of the ban, and acted on all earlier
  // changes.
  int barriers = 0;
  const auto settle = [&] {
    REQUIRE(stage.door(1).create(placed_on({1}, fmt::format("barrier-{}", ++barriers))).error_code ==
            ErrorCode::kNone);
  };
  const auto move_on_to = [&](std::chrono::minutes time) {
    settle();
    for (WallClock* clock : {&first, &second}) clock->shift(time);
    // A node reports as it starts, and without its last report it has no leap to doubt.
    stage.node(2).stop();
    stage.etcdctl({"del", "--prefix", "baton/clocks/"});
    std::filesystem::remove(stage.node(2).data_dir() / "metadata-copy");
    stage.node(2).start();
    REQUIRE(eventually([&] { return stage.door(1).metadata().brokers.size() == 2; }));
    settle();
  };
  REQUIRE(stage.door(1).create(placed_on({9})).error_code == ErrorCode::kInvalidReplicaAssignment);
  for (const int minutes : {50, 100}) {
    move_on_to(std::chrono::minutes(minutes));
    CHECK(stage.door(1).ask_for("orders") == ErrorCode::kUnknownTopicOrPartition);
  }
  move_on_to(std::chrono::minutes(165));
  CHECK(stage.door(1).ask_for("orders") == ErrorCode::kNone);
}

}  // namespace
}  // namespace baton::test
