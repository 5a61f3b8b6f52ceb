#include <baton/parallel_consumer.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <thread>

#include "tests/threads/shop.h"

// Where a ParallelConsumer starts, and how it goes on when a log is cut, replaced or compacted.
namespace baton::test::consuming {
namespace {

ParallelConsumerOptions from_latest(Shop& shop) {
  ParallelConsumerOptions options = shop.parallel(kNever);
  options.consumer.auto_offset_reset = OffsetReset::kLatest;
  return options;
}

// A producer of its own, which knows nothing of the log as it was.
void refill(Shop& shop, int count) {
  Producer producer({.brokers = {shop.broker.address()}});
  for (int index = 0; index < count; ++index) producer.send({.topic = "orders", .value = "new"});
  producer.flush();
}

void make_again(Shop& shop) {
  shop.admin.delete_topic("orders");
  shop.create("orders", 1);
}

// Takes the topic's log back to an earlier state, as a power cut does to what was not synced.
class Snapshot {
 public:
  explicit Snapshot(BrokerProcess& broker) : broker_(broker) {
    broker_.stop();
    std::filesystem::copy(broker_.data_dir(), copy_.path(), std::filesystem::copy_options::recursive);
    broker_.start();
  }

  void restore() {
    broker_.kill();
    for (const char* part : {"logs/orders", "recovery-points", "journal-0", "journal-1"}) {
      std::filesystem::remove_all(broker_.data_dir() / part);
      if (!std::filesystem::exists(copy_.path() / part)) continue;
      std::filesystem::copy(copy_.path() / part, broker_.data_dir() / part,
                            std::filesystem::copy_options::recursive);
    }
    broker_.start();
  }

