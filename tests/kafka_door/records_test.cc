// Metadata, writing and reading, at the level of single requests.
#include "proto/kafka/topic_messages.h"
#include "tests/kafka_door/orders_node.h"

namespace baton::test {
namespace {

using enum ErrorCode;
using kafka::FetchRequest;
using kafka::MetadataRequest;
using kafka::ProduceRequest;
using kafka::Version;
using Indexes = std::vector<PartitionIndex>;

constexpr ErrorCode kSessionNotFound{70};
constexpr ErrorCode kInvalidSessionEpoch{71};

MetadataRequest about(std::vector<kafka::MetadataRequestTopic> topics, bool create = false) {
  return {.topics = std::move(topics), .allow_auto_topic_creation = create};
}

std::vector<kafka::FetchablePartitionResponse> partitions_in(const kafka::FetchResponse& response) {
  REQUIRE(response.error_code == kNone);
  std::vector<kafka::FetchablePartitionResponse> all;
  for (const auto& topic : response.responses)
    all.insert(all.end(), topic.partitions.begin(), topic.partitions.end());
  return all;
}

Indexes indexes_in(const kafka::FetchResponse& response) {
  Indexes indexes;
  for (const auto& partition : partitions_in(response)) indexes.push_back(partition.partition_index);
  return indexes;
}

// The client's side of an incremental fetch session.
struct Session {
  FetchRequest next(std::vector<kafka::FetchPartition> changed = {}) {
    FetchRequest request = fetching(node, std::move(changed));
    request.session_id = id;
    request.session_epoch = epoch++;
    return request;
  }

  kafka::FetchResponse fetch(std::vector<kafka::FetchPartition> changed = {}) {
    const kafka::FetchResponse response = client.call(next(std::move(changed)), version);
    if (id == 0) id = response.session_id;
    return response;
  }

