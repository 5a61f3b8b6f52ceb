// The SDK's transactional producer, and offsets in its transactions.
#include <atomic>
#include <future>

#include "tests/transactions/ledger.h"

namespace baton::test::transacting {
namespace {

TEST_CASE("The SDK commits and aborts one transaction after another") {
  Ledger ledger;
  Producer producer = ledger.producer();
  Values expected;
  for (int number = 0; number < 30; ++number) {
    producer.begin_transaction();
    const std::string value = std::to_string(number);
    for (const PartitionIndex partition : {0, 1, 0})
      producer.send({.topic = "orders", .value = value, .partition = partition});
    if (number % 3 == 0) producer.flush();
    number % 2 == 0 ? producer.commit_transaction() : producer.abort_transaction();
    if (number % 2 == 0) expected.push_back(value);
  }
  CHECK(ledger.committed(kSecond) == expected);
  CHECK(ledger.committed(kFirst).size() == 2 * expected.size());
  producer.close();
}

TEST_CASE("An empty transaction ends without a broker") {
  Ledger ledger;
  Producer producer = ledger.producer();
  ledger.broker.stop();
  producer.begin_transaction();
  CHECK_NOTHROW(producer.commit_transaction());
  producer.begin_transaction();
  CHECK_NOTHROW(producer.abort_transaction());
}

TEST_CASE("A transactional call out of turn says what must come first") {
  Ledger ledger;
  Producer producer(ledger.producer_options());
  CHECK(contains(refusal(kIllegalState, [&] { store(producer, "a"); }), "call init_transactions() first"));
  CHECK(contains(refusal(kIllegalState, [&] { producer.begin_transaction(); }),
                 "call init_transactions() first"));
  producer.init_transactions();
  CHECK(contains(refusal(kIllegalState, [&] { store(producer, "a"); }), "no transaction is open"));
  refusal(kIllegalState, [&] { producer.init_transactions(); });
  refusal(kIllegalState, [&] { producer.commit_transaction(); });
  refusal(kIllegalState, [&] { producer.abort_transaction(); });
  producer.begin_transaction();
  CHECK(contains(refusal(kIllegalState, [&] { producer.begin_transaction(); }), "a transaction is open"));
  producer.close();
  refusal(kClosed, [&] { producer.commit_transaction(); });
  CHECK(contains(refusal(kIllegalState, [] { Producer().init_transactions(); }), "needs a transactional.id"));
}

TEST_CASE("Options that contradict transactions are refused") {
  const auto [name, value] = GENERATE(table<std::string, std::string>({{"acks", "1"},
                                                                       {"enable.idempotence", "false"},
                                                                       {"transaction.timeout.ms", "0"},
                                                                       {"transactional.id", ""}}));
  ProducerOptions options{.transactional_id = "teller"};
  options.set(name, value);
  CHECK(contains(refusal(kInvalidConfig, [&] { Producer{options}; }), name));
}

TEST_CASE("A timeout over the broker's limit is named") {
  const Ledger ledger;
  CHECK(
      contains(refusal(kInvalidTransactionTimeout, [&] { ledger.producer("teller", std::chrono::hours(2)); }),
               "transaction.max.timeout.ms"));
}

TEST_CASE("A record that fails keeps its transaction from committing") {
  Ledger ledger({}, {{"max.message.bytes", "1000"}});
  Producer producer = ledger.producer();
  producer.begin_transaction();
  store(producer, "a", kSecond);
  producer.send({.topic = "orders", .value = std::string(2000, 'x'), .partition = 0}).wait();
  refusal(kMessageTooLarge, [&] { store(producer, "b"); });
  CHECK(contains(refusal(kMessageTooLarge, [&] { producer.commit_transaction(); }), "must be aborted"));
  producer.abort_transaction();
  producer.begin_transaction();
  store(producer, "c");
  producer.commit_transaction();
  producer.close();
  CHECK(ledger.committed(kFirst) == Values{"c"});
  CHECK(ledger.committed(kSecond).empty());
}

TEST_CASE("A batch that is too large is split within its transaction") {
  Ledger ledger({}, {{"max.message.bytes", "1000"}});
  ProducerOptions options = ledger.producer_options();
  options.linger = std::chrono::minutes(1);
  Producer producer(options);
  producer.init_transactions();
  const Values values(20, std::string(200, 'x'));
  for (const bool is_commit : {false, true}) {
    producer.begin_transaction();
    for (const std::string& value : values)
      producer.send({.topic = "orders", .value = value, .partition = 0});
    producer.flush();
    is_commit ? producer.commit_transaction() : producer.abort_transaction();
  }
  CHECK(ledger.committed() == values);
}

TEST_CASE("An abort fails the records that have not been sent") {
  Ledger ledger;
  ProducerOptions options = ledger.producer_options();
  options.linger = std::chrono::minutes(1);
  Producer producer(options);
  producer.init_transactions();
  producer.begin_transaction();
  const SendFuture unsent = producer.send({.topic = "orders", .value = "a", .partition = 0});
  producer.abort_transaction();
  refusal(kInvalidTxnState, [&] { unsent.get(); });
  CHECK(Door(ledger.broker).latest().offset == 0);
}

TEST_CASE("A producer whose transaction was aborted for it aborts too and goes on") {
  Ledger ledger;
  const bool is_by_timeout = GENERATE(true, false);
  Producer producer = ledger.producer("teller", is_by_timeout ? Millis(1500) : kPatience);
  producer.begin_transaction();
  store(producer, "a");
  if (!is_by_timeout) ledger.admin.abort_transaction("teller");
  ledger.await_state(TransactionState::kCompleteAbort);
  if (GENERATE(true, false)) producer.send({.topic = "orders", .value = "late", .partition = 1});
  refusal(kTransactionAbortable, [&] { producer.commit_transaction(); });
  producer.abort_transaction();
  producer.begin_transaction();
  store(producer, "b");
  producer.commit_transaction();
  CHECK(ledger.committed(kFirst) == Values{"b"});
  CHECK(ledger.committed(kSecond).empty());
}

TEST_CASE("A producer that another has replaced is fenced for good") {
  Ledger ledger;
  Producer old = ledger.producer();
  old.begin_transaction();
  store(old, "a");
  WireProducer successor = ledger.wire_producer(Protocol::kSecond);
  refusal(kProducerFenced, [&] { old.commit_transaction(); });
  refusal(kProducerFenced, [&] { old.abort_transaction(); });
  refusal(kProducerFenced, [&] { store(old, "b"); });
  successor.write("c");
  old.close();
  REQUIRE(successor.end(true) == kNone);
  CHECK(ledger.committed() == Values{"c"});
}

TEST_CASE("A producer that closes aborts its open transaction") {
  Ledger ledger;
  {
    Producer producer = ledger.producer();
    producer.begin_transaction();
    store(producer, "a");
  }
  CHECK(ledger.admin.describe_transaction("teller").state != TransactionState::kOngoing);
  CHECK(ledger.committed().empty());
}

TEST_CASE("A commit that times out can only be repeated") {
  Ledger ledger;
  ProducerOptions options = ledger.producer_options();
  options.max_block = Millis(1000);
  Producer producer(options);
  const auto succeeds = [](const std::function<void()>& call) {
    return eventually([&] { return error_from(call).code() == kNone; });
  };
  REQUIRE(succeeds([&] { producer.init_transactions(); }));
  producer.begin_transaction();
  REQUIRE(succeeds([&] { store(producer, "a"); }));
  ledger.broker.kill();
  refusal(kTimedOut, [&] { producer.commit_transaction(); });
  refusal(kIllegalState, [&] { producer.abort_transaction(); });
  ledger.broker.start();
  REQUIRE(succeeds([&] { producer.commit_transaction(); }));
  CHECK(ledger.committed() == Values{"a"});
}

TEST_CASE("A record that another thread sends is in a transaction or is refused") {
  Ledger ledger;
  Producer producer = ledger.producer();
  std::atomic<bool> is_over = false;
  std::atomic<std::size_t> accepted = 0;
  auto sending = std::async(std::launch::async, [&] {
    while (!is_over && accepted < 100'000) {
      // Catch's macros, which error_from() uses, are for one thread only.
      try {
        producer.send({.topic = "orders", .value = "v", .partition = 0});
        ++accepted;
      } catch (const Error& error) {
        if (error.code() != kIllegalState) throw;
      }
    }
  });
  CHECK_NOTHROW([&] {
    for (int turn = 0; turn < 20; ++turn) {
      producer.begin_transaction();
      store(producer, "a", kSecond);
      producer.commit_transaction();
    }
  }());
  is_over = true;
  sending.get();
  CHECK(ledger.committed().size() == accepted);
}

Consumer member_of(const Ledger& ledger, GroupProtocol protocol) {
  ConsumerOptions options = ledger.consumer_options();
  options.group_protocol = protocol;
  Consumer consumer(options);
  consumer.subscribe({"orders"});
  return consumer;
}

Record next_record(Consumer& consumer) {
  std::optional<Record> next;
  REQUIRE(eventually([&] {
    if (const Records records = consumer.poll(Millis(50)); !records.empty()) next = records[0];
    return next.has_value();
  }));
  return *next;
}

TEST_CASE("A partition's next owner waits for the offsets that its last one has in a transaction") {
  Ledger ledger;
  Door door(ledger.broker);
  for (const char* value : {"a", "b"}) door.append(value);
  const GroupProtocol protocol = GENERATE(GroupProtocol::kClassic, GroupProtocol::kIncremental);
  Consumer first = member_of(ledger, protocol);
  REQUIRE(next_record(first).value() == "a");
  const ConsumerGroupMetadata membership = first.group_metadata();
  Producer producer = ledger.producer();
  producer.begin_transaction();
  producer.send_offsets_to_transaction({{kFirst, {1}}}, membership);
  first.close();

  Consumer second = member_of(ledger, protocol);
  REQUIRE(eventually([&] {
    REQUIRE(second.poll(Millis(50)).empty());
    return !second.assignment().empty();
  }));
  CHECK(second.poll(Millis(200)).empty());
  CHECK(ledger.admin.consumer_group_lag("billing").at(0).held_up_by.value().transactional_id == "teller");

  const bool is_commit = GENERATE(true, false);
  if (is_commit) {
    producer.commit_transaction();
  } else {
    refusal(kTransactionAbortable,
            [&] { producer.send_offsets_to_transaction({{kFirst, {2}}}, membership); });
    producer.abort_transaction();
  }
  CHECK(next_record(second).value() == (is_commit ? "b" : "a"));
  CHECK(ledger.offset() == (is_commit ? 1 : baton::kNoOffset));
}

TEST_CASE("Offsets of a deleted topic are not committed to its successor") {
  Ledger ledger;
  Door(ledger.broker).append("a");
  Consumer consumer(ledger.consumer_options());
  consumer.assign({kFirst});
  next_record(consumer);
  ledger.admin.delete_topic("orders");
  ledger.admin.create_topic({.name = "orders", .partitions = 2});
  Producer producer = ledger.producer();
  producer.begin_transaction();
  refusal(kUnknownTopicId,
          [&] { producer.send_offsets_to_transaction({{kFirst, {1}}}, consumer.group_metadata()); });
  refusal(kUnknownTopicId, [&] { producer.commit_transaction(); });
  CHECK(ledger.offset() == baton::kNoOffset);
}

TEST_CASE("A consumer that commits by itself cannot take part in transactions") {
  CHECK(contains(refusal(kIllegalState, [] { Consumer({.group = "billing"}).group_metadata(); }),
                 "enable.auto.commit=false"));
  refusal(kInvalidGroupId, [] { Consumer().group_metadata(); });
}

TEST_CASE("A transaction whose send has thrown cannot commit") {
  Ledger ledger;
  ProducerOptions options = ledger.producer_options();
  options.max_request_bytes = 1000;
  Producer producer(options);
  producer.init_transactions();
  producer.begin_transaction();
  store(producer, "debit");
  const std::string credit(2000, 'x');
  CHECK(error_from([&] { producer.send({.topic = "orders", .value = credit}); }).code() == kMessageTooLarge);
  CHECK(error_from([&] { producer.commit_transaction(); }).code() == kMessageTooLarge);
  producer.abort_transaction();
  CHECK(ledger.committed().empty());
}

}  // namespace
}  // namespace baton::test::transacting
