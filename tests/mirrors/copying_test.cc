// What a mirror copies, and that it goes on.
#include "tests/mirrors/sites.h"
#include "tests/support/cluster.h"
#include "tests/support/web.h"

namespace baton::test::sdk {
namespace {

std::string setting_of(Admin& admin, const std::string& topic, const std::string& name) {
  const std::vector<ConfigEntry> settings = admin.describe_configs(topic);
  return std::ranges::find(settings, name, &ConfigEntry::name)->value;
}

TEST_CASE_METHOD(Sites, "a mirror keeps offsets and timestamps and headers and follows the source's start") {
  Producer producer({.brokers = {source.address()}, .compression = Compression::kZstd});
  write(10);
  producer
      .send({.topic = "orders",
             .key = "k",
             .headers = {{"a", "1"}, {"a", std::nullopt}},
             .timestamp = wall_now() - 1000})
      .get();
  there.delete_records({{kOrders, 4}});
  start_mirror();
  await_copy(here, "orders", 7);
  CHECK(eventually([&] { return contents(copy) == contents(source); }));
  CHECK(contents(copy).size() == 7);
  CHECK(metric_of(copy.http_address(), R"(baton_mirror_lag_records{mirror="old",topic="orders"})") == 0);
  CHECK(contains(http_get("http://" + copy.http_address() + "/console/data/mirrors").body, "orders"));
}

TEST_CASE_METHOD(Sites, "an empty topic is copied with its next offset") {
  write(5);
  there.delete_records({{kOrders, kNoOffset}});
  start_mirror();
  await_copy(here, "orders");
  promote_all(here);
  CHECK(Producer({.brokers = {copy.address()}}).send({.topic = "orders"}).get().offset == 5);
  CHECK(contents(copy).size() == 1);
}

TEST_CASE_METHOD(Sites, "a mirror picks up new topics and partitions and settings and views") {
  MirrorDefinition mirror = definition();
  mirror.topics = "orders.*|profiles";
  here.create_mirror(mirror);
  await_copy(here, "orders");
  there.create_topic({.name = "profiles", .partitions = 2, .configs = {{"cleanup.policy", "compact"}}});
  there.create_topic({.name = "my-orders"});
  there.create_partitions("orders", 3);
  there.incremental_alter_configs("orders", {.set = {{"retention.ms", "86400000"}}});
  const ViewDefinition view = *there.create_view("orders-eu", {.source = "orders", .match = {"key=eu"}}).view;
  Producer producer({.brokers = {source.address()}});
  for (const char* key : {"us", "eu"})
    producer.send({.topic = "orders", .key = key, .value = key, .partition = 2}).get();

  await_copy(here, "orders", 2);
  await_copy(here, "profiles");
  CHECK(setting_of(here, "profiles", "cleanup.policy") == "compact");
  CHECK(eventually([&] { return setting_of(here, "orders", "retention.ms") == "86400000"; }));
  REQUIRE(eventually([&] { return !here.list_views().empty(); }));
  CHECK(here.list_views().at(0).view == view);
  CHECK(stored_values(copy, {"orders-eu", 2}) == std::vector<std::string>{"eu"});
  CHECK(error_from([&] { here.describe_topic("my-orders"); }).code() == ErrorCode::kUnknownTopicOrPartition);
}

TEST_CASE_METHOD(Sites, "nothing but the mirror changes a copy") {
  write(3);
  start_mirror();
  await_copy(here, "orders", 3);
  const std::vector<std::function<void()>> changes{
      [&] {
        Producer({.brokers = {copy.address()}, .log = [](LogLevel, std::string_view) {}})
            .send({.topic = "orders"})
            .get();
      },
      [&] { here.create_partitions("orders", 2); }, [&] { here.delete_records({{kOrders, 1}}); },
      [&] { here.incremental_alter_configs("orders", {.set = {{"retention.ms", "1"}}}); },
      [&] { here.delete_mirror(kMirror); }};
  for (const auto& change : changes) CHECK(contains(error_from(change).what(), "promote"));
  CHECK(contents(copy) == contents(source));
}

TEST_CASE_METHOD(Sites, "offsets are copied for the groups that are not running here") {
  write(10);
  for (const char* group : {"billing", "reports", "other"})
    there.alter_consumer_group_offsets(group, {{kOrders, {.offset = 4}}});
  MirrorDefinition mirror = definition();
  mirror.groups = "billing|reports";
  here.create_mirror(mirror);
  REQUIRE(eventually([&] { return committed_here("billing") == 4 && committed_here("reports") == 4; }));

  Consumer reports({.brokers = {copy.address()}, .group = "reports", .enable_auto_commit = false});
  reports.subscribe({"orders"});
  REQUIRE(eventually([&] { return !reports.poll(Millis(10)).empty(); }));
  here.alter_mirror(kMirror, {.paused = true});
  there.alter_consumer_group_offsets("reports", {{kOrders, {.offset = 9}}});
  there.alter_consumer_group_offsets("billing", {{kOrders, {.offset = 2}}});
  here.alter_mirror(kMirror, {.paused = false});
  std::vector<std::string> notes;
  REQUIRE(eventually([&] {
    notes = here.describe_mirror(kMirror).notes;
    return committed_here("billing") == 2 && !notes.empty();
  }));
  CHECK(contains(notes.at(0), "'reports' is running here"));
  CHECK(committed_here("reports") == 4);
  CHECK(committed_here("other") == kNoOffset);
  CHECK(here.list_consumer_group_offsets("billing").at(kOrders).leader_epoch == kNoEpoch);

  here.alter_consumer_group_offsets("billing", {{kOrders, {.offset = 7}}});
  reports.close();
  promote_all(here);
  CHECK(committed_here("billing") == 7);
  CHECK(committed_here("reports") == 9);
}

TEST_CASE_METHOD(Sites, "a mirror resumes after a restart on either side") {
  start_mirror();
  int written = 0;
  for (BrokerProcess* broker : {&copy, &source, &copy}) {
    write(100);
    broker->kill();
    broker->start();
    write(100);
    await_copy(here, "orders", written += 200);
  }
  CHECK(contents(copy) == contents(source));
}

TEST_CASE_METHOD(Sites, "a few busy partitions among many are copied through a restart of the source") {
  there.create_topic({.name = "wide", .partitions = 500});
  start_mirror();
  int written = 0;
  for (int run = 0; run < 2; ++run) {
    Producer producer({.brokers = {source.address()}});
    for (int number = 0; number < 30; ++number) {
      producer.send({.topic = "wide", .value = std::to_string(written), .partition = number % 3 * 200}).get();
      await_copy(here, "wide", ++written);
    }
    source.stop();
    source.start();
  }
  for (const PartitionIndex index : {0, 200, 400})
    CHECK(contents(copy, {"wide", index}) == contents(source, {"wide", index}));
}

TEST_CASE_METHOD(Sites, "a copy whose replicas are too few says so and goes on when they are back") {
  Settings settings{{"default.replication.factor", "2"}, {"min.insync.replicas", "2"}};
  settings.insert(kQuickMirrors.begin(), kQuickMirrors.end());
  TestCluster cluster({.nodes = 2, .settings = settings});
  Admin admin({.brokers = cluster.addresses()});
  admin.create_mirror(definition());
  await_copy(admin, "orders");
  const NodeId leader = admin.describe_topic("orders").partitions.at(0).leader;
  Admin at_leader = admin_of(cluster.node(leader));
  cluster.node(3 - leader).kill();
  int written = 0;
  await_topic(at_leader, "orders", [&](const MirroredTopic& topic) {
    write(1);
    ++written;
    return contains(topic.problem, "min.insync.replicas");
  });
  cluster.node(3 - leader).start();
  await_copy(admin, "orders", written);
  CHECK(contents(cluster.node(leader)) == contents(source));
}

TEST_CASE_METHOD(Sites, "a rate holds a mirror back and no offset runs ahead of its copy") {
  for (int batch = 0; batch < 20; ++batch) write(1, "orders", std::string(100'000, 'x'));
  there.alter_consumer_group_offsets("billing", {{kOrders, {.offset = 20}}});
  MirrorDefinition mirror = definition();
  mirror.bytes_per_second = 10;
  here.create_mirror(mirror);
  REQUIRE(eventually([&] { return committed_here("billing") != kNoOffset; }));
  CHECK(committed_here("billing") == 1);
  CHECK(await_topic(here, "orders", [](const MirroredTopic& topic) { return topic.lag.has_value(); }).lag ==
        19);

  here.alter_mirror(kMirror, {.bytes_per_second = 100'000});
  CHECK(await_topic(here, "orders", [](const MirroredTopic& topic) {
          return topic.time_left.has_value();
        }).time_left > Millis(0));
  here.alter_mirror(kMirror, {.bytes_per_second = 0});
  await_copy(here, "orders", 20);
  CHECK(eventually([&] { return committed_here("billing") == 20; }));
}

TEST_CASE_METHOD(Sites, "what Kafka Streams has purged from a repartition topic is skipped") {
  const TopicPartition where{"bank-by-payee-repartition", 0};
  there.create_topic({.name = where.topic, .partitions = 1});
  Producer open = open_transaction(source, "processed", where.topic);
  start_mirror();
  await_copy(here, where.topic, 1);
  here.alter_mirror(kMirror, {.paused = true});
  copy.stop();
  open.commit_transaction();
  write(10, where.topic);
  there.delete_records({{where, 9}});
  copy.start();
  here.alter_mirror(kMirror, {.paused = false});
  promote_all(here);
  CHECK(contents(copy, where) == contents(source, where));
  CHECK(contents(copy, where).size() == 3);
}

}  // namespace
}  // namespace baton::test::sdk
