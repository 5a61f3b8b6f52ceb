#include <set>

#include "tests/support/cluster.h"
#include "tests/support/sdk/counting.h"
#include "tests/views/by_hand.h"
#include "tests/views/shop.h"

namespace baton::test::views {
namespace {

void fill_at_random(const std::string& broker, const std::string& topic, Dice& dice) {
  using enum Compression;
  for (const Compression codec : {kNone, kGzip, kSnappy, kLz4, kZstd}) {
    Producer producer(
        {.brokers = {broker}, .compression = codec, .batch_bytes = std::size_t{200} << dice.below(6)});
    for (int count = dice.below(300); count > 0; --count) {
      ProducerRecord record{.topic = topic, .timestamp = wall_now() - dice.below(1000)};
      if (dice.below(5) > 0) record.key = dice.text();
      if (dice.below(9) > 0) record.value = std::string(dice.below(100), 'v');
      for (int headers = dice.below(3); headers > 0; --headers) {
        record.headers.push_back({dice.below(3) > 0 ? "type" : "other", dice.text()});
      }
      producer.send(record);
    }
    producer.close();
  }
}

bool keeps_by_hand(const std::vector<std::string>& match, const Record& record) {
  std::map<std::string, bool> fields;
  for (const std::string& condition : match) {
    const std::string field = condition.substr(0, condition.find('='));
    const std::string pattern = condition.substr(field.size() + 1);
    bool& fits = fields[field];
    if (field == "key") fits = fits || (record.has_key() && fits_by_hand(pattern, record.key()));
    for (const RecordHeader& header : record.headers()) {
      if (field == "header." + std::string(header.name))
        fits = fits || fits_by_hand(pattern, header.value.value());
    }
  }
  return std::ranges::all_of(fields, [](const auto& field) { return field.second; });
}

std::string in_full(const Record& record) {
  std::string text =
      fmt::format("{:06} at {} under {}: {}'{}' {}'{}'", record.offset(), record.timestamp(),
                  record.leader_epoch(), record.has_key(), record.key(), record.has_value(), record.value());
  for (const RecordHeader& header : record.headers())
    text += fmt::format(" {}={}", header.name, header.value.value());
  return text;
}

void check_partition(Consumer& consumer, Admin& admin, const TopicListing& view, PartitionIndex partition,
                     Dice& dice) {
  const ViewDefinition& definition = view.view.value();
  const TopicPartition stored{definition.source, partition};
  const Offset from =
      dice.below(2) * dice.below(1 + static_cast<int>(consumer.end_offsets({stored}).at(stored)));
  const auto read = [&](const TopicPartition& where) {
    consumer.assign({where});
    consumer.seek(where, from);
    return read_to_end(consumer, where);
  };
  std::vector<std::string> expected;
  for (const Record& record : read(stored)) {
    if (keeps_by_hand(definition.match, record)) expected.push_back(in_full(record));
  }

  std::vector<std::string> seen;
  std::map<std::string, std::set<std::int32_t>> lanes_of_key;
  for (std::int32_t lane = 0; lane < definition.lanes; ++lane) {
    const TopicPartition where{view.name, (partition * definition.lanes) + lane};
    const std::vector<Record> records = read(where);
    CHECK(std::ranges::is_sorted(offsets_of(records)));
    CHECK(exact_count(admin, where, from) == std::ssize(records));
    for (const Record& record : records) {
      seen.push_back(in_full(record));
      if (record.has_key()) lanes_of_key[std::string(record.key())].insert(lane);
    }
  }
  std::ranges::sort(seen);
  CHECK(seen == expected);
  CHECK(std::ranges::all_of(lanes_of_key, [](const auto& key) { return key.second.size() == 1; }));
}

TEST_CASE("a view equals its filter applied by hand and its lanes hold each record once") {
  const unsigned scan_bytes = GENERATE(1024U, 8U << 20U);
  const BrokerProcess broker(
      {.settings = {{"view.fetch.scan.bytes", std::to_string(scan_bytes)}, {"durability", "os"}}});
  Admin admin({.brokers = {broker.address()}});
  for (unsigned seed = scan_bytes; seed < scan_bytes + 12; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const TopicListing source =
        admin.create_topic({.name = fmt::format("source-{}", seed), .partitions = 1 + dice.below(2)});
    fill_at_random(broker.address(), source.name, dice);
    ViewDefinition definition{.source = source.name, .lanes = 1 + dice.below(5)};
    for (int count = dice.below(4); count > 0; --count) {
      definition.match.push_back((dice.below(2) == 0 ? "key=" : "header.type=") + dice.pattern());
    }
    CAPTURE(definition.match, definition.lanes);
    const TopicListing view = admin.create_view(fmt::format("view-{}", seed), definition);
    Consumer consumer(
        {.brokers = {broker.address()}, .max_partition_fetch_bytes = std::size_t{300} << dice.below(10)});
    for (PartitionIndex index = 0; index < source.partition_count; ++index)
      check_partition(consumer, admin, view, index, dice);
  }
}

TEST_CASE("a view is sought by offset and by time") {
  Shop shop;
  const TimestampMs now = wall_now();
  shop.add("order", 3, now - 400);
  shop.add("visit", 3, now - 300);
  shop.add("order", 2, now - 200);
  shop.add("visit", 1, now - 100);
  CHECK(shop.read(kOrders, 2) == OffsetList{2, 6, 7});
  CHECK(shop.read(kOrders, 8).empty());
  const auto at = [&](TimestampMs time) {
    return shop.admin.list_offsets({{kOrders, OffsetSpec::for_timestamp(time)}}).at(kOrders);
  };
  CHECK(at(now - 400).offset == 0);
  CHECK(at(now - 350).offset == 6);
  CHECK(at(now - 350).timestamp == now - 200);
  CHECK(at(now - 150).offset == baton::kNoOffset);
}

TEST_CASE("a view loses what retention and compaction take from its source") {
  const bool compacts = GENERATE(false, true);
  Shop shop({{"log.retention.check.interval.ms", "20"}}, {{"segment.bytes", "1024"}});
  for (const char* key : {"order", "visit", "order", "visit"}) shop.add(key, 6);
  CHECK(shop.read(kOrders).size() == 12);

  shop.admin.incremental_alter_configs("events", {.set = compacts ? Settings{{"cleanup.policy", "compact"}}
                                                                  : Settings{{"retention.bytes", "1000"}}});
  const OffsetList left = compacts ? OffsetList{17} : OffsetList{12, 13, 14, 15, 16, 17};
  REQUIRE(eventually([&] { return shop.read(kOrders) == left; }));
  CHECK(shop.admin.count_records({{kOrders, 0}}).at(kOrders).records == std::ssize(left));
}

TEST_CASE("a group on a view gets the partitions that its source grows") {
  Shop shop;
  shop.admin.create_view("split", {.source = "events", .lanes = 3});
  Consumer consumer(
      {.brokers = {shop.broker.address()}, .group = "billing", .auto_offset_reset = OffsetReset::kLatest});
  consumer.subscribe({"split"});
  REQUIRE(eventually([&] { return consumer.poll(Millis(10)).empty() && consumer.assignment().size() == 3; }));

  shop.admin.create_partitions("events", 2);
  CHECK(shop.admin.describe_view("split").partition_count == 6);
  Producer producer({.brokers = {shop.broker.address()}});
  for (int i = 0; i < 60; ++i) producer.send({.topic = "events", .value = "without a key", .partition = 1});
  std::multiset<PartitionIndex> lanes;
  REQUIRE(eventually([&] {
    for (const Record& record : consumer.poll(Millis(10))) lanes.insert(record.partition());
    return lanes.size() == 60;
  }));
  CHECK(std::set(lanes.begin(), lanes.end()) == std::set{3, 4, 5});
}

TEST_CASE("a reader of a view goes on across the death of its leader") {
  TestCluster cluster;
  Admin admin({.brokers = cluster.addresses()});
  admin.create_topic({.name = "events", .partitions = 1});
  admin.create_view("orders", {.source = "events", .match = {"key=order"}});
  Producer producer({.brokers = cluster.addresses()});
  Consumer consumer({.brokers = cluster.addresses(), .auto_offset_reset = OffsetReset::kNone});
  consumer.assign({kOrders});
  consumer.seek(kOrders, 0);
  const auto add_and_read = [&] {
    for (const char* key : {"visit", "order", "visit"}) producer.send({.topic = "events", .key = key}).get();
    return offsets_of(read_to_end(consumer, kOrders));
  };
  CHECK(add_and_read() == OffsetList{1});
  const NodeId leader = admin.describe_view("orders").partitions.at(0).leader;
  cluster.node(leader).kill();
  CHECK(add_and_read() == OffsetList{4});
  CHECK(admin.describe_view("orders").partitions.at(0).leader != leader);
}

TEST_CASE("the lag of a view counts what matches and is zero before a tail that does not") {
  Shop shop;
  const TimestampMs then = wall_now() - 5000;
  shop.add("visit", 10);
  shop.add("order", 5, then);
  shop.add("visit", 1000);
  const auto count_from = [&](Offset offset) {
    return shop.admin.count_records({{kOrders, offset}}).at(kOrders);
  };
  CHECK(count_from(0).records == 5);
  CHECK(count_from(0).first_timestamp == then);
  CHECK(count_from(12).records == 3);
  CHECK(count_from(15).records == 0);
  CHECK(count_from(15).end_offset == 1015);

  Consumer consumer({.brokers = {shop.broker.address()}, .max_poll_records = 2});
  consumer.assign({kOrders});
  REQUIRE(consumer.poll(kPatience).size() == 2);
  CHECK(consumer.current_lag(kOrders) == 3);
  read_to_end(consumer, kOrders);
  CHECK(consumer.current_lag(kOrders) == 0);
}

TEST_CASE("a count too long for one call says where to go on") {
  Shop shop(Settings{{"view.fetch.scan.bytes", "1024"}});
  for (int batch = 0; batch < 40; ++batch) shop.add(batch % 4 == 0 ? "order" : "visit", 10);
  CHECK(shop.admin.count_records({{kOrders, 0}}).at(kOrders).estimated_from > 0);
  CHECK(exact_count(shop.admin, kOrders, 0) == 100);
}

TEST_CASE("the lanes of a partition are counted equally far in each call") {
  Shop shop(Settings{{"view.fetch.scan.bytes", "4096"}});
  shop.admin.create_view("split", {.source = "events", .lanes = 3});
  for (int batch = 0; batch < 100; ++batch) shop.add("order", 10);
  std::set<std::optional<Offset>> stops;
  for (const auto& [where, count] :
       shop.admin.count_records({{{"split", 0}, 0}, {{"split", 1}, 0}, {{"split", 2}, 0}}))
    stops.insert(count.estimated_from);
  REQUIRE(stops.size() == 1);
  CHECK(*stops.begin() > 0);
}

TEST_CASE("a view forgets tombstones as soon as its source does") {
  Shop shop({{"log.retention.check.interval.ms", "20"}},
            {{"cleanup.policy", "compact"}, {"segment.bytes", "1024"}, {"delete.retention.ms", "2000"}});
  shop.producer.send({.topic = "events", .key = "order"});
  for (int batch = 0; batch < 3; ++batch) shop.add("visit", 6);
  REQUIRE(eventually([&] {
    exact_count(shop.admin, kOrders, 0);
    return shop.read(kEvents).front() > 0;
  }));
  CHECK(eventually([&] { return exact_count(shop.admin, kOrders, 0) == 0; }));
}

TEST_CASE("a subscription by pattern leaves views out") {
  Shop shop;
  const GroupProtocol protocol = GENERATE(GroupProtocol::kClassic, GroupProtocol::kIncremental);
  Consumer consumer({.brokers = {shop.broker.address()}, .group = "billing", .group_protocol = protocol});
  consumer.subscribe(SubscriptionPattern{".*"});
  REQUIRE(eventually([&] { return consumer.poll(Millis(10)).empty() && !consumer.assignment().empty(); }));
  CHECK(consumer.assignment() == std::vector{kEvents});
}

}  // namespace
}  // namespace baton::test::views