 private:
  BrokerProcess& broker_;
  TempDir copy_;
};

TEST_CASE("a parallel consumer that starts at the end commits that without waiting for the interval") {
  Shop shop;
  shop.fill(kFirst, 5);
  const ParallelConsumer consumer(from_latest(shop), {"orders"}, shop.journal.handler());
  REQUIRE(shop.commits({5}));
  shop.fill(kFirst, 3);
  REQUIRE(shop.journal.reaches(3));
  CHECK(shop.journal.sorted(kFirst) == offsets_from(5, 8));
  CHECK(shop.committed(kFirst) == 5);
}

TEST_CASE("the start in a topic that was made again is committed before its first record is handled") {
  Shop shop;
  shop.fill(kFirst, 5000);
  Gate gate;
  std::atomic<Offset> first = kNoOffset;
  ParallelConsumerOptions options = from_latest(shop);
  options.workers = 1;
  const ParallelConsumer consumer(options, {"orders"}, [&](const Record& record) {
    if (first == kNoOffset) first = record.offset();
    gate.pass();
  });
  REQUIRE(shop.commits({5000}));
  make_again(shop);
  REQUIRE(eventually([&] {
    refill(shop, 1);
    return first != kNoOffset;
  }));
  CHECK(shop.committed(kFirst) == first.load());
  gate.open();
}

TEST_CASE("records that replace finished ones after a cut are handled by the next owner") {
  const Offset unfinished = GENERATE(3, 15);
  Shop shop;
  shop.fill(kFirst, 10);
  Snapshot snapshot(shop.broker);
  refill(shop, 20);
  ParallelConsumer first(shop.parallel(), {"orders"}, failing_at(unfinished, shop.journal));
  REQUIRE(shop.commits({30, {unfinished}}));
  first.close();
  snapshot.restore();
  refill(shop, 25);

  Journal journal;
  const ParallelConsumer second(shop.parallel(), {"orders"}, journal.handler());
  REQUIRE(shop.commits({35}));
  OffsetList expected = offsets_from(10, 35);
  if (unfinished < 10) expected.insert(expected.begin(), unfinished);
  CHECK(journal.sorted(kFirst) == expected);
}

TEST_CASE("a cut under a running parallel consumer loses no unfinished record below it") {
  Shop shop;
  shop.fill(kFirst, 10);
  Snapshot snapshot(shop.broker);
  refill(shop, 20);
  std::atomic<bool> is_failing = true;
  const ParallelConsumer consumer(shop.parallel(), {"orders"}, [&](const Record& record) {
    if (record.offset() == 3 && is_failing) throw std::runtime_error("not yet");
    shop.journal.note(record);
  });
  REQUIRE(shop.commits({30, {3}}));
  snapshot.restore();
  refill(shop, 5);
  REQUIRE(shop.commits({15, {3}}));
  is_failing = false;
  REQUIRE(shop.commits({15}));
  CHECK(std::ranges::count(shop.journal.of(kFirst), 3) == 1);
  CHECK(std::ranges::count(shop.journal.of(kFirst), 12) == 2);
}

TEST_CASE("as many records in a topic that was made again are handled and committed") {
  Shop shop;
  shop.fill(kFirst, 10);
  shop.admin.alter_consumer_group_offsets("billing", {{kFirst, {10, ""}}});
  ParallelConsumer consumer(shop.parallel(kNever), {"orders"}, shop.journal.handler());
  REQUIRE(eventually([&] { return !consumer.assignment().empty(); }));
  make_again(shop);
  refill(shop, 10);
  REQUIRE(shop.journal.reaches(10));
  consumer.close();
  CHECK(shop.journal.sorted(kFirst) == offsets_from(0, 10));
  CHECK(shop.committed(kFirst) == 10);
}

TEST_CASE("finished offsets of a deleted topic skip nothing in its successor") {
  Shop shop;
  const std::string old_id = shop.admin.describe_topic("orders").id;
  const Offsets commit{{kFirst, client::to_commit({10, {0}}, {old_id, 100})}};
  shop.admin.alter_consumer_group_offsets("billing", commit);
  const ParallelConsumer consumer(shop.parallel(), {"orders"}, shop.journal.handler());
  REQUIRE(eventually([&] { return !consumer.assignment().empty(); }));
  make_again(shop);
  refill(shop, 12);
  REQUIRE(shop.commits({12}));
  CHECK(shop.journal.sorted(kFirst) == offsets_from(0, 12));
}

TEST_CASE("an unfinished record that compaction removed does not hold up the next owner") {
  Shop shop(1, {{"log.retention.check.interval.ms", "20"}});
  shop.fill_keyed(kFirst, 10, 10);
  ParallelConsumer first(shop.parallel(), {"orders"}, failing_at(3, shop.journal));
  REQUIRE(shop.commits({10, {3}}));
  first.close();
  shop.admin.incremental_alter_configs(
      "orders",
      {.set = {{"cleanup.policy", "compact"}, {"segment.ms", "1"}, {"min.cleanable.dirty.ratio", "0"}}});
  Offset end = 10;
  REQUIRE(eventually([&] {
    shop.producer.send({.topic = "orders", .key = "3", .value = "newer"}).get();
    ++end;
    return sdk::stored_records(shop.broker, kFirst).at(3).offset() != 3;
  }));

  Journal journal;
  const ParallelConsumer second(shop.parallel(), {"orders"}, journal.handler());
  REQUIRE(shop.commits({end}));
  CHECK(journal.sorted(kFirst).at(0) >= 10);
  CHECK(journal.sorted(kFirst).back() == end - 1);
}

TEST_CASE("a stop while partitions are being opened does not wait for the commit interval") {
  Shop shop(8);
  for (int round = 0; round < 5; ++round) {
    ParallelConsumerOptions options = from_latest(shop);
    options.consumer.group = "round-" + std::to_string(round);
    ParallelConsumer consumer(options, {"orders"}, shop.journal.handler());
    // The partitions are listed while their starts are still being looked up and committed.
    const Instant deadline = steady_now() + kPatience;
    while (consumer.assignment().empty() && steady_now() < deadline) std::this_thread::yield();
    auto closing = std::async(std::launch::async, [&] { consumer.close(); });
    CHECK(closing.wait_for(kPatience) == std::future_status::ready);
    // Ends a poll that missed the first wake-up.
    consumer.stop();
  }
}

}  // namespace
}  // namespace baton::test::consuming
