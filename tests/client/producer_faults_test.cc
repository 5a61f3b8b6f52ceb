#include <atomic>
#include <future>

#include "tests/support/sdk/sdk_support.h"

namespace baton::test::sdk {
namespace {

using namespace std::chrono_literals;
using Values = std::vector<std::string>;

ProducerRecord record(std::string value) { return {.topic = "t", .value = std::move(value), .partition = 0}; }

TEST_CASE("Through kills and restarts each record is stored once and in order") {
  BrokerProcess broker;
  CapturedLog log;
  Producer producer({.brokers = {broker.address()},
                     .batch_bytes = 200,
                     .buffer_bytes = 64 << 10,
                     .max_block = kPatience,
                     .log = log.hook()});
  constexpr int kPartitions = 3;
  std::atomic<int> acknowledged = 0;
  std::atomic<int> misplaced = 0;
  std::atomic<bool> enough = false;
  auto rounds = std::async(std::launch::async, [&] {
    int round = 0;
    for (; !enough; ++round) {
      for (PartitionIndex partition = 0; partition < kPartitions; ++partition) {
        producer.send({.topic = "t", .value = std::to_string(round), .partition = partition},
                      [&, round](const RecordMetadata& stored, const Error*) {
                        ++(stored.offset == round ? acknowledged : misplaced);
                      });
      }
    }
    return round;
  });
  for (int kills = 0; kills <= 4; ++kills) {
    CHECK(eventually([&, target = acknowledged + 1000] { return acknowledged > target || misplaced > 0; }));
    if (kills == 4) break;
    broker.kill();
    broker.start();
  }
  enough = true;
  const Values sent = counting_to(rounds.get());
  producer.close();

  CHECK(misplaced == 0);
  for (PartitionIndex partition = 0; partition < kPartitions; ++partition) {
    CHECK((stored_values(broker, {"t", partition}) == sent));
  }
}

TEST_CASE("Batches resent to a frozen broker are stored once") {
  BrokerProcess broker;
  CapturedLog log;
  Producer producer(
      {.brokers = {broker.address()}, .batch_bytes = 0, .request_timeout = 1s, .log = log.hook()});
  producer.send(record("0")).get();
  broker.process().signal(SIGSTOP);
  std::vector<SendFuture> futures;
  for (int value = 1; value < 10; ++value) futures.push_back(producer.send(record(std::to_string(value))));
  CHECK(eventually(
      [&] { return !futures.back().is_ready() && log.has("no answer from " + broker.address()); }));
  broker.process().signal(SIGCONT);

  for (Offset offset = 1; const SendFuture& future : futures) CHECK(future.get().offset == offset++);
  CHECK(stored_values(broker, {"t", 0}) == counting_to(10));
}

TEST_CASE("A record expires while the broker is away and later ones are stored") {
  BrokerProcess broker;
  CapturedLog log;
  Producer producer({.brokers = {broker.address()}, .delivery_timeout = 3s, .log = log.hook()});
  producer.send(record("before")).get();
  broker.kill();
  const Error error = error_from([&] { producer.send(record("expired")).get(); });
  CHECK(error.code() == ErrorCode::kTimedOut);
  CHECK(contains(error.what(), "delivery.timeout.ms"));
  CHECK(contains(error.what(), "cannot reach " + broker.address()));

  broker.start();
  CHECK(producer.send(record("after")).get().offset == 1);
  CHECK(stored_values(broker, {"t", 0}) == Values{"before", "after"});
}

TEST_CASE("A producer carries on when its topic is deleted and made again") {
  BrokerProcess broker;
  Admin admin = admin_of(broker);
  Producer producer({.brokers = {broker.address()}, .batch_bytes = 100, .metadata_max_age = 1h});
  producer.send(record("old")).get();
  admin.delete_topic("t");

  SECTION("by the next send") {}
  SECTION("with fewer partitions") {
    admin.create_topic({.name = "t", .partitions = 1});
    const SendFuture nowhere = producer.send({.topic = "t", .partition = 5});
    CHECK(error_from([&] { nowhere.get(); }).code() == ErrorCode::kUnknownTopicOrPartition);
  }
  for (const std::string& value : counting_to(100)) producer.send(record(value));
  producer.close();
  CHECK(stored_values(broker, {"t", 0}) == counting_to(100));
}

TEST_CASE("With the broker away memory stays bounded and close keeps its deadline") {
  BrokerProcess broker;
  CapturedLog log;
  Producer producer(
      {.brokers = {broker.address()}, .buffer_bytes = 100'000, .max_block = 200ms, .log = log.hook()});
  REQUIRE(eventually(
      [&] { return error_from([&] { producer.partitions_for("t"); }).code() == ErrorCode::kNone; }));
  broker.kill();

  std::vector<SendFuture> futures;
  const Error full = error_from([&] {
    while (futures.size() < 1000) futures.push_back(producer.send(record(std::string(1000, 'x'))));
  });
  CHECK(full.code() == ErrorCode::kBufferFull);
  CHECK(futures.size() > 80);
  CHECK(futures.size() < 100);

  const Error closed = error_from([&] { producer.close(10ms); });
  CHECK(closed.code() == ErrorCode::kClosed);
  CHECK(contains(closed.what(), std::to_string(futures.size()) + " records were not delivered"));
  CHECK(error_from([&] { futures.back().get(); }).code() == ErrorCode::kClosed);
}

TEST_CASE("A send that waits for an absent broker ends when it starts or on close") {
  BrokerProcess broker;
  broker.kill();
  CapturedLog log;
  Producer producer({.brokers = {broker.address()}, .max_block = kPatience, .log = log.hook()});
  auto sent = std::async(std::launch::async, [&] { return producer.send(record("0")).get().offset; });
  REQUIRE(eventually([&] { return log.has("cannot reach " + broker.address()); }));

  SECTION("it starts") {
    broker.start();
    CHECK(sent.get() == 0);
  }
  SECTION("close") {
    producer.close();
    CHECK(error_from([&] { sent.get(); }).code() == ErrorCode::kClosed);
  }
}

TEST_CASE("Errors name an advertised address that cannot be reached") {
  BrokerProcess gone;
  gone.kill();
  BrokerProcess broker({.flags = {"--grpc-advertise", gone.address()}});
  const std::string complaint = "cannot reach " + gone.address() + " (the address advertised by node ";
  CapturedLog log;

  Producer producer({.brokers = {broker.address()}, .delivery_timeout = 3s, .log = log.hook()});
  CHECK(contains(error_from([&] { producer.send(record("0")).get(); }).what(), complaint));
  CHECK(log.has(complaint));

  Admin admin({.brokers = {broker.address()}, .fail_fast = true});
  CHECK(contains(error_from([&] { admin.list_offsets({{{"t", 0}, OffsetSpec::latest()}}); }).what(),
                 complaint));
  CHECK(contains(error_from([&] { admin.describe_consumer_group("g"); }).what(), complaint));
}

}  // namespace
}  // namespace baton::test::sdk
