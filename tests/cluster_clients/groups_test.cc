// Incremental groups whose coordinator is not where their partitions are.
#include <algorithm>

#include "tests/cluster_clients/support.h"

namespace baton::test::clients {
namespace {

// Of "orders", the partitions that the coordinator of "billing" does not lead.
std::vector<TopicPartition> led_elsewhere(Admin& admin) {
  const NodeId coordinator = admin.describe_consumer_group("billing").coordinator.id;
  std::vector<TopicPartition> partitions;
  for (const PartitionInfo& info : admin.describe_topic("orders").partitions) {
    if (info.leader != coordinator) partitions.push_back({"orders", info.partition});
  }
  return partitions;
}

TEST_CASE("Partitions led elsewhere keep flowing while a group's coordinator is dead and not yet replaced") {
  TestCluster cluster({.settings = {{"broker.session.timeout.ms", "600000"}}});
  Admin admin = admin_at(cluster.addresses());
  await_calm(admin, 3);
  admin.create_topic({.name = "orders", .partitions = 6, .replicas = 1});
  ConsumerOptions options = consumer_options(cluster.addresses(), "billing");
  options.enable_auto_commit = false;
  Consumer consumer(options);
  consumer.subscribe({"orders"});
  REQUIRE(eventually([&] { return consumer.poll(10ms).empty() && consumer.assignment().size() == 6; }));
  const std::vector<TopicPartition> alive = led_elsewhere(admin);
  for (const TopicPartition& where : alive) consumer.position(where);
  cluster.node(admin.describe_consumer_group("billing").coordinator.id).kill();

  Producer producer(producer_options(cluster.addresses()));
  for (int round = 0; round < 20; ++round) {
    for (const TopicPartition& where : alive)
      producer.send({.topic = "orders", .value = "v", .partition = where.partition});
    std::size_t read = 0;
    REQUIRE(eventually([&] { return (read += consumer.poll(10ms).size()) == alive.size(); }));
  }
  CHECK(consumer.assignment().size() == 6);
  consumer.close(0ms);
}

TEST_CASE("The load assignor weighs partitions that its node has no copy of") {
  TestCluster cluster({.settings = {{"group.load.interval.ms", "200"}}});
  Admin admin = admin_at(cluster.addresses());
  await_calm(admin, 3);
  admin.create_topic({.name = "orders", .partitions = 12, .replicas = 1});
  ConsumerOptions options = consumer_options(cluster.addresses(), "billing");
  options.remote_assignor = "load";
  options.enable_auto_commit = false;
  Consumer slow(options);
  Consumer spare(options);
  const auto poll_until = [&](const std::function<bool()>& condition) {
    REQUIRE(eventually([&] {
      for (Consumer* consumer : {&slow, &spare}) consumer->poll(5ms);
      return condition();
    }));
  };
  for (Consumer* consumer : {&slow, &spare}) consumer->subscribe({"orders"});
  poll_until([&] { return slow.assignment().size() == 6 && spare.assignment().size() == 6; });

  std::vector<TopicPartition> hot;
  std::ranges::set_intersection(slow.assignment(), led_elsewhere(admin), std::back_inserter(hot));
  REQUIRE(hot.size() >= 2);
  for (const TopicPartition& where : hot) slow.commit_sync({{where, {0}}});
  Producer producer(producer_options(cluster.addresses()));
  poll_until([&] {
    for (const TopicPartition& where : hot)
      producer.send({.topic = "orders", .value = "v", .partition = where.partition});
    return spare.assignment().size() > 6;
  });
  CHECK(contains(admin.consumer_group_history("billing").back().causes.at(0), "congested"));
}

}  // namespace
}  // namespace baton::test::clients
