#include <future>

#include "proto/compression.h"
#include "proto/partitioner.h"
#include "tests/daemon/node.h"

namespace baton::test {
namespace {

constexpr std::array kCodecs{Compression::kNone, Compression::kGzip, Compression::kSnappy, Compression::kLz4,
                             Compression::kZstd};

// Null and empty in every place where they differ. In both forms, with the timestamps 1000 to 1002.
constexpr std::array kAwkwardRecords{
    R"(timestamp_ms: 1000 key: '' headers { name: 'a' } headers { name: 'a' value: '' })",
    R"(timestamp_ms: 1001 value: '')", R"(timestamp_ms: 1002 key: 'k' value: '\000\377')"};

std::string awkward_batch(Compression codec) {
  const std::array<HeaderView, 2> headers{{{"a", std::nullopt}, {"a", ""}}};
  BatchBuilder builder;
  builder.append({.timestamp = 1000, .key = "", .headers = headers});
  builder.append({.timestamp = 1001, .value = ""});
  builder.append({.timestamp = 1002, .key = "k", .value = std::string_view("\0\xff", 2)});
  return std::move(builder).finish(codec);
}

void check_awkward_records(Node& node, const TopicPartition& where, Compression codec) {
  const std::vector<v1::Record> records = node.records_in(where);
  REQUIRE(records.size() == kAwkwardRecords.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    const auto expected = from_text<v1::Record>(fmt::format("offset: {} {}", i, kAwkwardRecords.at(i)));
    CHECK(records[i].DebugString() == expected.DebugString());
  }

  std::string expected = awkward_batch(codec);
  stamp_position(expected, 0, 0);
  const v1::FetchResponse response = node.api().open_fetch()->ask(fmt::format(
      "form: RECORD_FORM_BATCHES seek {{ topic: '{}' partition: {} }}", where.topic, where.partition));
  CHECK(response.partitions().at(0).batches() == expected);
}

TEST_CASE("What is written in either form with any codec reads back the same in both forms") {
  Node node;
  for (const Compression codec : kCodecs) {
    const std::string name(compression_name(codec));
    CAPTURE(name);
    node.create("opaque-" + name);
    REQUIRE(error_of(node.produce({"opaque-" + name, 0}, awkward_batch(codec))) == ErrorCode::kNone);
    check_awkward_records(node, {"opaque-" + name, 0}, codec);

    node.create("plain-" + name, 1, {{"compression.type", name}});
    std::string request;
    for (const char* record : kAwkwardRecords) {
      request += fmt::format("records {{ topic: 'plain-{}' {} }}", name, record);
    }
    CHECK(node.api().open_produce()->ask(request).records().at(2).offset() == 2);
    check_awkward_records(node, {"plain-" + name, 0}, codec);
  }
}

TEST_CASE("A plain record creates its topic and goes to the partition of its key") {
  Node node;
  const v1::ProduceResponse response = node.api().open_produce()->ask(R"(
      records { topic: 'orders' key: 'user-7' value: 'by key' }
      records { topic: 'orders' key: 'user-7' value: 'by number' partition: 5 }
      records { topic: 'orders' value: 'nowhere' partition: 6 })");

  const PartitionIndex keyed = partition_for_key("user-7", 6);
  CHECK(response.records(0).partition() == keyed);
  CHECK(node.values_in({"orders", keyed}).front() == "by key");
  CHECK(node.values_in({"orders", 5}).back() == "by number");
  CHECK(error_of(response.records(2)) == ErrorCode::kUnknownTopicOrPartition);
}

TEST_CASE("With automatic creation off a plain record for a missing topic is refused") {
  Node node(Settings{{"auto.create.topics.enable", "false"}});
  const auto response = node.api().open_produce()->ask("records { topic: 'orders' value: 'x' }");
  CHECK(error_of(response.records(0)) == ErrorCode::kUnknownTopicOrPartition);
  CHECK(error_of(node.api().metadata("topics: 'orders' create_missing: true").topics(0)) ==
        ErrorCode::kUnknownTopicOrPartition);
}

TEST_CASE("Without acks only a failure is answered") {
  Node node;
  node.create("orders");
  const auto stream = node.api().open_produce();
  stream->send("id: 1 acks: ACKS_NONE records { topic: 'orders' value: 'none' }");
  stream->send("id: 2 acks: ACKS_NONE records { topic: 'orders' value: 'lost' partition: 9 }");
  stream->send("id: 3 acks: ACKS_LEADER records { topic: 'orders' value: 'leader' }");
  stream->send("id: 4 acks: 7 records { topic: 'orders' value: 'unknown' }");
  stream->send("id: 5 acks: ACKS_ALL records { topic: 'orders' value: 'all' }");

  const auto responses = stream->drain();
  REQUIRE(responses.size() == 4);
  CHECK(responses[0].id() == 2);
  CHECK(error_of(responses[0].records(0)) == ErrorCode::kUnknownTopicOrPartition);
  CHECK(responses[1].records(0).offset() == 1);
  CHECK(error_of(responses[2].records(0)) == ErrorCode::kInvalidRequiredAcks);
  CHECK(responses[3].records(0).offset() == 2);
  CHECK(stream->ending().code == Rpc::kOk);
  CHECK(node.values_in(kOrders) == Values{"none", "leader", "all"});
}

TEST_CASE("Pipelined requests are stored and answered in order whatever their acks") {
  constexpr int kRequests = 3000;
  Node node(Settings{{"num.partitions", "1"}});
  const auto stream = node.api().open_produce();
  Values sent;
  for (int i = 0; i < kRequests; ++i) sent.push_back(std::to_string(i));

  // The first request also has to wait for its topic.
  auto sender = std::async(std::launch::async, [&] {
    for (int i = 0; i < kRequests; ++i) {
      stream->send(fmt::format("id: {0} acks: {1} records {{ topic: 'orders' value: '{0}' }}", i, i % 2));
    }
  });
  for (int i = 0; i < kRequests; ++i) {
    const v1::ProduceResponse response = stream->receive();
    REQUIRE(response.id() == static_cast<std::uint64_t>(i));
    REQUIRE(response.records(0).offset() == i);
  }
  sender.get();
  REQUIRE(eventually([&] { return node.end_of(kOrders) == kRequests; }));
  CHECK(node.values_in(kOrders) == sent);
}

TEST_CASE("A producer that does not read its answers is held back and loses nothing") {
  constexpr int kRequests = 4000;
  Node node;
  node.create("orders");
  // One record, and enough refusals to make the answer about 6 KB.
  v1::ProduceRequest request = batch_request(kOrders, batch_of_values({"x"}));
  for (int i = 0; i < 30; ++i) request.add_batches()->set_topic(std::string(120, 'm'));

  const auto stream = node.api().open_produce();
  auto sender = std::async(std::launch::async, [&] {
    for (int i = 0; i < kRequests; ++i) stream->send(request);
  });
  Offset stored = 0;
  REQUIRE(eventually([&] {
    const Offset before = std::exchange(stored, node.end_of(kOrders));
    return stored >= 1000 && stored == before;
  }));
  CHECK(stored < kRequests);

  for (int i = 0; i < kRequests; ++i) REQUIRE(stream->receive().batches(0).offset() == i);
  sender.get();
}

TEST_CASE("Batches resent after a crash are stored once and keep their offsets") {
  Node node;
  node.create("orders");
  const ProducerId producer = node.api().init_producer().producer_id();
  std::vector<std::string> batches;
  for (int i = 0; i < 6; ++i) {
    batches.push_back(batch_of_values({std::to_string(i)}, Compression::kNone, {producer, 0, i}));
  }

  CHECK(error_of(node.produce(kOrders, batches[1])) == ErrorCode::kOutOfOrderSequenceNumber);
  for (int i = 0; i < 5; ++i) REQUIRE(node.produce(kOrders, batches[i]).offset() == i);
  node.crash_and_restart();

  const auto stream = node.api().open_produce();
  for (const std::string& batch : batches) stream->send(batch_request(kOrders, batch));
  for (int i = 0; i < 6; ++i) CHECK(stream->receive().batches(0).offset() == i);
  CHECK(node.values_in(kOrders) == Values{"0", "1", "2", "3", "4", "5"});
  CHECK(node.api().init_producer().producer_id() != producer);
}

TEST_CASE("Under LogAppendTime records carry the time that the answer gives") {
  Node node;
  node.create("orders", 1, {{"message.timestamp.type", "LogAppendTime"}});
  const TimestampMs before = wall_now();
  const v1::Stored stored = node.produce(kOrders, awkward_batch(Compression::kLz4));
  CHECK(stored.append_time_ms() >= before);
  for (const v1::Record& record : node.records_in(kOrders)) {
    CHECK(record.timestamp_ms() == stored.append_time_ms());
  }
}

template <std::integral T>
std::string with_field(std::string batch, std::size_t position, T value) {
  store_big_endian(batch.data() + position, value);
  return batch;
}

std::string sealed(std::string batch) {
  seal_batch(batch);
  return batch;
}

std::string batch_stamped(TimestampMs timestamp) {
  BatchBuilder builder;
  builder.append({.timestamp = timestamp, .value = "x"});
  return std::move(builder).finish();
}

TEST_CASE("A bad batch is refused with its cause and leaves its neighbours alone") {
  struct Case {
    std::string batch;
    ErrorCode code;
    std::string_view cause;
  };
  const std::string good = batch_of_values({"a", "b"});
  const std::vector<Case> cases{
      {with_field<char>(good, good.size() - 2, 'z'), ErrorCode::kCorruptMessage, "checksum"},
      {with_field(good, batch_layout::kLength, 1 << 30), ErrorCode::kCorruptMessage, "bytes"},
      {with_field(good, batch_layout::kLength, -1), ErrorCode::kCorruptMessage, "length"},
      {good.substr(0, good.size() - 1), ErrorCode::kCorruptMessage, "bytes"},
      {sealed(with_field(with_field(good, batch_layout::kRecordCount, 1 << 30),
                         batch_layout::kLastOffsetDelta, (1 << 30) - 1)),
       ErrorCode::kInvalidRecord, "record"},
      {good + good, ErrorCode::kInvalidRecord, "one record batch"},
      {batch_of_values({std::string(kMaxInflatedBytes, 'x')}, Compression::kZstd),
       ErrorCode::kMessageTooLarge, "67108864"},
      {batch_of_values({std::string(2 << 20, 'x')}), ErrorCode::kMessageTooLarge, "max.message.bytes"},
      {batch_stamped(wall_now() + 100'000'000'000), ErrorCode::kInvalidTimestamp,
       "message.timestamp.after.max.ms"},
  };

  Node node;
  node.create("orders", 2);
  const auto stream = node.api().open_produce();
  for (const Case& bad : cases) {
    v1::ProduceRequest request = batch_request(kOrders, bad.batch);
    request.MergeFrom(batch_request({"orders", 1}, good));
    const v1::ProduceResponse response = stream->ask(request);
    CAPTURE(response.batches(0).error().message());
    CHECK(error_of(response.batches(0)) == bad.code);
    CHECK(contains(response.batches(0).error().message(), bad.cause));
    CHECK(error_of(response.batches(1)) == ErrorCode::kNone);
  }
  CHECK(node.end_of(kOrders) == 0);
  CHECK(node.end_of({"orders", 1}) == static_cast<Offset>(2 * cases.size()));
}

TEST_CASE("Records for a place that cannot take them are refused") {
  Node node;
  node.create("orders");
  node.create("latest", 1, {{"cleanup.policy", "compact"}});
  const std::string batch = batch_of_values({"x"});
  CHECK(error_of(node.produce({"missing", 0}, batch)) == ErrorCode::kUnknownTopicOrPartition);
  CHECK(error_of(node.produce({"orders", -1}, batch)) == ErrorCode::kUnknownTopicOrPartition);
  CHECK(error_of(node.produce({"../orders", 0}, batch)) == ErrorCode::kInvalidTopicException);
  CHECK(error_of(node.produce({std::string(kOffsetsTopic), 0}, batch)) == ErrorCode::kInvalidTopicException);
  CHECK(error_of(node.produce({"latest", 0}, batch)) == ErrorCode::kInvalidRecord);
  CHECK(node.end_of({"latest", 0}) == 0);
}

TEST_CASE("A request that cannot be taken ends its own call and no other") {
  Node node;
  node.create("orders");
  const auto bystander = node.api().open_produce();
  CHECK(bystander->ask(batch_request(kOrders, batch_of_values({"before"}))).batches(0).offset() == 0);

  for (const char* method : {"/baton.v1.Broker/Produce", "/baton.v1.Broker/Metadata"}) {
    const Ending malformed = node.api().call_raw(method, "\x0a\x7f cut short");
    CHECK(malformed.code == Rpc::kInvalidArgument);
    CHECK(contains(malformed.message, "malformed"));
  }
  const Ending not_text = node.api().call_raw("/baton.v1.Topics/CreateTopic", "\x0a\x01\xff");
  CHECK(not_text.code == Rpc::kInvalidArgument);
  CHECK(contains(not_text.message, "UTF-8"));
  CHECK(node.api().call_raw("/baton.v1.Broker/Missing", "").code == Rpc::kUnimplemented);

  const Ending oversized = node.api().call_raw("/baton.v1.Broker/Produce", std::string((100 << 20) + 1, 'x'));
  CHECK(oversized.code == Rpc::kResourceExhausted);
  CHECK(contains(oversized.message, "104857600"));

  auto crowded = from_text<v1::ProduceRequest>("records { topic: 'orders' value: 'crowded' }");
  for (int i = 0; i < 1'000'000; ++i) crowded.mutable_records(0)->add_headers();
  const Ending too_many = node.api().call_raw("/baton.v1.Broker/Produce", crowded.SerializeAsString());
  CHECK(too_many.code == Rpc::kResourceExhausted);
  CHECK(contains(too_many.message, "1000000 items"));

  // Field 15 as a group, which holds field 1 again and again.
  std::string grouped = "\x7b";
  for (int i = 0; i < 1'000'000; ++i) grouped += "\x08\x01";
  CHECK(
      contains(node.api().call_raw("/baton.v1.Broker/Metadata", grouped + "\x7c").message, "1000000 items"));

  CHECK(bystander->ask(batch_request(kOrders, batch_of_values({"after"}))).batches(0).offset() == 1);
  CHECK(!contains(node.process().log(), "Protobuf"));
}

TEST_CASE("A batch as large as max.message.bytes can be is stored and read back") {
  constexpr int kLargest = 64 << 20;
  Node node(BrokerOptions{}, 2 * kLargest);
  node.create("orders", 1, {{"max.message.bytes", std::to_string(kLargest)}});
  const Values values{std::string(kLargest - 100, 'x')};
  CHECK(node.append(kOrders, values) == 0);
  const bool is_same = node.values_in(kOrders) == values;
  CHECK(is_same);
}

}  // namespace
}  // namespace baton::test
