// How a cluster places, hands over, trims and deletes its replicas.
#include <algorithm>
#include <set>

#include "proto/batch_builder.h"
#include "tests/cluster/stage.h"

namespace baton::test {
namespace {

using enum ErrorCode;
using Counts = std::map<NodeId, int>;

// Keeps several writes in flight, so that the log's end never rests.
class SteadyLoad {
 public:
  explicit SteadyLoad(const BrokerProcess& leader) : door_(leader) {
    for (int i = 0; i < kInFlight; ++i) send();
  }

  bool run_until(const std::function<bool()>& condition) {
    for (const Instant deadline = steady_now() + kPatience; steady_now() < deadline; send()) {
      if (condition()) return true;
      receive();
    }
    return false;
  }

  // Returns the values that were acknowledged.
  Values finish() {
    while (answered_ < sent_) receive();
    return acknowledged_;
  }

 private:
  static constexpr int kInFlight = 5;

  void send() { door_.send(producing(0, batch_of(std::to_string(sent_++)))); }

  void receive() {
    const ErrorCode outcome = outcome_of(door_.receive<kafka::ProduceRequest>()).error_code;
    // On a busy machine the other follower may lag for a moment too.
    if (outcome != kNotEnoughReplicas) {
      REQUIRE(outcome == kNone);
      acknowledged_.push_back(std::to_string(answered_));
    }
    ++answered_;
  }

