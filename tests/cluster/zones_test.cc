// Replicas in several zones, and consumers that read in their own.
#include <baton/admin.h>
#include <baton/consumer.h>
#include <baton/producer.h>

#include <set>

#include "tests/cluster/stage.h"
#include "tests/support/web.h"

namespace baton::test {
namespace {

std::string zone_of(int node) { return std::string(1, static_cast<char>('a' + ((node - 1) / 2))); }

void move_into_zone(BrokerProcess& node, const std::string& zone) {
  node.stop();
  node.options().settings["broker.rack"] = zone;
  node.start();
}

bool has_uneven_zones(Admin& admin) {
  return std::ranges::count(admin.cluster_status().problems, "zones_uneven", &ClusterProblem::kind) > 0;
}

TEST_CASE("Six nodes in three zones spread every partition and survive the loss of a zone") {
  TestCluster cluster({.nodes = 6});
  Admin admin({.brokers = cluster.addresses()});
  REQUIRE(Door(cluster.node(1)).create(placed_on({1, 2, 3}, "old")).error_code == ErrorCode::kNone);
  for (int id = 1; id <= 6; ++id) move_into_zone(cluster.node(id), zone_of(id));
  REQUIRE(eventually([&] {
    return std::ranges::count(admin.cluster_status().nodes, NodeState::kServing, &NodeStatus::state) == 6;
  }));
  CHECK(has_uneven_zones(admin));
  admin.balance();
  admin.create_topic({.name = "orders", .partitions = 12});
  REQUIRE(eventually([&] { return admin.cluster_status().moving_count == 0 && !has_uneven_zones(admin); }));
  for (const char* topic : {"old", "orders"}) {
    for (const PartitionInfo& partition : admin.describe_topic(topic).partitions) {
      std::set<std::string> zones;
      for (const NodeId node : partition.replicas) zones.insert(zone_of(node));
      CHECK(zones.size() == 3);
    }
  }

  Producer producer({.brokers = cluster.addresses()});
  std::vector<SendFuture> sent;
  for (int number = 0; number < 1200; ++number) {
    sent.push_back(
        producer.send({.topic = "orders", .value = std::to_string(number), .partition = number % 12}));
    if (number != 600) continue;
    sent.front().get();
    for (const int id : {1, 2}) cluster.node(id).kill();
  }
  for (const SendFuture& each : sent) each.get();
  Consumer consumer({.brokers = cluster.addresses(), .group = "billing", .rack = "c"});
  consumer.subscribe({"orders"});
  std::multiset<std::string> read;
  REQUIRE(eventually([&] {
    for (const Record& record : consumer.poll(Millis(100))) read.emplace(record.value());
    return read.size() >= sent.size();
  }));
  for (int number = 0; number < 1200; ++number) CHECK(read.count(std::to_string(number)) == 1);
}

// Node 1 leads "orders" in zone "a", and node 2 follows in zone "b".
struct TwoZones : Stage {
  TwoZones() : Stage({.nodes = 2}) {
    move_into_zone(node(2), "b");
    create({1, 2}, {{"min.insync.replicas", "1"}});
    await_in_sync(1, {1, 2});
    door(1).append("first");
  }

