// Transactions on Kafka's wire, one request at a time.
#include <algorithm>

#include "proto/transaction_marker.h"
#include "tests/transactions/ledger.h"

namespace baton::test::transacting {
namespace {

Protocol either_protocol() { return GENERATE(Protocol::kFirst, Protocol::kSecond); }

TEST_CASE("A node offers the second version of the protocol") {
  const Ledger ledger;
  const auto versions = Door(ledger.broker).call(kafka::ApiVersionsRequest{"test", "1"});
  CHECK(versions.finalized_features_epoch >= 0);
  const auto feature = std::ranges::find(versions.finalized_features, "transaction.version",
                                         &kafka::FinalizedFeatureKey::name);
  REQUIRE(feature != versions.finalized_features.end());
  CHECK(feature->max_version_level == 2);
}

TEST_CASE("Readers see a transaction in all its partitions once it commits and never if it aborts") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(either_protocol());
  CHECK(producer.epoch == 0);
  Door door(ledger.broker);
  producer.write("a", 0);
  producer.write("b", 1);
  door.append("plain");
  const auto held_back = fetch_committed(door, 0);
  CHECK(held_back.records.bytes.empty());
  CHECK(held_back.last_stable_offset == 0);
  CHECK(held_back.high_watermark == 2);
  CHECK(fetch_committed(door, 1).error_code == kNone);
  CHECK(door.read() == Values{"a", "plain"});

  REQUIRE(producer.end(true) == kNone);
  producer.write("c", 0);
  producer.write("d", 1);
  REQUIRE(producer.end(false) == kNone);
  producer.transact("e", true);
  CHECK(read_committed(ledger.broker, 0) == Values{"a", "plain", "e"});
  CHECK(read_committed(ledger.broker, 1) == Values{"b"});
  CHECK(ledger.committed(kFirst) == Values{"a", "plain", "e"});
  CHECK(ledger.committed(kSecond) == Values{"b"});
}

TEST_CASE("A transaction commits offsets by the ids of their topics") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(Protocol::kSecond);
  const kafka::MetadataRequest lookup{.topics = {{{.name = "orders"}}}};
  kafka::TxnOffsetCommitRequest request{producer.id, "billing", producer.producer_id, producer.epoch};
  request.topics = {{.partitions = {{0, 7}}, .topic_id = producer.door->call(lookup).topics.at(0).topic_id},
                    {.partitions = {{0, 9}}, .topic_id = Uuid::random()}};
  const auto answered = producer.door->call(request, kafka::kFirstTxnCommitWithTopicIds).topics;
  CHECK(answered.at(0).partitions.at(0).error_code == kNone);
  CHECK(answered.at(1).partitions.at(0).error_code == kUnknownTopicId);
  CHECK(answered.at(1).topic_id == request.topics.at(1).topic_id);
  REQUIRE(producer.end(true) == kNone);
  CHECK(eventually([&] { return stable_offset(ledger.broker) == 7; }));
}

TEST_CASE("A fetch from the middle of an aborted transaction is told where that began") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(either_protocol());
  producer.write("a");
  producer.transact("b", false);
  const auto aborted = fetch_committed(*producer.door, 1).aborted_transactions.value();
  REQUIRE(aborted.size() == 1);
  CHECK(aborted[0].producer_id == producer.producer_id);
  CHECK(aborted[0].first_offset == 0);
}

TEST_CASE("A write outside its transaction is refused and not stored") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(Protocol::kFirst);
  CHECK(producer.send(producer.next_batch("never added")) == kInvalidTxnState);
  REQUIRE(producer.add(1) == kNone);
  CHECK(producer.send(producer.next_batch("another was added")) == kInvalidTxnState);
  CHECK(producer.commit_offset(5) == kInvalidTxnState);

  kafka::ProduceRequest request = producing(0, "");
  const std::string batch = producer.next_batch("nameless");
  request.topic_data[0].partition_data[0].records = batch;
  CHECK(outcome_of(producer.door->call(request, 11)).error_code == kTransactionalIdAuthorizationFailed);
  request.transactional_id = producer.id;
  CHECK(outcome_of(producer.door->call(request, 11)).error_code == kTransactionAbortable);
  CHECK(producer.door->latest().offset == 0);
  CHECK(ledger.offset() == baton::kNoOffset);
}

