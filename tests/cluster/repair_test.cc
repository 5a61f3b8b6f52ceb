// What readers see of damaged replicas, and how those are repaired.
#include <algorithm>
#include <fstream>
#include <random>

#include "tests/cluster/stage.h"
#include "tests/support/programs.h"

namespace baton::test {
namespace {

using enum ErrorCode;

// In a node's first segment, which a repair may be replacing.
void flip_bit(const BrokerProcess& node, std::size_t position, int bit = 0,
              std::string_view topic = "orders") {
  std::fstream file;
  REQUIRE(eventually([&] {
    const auto segments = segments_on(node, topic);
    if (!segments.empty() && segments.front().stem() == std::string(20, '0'))
      file.open(segments.front(), std::ios::binary | std::ios::in | std::ios::out);
    return file.is_open();
  }));
  const auto where = static_cast<std::streamoff>(position);
  const int byte = file.seekg(where).get();
  REQUIRE(file.seekp(where).put(static_cast<char>(byte ^ (1 << bit))).flush().good());
}

struct Damageable : Stage {
  explicit Damageable(const Nodes& replicas, ClusterOptions options = {}) : Stage(std::move(options)) {
    create(replicas);
    for (const std::string& value : written) door(1).append(value);
  }

  void damage(NodeId id, std::string_view value) { flip_bit(node(id), copy_on(node(id)).find(value)); }