  OrdersNode& node;
  Version version = FetchRequest::kApi.max_version;
  RawClient client = node.connect();
  std::int32_t id = 0;
  std::int32_t epoch = 0;
};

TEST_CASE_METHOD(OrdersNode, "Every version of Metadata lists all topics or those named or none") {
  for (const Version version : versions_from<MetadataRequest>()) {
    CAPTURE(version);
    CHECK(client.call(MetadataRequest{.topics = std::nullopt}, version).topics.size() == 2);
    CHECK(client.call(about({}), version).topics.size() == (version == 0 ? 2 : 0));

    const auto named =
        client.call(about({{.name = "orders"}, {.name = "no/name"}, {.name = "orders"}}), version);
    CHECK(fmt::format("{}:{}", named.brokers.at(0).host, named.brokers.at(0).port) == broker.kafka_address());
    REQUIRE(named.topics.size() == 2);
    CHECK(named.topics[0].partitions.size() == 6);
    CHECK(named.topics[0].partitions.at(5).leader_id == 1);
    CHECK(named.topics[0].partitions.at(5).isr_nodes == std::vector{1});
    CHECK(named.topics[1].error_code == kInvalidTopicException);
  }
}

TEST_CASE_METHOD(OrdersNode, "Metadata finds a topic by its id and creates one only if both sides allow") {
  const TopicId unknown = Uuid::random();
  const auto by_id = client.call(about({{orders_id, std::nullopt}, {unknown, ""}})).topics;
  CHECK(by_id.at(0).name == "orders");
  CHECK(by_id.at(1).error_code == kUnknownTopicId);
  CHECK(by_id.at(1).topic_id == unknown);

  CHECK(client.call(about({{.name = "new"}})).topics.at(0).error_code == kUnknownTopicOrPartition);
  CHECK(client.call(about({{.name = "new"}}, true)).topics.at(0).partitions.size() == 6);

  const std::string address = broker.kafka_address();
  broker.stop();
  broker.options().settings["auto.create.topics.enable"] = "false";
  broker.start();
  const auto topics = RawClient(address).call(about({{.name = "newer"}, {.name = "orders"}}, true)).topics;
  CHECK(topics.at(0).error_code == kUnknownTopicOrPartition);
  CHECK(topics.at(1).topic_id == orders_id);
}

TEST_CASE_METHOD(OrdersNode, "Every version of Produce with batches is read back by every version of Fetch") {
  Values written;
  for (const Version version : versions_from<ProduceRequest>(3)) {
    const auto stored = outcome_of(client.call(producing(1, batch_of(std::to_string(version))), version));
    CHECK(stored.error_code == kNone);
    CHECK(stored.base_offset == std::ssize(written));
    written.push_back(std::to_string(version));
  }
  for (const Version version : versions_from<FetchRequest>()) {
    CAPTURE(version);
    const auto response = client.call(fetching(*this, {at(2, 0), at(1, 0), at(0, 7), at(9, 0)}), version);
    CHECK(response.session_id == 0);
    REQUIRE(indexes_in(response) == Indexes{2, 1, 0, 9});
    CHECK((response.responses[0].topic == "orders" || response.responses[0].topic_id == orders_id));
    const auto partitions = partitions_in(response);
    CHECK(values_in(partitions[0]).empty());
    CHECK(values_in(partitions[1]) == written);
    CHECK(partitions[1].high_watermark == std::ssize(written));
    CHECK(partitions[2].error_code == kOffsetOutOfRange);
    CHECK(partitions[3].error_code == kUnknownTopicOrPartition);
  }
}

TEST_CASE_METHOD(OrdersNode, "A produce has an outcome for each partition") {
  const std::string batch = batch_of("paid");
  std::string damaged = batch;
  damaged.back() ^= 1;
  ProduceRequest request = producing(0, batch);
  request.topic_data = {{"orders", {{0, damaged}, {1, batch}, {2, std::nullopt}}}, {"absent", {{0, batch}}}};
  const auto topics = client.call(request).responses;
  CHECK(topics.at(0).partition_responses.at(0).error_code == kCorruptMessage);
  CHECK(topics.at(0).partition_responses.at(0).base_offset == -1);
  CHECK(topics.at(0).partition_responses.at(1).error_code == kNone);
  CHECK(topics.at(0).partition_responses.at(2).error_code == kInvalidRecord);
  CHECK(topics.at(1).partition_responses.at(0).error_code == kUnknownTopicOrPartition);

  CHECK(outcome_of(client.call(producing(0, batch, 2))).error_code == kInvalidRequiredAcks);
  CHECK(outcome_of(client.call(producing(0, batch), 2)).error_code == kUnsupportedVersion);
  CHECK(end_of(0) == 0);
}

TEST_CASE_METHOD(OrdersNode, "An idempotent producer's repeat is stored once") {
  const auto first = client.call(kafka::InitProducerIdRequest{.transactional_id = std::nullopt});
  const std::string batch = batch_of("once", 1, {first.producer_id, first.producer_epoch, 0});
  for (int i = 0; i < 2; ++i) CHECK(outcome_of(client.call(producing(0, batch))).base_offset == 0);

  const auto second = client.call(kafka::InitProducerIdRequest{std::nullopt, 0, first.producer_id, 0});
  CHECK(second.producer_id != first.producer_id);
  const std::string afresh = batch_of("again", 1, {second.producer_id, second.producer_epoch, 0});
  CHECK(outcome_of(client.call(producing(0, afresh))).base_offset == 1);
}

TEST_CASE_METHOD(OrdersNode, "Offsets are found by landmark and by time and by epoch") {
  for (const TimestampMs time : {100, 300, 200}) client.call(producing(0, batch_of("x", time)));
  const auto find = [&](std::int64_t time, Version version, LeaderEpoch epoch = kNoEpoch) {
    const kafka::ListOffsetsRequest request{.topics = {{"orders", {{0, epoch, time}}}}};
    return client.call(request, version).topics.at(0).partitions.at(0);
  };
  for (const Version version : versions_from<kafka::ListOffsetsRequest>()) {
    CAPTURE(version);
    CHECK(find(-1, version).offset == 3);
    CHECK(find(-2, version).offset == 0);
    CHECK(find(150, version).timestamp == 300);
    CHECK(find(301, version).offset == -1);
    CHECK(find(-3, version).error_code == (version < 7 ? kUnsupportedVersion : kNone));
    CHECK(find(-4, version).error_code == (version < 8 ? kUnsupportedVersion : kNone));
    CHECK(find(-4, version).offset == (version < 8 ? -1 : 0));
    CHECK(find(-5, version).offset == -1);
  }
  CHECK(find(-3, 7).offset == 1);
  const LeaderEpoch epoch = find(-1, 7).leader_epoch;
  CHECK(find(-1, 7, epoch + 1).error_code == kUnknownLeaderEpoch);

  const kafka::ListOffsetsRequest repeated{.topics = {{"orders", {{1, -1, -1}, {0, -1, -1}, {1, -1, -2}}}}};
  const auto found = client.call(repeated).topics.at(0).partitions;
  CHECK(found.at(0).error_code == kInvalidRequest);
  CHECK(found.at(1).offset == 3);

  broker.stop();
  broker.start();
  client = connect();
  append(0, "in the next epoch");
  for (const Version version : versions_from<kafka::OffsetForLeaderEpochRequest>()) {
    const kafka::OffsetForLeaderEpochRequest request{
        .topics = {{"orders", {{0, epoch + 1, epoch}, {1, epoch, epoch}}}}};
    const auto ends = client.call(request, version).topics.at(0).partitions;
    CHECK(ends.at(0).leader_epoch == epoch);
    CHECK(ends.at(0).end_offset == 3);
    CHECK(ends.at(1).partition == 1);
    CHECK(ends.at(1).error_code == kFencedLeaderEpoch);
  }
}

TEST_CASE_METHOD(OrdersNode,
                 "Large and small partitions arrive intact in one response from the cache or the disk") {
  std::vector<Values> written(4);
  for (int i = 0; i < 40; ++i) {
    std::string value;
    while (std::ssize(value) < (i % 2 == 0 ? 900'000 : 10)) value += fmt::format("{}.{} ", i, value.size());
    append(i % 4, value);
    written[i % 4].push_back(value);
  }
  const auto check_contents = [&] {
    for (const Version version : {4, 16}) {
      const auto request = fetching(*this, {at(0, 0), at(1, 0), at(2, 0), at(3, 0)});
      std::vector<Values> read;
      for (const auto& each : partitions_in(client.call(request, version))) read.push_back(values_in(each));
      CHECK((read == written));
    }
  };
  check_contents();
  broker.kill();
  broker.start();
  client = connect();
  check_contents();
}

TEST_CASE_METHOD(OrdersNode, "Only a fetch's first batch may pass its limits and a session takes turns") {
  for (const PartitionIndex partition : {1, 1, 2}) append(partition, "larger than the limit");
  Session session{*this};
  const auto fetch_little = [&](std::vector<kafka::FetchPartition> changed) {
    FetchRequest request = session.next(std::move(changed));
    request.max_bytes = 1;
    const auto response = session.client.call(request);
    session.id = response.session_id;
    return partitions_in(response);
  };
  const auto first = fetch_little({at(0, 0), at(1, 0), at(2, 0)});
  CHECK(values_in(first.at(1)).size() == 1);
  CHECK(values_in(first.at(2)).empty());
  const auto second = fetch_little({at(1, 1)});
  REQUIRE(second.size() == 1);
  CHECK(second[0].partition_index == 2);
}

TEST_CASE("A fetch without a session lists every partition however many are behind") {
  constexpr PartitionIndex kPartitions = 1100;
  OrdersNode node({.settings = {{"num.partitions", std::to_string(kPartitions)}, {"durability", "os"}}});
  const std::string batch = batch_of("x");
  ProduceRequest request = producing(0, batch);
  std::vector<kafka::FetchPartition> all{at(0, 0)};
  for (PartitionIndex index = 1; index < kPartitions; ++index) {
    request.topic_data[0].partition_data.push_back({index, batch});
    all.push_back(at(index, 0));
  }
  node.client.call(request);
  const auto partitions = partitions_in(node.client.call(fetching(node, all)));
  REQUIRE(partitions.size() == kPartitions);
  CHECK(values_in(partitions.back()) == Values{"x"});
}

TEST_CASE_METHOD(OrdersNode, "A session reports only the partitions with news") {
  Session session{*this, static_cast<Version>(GENERATE(7, 16))};
  CHECK(indexes_in(session.fetch({at(0, 0), at(1, 0), at(2, 0)})) == Indexes{0, 1, 2});
  REQUIRE(session.id != 0);
  CHECK(indexes_in(session.fetch()).empty());

  FetchRequest waiting = session.next();
  waiting.max_wait_ms = kEndlessWaitMs;
  session.client.send(waiting, session.version);
  append(1, "news");
  const auto woken = session.client.receive<FetchRequest>(session.version);
  CHECK(woken.session_id == session.id);
  REQUIRE(indexes_in(woken) == Indexes{1});
  CHECK(values_in(partitions_in(woken)[0]) == Values{"news"});

  // Only the client moves its position.
  CHECK(indexes_in(session.fetch()) == Indexes{1});
  CHECK(indexes_in(session.fetch({at(1, 1), at(3, 0)})) == Indexes{3});

  append(0, "kept");
  append(2, "forgotten");
  FetchRequest forgetting = session.next();
  forgetting.forgotten_topics_data = {{"orders", orders_id, {2}}};
  CHECK(indexes_in(session.client.call(forgetting, session.version)) == Indexes{0});
}

TEST_CASE_METHOD(OrdersNode, "A partition that fails stays in its session until it recovers") {
  Session session{*this};
  CHECK(partitions_in(session.fetch({at(0, 1), at(1, 0)})).at(0).error_code == kOffsetOutOfRange);
  CHECK(partitions_in(session.fetch()).at(0).error_code == kOffsetOutOfRange);
  append(0, "first");
  append(0, "second");
  CHECK(values_in(partitions_in(session.fetch()).at(0)) == Values{"second"});
}

TEST_CASE_METHOD(OrdersNode, "A session refuses a wrong epoch or id and ends when asked") {
  Session session{*this};
  session.fetch({at(0, 0)});
  FetchRequest request = session.next();
  CHECK(client.call(request).error_code == kSessionNotFound);
  CHECK(session.client.call(request).error_code == kNone);
  CHECK(session.client.call(request).error_code == kInvalidSessionEpoch);

  request.session_epoch = -1;
  request.max_wait_ms = kEndlessWaitMs;
  CHECK(session.client.call(request).session_id == 0);
  CHECK(session.fetch().error_code == kSessionNotFound);
}

TEST_CASE_METHOD(OrdersNode, "A fetch by the id of a deleted topic never reads its successor") {
  Session session{*this};
  session.fetch({at(0, 0)});
  client.call(kafka::DeleteTopicsRequest{.topic_names = {"orders"}}, 5);
  client.call(about({{.name = "orders"}}, true));
  append(0, "of another topic");

  CHECK(partitions_in(session.fetch()).at(0).error_code == kUnknownTopicOrPartition);
  CHECK(partitions_in(session.fetch()).at(0).error_code == kUnknownTopicId);
  CHECK(session.fetch({at(1, 0)}).error_code == kSessionNotFound);
  FetchRequest full = fetching(*this, {at(0, 0)});
  full.max_wait_ms = kEndlessWaitMs;
  const auto response = client.call(full);
  CHECK(response.responses.at(0).topic_id == orders_id);
  CHECK(partitions_in(response).at(0).error_code == kUnknownTopicId);
}

TEST_CASE("Sessions are bounded and a closed connection frees its session and its waiting fetch") {
  OrdersNode node({.settings = {{"kafka.fetch.sessions.max.partitions", "3"}}});
  const auto gets_session = [&] {
    const auto response = Session{node}.fetch({at(0, 0), at(1, 0)});
    CHECK(indexes_in(response) == Indexes{0, 1});
    return response.session_id != 0;
  };
  {
    Session first{node};
    first.fetch({at(0, 0), at(1, 0)});
    FetchRequest waiting = first.next();
    waiting.max_wait_ms = kEndlessWaitMs;
    first.client.send(waiting);
    CHECK(!gets_session());
  }
  CHECK(eventually(gets_session));
}

TEST_CASE_METHOD(OrdersNode, "the latest Produce names its topic by id") {
  constexpr kafka::Version kById = 13;
  const std::string batch = batch_of("paid", wall_now());
  kafka::ProduceRequest request = producing(0, batch);
  request.topic_data[0].topic_id = orders_id;
  CHECK(outcome_of(client.call(request, kById)).error_code == ErrorCode::kNone);
  request.topic_data[0].topic_id = Uuid::random();
  CHECK(outcome_of(client.call(request, kById)).error_code == ErrorCode::kUnknownTopicId);
  CHECK(end_of(0) == 1);
}

}  // namespace
}  // namespace baton::test
