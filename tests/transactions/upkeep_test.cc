// Transactions through restarts, retention, compaction, topic deletion, failovers and replica moves.
#include <algorithm>
#include <filesystem>

#include "tests/support/cluster.h"
#include "tests/transactions/ledger.h"

namespace baton::test::transacting {
namespace {

const Settings kEagerCleaning = {{"log.retention.check.interval.ms", "20"}};

void restart(BrokerProcess& node, bool is_clean) {
  is_clean ? node.stop() : node.kill();
  node.start();
}

bool has_segment(const BrokerProcess& node, std::string_view name) {
  return std::ranges::any_of(std::filesystem::recursive_directory_iterator(node.data_dir() / "logs/orders"),
                             [name](const auto& file) { return file.path().filename() == name; });
}

Offset start_of(Ledger& ledger) {
  return ledger.admin.list_offsets({{kFirst, OffsetSpec::earliest()}}).at(kFirst).offset;
}

TEST_CASE("Open and aborted transactions are the same after a restart") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(GENERATE(Protocol::kFirst, Protocol::kSecond));
  producer.transact("a", true);
  producer.transact("b", false);
  producer.write("c");
  producer.door->append("plain");
  const bool is_clean = GENERATE(true, false);
  is_clean ? ledger.broker.stop() : ledger.broker.kill();
  if (!is_clean) std::filesystem::remove_all(ledger.broker.data_dir() / "transactions");
  ledger.broker.start();
  producer.reconnect();
  CHECK(read_committed(ledger.broker) == Values{"a"});
  producer.transact("d", true);
  CHECK(read_committed(ledger.broker) == Values{"a", "c", "plain", "d"});
}

TEST_CASE("A transaction that outlives its node still times out") {
  Ledger ledger;
  ledger.wire_producer(Protocol::kSecond, "teller", Millis(2000)).write("a");
  restart(ledger.broker, /*is_clean=*/false);
  Door(ledger.broker).append("plain");
  ledger.await_state(TransactionState::kCompleteAbort);
  CHECK(ledger.committed() == Values{"plain"});
}

TEST_CASE("Compaction keeps a committed value under an aborted or an open one") {
  Ledger ledger(kEagerCleaning,
                {{"segment.ms", "1"}, {"min.cleanable.dirty.ratio", "0"}, {"delete.retention.ms", "0"}});
  WireProducer producer = ledger.wire_producer(GENERATE(Protocol::kFirst, Protocol::kSecond));
  const auto stored = [&] {
    Values values;
    Consumer consumer(
        {.brokers = {ledger.broker.address()}, .isolation_level = IsolationLevel::kReadUncommitted});
    consumer.assign({kFirst});
    for (const Record& record : sdk::read_to_end(consumer, kFirst)) values.emplace_back(record.value());
    return values;
  };
  producer.transact("k0", true);
  producer.transact("k1", true);
  // Compaction leaves alone the whole segment in which an open transaction begins.
  REQUIRE(eventually([&] { return has_segment(ledger.broker, "00000000000000000004.log"); }));
  producer.write("k2");
  producer.write("k3");
  ledger.admin.incremental_alter_configs("orders", {.set = {{"cleanup.policy", "compact"}}});
  REQUIRE(eventually([&] { return stored() == Values{"k1", "k2", "k3"}; }));
  CHECK(read_committed(ledger.broker) == Values{"k1"});

  REQUIRE(producer.end(false) == kNone);
  producer.transact("other", true);
  REQUIRE(eventually([&] {
    REQUIRE(read_committed(ledger.broker) == Values{"k1", "other"});
    return stored() == Values{"k1", "other"};
  }));
  restart(ledger.broker, GENERATE(true, false));
  CHECK(read_committed(ledger.broker) == Values{"k1", "other"});
  CHECK(ledger.committed() == Values{"k1", "other"});
}

TEST_CASE("Retention stops at an open transaction and goes on once that ends") {
  Ledger ledger(kEagerCleaning, {{"segment.ms", "1"}});
  WireProducer producer = ledger.wire_producer(Protocol::kSecond);
  producer.door->append("old");
  producer.write("a");
  producer.door->append("plain");
  ledger.admin.incremental_alter_configs("orders", {.set = {{"retention.ms", "1"}}});
  REQUIRE(eventually([&] { return start_of(ledger) == 1; }));
  CHECK(producer.door->read(1) == Values{"a", "plain"});
  REQUIRE(producer.end(true) == kNone);
  CHECK(eventually([&] { return start_of(ledger) == 4; }));
}

TEST_CASE("What is left of an aborted transaction after a trim stays hidden") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(Protocol::kSecond);
  producer.write("a");
  producer.write("b");
  ledger.admin.delete_records({{kFirst, 1}});
  CHECK(read_committed(ledger.broker, 0, 1).empty());
  REQUIRE(producer.end(false) == kNone);
  producer.transact("c", true);
  restart(ledger.broker, GENERATE(true, false));
  CHECK(read_committed(ledger.broker, 0, 1) == Values{"c"});
  CHECK(ledger.committed() == Values{"c"});
}