TEST_CASE("A producer cannot write a marker or slip a plain batch into its transaction") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(either_protocol());
  producer.write("a");
  CHECK(producer.send(marker_batch({producer.producer_id, producer.epoch, true, 0}, wall_now())) ==
        kInvalidRecord);
  CHECK(producer.send(batch_of("plain", wall_now(), {producer.producer_id, producer.epoch, 1})) ==
        (producer.protocol == Protocol::kFirst ? kInvalidTxnState : kTransactionAbortable));
  CHECK(producer.door->latest().offset == 1);
}

TEST_CASE("A write that arrives after its abort is refused and holds up nobody") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(either_protocol());
  producer.write("a");
  const std::string late = producer.next_batch("late");
  REQUIRE(producer.end(false) == kNone);
  CHECK(producer.send(late) ==
        (producer.protocol == Protocol::kFirst ? kInvalidTxnState : kInvalidProducerEpoch));
  producer.door->append("plain");
  CHECK(read_committed(ledger.broker) == Values{"plain"});
}

TEST_CASE(
    "A batch cannot overtake the first of its transaction in a partition that has forgotten producers") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(either_protocol());
  producer.door->append("old");
  ledger.admin.delete_records({{kFirst, 1}});
  const std::string first = producer.next_batch("a");
  ++producer.sequences[0];
  const std::string second = producer.next_batch("b");
  REQUIRE(producer.add() == kNone);
  CHECK(is_retriable(producer.send(second)));
  CHECK(producer.send(first) == kNone);
  CHECK(producer.send(second) == kNone);
  REQUIRE(producer.end(true) == kNone);
  CHECK(read_committed(ledger.broker, 0, 1) == Values{"a", "b"});
}

TEST_CASE("An abandoned transaction aborts at its timeout and its producer can start again") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(either_protocol(), "teller", Millis(1500));
  producer.write("a");
  producer.door->append("plain");
  ledger.await_state(TransactionState::kCompleteAbort);
  CHECK(read_committed(ledger.broker) == Values{"plain"});
  CHECK(producer.send(producer.next_batch("late")) == kInvalidProducerEpoch);
  if (producer.protocol == Protocol::kFirst) {
    CHECK(producer.end(true) == kProducerFenced);
    REQUIRE(producer.init(kPatience, /*keeps_identity=*/true) == kNone);
  } else {
    CHECK(producer.end(true) == kInvalidTxnState);
    REQUIRE(producer.end(false) == kNone);
  }
  producer.transact("b", true);
  CHECK(read_committed(ledger.broker) == Values{"plain", "b"});
}

TEST_CASE("A producer that keeps writing cannot hold its transaction open past the timeout") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(either_protocol(), "teller", Millis(500));
  REQUIRE(eventually([&] {
    if (producer.add() != kNone || producer.send(producer.next_batch("a")) != kNone) return true;
    ++producer.sequences[0];
    return false;
  }));
  ledger.await_state(TransactionState::kCompleteAbort);
  CHECK(read_committed(ledger.broker).empty());
}

TEST_CASE("A new producer aborts the open transaction of its id and fences the old one") {
  Ledger ledger;
  WireProducer old = ledger.wire_producer(either_protocol());
  old.write("a");
  REQUIRE(old.add_group() == kNone);
  REQUIRE(old.commit_offset(5) == kNone);
  WireProducer successor = ledger.wire_producer(old.protocol);
  CHECK(successor.producer_id == old.producer_id);
  CHECK(old.send(old.next_batch("b")) == kInvalidProducerEpoch);
  CHECK(old.commit_offset(6) == kInvalidProducerEpoch);
  CHECK(old.end(true) == kProducerFenced);
  CHECK(old.end(false) == kProducerFenced);
  CHECK(old.init(kPatience, /*keeps_identity=*/true) == kProducerFenced);
  CHECK(old.door->call(old.ending(true), 1).error_code == kInvalidProducerEpoch);
  successor.transact("c", true);
  CHECK(read_committed(ledger.broker) == Values{"c"});
  CHECK(ok(stable_offset(ledger.broker)) == baton::kNoOffset);
}

