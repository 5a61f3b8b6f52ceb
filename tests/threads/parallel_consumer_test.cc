#include <baton/parallel_consumer.h>

#include <thread>

#include "client/threads/progress.h"
#include "tests/threads/shop.h"

namespace baton::test::consuming {
namespace {

TEST_CASE("a parallel consumer handles every record once and each key in order") {
  Shop shop;
  shop.fill_keyed(kFirst, 3000, 20);
  ParallelConsumerOptions options = shop.parallel(kNever);
  options.window_records = GENERATE(1, 30, 10'000);
  ParallelConsumer consumer(options, {"orders"}, [&](const Record& record) {
    if (record.offset() % 7 == 0) std::this_thread::yield();
    shop.journal.note(record);
  });
  REQUIRE(shop.journal.reaches(3000));
  consumer.close();
  CHECK(shop.journal.sorted(kFirst) == offsets_from(0, 3000));
  CHECK(shop.journal.is_ordered_by_key());
  CHECK(shop.progress(kFirst) == Progress{3000});
  CHECK(shop.group().members.empty());
}

TEST_CASE("records that no ordering ties together run on all workers at once") {
  Shop shop;
  ParallelConsumerOptions options = shop.parallel();
  SECTION("different keys") { shop.fill_keyed(kFirst, 8, 8); }
  SECTION("no keys") { shop.fill(kFirst, 8); }
  SECTION("one key and no ordering") {
    shop.fill_keyed(kFirst, 8, 1);
    options.ordering = Ordering::kUnordered;
  }
  Gate gate;
  const ParallelConsumer consumer(options, {"orders"}, [&](const Record&) { gate.pass(); });
  CHECK(gate.holds(8));
  gate.open();
}

TEST_CASE("ordering by partition holds up a whole partition and no other") {
  Shop shop(2);
  shop.fill_keyed(kFirst, 50, 50);
  shop.fill_keyed(kSecond, 50, 50);
  ParallelConsumerOptions options = shop.parallel();
  options.ordering = Ordering::kPartition;
  Gate gate;
  const ParallelConsumer consumer(options, {"orders"}, [&](const Record& record) {
    if (record.partition() == 0) gate.pass();
    shop.journal.note(record);
  });
  REQUIRE(shop.journal.reaches(50));
  gate.open();
  REQUIRE(shop.journal.reaches(100));
  CHECK(shop.journal.of(kFirst) == offsets_from(0, 50));
  CHECK(shop.journal.of(kSecond) == offsets_from(0, 50));
}

TEST_CASE("a failing record blocks only its key and a restart repeats nothing that was finished") {
  Shop shop;
  shop.fill_keyed(kFirst, 30, 10);
  ParallelConsumer first(shop.parallel(), {"orders"}, failing_at(3, shop.journal));
  REQUIRE(shop.commits({30, {3, 13, 23}}));
  REQUIRE(eventually([&] { return !first.blocked().empty() && first.blocked()[0].attempts > 3; }));
  const BlockedRecord blocked = first.blocked().at(0);
  CHECK(blocked.partition == kFirst);
  CHECK(blocked.offset == 3);
  CHECK(blocked.key == "3");
  CHECK(blocked.error == "no such account");
  CHECK(shop.log.has("offset 3 of orders/0 with key '3' is blocked"));
  first.close();

  const ParallelConsumer second(shop.parallel(), {"orders"}, shop.journal.handler());
  REQUIRE(shop.commits({30}));
  CHECK(shop.journal.sorted(kFirst) == offsets_from(0, 30));
  CHECK(shop.journal.is_ordered_by_key());
}

TEST_CASE("finished offsets that were noted for another offset are not trusted") {
  Shop shop;
  shop.fill(kFirst, 10);
  const std::string stale = client::to_commit({10, {5}}).metadata;
  shop.admin.alter_consumer_group_offsets("billing", {{kFirst, {2, stale}}});
  const ParallelConsumer consumer(shop.parallel(), {"orders"}, shop.journal.handler());
  REQUIRE(shop.commits({10}));
  CHECK(shop.journal.sorted(kFirst) == offsets_from(2, 10));
}

TEST_CASE("finished offsets are forgotten when the log turns out to be shorter") {
  Shop shop;
  shop.fill(kFirst, 10);
  shop.admin.alter_consumer_group_offsets("billing", {{kFirst, client::to_commit({60, {50}})}});
  const ParallelConsumer consumer(shop.parallel(), {"orders"}, shop.journal.handler());
  REQUIRE(shop.commits({10}));
  CHECK(shop.journal.sorted(kFirst) == offsets_from(0, 10));
}

TEST_CASE("a full window pauses its partition and drops nothing") {
  Shop shop;
  shop.fill(kFirst, 2000);
  ParallelConsumerOptions options = shop.parallel();
  options.window_records = 100;
  Gate gate;
  const ParallelConsumer consumer(options, {"orders"}, [&](const Record& record) {
    if (record.offset() == 0) gate.pass();
    shop.journal.note(record);
  });
  REQUIRE(shop.commits({100, {0}}));
  REQUIRE(eventually([&] { return consumer.paused() == Partitions{kFirst}; }));
  CHECK(shop.journal.sorted(kFirst) == offsets_from(1, 100));
  gate.open();
  REQUIRE(shop.commits({2000}));
  CHECK(shop.journal.sorted(kFirst) == offsets_from(0, 2000));
  CHECK(consumer.paused().empty());
}

TEST_CASE("the broker takes the commit of a window that is as full as it gets") {
  Shop shop;
  shop.fill_keyed(kFirst, 9000, 2);
  ParallelConsumer consumer(shop.parallel(), {"orders"}, failing_at(0, shop.journal));
  REQUIRE(shop.journal.reaches(client::kMaxGapDigits));
  consumer.close();
  CHECK(shop.progress(kFirst).unfinished.size() >= client::kMaxGapDigits);
}

TEST_CASE("a handler slower than the poll interval keeps its membership even while closing") {
  Shop shop;
  shop.fill(kFirst, 1);
  ParallelConsumerOptions options = shop.parallel();
  options.consumer.max_poll_interval = 2s;
  options.revoke_timeout.reset();
  Gate gate;
  ParallelConsumer consumer(options, {"orders"}, [&](const Record& record) {
    gate.pass();
    std::this_thread::sleep_for(options.consumer.max_poll_interval + 500ms);
    shop.journal.note(record);
  });
  REQUIRE(gate.holds(1));
  gate.open();
  consumer.close();
  CHECK(shop.journal.of(kFirst) == OffsetList{0});
  CHECK(shop.committed(kFirst) == 1);
}

TEST_CASE("a rebalance hands over finished offsets and repeats none") {
  Shop shop(2);
  for (const auto& where : {kFirst, kSecond}) shop.fill_keyed(where, 300, 10);
  ParallelConsumerOptions options = shop.parallel(kNever);
  options.consumer.assignors = {GENERATE("cooperative-sticky", "range")};
  ParallelConsumer first(options, {"orders"}, failing_at(3, shop.journal));
  REQUIRE(shop.journal.reaches(2 * 270));

  ParallelConsumer second(options, {"orders"}, shop.journal.handler());
  REQUIRE(shop.journal.reaches(300 + 270));
  CHECK(second.assignment().size() == 1);
  first.close();
  REQUIRE(shop.journal.reaches(600));
  second.close();
  for (const auto& where : {kFirst, kSecond}) CHECK(shop.journal.sorted(where) == offsets_from(0, 300));
}

TEST_CASE("a rebalance waits for running handlers but only until its timeout") {
  const bool times_out = GENERATE(false, true);
  Shop shop;
  shop.fill_keyed(kFirst, 2, 1);
  ParallelConsumerOptions options = shop.parallel(kNever);
  options.consumer.assignors = {"range"};
  options.consumer.client_id = "a";
  if (times_out) options.revoke_timeout = 1ms;
  Gate gate;
  ParallelConsumer first(options, {"orders"}, [&](const Record& record) {
    gate.pass();
    shop.journal.note(record);
  });
  REQUIRE(gate.holds(1));

  // The partition goes back to the first consumer, whose name sorts first. An incremental group would not
  // take it away for that, so it is paused.
  Reader other(shop.options());
  other.subscribe({"orders"});
  if (!shop.is_classic()) {
    poll_until({&other}, [&] { return other.rebalances > 0; });
    shop.admin.pause_consumer_group("billing");
  }
  poll_until({&other}, [&] {
    if (!times_out) return first.assignment().empty();
    return other.rebalances > 0 && shop.group().state == GroupState::kStable;
  });
  shop.admin.resume_consumer_group("billing");
  gate.open();
  const OffsetList expected = times_out ? OffsetList{0, 0, 1} : OffsetList{0, 1};
  poll_until({&other}, [&] { return shop.journal.of(kFirst).size() >= expected.size(); });
  first.close();
  CHECK(shop.journal.of(kFirst) == expected);
}

TEST_CASE("a lost partition commits nothing") {
  Shop shop;
  shop.fill(kFirst, 10);
  const ParallelConsumer consumer(shop.parallel(kNever), {"orders"}, shop.journal.handler());
  REQUIRE(shop.journal.reaches(10));
  shop.admin.remove_members_from_consumer_group("billing",
                                                {{.member_id = shop.group().members.at(0).member_id}});
  REQUIRE(shop.journal.reaches(20));
  CHECK(shop.committed(kFirst) <= 0);
  CHECK(shop.log.has("records will be read again"));
}

TEST_CASE("a parallel consumer carries on through a crash of the broker") {
  Shop shop;
  shop.fill(kFirst, 100);
  Gate gate;
  const ParallelConsumer consumer(shop.parallel(), {"orders"}, [&](const Record& record) {
    gate.pass();
    shop.journal.note(record);
  });
  REQUIRE(gate.holds(1));
  shop.broker.kill();
  gate.open();
  shop.broker.start();
  REQUIRE(shop.commits({100}));
  CHECK(shop.journal.sorted(kFirst) == offsets_from(0, 100));
}

TEST_CASE("a record that succeeds on its last attempt is not dead-lettered") {
  Shop shop;
  shop.create("dead", 1);
  shop.fill_keyed(kFirst, 3, 1);
  ParallelConsumerOptions options = shop.parallel();
  options.dead_letter_topic = "dead";
  int attempts = 0;
  const ParallelConsumer consumer(options, {"orders"}, [&](const Record& record) {
    if (record.offset() == 0 && ++attempts < 3) throw 42;
    shop.journal.note(record);
  });
  REQUIRE(shop.commits({3}));
  CHECK(shop.journal.of(kFirst) == offsets_from(0, 3));
  CHECK(sdk::stored_values(shop.broker, {"dead", 0}).empty());
}

TEST_CASE("a dead letter keeps its record and names its origin and error") {
  Shop shop;
  shop.create("dead", 1);
  shop.producer.send(
      {.topic = "orders", .key = "", .headers = {{"trace", "t1"}, {"flag", {}}}, .timestamp = 99});
  shop.producer.send({.topic = "orders", .key = "", .value = "next"});
  ParallelConsumerOptions options = shop.parallel();
  options.dead_letter_topic = "dead";
  const ParallelConsumer consumer(options, {"orders"}, failing_at(0, shop.journal));
  REQUIRE(shop.commits({2}));

  const std::vector<Record> letters = sdk::stored_records(shop.broker, {"dead", 0});
  REQUIRE(letters.size() == 1);
  CHECK(letters[0].has_key());
  CHECK_FALSE(letters[0].has_value());
  CHECK(letters[0].headers() == std::vector<RecordHeader>{{"trace", "t1"},
                                                          {"flag", std::nullopt},
                                                          {"baton.origin.topic", "orders"},
                                                          {"baton.origin.partition", "0"},
                                                          {"baton.origin.offset", "0"},
                                                          {"baton.origin.timestamp", "99"},
                                                          {"baton.origin.group", "billing"},
                                                          {"baton.attempts", "3"},
                                                          {"baton.error", "no such account"}});
}

TEST_CASE("a record stays unfinished until its dead letter is stored") {
  Shop shop(1, {{"auto.create.topics.enable", "false"}});
  shop.fill(kFirst, 2);
  ParallelConsumerOptions options = shop.parallel();
  options.dead_letter_topic = "dead";
  options.consumer.request_timeout = 2s;
  const ParallelConsumer consumer(options, {"orders"}, failing_at(0, shop.journal));
  REQUIRE(eventually([&] { return !consumer.blocked().empty(); }));
  CHECK(contains(consumer.blocked().at(0).error, "dead-letter topic failed"));
  REQUIRE(shop.commits({2, {0}}));

  shop.create("dead", 1);
  REQUIRE(shop.commits({2}));
  CHECK(sdk::stored_values(shop.broker, {"dead", 0}).at(0) == "v");
  CHECK(consumer.blocked().empty());
}

TEST_CASE("a parallel consumer commits where a reset to the latest offset put it") {
  Shop shop;
  shop.fill(kFirst, 5);
  ParallelConsumerOptions options = shop.parallel();
  options.set("auto.offset.reset", "latest");
  const ParallelConsumer consumer(options, {"orders"}, shop.journal.handler());
  REQUIRE(shop.commits({5}));
  CHECK(shop.journal.of(kFirst).empty());
}

TEST_CASE("what the consumer cannot retry reaches the owner of a parallel consumer") {
  Shop shop;
  ParallelConsumerOptions options = shop.parallel();
  options.consumer.auto_offset_reset = OffsetReset::kNone;
  ParallelConsumer consumer(options, {"orders"}, shop.journal.handler());
  CHECK(code_from([&] { consumer.wait(); }) == ErrorCode::kNoOffset);
}

TEST_CASE("parallel options are set by name and contradictions name both sides") {
  Shop shop;
  ParallelConsumerOptions options = shop.parallel();
  options.set("parallel.workers", "64");
  options.set("parallel.ordering", "Partition");
  options.set("group.id", "audit");
  CHECK(options.workers == 64);
  CHECK(options.ordering == Ordering::kPartition);
  CHECK(options.consumer.group == "audit");
  CHECK(contains(error_from([&] { options.set("parallel.worker", "1"); }).what(), "'parallel.workers'"));

  const auto check_refusal = [&](std::string_view name, std::string_view value, std::string_view other) {
    ParallelConsumerOptions changed = options;
    changed.set(name, value);
    const Error error = error_from([&] { ParallelConsumer(changed, {"orders"}, shop.journal.handler()); });
    CHECK(error.code() == ErrorCode::kInvalidConfig);
    CHECK(contains(error.what(), name));
    CHECK(contains(error.what(), other));
  };
  check_refusal("parallel.retry.backoff.ms", "21", "parallel.retry.backoff.max.ms");
  check_refusal("parallel.revoke.timeout.ms", "300000", "max.poll.interval.ms");
  check_refusal("parallel.dead.letter.topic", "orders", "topics to consume");
  check_refusal("enable.auto.commit", "false", "ParallelConsumer");
}

}  // namespace
}  // namespace baton::test::consuming