TEST_CASE("A transaction ends although one of its topics has been deleted") {
  Ledger ledger;
  ledger.admin.create_topic({.name = "doomed", .partitions = 1});
  Producer producer = ledger.producer();
  producer.begin_transaction();
  store(producer, "a");
  store(producer, "b", {"doomed", 0});
  ledger.admin.delete_topic("doomed");
  const bool is_made_again = GENERATE(false, true);
  if (is_made_again) ledger.admin.create_topic({.name = "doomed", .partitions = 1});
  producer.commit_transaction();
  ledger.await_state(TransactionState::kCompleteCommit);
  CHECK(ledger.committed() == Values{"a"});
  if (is_made_again) CHECK(ledger.committed({"doomed", 0}).empty());
}

TEST_CASE("A transaction cannot go on in a topic that was made again meanwhile") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(Protocol::kSecond);
  producer.write("a");
  ledger.admin.delete_topic("orders");
  ledger.admin.create_topic({.name = "orders", .partitions = 2});
  restart(ledger.broker, /*is_clean=*/false);
  producer.reconnect();
  for (const PartitionIndex index : {0, 1})
    CHECK(producer.send(producer.next_batch("b", index), index) == kTransactionAbortable);
  REQUIRE(producer.end(false) == kNone);
  producer.transact("c", true);
  CHECK(ledger.committed() == Values{"c"});
}

TEST_CASE("An idle id expires and its producer goes on") {
  Ledger ledger(Settings{{"transactional.id.expiration.ms", "1000"}});
  Producer producer = ledger.producer();
  REQUIRE(eventually([&] { return ledger.admin.list_transactions().empty(); }));
  producer.begin_transaction();
  producer.send({.topic = "orders", .value = "a", .partition = 0}).wait();
  refusal(kTransactionAbortable, [&] { producer.commit_transaction(); });
  producer.abort_transaction();
  producer.begin_transaction();
  store(producer, "b");
  producer.commit_transaction();
  CHECK(ledger.committed() == Values{"b"});
}

TEST_CASE("The transactions topic is the node's own") {
  Ledger ledger;
  refusal(kInvalidTopicException, [&] { ledger.admin.create_topic({.name = "__transaction_state"}); });
  ledger.producer();
  CHECK(ledger.admin.describe_topic("__transaction_state").internal);
  CHECK(error_from([&] { ledger.admin.delete_topic("__transaction_state"); }).code() != kNone);
  Producer producer({.brokers = {ledger.broker.address()}});
  refusal(kInvalidTopicException, [&] { store(producer, "a", {"__transaction_state", 0}); });
}

Values committed_in(const TestCluster& cluster, const TopicPartition& where) {
  Consumer consumer({.brokers = cluster.addresses()});
  consumer.assign({where});
  Values values;
  for (const Record& record : sdk::read_to_end(consumer, where)) values.emplace_back(record.value());
  return values;
}

TEST_CASE("Transactions outlast the loss of each node and the move of every replica") {
  TestCluster cluster;
  Admin admin({.brokers = cluster.addresses(), .timeout = kPatience});
  admin.create_topic({.name = "orders", .partitions = 3, .replicas = 3});
  Producer producer({.brokers = cluster.addresses(),
                     .max_block = kPatience,
                     .transactional_id = "teller",
                     .transaction_timeout = std::chrono::minutes(10)});
  producer.init_transactions();
  Values expected;
  Offset offset = 0;
  const auto transact_around = [&](const std::function<void()>& event, bool is_commit) {
    REQUIRE(eventually([&] { return admin.cluster_status().unsettled_count == 0; }));
    const std::string value = fmt::format("{} {}", is_commit, expected.size());
    producer.begin_transaction();
    for (PartitionIndex index = 0; index < 3; ++index) store(producer, value, {"orders", index});
    producer.send_offsets_to_transaction({{kFirst, {offset + 1}}}, {.group = "billing"});
    event();
    is_commit ? producer.commit_transaction() : producer.abort_transaction();
    REQUIRE(eventually([&] { return !is_unfinished(admin.describe_transaction("teller").state); }));
    if (is_commit) expected.push_back(value);
    offset += is_commit ? 1 : 0;
    for (PartitionIndex index = 0; index < 3; ++index)
      CHECK(committed_in(cluster, {"orders", index}) == expected);
    CHECK(admin.list_consumer_group_offsets("billing").at(kFirst).offset == offset);
  };

  for (NodeId id = 1; id <= 3; ++id) {
    transact_around([&] { cluster.node(id).kill(); }, /*is_commit=*/id != 2);
    cluster.node(id).start();
  }
  transact_around(
      [&] {
        cluster.add_node();
        admin.drain_node(1);
        REQUIRE(eventually([&] { return admin.cluster_status().nodes.at(0).replica_count == 0; }));
        cluster.node(2).stop();
      },
      /*is_commit=*/true);
}

}  // namespace
}  // namespace baton::test::transacting
