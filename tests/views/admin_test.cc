#include "tests/views/shop.h"

namespace baton::test::views {
namespace {

using enum ErrorCode;

TEST_CASE("a view outlives a restart and its deletion leaves the source whole") {
  Shop shop;
  const ViewDefinition split{.source = "events", .match = {"key=a.#", "header.type=*"}, .lanes = 4};
  CHECK(shop.admin.create_view("split", split).partition_count == 4);
  shop.add("order");
  shop.admin.alter_consumer_group_offsets("billing", {{kOrders, {.offset = 1}}, {kEvents, {.offset = 1}}});
  shop.broker.kill();
  shop.broker.start();

  const std::vector<TopicListing> views = shop.admin.list_views();
  REQUIRE(views.size() == 2);
  CHECK((views[1].view == split));
  CHECK(views[0].id != shop.admin.describe_topic("events").id);
  CHECK(shop.read(kOrders) == OffsetList{0});
  CHECK(shop.admin.list_consumer_group_offsets("billing").size() == 2);

  shop.admin.delete_view("orders");
  CHECK(shop.admin.list_views().size() == 1);
  CHECK(shop.read(kEvents) == OffsetList{0});
  CHECK(eventually([&] { return shop.admin.list_consumer_group_offsets("billing").size() == 1; }));
  shop.admin.delete_view("split");
  shop.admin.delete_topic("events");
}

TEST_CASE("what cannot be done to a view or its source is refused with the cause") {
  Shop shop(Settings{{"max.partitions", "100"}});
  Admin& admin = shop.admin;
  const auto check = [](ErrorCode code, std::string_view cause, const std::function<void()>& call) {
    const std::string message = refusal(code, call);
    CAPTURE(message);
    CHECK(contains(message, cause));
  };
  const std::string is_view = "'orders' is a view of topic 'events'";
  check(kInvalidTopicException, is_view,
        [&] { Producer({.brokers = {shop.broker.address()}}).send({.topic = "orders"}).get(); });
  check(kInvalidTopicException, is_view, [&] { admin.delete_records({{kOrders, 0}}); });
  check(kInvalidConfig, is_view, [&] { admin.create_view("v", {.source = "orders"}); });
  check(kInvalidConfig, is_view,
        [&] { admin.incremental_alter_configs("orders", {.set = {{"view.lanes", "2"}}}); });
  check(kInvalidPartitions, is_view, [&] { admin.create_partitions("orders", 2); });
  check(kInvalidConfig, "'missing', does not exist", [&] { admin.create_view("v", {.source = "missing"}); });
  check(kInvalidConfig, "can have no views",
        [&] { admin.create_view("v", {.source = "__consumer_offsets"}); });
  check(kInvalidPartitions, "max.partitions",
        [&] { admin.create_view("v", {.source = "events", .lanes = 100}); });
  check(kInvalidPartitions, "max.partitions", [&] { admin.create_partitions("events", 60); });
  check(kInvalidConfig, "not 'retention.ms'", [&] {
    admin.create_topic({.name = "v", .configs = {{"view.source", "events"}, {"retention.ms", "1"}}});
  });
  check(kInvalidConfig, "view.source",
        [&] { admin.incremental_alter_configs("events", {.set = {{"view.source", "x"}}}); });
  check(kInvalidRequest, "source of view 'orders'", [&] { admin.delete_topic("events"); });
  check(kInvalidTopicException, "not a view", [&] { admin.delete_view("events"); });
  check(kTopicAlreadyExists, "already exists", [&] { admin.create_view("events", {.source = "events"}); });
  CHECK(admin.list_topics().size() == 3);
}

TEST_CASE("a view that matches by header on a compacted topic must say which tombstones it keeps") {
  Shop shop({}, {{"cleanup.policy", "compact"}});
  const auto create = [&](const std::string& name, Settings more) {
    more.insert({{"view.source", "events"}, {"view.match", "header.type=order"}});
    shop.admin.create_topic({.name = name, .configs = more});
  };
  CHECK(contains(refusal(kInvalidConfig, [&] { create("undecided", {}); }), "view.tombstones"));
  create("all", {{"view.tombstones", "all"}});
  create("matching", {{"view.tombstones", "matching"}});

  for (const char* type : {"order", "visit"})
    shop.producer.send({.topic = "events", .key = type, .value = "v", .headers = {{"type", type}}});
  for (const char* key : {"order", "visit"})
    shop.producer.send({.topic = "events", .key = key, .value = std::nullopt});
  shop.producer.send(
      {.topic = "events", .key = "labelled", .value = std::nullopt, .headers = {{"type", "order"}}});
  shop.producer.flush();
  CHECK(shop.read({"all", 0}) == OffsetList{0, 2, 3, 4});
  CHECK(shop.read({"matching", 0}) == OffsetList{0, 4});
}

TEST_CASE("a topic cannot become compacted under a view that has not said which tombstones it keeps") {
  Shop shop;
  shop.admin.create_view("undecided", {.source = "events", .match = {"header.type=order"}});
  const auto compact = [&] {
    shop.admin.incremental_alter_configs("events", {.set = {{"cleanup.policy", "compact"}}});
  };
  CHECK(contains(refusal(kInvalidConfig, compact), "view 'undecided' matches by header"));
  shop.admin.delete_view("undecided");
  compact();
}

}  // namespace
}  // namespace baton::test::views
