#include "proto/kafka/cluster_messages.h"
#include "proto/kafka/topic_messages.h"
#include "tests/support/kafka/raw_client.h"
#include "tests/support/kafka/records.h"
#include "tests/views/shop.h"

namespace baton::test::views {
namespace {

std::string fetch(RawClient& client, kafka::Version version, Offset offset) {
  kafka::FetchRequest request{.max_wait_ms = kEndlessWaitMs, .min_bytes = 1, .max_bytes = 1 << 20};
  request.topics.push_back({.topic = "orders", .partitions = {at(0, offset)}});
  const auto response = client.call(request, version);
  const auto& partition = response.responses.at(0).partitions.at(0);
  REQUIRE(partition.error_code == ErrorCode::kNone);
  return std::string(partition.records.bytes);
}

TEST_CASE("each reply without a match holds one marker and scans a bounded amount") {
  Shop shop(Settings{{"view.fetch.scan.bytes", "1024"}, {"durability", "os"}});
  for (int batch = 0; batch < 120; ++batch) shop.add("visit", 10);
  shop.add("order");
  const auto version = static_cast<kafka::Version>(GENERATE(10, 12));
  RawClient client(shop.broker.kafka_address());
  for (Offset offset = 0; offset < 1200; offset += 10) {
    const std::string bytes = fetch(client, version, offset);
    const BatchView marker = BatchView::trusted(bytes);
    ok(marker.verify_checksum());
    REQUIRE((marker.is_control() && marker.size_bytes() == bytes.size()));
    REQUIRE(marker.base_offset() == (version == 10 ? offset - 1 : offset + 9));
    REQUIRE(marker.next_offset() == offset + 10);
  }
  CHECK(values_in(fetch(client, version, 1200)).size() == 1);
}

TEST_CASE("an old client that creeps past an early marker gets late ones from then on") {
  Shop shop;
  shop.add("visit", 10);
  RawClient client(shop.broker.kafka_address());
  CHECK(BatchView::trusted(fetch(client, 10, 3)).base_offset() == 2);
  CHECK(BatchView::trusted(fetch(client, 10, 4)).base_offset() == 9);
}

TEST_CASE("the last batch of a reply is stretched over what was scanned after it") {
  Shop shop;
  shop.add("order");
  shop.add("visit", 10);
  RawClient client(shop.broker.kafka_address());
  const std::string bytes = fetch(client, 12, 0);
  CHECK(values_in(bytes).size() == 1);
  CHECK(BatchView::trusted(bytes).next_offset() == 11);
}

TEST_CASE("CreateTopics makes a view from its settings and Produce to it is refused") {
  Shop shop;
  RawClient client(shop.broker.kafka_address());
  kafka::CreateTopicsRequest request;
  request.topics.push_back(
      {.name = "split",
       .num_partitions = -1,
       .replication_factor = -1,
       .configs = {{"view.source", "events"}, {"view.match", "key=a.*; key=b"}, {"view.lanes", "3"}}});
  const auto created = client.call(request).topics.at(0);
  CHECK(created.error_code == ErrorCode::kNone);
  CHECK(created.num_partitions == 3);
  CHECK((shop.admin.describe_view("split").view == ViewDefinition{"events", {"key=a.*", "key=b"}, 3}));

  const auto refused = outcome_of(client.call(producing(0, batch_of("paid"))));
  CHECK(refused.error_code == ErrorCode::kInvalidTopicException);
  CHECK(contains(refused.error_message.value_or(""), "is a view"));
}

TEST_CASE("a view is marked internal so that a pattern does not read it beside its source") {
  Shop shop;
  RawClient client(shop.broker.kafka_address());
  for (const auto& topic : client.call(kafka::MetadataRequest{.topics = std::nullopt}).topics)
    CHECK(topic.is_internal == (topic.name != "events"));
}

}  // namespace
}  // namespace baton::test::views
