// The SDK and the CLI while nodes die, freeze and hand over.
#include <algorithm>
#include <set>

#include "client/net/directory.h"
#include "tests/cluster_clients/support.h"
#include "tests/support/network.h"

namespace baton::test::clients {
namespace {

using Values = std::vector<std::string>;

const ClusterOptions kQuickReturns{.settings = {{"leader.imbalance.check.interval.seconds", "1"}}};

// Stops a node's process for as long as it exists.
class Freeze {
 public:
  explicit Freeze(BrokerProcess& node) : process_(node.process()) { process_.signal(SIGSTOP); }
  ~Freeze() { process_.signal(SIGCONT); }
  Freeze(const Freeze&) = delete;
  Freeze& operator=(const Freeze&) = delete;

 private:
  Process& process_;
};

Values read(Consumer& consumer, std::size_t count) {
  Values values;
  REQUIRE(eventually([&] {
    for (const Record& record : consumer.poll(50ms)) values.emplace_back(record.value());
    return values.size() >= count;
  }));
  return values;
}

Values addresses_of(const std::vector<Node>& nodes) {
  Values addresses;
  for (const Node& node : nodes) addresses.push_back(node.address);
  return addresses;
}

TEST_CASE("Entry points rotate when doubted and put silent and lost nodes last") {
  const Node a{1, "a:1"};
  const Node b{2, "b:1"};
  const Node c{3, "c:1"};
  client::Directory directory({a.address});
  directory.learn({{1, {1, "alias:1"}}});
  CHECK(addresses_of(directory.entry_points()) == Values{"a:1"});
  CHECK_FALSE(directory.has_alternatives());

  directory.learn({{1, a}, {2, b}, {3, c}});
  CHECK(addresses_of(directory.entry_points()) == Values{"a:1", "b:1", "c:1"});
  directory.doubt();
  directory.doubt();
  CHECK(addresses_of(directory.entry_points()) == Values{"b:1", "c:1", "a:1"});
  directory.on_silence(b);
  CHECK(addresses_of(directory.entry_points()) == Values{"c:1", "a:1", "b:1"});
  CHECK(directory.next_witness("c:1").address == "a:1");
  CHECK(directory.next_witness("c:1").address == "a:1");
  directory.on_answer(b);

  // Its own answers do not clear a node that the others have lost.
  directory.learn({{2, b}, {3, c}});
  directory.on_answer(a);
  CHECK(addresses_of(directory.entry_points()) == Values{"b:1", "c:1", "a:1"});
  directory.learn({{1, a}, {2, b}, {3, c}});
  directory.on_answer(a);
  CHECK(addresses_of(directory.entry_points()) == Values{"a:1", "b:1", "c:1"});
}

TEST_CASE("Clients that know one node stay exact while their leaders and coordinator die freeze and stop") {
  TestCluster cluster(kQuickReturns);
  Admin admin = admin_at({cluster.node(1).address()});
  await_calm(admin, 3);
  admin.create_topic({.name = "orders", .partitions = 6});
  admin.alter_consumer_group_offsets("billing", {{{"orders", 0}, {0}}});
  const auto coordinator = [&] { return admin.describe_consumer_group("billing").coordinator.id; };
  BrokerProcess& first = cluster.node(coordinator());
  Traffic traffic({first.address()}, "orders", 6);
  traffic.await_progress();
  const ConsumerGroupDescription before = admin.describe_consumer_group("billing");

  first.kill();
  CHECK(admin.list_consumer_groups().size() == 1);
  traffic.await_progress();
  first.start();
  await_calm(admin, 3);
  {
    BrokerProcess& frozen = cluster.node(coordinator());
    const Freeze freeze(frozen);
    Addresses brokers = cluster.addresses();
    std::iter_swap(brokers.begin(), std::ranges::find(brokers, frozen.address()));
    CHECK(admin_at(brokers).list_offsets({{{"orders", 0}, OffsetSpec::latest()}}).size() == 1);
    traffic.await_progress();
    const Outcome group =
        run_baton(frozen.address() + "," + cluster.brokers(), {"group", "describe", "billing"});
    CAPTURE(group.out, group.err);
    CHECK(contains(group.out, "Stable, 1 member"));
  }
  for (int id = 1; id <= 3; ++id) {
    await_calm(admin, 3);
    cluster.node(id).stop();
    traffic.await_progress();
    cluster.node(id).start();
  }

  const ConsumerGroupDescription after = admin.describe_consumer_group("billing");
  CHECK(after.generation == before.generation);
  CHECK(after.members.at(0).member_id == before.members.at(0).member_id);
  traffic.finish();
}

TEST_CASE("Clients leave a leader and coordinator that is cut off from the cluster but still answers them") {
  SKIP_UNLESS_NETWORK();
  constexpr int kEtcdHost = 3;
  Network network(4);
  TestCluster cluster({.node_hosts = {network.host(0), network.host(1), network.host(2)},
                       .etcd_hosts = {network.host(kEtcdHost)}});
  Admin admin = admin_at(cluster.addresses());
  await_calm(admin, 3);
  admin.create_topic({.name = "orders", .partitions = 3});
  admin.alter_consumer_group_offsets("billing", {{{"orders", 0}, {0}}});
  const Node doomed = admin.describe_consumer_group("billing").coordinator;
  const std::vector<PartitionInfo> partitions = admin.describe_topic("orders").partitions;
  const auto led = std::ranges::find(partitions, doomed.id, &PartitionInfo::leader);
  REQUIRE(led != partitions.end());

  // It commits nothing, so none of its requests is ever overdue.
  ConsumerOptions options = consumer_options({doomed.address}, "billing");
  options.enable_auto_commit = false;
  Consumer consumer(options);
  consumer.subscribe({"orders"});
  Producer producer(producer_options({doomed.address}));
  producer.send({.topic = "orders", .value = "before", .partition = led->partition}).get();
  CHECK(read(consumer, 1) == Values{"before"});

  for (int host = 0; host <= kEtcdHost; ++host) {
    if (host != doomed.id - 1) network.cut(doomed.id - 1, host);
  }
  CHECK(producer.send({.topic = "orders", .value = "after", .partition = led->partition}).get().offset == 1);
  CHECK(read(consumer, 1) == Values{"after"});
  Admin witness = admin_at({cluster.node((doomed.id % 3) + 1).address()});
  CHECK(eventually(
      [&] { return witness.describe_consumer_group("billing").members.at(0).last_heartbeat.has_value(); }));
  CHECK(consumer.metrics().rebalances_total == 1);
  network.heal();
}

TEST_CASE("A producer says so when a partition stays without a leader") {
  TestCluster cluster;
  Admin admin = admin_at(cluster.addresses());
  await_calm(admin, 3);
  admin.create_topic({.name = "orders", .partitions = 1, .replicas = 1});
  BrokerProcess& leader = cluster.node(admin.describe_topic("orders").partitions.at(0).leader);
  leader.kill();
  REQUIRE(eventually([&] { return admin.cluster_status().offline_count == 1; }));

  std::atomic<bool> warned = false;
  ProducerOptions options = producer_options(cluster.addresses());
  options.log = [&](LogLevel level, std::string_view message) {
    if (level == LogLevel::kWarning && message.contains("in orders/0 for 10 s: the partition has no leader"))
      warned = true;
  };
  Producer producer(options);
  const SendFuture sent = producer.send({.topic = "orders", .value = "v"});
  CHECK(eventually([&] { return warned.load(); }));
  leader.start();
  CHECK(sent.get().offset == 0);
}

TEST_CASE("What is changed through one node can at once be used through the next") {
  TestCluster cluster;
  std::vector<Admin> admins;
  for (const std::string& address : cluster.addresses()) admins.push_back(admin_at({address}));
  await_calm(admins[0], 3);

  std::set<NodeId> coordinators;
  for (std::size_t turn = 0; turn < 9; ++turn) {
    Admin& one = admins[turn % 3];
    Admin& next = admins[(turn + 1) % 3];
    const std::string name = "t" + std::to_string(turn);
    CHECK(one.create_topic({.name = name, .partitions = 3}).replica_count == 3);
    next.alter_consumer_group_offsets(name, {{{name, 2}, {0}}});
    CHECK(next.describe_topic(name).partitions.size() == 3);
    CHECK_FALSE(next.describe_configs(name).empty());
    next.incremental_alter_configs(name, {.set = {{"retention.ms", "86400000"}}});
    one.create_partitions(name, 4);
    CHECK(next.list_offsets({{{name, 3}, OffsetSpec::latest()}}).at({name, 3}).offset == 0);
    CHECK(one.list_consumer_groups().size() == turn + 1);
    coordinators.insert(one.describe_consumer_group(name).coordinator.id);
  }
  CHECK(coordinators.size() == 3);
  CHECK(error_from([&] { admins[1].describe_topic("absent"); }).code() ==
        ErrorCode::kUnknownTopicOrPartition);
  CHECK(error_from([&] { admins[1].create_topic({.name = "wide", .replicas = 4}); }).code() ==
        ErrorCode::kInvalidReplicationFactor);
  admins[2].delete_consumer_group("t8");
  admins[2].delete_topic("t8");

  std::string lines;
  for (int key = 0; key < 100; ++key) lines += fmt::format("{}:v\n", key);
  const Arguments produce =
      baton_command(cluster.node(1).address(), {"produce", "fresh", "--key-separator", ":"});
  REQUIRE(run_program(produce, lines).exit_code == 0);
  const Outcome consumed =
      run_baton(cluster.node(2).address(), {"consume", "fresh", "-g", "cli", "--until-end"});
  CHECK(std::ranges::count(consumed.out, '\n') == 100);
  CHECK(json_at(run_baton(cluster.node(3).address(), {"group", "describe", "cli", "--json"}).out, "/lag") ==
        "0");

  // With a partition offline, the descriptions show the rest instead of waiting for it.
  admins[0].create_topic({.name = "lone", .partitions = 3, .replicas = 1});
  admins[0].alter_consumer_group_offsets("cli", {{{"lone", 0}, {0}}});
  cluster.node(admins[0].describe_topic("lone").partitions[0].leader).kill();
  REQUIRE(eventually([&] {
    return std::ranges::all_of(admins,
                               [](Admin& admin) { return admin.cluster_status().offline_count == 1; });
  }));
  const std::string topic = run_baton(cluster.brokers(), {"topic", "describe", "lone", "--json"}).out;
  CHECK(json_at(topic, "/partitions/0/leader") == "null");
  CHECK(json_at(topic, "/partitions/0/end_offset") == "null");
  CHECK(json_at(topic, "/partitions/1/end_offset") == "0");
  CHECK(contains(run_baton(cluster.brokers(), {"group", "describe", "cli"}).out,
                 "leaves out 1 offline partition"));
  const Outcome check = run_baton(cluster.brokers(), {"cluster", "status", "--check"});
  CAPTURE(check.out, check.err);
  CHECK(check.exit_code == 1);
  CHECK(contains(check.out, "2 of 3 nodes serving"));
  CHECK(contains(check.out, " more\n"));
  CHECK(contains(check.err, "1 partition cannot be written to"));
}

TEST_CASE("After an unclean election a consumer rewinds to where the logs diverge or raises under none") {
  TestCluster cluster;
  Admin admin = admin_at(cluster.addresses());
  await_calm(admin, 3);
  admin.create_topic({.name = "orders",
                      .partitions = 1,
                      .replicas = 2,
                      .configs = {{"min.insync.replicas", "1"}, {"unclean.leader.election.enable", "true"}}});
  const std::vector<NodeId> replicas = admin.describe_topic("orders").partitions[0].replicas;
  BrokerProcess& first = cluster.node(replicas[0]);
  BrokerProcess& second = cluster.node(replicas[1]);
  const auto write = [&](const Values& values) {
    Producer producer(producer_options(cluster.addresses()));
    for (const std::string& value : values) producer.send({.topic = "orders", .value = value}).get();
  };

  ConsumerOptions options = consumer_options(cluster.addresses());
  Consumer rewinding(options);
  options.auto_offset_reset = OffsetReset::kNone;
  Consumer strict(options);
  rewinding.assign({{"orders", 0}});
  strict.assign({{"orders", 0}});
  strict.seek({"orders", 0}, 0);

  write({"a0", "a1"});
  second.stop();
  write({"a2", "a3", "a4"});
  CHECK(read(rewinding, 5).size() == 5);
  CHECK(read(strict, 5).size() == 5);

  first.kill();
  second.start();
  write({"b2", "b3"});
  CHECK(read(rewinding, 2) == Values{"b2", "b3"});
  const Error error = error_from([&] { strict.poll(kPatience); });
  CHECK(error.code() == ErrorCode::kOffsetOutOfRange);
  CHECK(contains(error.what(), "offsets 2 to 4 of orders"));

  // This log reaches beyond the position, and only the epoch of b2 and b3 tells that it differs.
  second.kill();
  first.start();
  CHECK(read(rewinding, 3) == Values{"a2", "a3", "a4"});
}

}  // namespace
}  // namespace baton::test::clients
