#include <future>
#include <set>
#include <thread>

#include "tests/support/sdk/sdk_support.h"

namespace baton::test::sdk {
namespace {

using namespace std::chrono_literals;
using Values = std::vector<std::string>;

TEST_CASE("A first send creates the topic and says where the record went") {
  BrokerProcess broker;
  Producer producer({.brokers = {broker.address()}});
  auto stored = producer.send({.topic = "orders", .key = "user-7", .value = "paid"});
  const RecordMetadata first = stored.get();
  const RecordMetadata second =
      producer.send({.topic = "orders", .key = "user-7", .value = "sent", .timestamp = 1234}).get();

  CHECK(first.topic == "orders");
  CHECK(first.offset == 0);
  CHECK(second.partition == first.partition);
  CHECK(second.offset == 1);
  CHECK(second.timestamp == 1234);
  CHECK(producer.partitions_for("orders").size() == 6);
  CHECK(stored_values(broker, {"orders", first.partition}) == Values{"paid", "sent"});
}

TEST_CASE("Keys go to the partitions that Kafka's Java client picks") {
  BrokerProcess broker;
  admin_of(broker).create_topic({.name = "keyed", .partitions = 1000});
  Producer producer({.brokers = {broker.address()}});
  const auto partition_of = [&](const char* key) {
    return producer.send({.topic = "keyed", .key = key}).get().partition;
  };
  // Java's murmur2 of these keys is -973932308, -790332482, 479470107 and 275646681.
  CHECK(partition_of("21") == 340);
  CHECK(partition_of("foobar") == 166);
  CHECK(partition_of("abc") == 107);
  CHECK(partition_of("") == 681);
}

TEST_CASE("Null and empty stay distinct under every codec") {
  BrokerProcess broker;
  for (const std::string codec : {"none", "gzip", "snappy", "lz4", "zstd"}) {
    CAPTURE(codec);
    ProducerOptions options{.brokers = {broker.address()}};
    options.set("compression.type", codec);
    Producer producer(options);
    producer.send({.topic = codec, .headers = {{"h", std::nullopt}, {"h", ""}, {"", "v"}}, .partition = 0});
    producer.send({.topic = codec, .key = "", .value = std::string_view(), .partition = 0});
    producer.close();

    const std::vector<Record> records = stored_records(broker, {codec, 0});
    REQUIRE(records.size() == 2);
    CHECK_FALSE(records[0].has_key());
    CHECK_FALSE(records[0].has_value());
    CHECK(records[0].headers() == std::vector<RecordHeader>{{"h", std::nullopt}, {"h", ""}, {"", "v"}});
    CHECK(records[1].has_key());
    CHECK(records[1].has_value());
  }
}

TEST_CASE("A record owns the temporary strings that it was built from") {
  const ProducerRecord built{.topic = std::string(40, 't'), .value = std::string(100, 'v')};
  const std::vector<ProducerRecord> copies(2, built);
  CHECK(copies[1].value.bytes() == std::string(100, 'v'));
  CHECK(copies[1].key.bytes() == std::nullopt);
}

TEST_CASE("Closing delivers every record in order under each kind of acknowledgement") {
  BrokerProcess broker;
  const Values values = counting_to(5000);
  const std::string acks = GENERATE("all", "1", "0");
  ProducerOptions options{.brokers = {broker.address()}, .batch_bytes = 500};
  options.set("acks", acks);
  if (acks == "1") options.set("enable.idempotence", "false");
  Producer producer(options);
  std::optional<SendFuture> last;
  for (const std::string& value : values)
    last = producer.send({.topic = "t", .value = value, .partition = 0});
  producer.close();

  CHECK(last->is_ready());
  CHECK(last->get().offset == (acks == "0" ? kNoOffset : 4999));
  CHECK(eventually([&] { return stored_values(broker, {"t", 0}) == values; }));
  CHECK(error_from([&] { producer.send({.topic = "t"}); }).code() == ErrorCode::kClosed);
}

TEST_CASE("Threads share a producer whose buffer is small") {
  constexpr int kThreads = 4;
  constexpr int kEach = 3000;
  BrokerProcess broker;
  Producer producer({.brokers = {broker.address()}, .buffer_bytes = 16 << 10});
  std::vector<Offset> reported;
  std::vector<std::thread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, key = std::to_string(thread)] {
      for (const std::string& value : counting_to(kEach)) {
        producer.send({.topic = "t", .key = key, .value = value, .partition = 0},
                      [&](const RecordMetadata& record, const Error*) { reported.push_back(record.offset); });
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  producer.flush();

  std::map<std::string, Values> by_thread;
  std::vector<Offset> offsets;
  for (const Record& record : stored_records(broker, {"t", 0})) {
    by_thread[std::string(record.key())].emplace_back(record.value());
    offsets.push_back(record.offset());
  }
  CHECK(by_thread.size() == kThreads);
  for (const auto& [key, values] : by_thread) CHECK(values == counting_to(kEach));
  CHECK(reported == offsets);
}

TEST_CASE("Records without keys spread over all partitions") {
  BrokerProcess broker;
  Producer producer({.brokers = {broker.address()}});
  std::set<PartitionIndex> used;
  for (int sent = 0; sent < 6; ++sent) used.insert(producer.send({.topic = "t"}).get().partition);
  CHECK(used.size() == 6);

  Producer lingering({.brokers = {broker.address()}, .linger = 1h, .delivery_timeout = 2h});
  std::vector<SendFuture> burst;
  const std::string value(1024, 'x');
  for (int sent = 0; sent < 6 * 32; ++sent) burst.push_back(lingering.send({.topic = "t", .value = value}));
  lingering.flush();
  std::map<PartitionIndex, int> counts;
  for (const SendFuture& future : burst) ++counts[future.get().partition];
  CHECK(burst[0].get().partition == burst[1].get().partition);
  for (const auto& [partition, count] : counts) CHECK(count == 32);
}

TEST_CASE("A batch lingers until it is due or full or flushed or its memory is needed") {
  BrokerProcess broker;
  const std::string value(600, 'x');
  const ProducerRecord record{.topic = "t", .value = value, .partition = 0};
  CHECK(Producer({.brokers = {broker.address()}, .linger = 20ms}).send(record).get().offset == 0);

  Producer producer(
      {.brokers = {broker.address()}, .linger = 1h, .batch_bytes = 1000, .delivery_timeout = 2h});
  const SendFuture first = producer.send(record);
  CHECK_FALSE(first.wait_for(50ms));
  const SendFuture second = producer.send(record);
  CHECK(first.get().offset == 1);
  CHECK_FALSE(second.is_ready());
  producer.flush();
  CHECK(second.is_ready());

  Producer cramped(
      {.brokers = {broker.address()}, .linger = 1h, .buffer_bytes = 2000, .delivery_timeout = 2h});
  const SendFuture squeezed = cramped.send(record);
  cramped.send(record);
  CHECK(squeezed.is_ready());
}

TEST_CASE("A record over the topic's limit fails alone") {
  BrokerProcess broker;
  admin_of(broker).create_topic({.name = "t", .partitions = 1, .configs = {{"max.message.bytes", "1000"}}});
  Producer producer(
      {.brokers = {broker.address()}, .linger = 1h, .batch_bytes = 8000, .delivery_timeout = 2h});
  const std::string large(2000, 'x');
  // The first record is refused while later batches are already on their way.
  std::vector<SendFuture> refused;
  std::vector<SendFuture> accepted;
  for (const std::string& value : counting_to(2000)) {
    if (accepted.size() % 700 == 0) refused.push_back(producer.send({.topic = "t", .value = large}));
    accepted.push_back(producer.send({.topic = "t", .value = value}));
  }

  const Error unseen = error_from([&] { producer.flush(); });
  CHECK(unseen.code() == ErrorCode::kMessageTooLarge);
  CHECK(contains(unseen.what(), "3 records were not delivered, the first to t/0"));
  for (const SendFuture& future : refused) {
    CHECK(error_from([&] { future.get(); }).code() == ErrorCode::kMessageTooLarge);
  }
  for (Offset offset = 0; const SendFuture& future : accepted) REQUIRE(future.get().offset == offset++);
  CHECK(stored_values(broker, {"t", 0}) == counting_to(2000));
}

TEST_CASE("A record with no key or a far timestamp does not fail its batch") {
  BrokerProcess broker;
  admin_of(broker).create_topic({.name = "t", .partitions = 1, .configs = {{"cleanup.policy", "compact"}}});
  Producer producer({.brokers = {broker.address()}, .linger = 1h, .delivery_timeout = 2h});
  std::vector<ErrorCode> codes;
  const auto note = [&](const RecordMetadata&, const Error* error) {
    codes.push_back(error != nullptr ? error->code() : ErrorCode::kNone);
  };
  producer.send({.topic = "t", .key = "a", .value = "0"}, note);
  producer.send({.topic = "t", .value = "keyless"}, note);
  producer.send({.topic = "t", .key = "b", .value = "far", .timestamp = 2 * wall_now()}, note);
  producer.send({.topic = "t", .key = "c", .value = "1"}, note);
  producer.close();

  using enum ErrorCode;
  CHECK(codes == std::vector{kNone, kInvalidRecord, kInvalidTimestamp, kNone});
  CHECK(stored_values(broker, {"t", 0}) == counting_to(2));
}

TEST_CASE("A record of many megabytes is stored when the topic allows it") {
  BrokerProcess broker;
  admin_of(broker).create_topic(
      {.name = "t", .partitions = 1, .configs = {{"max.message.bytes", "20000000"}}});
  const std::string value(12 << 20, 'x');
  Producer({.brokers = {broker.address()}}).send({.topic = "t", .value = value}).get();
  CHECK((stored_values(broker, {"t", 0}) == Values{value}));
}

TEST_CASE("Flush and close report once the failures that nobody looked at") {
  BrokerProcess broker;
  admin_of(broker).create_topic({.name = "t", .configs = {{"max.message.bytes", "100"}}});
  const ProducerRecord large{.topic = "t", .value = std::string(200, 'x')};
  CapturedLog log;
  Producer producer({.brokers = {broker.address()}, .batch_bytes = 0, .log = log.hook()});

  CHECK_THROWS_AS(producer.send(large).get(), Error);
  producer.send(large, [](const RecordMetadata&, const Error*) {});
  CHECK_NOTHROW(producer.flush());

  for (int sent = 0; sent < 600; ++sent) producer.send(large);
  CHECK(contains(error_from([&] { producer.flush(); }).what(), "600 records were not delivered"));
  CHECK_NOTHROW(producer.flush());

  producer.send(large);
  CHECK(error_from([&] { producer.close(); }).code() == ErrorCode::kMessageTooLarge);
  CHECK_NOTHROW(producer.close());

  Producer({.brokers = {broker.address()}, .log = log.hook()}).send(large);
  CHECK(log.has("a record was not delivered to t/"));
}

TEST_CASE("Send throws for a record that it cannot take") {
  BrokerProcess broker({.settings = {{"auto.create.topics.enable", "false"}}});
  admin_of(broker).create_topic({.name = "t", .partitions = 2});
  Producer producer({.brokers = {broker.address()}, .max_request_bytes = 1000});
  const auto refusal = [&](const ProducerRecord& record) {
    return error_from([&] { producer.send(record); }).code();
  };
  CHECK(refusal({}) == ErrorCode::kInvalidTopicException);
  CHECK(refusal({.topic = "a/\xff"}) == ErrorCode::kInvalidTopicException);
  CHECK(refusal({.topic = "missing"}) == ErrorCode::kUnknownTopicOrPartition);
  CHECK(refusal({.topic = "t", .partition = 2}) == ErrorCode::kUnknownTopicOrPartition);
  CHECK(refusal({.topic = "t", .partition = -1}) == ErrorCode::kInvalidArgument);
  CHECK(refusal({.topic = "t", .timestamp = -2}) == ErrorCode::kInvalidArgument);
  CHECK(refusal({.topic = "t", .headers = {{std::nullopt, "v"}}}) == ErrorCode::kInvalidArgument);
  CHECK(refusal({.topic = "t", .value = std::string(1000, 'x')}) == ErrorCode::kMessageTooLarge);
  CHECK(producer.send({.topic = "t", .partition = 1}).get().offset == 0);
}

TEST_CASE("A callback may send or throw or drop its producer but not flush") {
  BrokerProcess broker;
  CapturedLog log;
  auto producer =
      std::make_shared<Producer>(ProducerOptions{.brokers = {broker.address()}, .log = log.hook()});
  std::promise<std::pair<ErrorCode, Offset>> seen;
  producer->send({.topic = "t"}, [&](const RecordMetadata&, const Error*) {
    ErrorCode code = ErrorCode::kNone;
    try {
      producer->flush();
    } catch (const Error& error) {
      code = error.code();
    }
    seen.set_value({code, producer->send({.topic = "other"}).get().offset});
    throw std::runtime_error("oops");
  });
  CHECK(seen.get_future().get() == std::pair{ErrorCode::kIllegalState, Offset{0}});
  producer->flush();
  CHECK(log.has("a send callback threw: oops"));

  std::promise<void> let_go;
  const std::weak_ptr<Producer> watched = producer;
  producer->send({.topic = "t"}, [producer, gate = let_go.get_future().share()](
                                     const RecordMetadata&, const Error*) { gate.wait(); });
  producer.reset();
  let_go.set_value();
  CHECK(eventually([&] { return watched.expired(); }));
}

TEST_CASE("A producer notices partitions that were added") {
  BrokerProcess broker;
  Admin admin = admin_of(broker);
  admin.create_topic({.name = "t", .partitions = 1});
  Producer producer({.brokers = {broker.address()}, .metadata_max_age = 10ms});
  producer.send({.topic = "t"}).get();
  admin.create_partitions("t", 2);
  CHECK(eventually([&] { return producer.send({.topic = "t"}).get().partition == 1; }));
}

TEST_CASE("A producer that never blocks still learns its topic") {
  BrokerProcess broker;
  Producer producer({.brokers = {broker.address()}, .max_block = 0ms});
  CHECK(eventually(
      [&] { return error_from([&] { producer.send({.topic = "t"}).get(); }).code() == ErrorCode::kNone; }));
}

TEST_CASE("Producer options take Kafka's property names") {
  ProducerOptions options;
  options.set("bootstrap.servers", "a:1, [::1]:2");
  options.set("linger.ms", " 25 ");
  options.set("compression.type", "ZSTD");
  options.set("acks", "1");
  CHECK(options.brokers == Values{"a:1", "[::1]:2"});
  CHECK(options.linger == 25ms);
  CHECK(options.compression == Compression::kZstd);
  CHECK(options.acks == Acks::kLeader);

  const auto complaint = [&](const char* name, const char* value) -> std::string {
    const Error error = error_from([&] { options.set(name, value); });
    CHECK(error.code() == ErrorCode::kInvalidConfig);
    return error.what();
  };
  CHECK(contains(complaint("lingr.ms", "1"), "unknown property 'lingr.ms'; the nearest is 'linger.ms'"));
  CHECK(contains(complaint("compression.type", "zsdt"), "the nearest is 'zstd'"));
  CHECK(contains(complaint("linger.ms", "5s"), "linger.ms: '5s' is not a whole number"));
  CHECK(contains(complaint("max.in.flight.requests.per.connection", "6"), "6 is not between 1 and 5"));
  CHECK(contains(complaint("bootstrap.servers", "host"), "'host' is not HOST:PORT"));
}

TEST_CASE("Bad or contradictory producer options fail at construction") {
  const auto complaint = [](const ProducerOptions& options) -> std::string {
    return error_from([&] { const Producer producer(options); }).what();
  };
  CHECK(contains(complaint({.brokers = {}}), "bootstrap.servers"));
  CHECK(contains(complaint({.brokers = {"http://a:1"}}), "'http://a:1' is not HOST:PORT"));
  CHECK(contains(complaint({.linger = -1ms}), "linger.ms"));
  CHECK(contains(complaint({.acks = Acks::kNone, .enable_idempotence = true}), "acks=0"));
  CHECK(contains(complaint({.linger = 1h}), "less than delivery.timeout.ms"));
}

}  // namespace
}  // namespace baton::test::sdk