TEST_CASE("An end can be repeated but not reversed and an empty transaction cannot commit") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(either_protocol());
  CHECK(producer.end(true) == kInvalidTxnState);
  producer.write("a");
  const kafka::EndTxnRequest commit = producer.ending(true);
  const kafka::EndTxnRequest abort = producer.ending(false);
  REQUIRE(producer.end(true) == kNone);
  const kafka::EndTxnResponse repeated = producer.door->call(commit, producer.end_version());
  CHECK(repeated.error_code == kNone);
  if (producer.protocol == Protocol::kSecond) CHECK(repeated.producer_epoch == producer.epoch);
  CHECK(producer.door->call(abort, producer.end_version()).error_code == kInvalidTxnState);
  CHECK(read_committed(ledger.broker) == Values{"a"});
}

TEST_CASE("A first-version EndTxn that is delayed on its connection does not end the next transaction") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(Protocol::kFirst);
  const bool is_commit = GENERATE(true, false);
  producer.write("a");
  // The request is stuck, so the producer gives its connection up and repeats it on another.
  Door original = std::move(*producer.door);
  const std::string delayed = original.frame(producer.ending(is_commit), producer.end_version());
  producer.reconnect();
  REQUIRE(producer.end(is_commit) == kNone);

  producer.write("b");
  REQUIRE(original.send_bytes(delayed));
  CHECK_FALSE(original.receive_frame());
  CHECK(producer.describe().transaction_state == "Ongoing");
  producer.transact("c", !is_commit);
  CHECK(read_committed(ledger.broker) == (is_commit ? Values{"a"} : Values{"b", "c"}));
}

TEST_CASE("A second-version EndTxn that is delayed does not end the next transaction") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(Protocol::kSecond);
  producer.write("a");
  const kafka::EndTxnRequest delayed = producer.ending(true);
  REQUIRE(producer.end(true) == kNone);
  producer.write("b");
  CHECK(producer.door->call(delayed).error_code == kProducerFenced);
  REQUIRE(producer.end(false) == kNone);
  CHECK(read_committed(ledger.broker) == Values{"a"});
}

TEST_CASE("A transaction is committed from a new connection after a restart as Flink does") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(either_protocol(), "teller", std::chrono::hours(1));
  producer.write("a");
  const kafka::EndTxnRequest commit = producer.ending(true);
  if (GENERATE(false, true)) REQUIRE(producer.end(true) == kNone);
  ledger.broker.kill();
  ledger.broker.start();
  for (int time = 0; time < 2; ++time) {
    producer.reconnect();
    CHECK(producer.door->call(commit, 4).error_code == kNone);
  }
  CHECK(read_committed(ledger.broker) == Values{"a"});
}

TEST_CASE("An offset in a transaction is unstable until that ends") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(either_protocol());
  REQUIRE(producer.door->commit(3) == kNone);
  const bool is_commit = GENERATE(true, false);
  REQUIRE(producer.add_group() == kNone);
  REQUIRE(producer.commit_offset(7) == kNone);
  CHECK(ok(producer.door->committed()) == 3);
  CHECK(code_of(stable_offset(ledger.broker)) == kUnstableOffsetCommit);

  ledger.broker.kill();
  ledger.broker.start();
  producer.reconnect();
  CHECK(code_of(stable_offset(ledger.broker)) == kUnstableOffsetCommit);
  REQUIRE(producer.end(is_commit) == kNone);
  CHECK(ok(stable_offset(ledger.broker)) == (is_commit ? 7 : 3));
}

TEST_CASE("A plain commit that follows an offset in a transaction wins") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(Protocol::kSecond);
  REQUIRE(producer.commit_offset(7) == kNone);
  REQUIRE(producer.door->commit(9) == kNone);
  REQUIRE(producer.end(true) == kNone);
  CHECK(ok(stable_offset(ledger.broker)) == 9);
}