  Door door_;
  int sent_ = 0;
  int answered_ = 0;
  Values acknowledged_;
};

// Writes the key "user-7".
void put(Door door, const std::string& topic, NullableBytes value) {
  BatchBuilder builder;
  builder.append({.timestamp = 1, .key = "user-7", .value = value});
  const std::string batch = std::move(builder).finish(Compression::kNone, {});
  kafka::ProduceRequest request = producing(0, batch);
  request.topic_data.at(0).name = topic;
  REQUIRE(outcome_of(door.call(request)).error_code == kNone);
}

// The values in a node's copy, with "tombstone" for none.
Values history_on(const BrokerProcess& node, std::string_view topic) {
  Values values;
  for_each_record(copy_on(node, topic),
                  [&](const RecordView& record) { values.emplace_back(record.value.value_or("tombstone")); });
  return values;
}

TEST_CASE("Replicas and leaders are spread evenly within a topic and across topics") {
  Stage stage;
  Counts leaders;
  Counts replicas;
  const auto create = [&](NodeId asked, const std::string& name, int partitions, std::int16_t copies) {
    Door door = stage.door(asked);
    REQUIRE(door.create({name, partitions, copies}).error_code == kNone);
    for (const auto& partition : door.partitions(name)) {
      CHECK(partition.leader_id == partition.replica_nodes.at(0));
      CHECK(partition.isr_nodes.size() == partition.replica_nodes.size());
      ++leaders[partition.leader_id];
      for (const NodeId id : std::set(partition.replica_nodes.begin(), partition.replica_nodes.end()))
        ++replicas[id];
    }
  };
  create(1, "pairs", 6, 2);
  CHECK(std::exchange(leaders, {}) == Counts{{1, 2}, {2, 2}, {3, 2}});
  CHECK(std::exchange(replicas, {}) == Counts{{1, 4}, {2, 4}, {3, 4}});
  for (const NodeId id : {1, 2, 3}) create(id, fmt::format("small-{}", id), 1, -1);
  CHECK(std::exchange(leaders, {}) == Counts{{1, 1}, {2, 1}, {3, 1}});
  CHECK(replicas == Counts{{1, 3}, {2, 3}, {3, 3}});

  // A failed node's partitions do not all go to one other.
  create(2, "orders", 6, 3);
  stage.crash({3});
  CHECK(eventually([&] {
    leaders.clear();
    for (const auto& partition : stage.door(1).partitions("orders")) ++leaders[partition.leader_id];
    return leaders == Counts{{1, 3}, {2, 3}};
  }));
}

TEST_CASE("A node hands over its partitions before it exits and gets them back on its return") {
  Stage stage({.settings = {{"auto.leader.rebalance.enable", "true"},
                            {"leader.imbalance.check.interval.seconds", "1"},
                            {"controlled.shutdown.timeout.ms", "600000"}}});
  stage.create({2, 3});
  stage.create({1, 2, 3}, {}, "controllers");

  // While the controller cannot choose a successor, the node stays and serves.
  stage.pause(1);
  const std::int64_t registered_at = stage.etcd_field("nodes/2", "ModRevision");
  stage.node(2).request_stop();
  REQUIRE(eventually([&] { return stage.etcd_field("nodes/2", "ModRevision") != registered_at; }));
  stage.door(2).append("while leaving");
  stage.resume(1);
  stage.node(2).stop();
  stage.await_leader(3);
  stage.node(2).start();
  stage.await_leader(2);
  CHECK(stage.door(2).read() == Values{"while leaving"});

  stage.await_in_sync(1, {1, 2, 3}, "controllers");
  stage.node(1).stop();
  stage.await_leader(2, "controllers");
  stage.node(1).start();
  stage.await_leader(1, "controllers");
}

TEST_CASE("A lagging follower is evicted and readmitted under a steady load") {
  Stage stage({.settings = {{"replica.lag.time.max.ms", "2000"}}});
  stage.create({1, 2, 3});
  Door leader = stage.door(1);
  SteadyLoad load(stage.node(1));

  stage.pause(3);
  REQUIRE(load.run_until([&] { return leader.state().isr_nodes == Nodes{1, 2}; }));
  const Offset evicted_at = leader.latest().offset;
  REQUIRE(load.run_until([&] { return leader.latest().offset > evicted_at + 100; }));
  CHECK(leader.metadata().brokers.size() == 3);

  stage.resume(3);
  REQUIRE(load.run_until([&] { return leader.state().isr_nodes == Nodes{1, 2, 3}; }));
  stage.await_copies({1, 2, 3}, load.finish());
}

TEST_CASE("A tombstone stays until a replica that was offline has compacted past it") {
  Stage stage({.settings = {{"log.retention.check.interval.ms", "100"}}});
  const Settings compacted{{"cleanup.policy", "compact"},
                           {"delete.retention.ms", "0"},
                           {"min.cleanable.dirty.ratio", "0"},
                           {"segment.ms", "100"}};
  stage.create({1, 3, 2}, compacted);
  stage.create({1, 2}, compacted, "witness");
  const auto await_history = [&](const Nodes& nodes, std::string_view topic, const Values& expected) {
    for (const NodeId id : nodes) {
      CAPTURE(id, topic, expected);
      REQUIRE(eventually([&] { return history_on(stage.node(id), topic) == expected; }));
    }
  };
  put(stage.door(1), "orders", "paid");
  stage.crash({3});
  stage.await_in_sync(1, {1, 2});
  put(stage.door(1), "orders", std::nullopt);
  await_history({1, 2}, "orders", {"tombstone"});

  // It outlives younger tombstones that wait for nobody.
  for (int round = 0; round < 2; ++round) {
    put(stage.door(1), "witness", std::nullopt);
    await_history({1, 2}, "witness", {});
  }
  for (const NodeId id : {1, 2}) REQUIRE(history_on(stage.node(id), "orders") == Values{"tombstone"});
  REQUIRE(history_on(stage.node(3), "orders") == Values{"paid"});

  stage.node(3).start();
  stage.await_in_sync(1, {1, 2, 3});
  stage.crash({1});
  stage.await_leader(3);
  stage.node(1).start();
  await_history({3, 1, 2}, "orders", {});
  CHECK(stage.door(3).latest().offset == 2);
}

TEST_CASE("A reader inside a gap is not told of a truncation by a leader that copied the gap") {
  Stage stage({.settings = {{"log.retention.check.interval.ms", "100"}}});
  stage.create({1, 2, 3},
               {{"cleanup.policy", "compact"}, {"min.cleanable.dirty.ratio", "0"}, {"segment.ms", "100"}});
  stage.crash({3});
  stage.await_in_sync(1, {1, 2});
  for (const char* value : {"placed", "paid"}) put(stage.door(1), "orders", value);
  const LeaderEpoch read_in = stage.door(1).state().leader_epoch;
  stage.node(1).stop();
  stage.await_leader(2);
  stage.node(1).start();
  stage.await_in_sync(2, {1, 2});
  put(stage.door(2), "orders", "shipped");
  REQUIRE(eventually([&] { return history_on(stage.node(2), "orders") == Values{"shipped"}; }));

  stage.node(3).start();
  stage.await_in_sync(2, {1, 2, 3});
  stage.crash({1, 2});
  stage.await_leader(3);
  CHECK(stage.door(3).end_of_epoch(read_in).end_offset == 2);
}

TEST_CASE("Deleted records stay deleted after a failover and a follower that ends before them is rebuilt") {
  Stage stage;
  stage.create({1, 2, 3});
  stage.door(1).append("0");
  stage.crash({3});
  stage.await_in_sync(1, {1, 2});
  for (const char* value : {"1", "2", "3", "4"}) stage.door(1).append(value);
  REQUIRE(stage.door(1).delete_before(3).low_watermark == 3);

  stage.crash({1, 2});
  stage.node(2).start();
  stage.await_leader(2);
  CHECK(stage.door(2).earliest().offset == 3);
  CHECK(stage.door(2).fetch(2).error_code == kOffsetOutOfRange);

  stage.node(3).start();
  stage.await_in_sync(2, {2, 3});
  CHECK(values_in(copy_on(stage.node(3))) == Values{"3", "4"});
  stage.crash({2});
  stage.await_leader(3);
  stage.node(2).start();
  REQUIRE(eventually([&] { return stage.door(3).latest().offset == 5; }));
  CHECK(stage.door(3).earliest().offset == 3);
  CHECK(stage.door(3).read(3) == Values{"3", "4"});
}

TEST_CASE(
    "A node clears the topics that were deleted while it was down even if their names are taken again") {
  Stage stage;
  stage.create({1, 2, 3});
  stage.door(1).append("old");
  stage.crash({3});
  REQUIRE(stage.door(2).remove("orders") == kNone);
  for (const NodeId id : {1, 2}) REQUIRE(eventually([&] { return segments_on(stage.node(id)).empty(); }));
  REQUIRE(values_in(copy_on(stage.node(3))) == Values{"old"});

  REQUIRE(stage.door(1).create(placed_on({1, 2, 3})).error_code == kNone);
  CHECK(stage.door(1).append("new") == 0);
  stage.node(3).start();
  stage.await_copies({1, 2, 3}, {"new"});
  CHECK(eventually(
      [&] { return stage.etcdctl({"get", "--prefix", "--keys-only", "baton/leftovers/"}).empty(); }));
}

}  // namespace
}  // namespace baton::test