  const Values written{"first", "middle", "last"};
};

TEST_CASE("A running leader serves none of a flipped bit and repairs it without giving up the lead") {
  Damageable stage({1, 2, 3});
  const std::string damaged = GENERATE("middle", "last");
  const Offset offset = std::ranges::find(stage.written, damaged) - stage.written.begin();
  const LeaderEpoch epoch = stage.door(1).state().leader_epoch;
  stage.damage(1, damaged);

  Door reader = stage.door(1);
  const auto refused = reader.fetch(offset);
  CHECK(refused.error_code == kNotLeaderOrFollower);
  CHECK(values_in(refused).empty());
  REQUIRE(eventually([&] { return reader.fetch(offset).error_code == kNone; }));
  stage.await_copies({2, 1, 3}, stage.written);
  CHECK(stage.door(1).append("later") == 3);
  CHECK(stage.door(1).state().leader_epoch == epoch);
}

TEST_CASE("A new replica copies past a bit that has flipped on its leader") {
  Damageable stage({1, 2, 3});
  stage.crash({3});
  std::filesystem::remove_all(stage.node(3).data_dir());
  stage.damage(1, "middle");
  stage.node(3).start();
  stage.await_copies({2, 1, 3}, stage.written);
}

TEST_CASE("Three replicas that are each damaged elsewhere repair one another and stay writable") {
  Damageable stage({1, 2, 3});
  for (const NodeId id : {1, 2, 3}) {
    for (const std::string& value : stage.written) {
      if (value != stage.written.at(static_cast<std::size_t>(id - 1))) stage.damage(id, value);
    }
  }
  const Outcome scrubbed = stage.cluster_command({"scrub"});
  CAPTURE(scrubbed.out, scrubbed.err);
  CHECK(scrubbed.exit_code == 0);
  stage.await_copies({1, 2, 3}, stage.written);
  CHECK(stage.door(1).append("later") == 3);
  CHECK(stage.door(1).state().isr_nodes == Nodes{1, 2, 3});
}

TEST_CASE("Damage waits for a replica that is down and is not given up unless that is forced") {
  Damageable stage({1, 2}, {.nodes = 2});
  stage.crash({2});
  stage.damage(1, "middle");
  CHECK(stage.door(1).fetch(1).error_code == kNotLeaderOrFollower);
  CHECK(contains(stage.cluster_command({"status"}).out, "awaiting repair"));
  CHECK(
      contains(stage.cluster_command({"accept-loss", "orders", "0"}).err, "another replica may still have"));

  SECTION("it returns") {
    stage.node(2).start();
    stage.await_copies({2, 1}, stage.written);
  }
  SECTION("forced") {
    CHECK(stage.cluster_command({"accept-loss", "orders", "0", "--force"}).exit_code == 0);
    CHECK(stage.door(1).fetch(1).error_code == kNone);
  }
}

TEST_CASE("Records that no replica has are named and hold up a move only until their loss is accepted") {
  Damageable stage({1}, {.nodes = 2});
  CHECK(contains(stage.cluster_command({"accept-loss", "orders", "0"}).err, "knows of damage"));
  stage.damage(1, "middle");
  const Outcome held = stage.cluster_command({"balance", "--replicas", "2", "--topic", "orders"});
  CHECK(held.exit_code == 1);
  CHECK(contains(held.out, "baton cluster accept-loss orders 0"));
  CHECK(contains(
      stage.cluster_command({"status", "--json"}).out,
      R"("damage":[{"topic":"orders","partition":0,"first_offset":1,"last_offset":1,"lost":true}])"));
  CHECK(stage.cluster_command({"scrub"}).exit_code == 1);
  CHECK(stage.door(1).fetch(1).error_code == kCorruptMessage);
  CHECK(stage.door(1).append("later") == 3);

  CHECK(stage.cluster_command({"accept-loss", "orders", "0"}).out == "Gave up offsets 1 to 1 of orders/0.\n");
  stage.await_in_sync(1, {1, 2});
  CHECK(run_program({baton_path(), "-b", stage.node(1).address(), "consume", "orders", "--from", "earliest",
                     "--until-end"})
            .out == "first\nlast\nlater\n");
  CHECK(stage.cluster_command({"scrub"}).exit_code == 0);
}

TEST_CASE("A lost offset commit keeps no group out") {
  BrokerProcess node({.settings = {{"offsets.topic.num.partitions", "1"}}});
  REQUIRE(Door(node).create({.name = "orders", .num_partitions = 1, .replication_factor = 1}).error_code ==
          kNone);
  REQUIRE(Door(node).commit(5) == kNone);
  const std::size_t old_bytes = copy_on(node, "__consumer_offsets").size();
  REQUIRE(Door(node).commit(7) == kNone);
  node.stop();
  flip_bit(node, old_bytes - 2, 0, "__consumer_offsets");
  std::filesystem::remove_all(node.data_dir() / "offsets");

  node.start();
  REQUIRE(eventually([&] { return Door(node).committed().has_value(); }));
  CHECK(Door(node).committed() == 7);
  CHECK(Door(node).commit(8) == kNone);
}

TEST_CASE("A hundred bits that flip under traffic reach no reader and a scrub leaves three sound replicas") {
  constexpr std::size_t kBatches = 60;
  Stage stage;
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    stage.create({1, 2, 3});
    Door door = stage.door(1);
    Values written;
    const auto write = [&] { door.append(written.emplace_back(fmt::format("{:04}", written.size()))); };
    while (written.size() < kBatches) write();
    const std::string original = copy_on(stage.node(1));
    const std::size_t batch_bytes = original.size() / kBatches;

    for (int flips = 0; flips < 100; ++flips) {
      // Batch n stays sound on node n % 3 + 1.
      const std::size_t batch = random() % kBatches;
      const auto id = static_cast<int>(((batch + 1 + (random() % 2)) % 3) + 1);
      const std::size_t byte = random() % batch_bytes;
      flip_bit(stage.node(id), (batch * batch_bytes) + byte, static_cast<int>(random() % 8));
      if (flips % 5 != 0) continue;
      write();
      const std::size_t first = random() % kBatches;
      const auto fetched = door.fetch(static_cast<Offset>(first));
      REQUIRE((fetched.error_code == kNone || fetched.error_code == kNotLeaderOrFollower));
      const std::string_view expected = std::string_view(original).substr(first * batch_bytes);
      REQUIRE(expected.starts_with(fetched.records.bytes.substr(0, expected.size())));
    }
    const Outcome scrubbed = run_program({baton_path(), "-b", stage.node(1).address(), "cluster", "scrub"});
    CAPTURE(scrubbed.out, scrubbed.err);
    REQUIRE(scrubbed.exit_code == 0);
    for (const NodeId id : {1, 2, 3}) {
      CAPTURE(id);
      REQUIRE(copy_on(stage.node(id)).starts_with(original));
    }
    stage.await_copies({1, 2, 3}, written);
    REQUIRE(door.remove("orders") == kNone);
    for (const NodeId id : {1, 2, 3})
      REQUIRE(eventually([&] { return segments_on(stage.node(id)).empty(); }));
  }
}

}  // namespace
}  // namespace baton::test