  kafka::FetchablePartitionResponse fetch_from(NodeId id, const std::string& zone) {
    const kafka::FetchRequest request{
        .max_bytes = 1000, .topics = {{.topic = "orders", .partitions = {at(0, 0)}}}, .rack_id = zone};
    return door(id).call(request, 12).responses.at(0).partitions.at(0);
  }
};

TEST_CASE_METHOD(TwoZones, "A Kafka consumer is sent to the follower in its zone") {
  CHECK(eventually([&] { return fetch_from(1, "b").preferred_read_replica == 2; }));
  CHECK(fetch_from(1, "elsewhere").preferred_read_replica == -1);
  CHECK(eventually([&] { return fetch_from(2, "b").high_watermark == 1; }));
  const kafka::FetchablePartitionResponse refused = fetch_from(2, "");
  CHECK(refused.error_code == ErrorCode::kNotLeaderOrFollower);
  CHECK(refused.current_leader.leader_id == 1);
}

TEST_CASE_METHOD(TwoZones, "A follower keeps open and aborted transactions from read_committed") {
  Producer teller({.brokers = addresses(), .transactional_id = "teller"});
  teller.init_transactions();
  const auto write = [&](const char* value) {
    teller.begin_transaction();
    teller.send({.topic = "orders", .value = value}).get();
  };
  write("aborted");
  teller.abort_transaction();
  write("open");
  const kafka::FetchRequest request{.max_bytes = 1000,
                                    .isolation_level = 1,
                                    .topics = {{.topic = "orders", .partitions = {at(0, 1)}}},
                                    .rack_id = "b"};
  kafka::FetchablePartitionResponse read;
  REQUIRE(eventually([&] {
    read = door(2).call(request, 12).responses.at(0).partitions.at(0);
    return read.high_watermark == 4;
  }));
  CHECK(read.last_stable_offset == 3);
  CHECK(read.aborted_transactions.value().at(0).first_offset == 1);
  CHECK_FALSE(contains(read.records.bytes, "open"));
}

TEST_CASE_METHOD(TwoZones, "An unclean election on request gives a partition to a replica that is behind") {
  const auto elect = [&] {
    const kafka::ElectLeadersRequest request{.election_type = 1, .topic_partitions = {{{"orders", {0}}}}};
    return door(2).call(request).replica_election_results.at(0).partition_result.at(0).error_code;
  };
  CHECK(elect() == ErrorCode::kElectionNotNeeded);
  node(2).stop();
  await_in_sync(1, {1});
  door(1).append("lost");
  crash({1});
  node(2).start();
  REQUIRE(eventually([&] { return door(2).state().leader_id == kNoNode; }));
  CHECK(eventually([&] { return elect() == ErrorCode::kNone; }));
  await_leader(2);
  CHECK(eventually([&] { return door(2).fetch(0).high_watermark == 1; }));
  CHECK(door(2).read() == Values{"first"});
}

TEST_CASE_METHOD(TwoZones, "An SDK consumer reads in its zone for as long as that has a replica") {
  const auto sent_by = [&](NodeId id) {
    return metric_of(node(id).http_address(), R"(baton_fetched_bytes_total{topic="orders"})");
  };
  REQUIRE(eventually([&] { return fetch_from(1, "b").preferred_read_replica == 2; }));
  Consumer consumer({.brokers = addresses(), .rack = "b"});
  consumer.assign({{"orders", 0}});
  const auto gets_a_record = [&] { return eventually([&] { return !consumer.poll(Millis(100)).empty(); }); };
  CHECK(gets_a_record());
  door(1).append("second");
  CHECK(gets_a_record());
  CHECK(sent_by(1) <= 0);
  CHECK(sent_by(2) > 0);

  crash({2});
  await_in_sync(1, {1});
  door(1).append("third");
  CHECK(gets_a_record());
}

TEST_CASE("A reassignment to an unknown or drained node or to one node twice is refused") {
  Stage stage({.nodes = 2});
  stage.create({1});
  REQUIRE(stage.cluster_command({"drain", "2"}).exit_code == 0);
  const auto [replicas, cause] = GENERATE(
      table<std::vector<std::int32_t>, std::string>({{{1, 9}, "9"}, {{2, 2}, "twice"}, {{2}, "drained"}}));
  const auto refusal =
      stage.door(2)
          .call(kafka::AlterPartitionReassignmentsRequest{.topics = {{"orders", {{0, replicas}}}}})
          .responses.at(0)
          .partitions.at(0);
  CHECK(refusal.error_code == ErrorCode::kInvalidReplicaAssignment);
  CHECK(contains(refusal.error_message.value_or(""), cause));
  CHECK(stage.door(1).state().replica_nodes == std::vector{1});
}

}  // namespace
}  // namespace baton::test