TEST_CASE("Limits are refused with the errors that clients know") {
  Ledger ledger(Settings{{"max.transactional.ids", "1"}, {"max.partitions.per.transaction", "1"}});
  WireProducer producer(ledger.broker, either_protocol());
  for (const Millis timeout : {Millis(0), Millis(-1), Millis(std::chrono::hours(1)) + Millis(1)})
    CHECK(producer.init(timeout) == kInvalidTransactionTimeout);
  CHECK(producer.describe().error_code == kTransactionalIdNotFound);
  CHECK(producer.door->call(kafka::InitProducerIdRequest{"", 1000}).error_code == kInvalidRequest);
  REQUIRE(producer.init() == kNone);
  CHECK(WireProducer(ledger.broker, producer.protocol, "another").init() == kPolicyViolation);
  CHECK(ledger.broker.process().wait_for_err("max.transactional.ids is 1"));

  producer.write("a", 0);
  CHECK((producer.protocol == Protocol::kFirst
             ? producer.add(1)
             : producer.send(producer.next_batch("b", 1), 1)) == kPolicyViolation);
  REQUIRE(producer.end(true) == kNone);
  CHECK(ledger.admin.list_offsets({{kSecond, OffsetSpec::latest()}}).at(kSecond).offset == 0);
}

TEST_CASE("A partition that cannot be added keeps the others out") {
  Ledger ledger;
  WireProducer producer = ledger.wire_producer(Protocol::kFirst);
  const auto response = producer.door->call(kafka::AddPartitionsToTxnRequest{
      producer.id, producer.producer_id, producer.epoch, {{"orders", {0, 9}}}});
  const auto& results = response.results_by_topic_v3_and_below.at(0).results_by_partition;
  CHECK(results.at(0).partition_error_code == kOperationNotAttempted);
  CHECK(results.at(1).partition_error_code == kUnknownTopicOrPartition);
  CHECK(producer.describe().transaction_state == "Empty");
  ++producer.producer_id;
  CHECK(producer.add() == kInvalidProducerIdMapping);
}

TEST_CASE("Kafka's tools can list and describe and abort a transaction") {
  Ledger ledger;
  ledger.wire_producer(Protocol::kFirst, "idle");
  WireProducer producer = ledger.wire_producer(either_protocol());
  Door door(ledger.broker);
  door.append("plain");
  producer.write("a", 0);
  producer.write("b", 1);

  const auto listed = [&](const kafka::ListTransactionsRequest& request) {
    Values ids;
    for (const auto& each : door.call(request).transaction_states) ids.push_back(each.transactional_id);
    return ids;
  };
  CHECK(listed({}) == Values{"idle", "teller"});
  CHECK(listed({.state_filters = {"Ongoing"}}) == Values{"teller"});
  CHECK(listed({.producer_id_filters = {producer.producer_id}}) == Values{"teller"});
  CHECK(listed({.duration_filter = 3'600'000}).empty());
  CHECK(listed({.transactional_id_pattern = "id.*"}) == Values{"idle"});
  CHECK(door.call(kafka::ListTransactionsRequest{{"Sleepy"}}).unknown_state_filters == Values{"Sleepy"});
  CHECK(producer.describe().topics.at(0).partitions == std::vector{0, 1});

  const kafka::ActiveProducer active = door.call(kafka::DescribeProducersRequest{{{"orders", {0}}}})
                                           .topics.at(0)
                                           .partitions.at(0)
                                           .active_producers.at(0);
  CHECK(active.producer_id == producer.producer_id);
  CHECK(active.current_txn_start_offset == 1);
  CHECK(active.coordinator_epoch >= 0);
  const auto write_marker = [&](bool is_commit) {
    const kafka::WriteTxnMarkersRequest request{
        {{active.producer_id, producer.epoch, is_commit, {{"orders", {0}}}, active.coordinator_epoch}}};
    return door.call(request).markers.at(0).topics.at(0).partitions.at(0).error_code;
  };
  CHECK(write_marker(true) == kInvalidRequest);
  REQUIRE(write_marker(false) == kNone);
  // The other partition follows, so that the transaction is not torn.
  CHECK(producer.end(true) != kNone);
  CHECK(fetch_committed(door, 0, 1).last_stable_offset == 2);
  CHECK(read_committed(ledger.broker, 0) == Values{"plain"});
  CHECK(read_committed(ledger.broker, 1).empty());
}

}  // namespace
}  // namespace baton::test::transacting
