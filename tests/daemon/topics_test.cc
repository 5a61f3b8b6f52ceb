#include "tests/daemon/node.h"

namespace baton::test {
namespace {

const Settings kEagerCleaning{{"log.retention.check.interval.ms", "20"}};

v1::TopicMetadata describe(Node& node, const std::string& topic) {
  return node.api().metadata(fmt::format("topics: '{}'", topic)).topics().at(0);
}

Values topic_names(Node& node) {
  const v1::MetadataResponse response = node.api().metadata("all_topics: true omit_partitions: true");
  Values names;
  for (const v1::TopicMetadata& topic : response.topics()) {
    if (!topic.internal()) names.push_back(topic.name());
  }
  return names;
}

// As in "5000 SOURCE_TOPIC".
std::string setting_of(Node& node, std::string_view name) {
  const auto response = node.api().describe_settings("name: 'orders'");
  for (const v1::Setting& setting : response.settings()) {
    if (setting.name() == name) return setting.value() + " " + v1::Setting::Source_Name(setting.source());
  }
  return "missing";
}

TEST_CASE("Metadata describes the node and the topics that were asked for") {
  Node node(Settings{{"node.id", "7"}, {"num.partitions", "2"}});
  const v1::CreateTopicResponse created = node.api().create_topic("name: 'orders'");
  CHECK(created.partitions() == 2);
  CHECK(created.replicas() == 1);

  const v1::MetadataResponse response = node.api().metadata("topics: ['missing', 'orders', 'a b']");
  CHECK(response.controller_id() == 7);
  REQUIRE(response.nodes_size() == 1);
  CHECK(response.nodes(0).id() == 7);
  CHECK(response.nodes(0).address() == node.process().address());
  CHECK(response.topics(0).error().name() == "UNKNOWN_TOPIC_OR_PARTITION");
  CHECK(response.topics(0).error().retriable());
  CHECK(response.topics(1).id() == created.id());
  CHECK(response.topics(1).partitions(1).ShortDebugString() ==
        "partition: 1 leader: 7 replicas: 7 in_sync_replicas: 7");
  CHECK(error_of(response.topics(2)) == ErrorCode::kInvalidTopicException);

  const auto made =
      node.api().metadata("topics: 'made' create_missing: true omit_partitions: true").topics(0);
  CHECK(made.partition_count() == 2);
  CHECK(made.partitions().empty());

  node.crash_and_restart();
  CHECK(topic_names(node) == Values{"made", "orders"});
  CHECK(node.api().metadata("").cluster_id() == response.cluster_id());
}

TEST_CASE("A bad topic is refused with its cause and nothing is made") {
  struct Case {
    std::string request;
    ErrorCode code;
    std::string_view cause;
  };
  const std::vector<Case> cases{
      {"name: ''", ErrorCode::kInvalidTopicException, "name"},
      {"name: '..'", ErrorCode::kInvalidTopicException, ".."},
      {"name: '../escape'", ErrorCode::kInvalidTopicException, "../escape"},
      {"name: 'new\\nline'", ErrorCode::kInvalidTopicException, "new\\x0aline"},
      {"name: '" + std::string(250, 'n') + "'", ErrorCode::kInvalidTopicException, "249"},
      {"name: 'orders'", ErrorCode::kTopicAlreadyExists, "orders"},
      {"name: 't' partitions: 0", ErrorCode::kInvalidPartitions, "at least 1"},
      {"name: 't' partitions: -5", ErrorCode::kInvalidPartitions, "-5"},
      {"name: 't' partitions: 2147483647", ErrorCode::kInvalidPartitions, "max.partitions"},
      {"name: 't' replicas: 3", ErrorCode::kInvalidReplicationFactor, "3"},
      {"name: 't' settings { key: 'retention.m' value: '1' }", ErrorCode::kInvalidConfig, "'retention.ms'"},
      {"name: 't' settings { key: 'segment.ms' value: 'soon' }", ErrorCode::kInvalidConfig, "'soon'"},
  };
  Node node;
  node.create("orders");
  for (const Case& bad : cases) {
    const v1::CreateTopicResponse response = node.api().create_topic(bad.request);
    CAPTURE(bad.request, response.error().message());
    CHECK(error_of(response) == bad.code);
    CHECK(contains(response.error().message(), bad.cause));
  }
  CHECK(error_of(node.api().create_topic("name: 'checked' validate_only: true")) == ErrorCode::kNone);
  CHECK(topic_names(node) == Values{"orders"});
}

TEST_CASE("Settings show their source and change all together or not at all") {
  Node node(Settings{{"log.retention.hours", "2"}});
  node.create("orders");
  CHECK(setting_of(node, "retention.ms") == "7200000 SOURCE_NODE");
  CHECK(setting_of(node, "cleanup.policy") == "delete SOURCE_DEFAULT");

  const std::string change = R"(name: 'orders'
      set { key: 'retention.ms' value: '5000' } set { key: 'max.message.bytes' value: '100' } )";
  CHECK(error_of(node.api().configure_topic(change + "reset: 'nothing'")) == ErrorCode::kInvalidConfig);
  CHECK(error_of(node.api().configure_topic(change + "validate_only: true")) == ErrorCode::kNone);
  CHECK(setting_of(node, "retention.ms") == "7200000 SOURCE_NODE");

  CHECK(error_of(node.api().configure_topic(change)) == ErrorCode::kNone);
  CHECK(error_of(node.produce(kOrders, batch_of_values({std::string(100, 'x')}))) ==
        ErrorCode::kMessageTooLarge);
  node.crash_and_restart();
  CHECK(setting_of(node, "retention.ms") == "5000 SOURCE_TOPIC");

  node.api().configure_topic("name: 'orders' reset: 'retention.ms'");
  CHECK(setting_of(node, "retention.ms") == "7200000 SOURCE_NODE");
  CHECK(error_of(node.api().describe_settings("name: 'missing'")) == ErrorCode::kUnknownTopicOrPartition);
}

TEST_CASE("A topic grows and keeps its records") {
  Node node;
  node.create("orders", 2);
  node.append(kOrders, {"kept"});
  for (const int count : {2, 1, -1, 2'000'000'000}) {
    CHECK(error_of(node.api().grow_topic(fmt::format("name: 'orders' partitions: {}", count))) ==
          ErrorCode::kInvalidPartitions);
  }
  node.api().grow_topic("name: 'orders' partitions: 300 validate_only: true");
  CHECK(describe(node, "orders").partition_count() == 2);

  node.api().grow_topic("name: 'orders' partitions: 300");
  CHECK(node.append({"orders", 299}, {"new"}) == 0);
  CHECK(node.values_in(kOrders) == Values{"kept"});
}

TEST_CASE("A topic that is deleted and made again has a new id and no records or commits") {
  Node node;
  node.create("orders");
  node.append(kOrders, {"old"});
  node.api().commit("group: 'billing' offsets { topic: 'orders' offset: 1 }");
  const std::string old_id = describe(node, "orders").id();

  CHECK(error_of(node.api().delete_topic("name: 'orders'")) == ErrorCode::kNone);
  CHECK(error_of(node.api().delete_topic("name: 'orders'")) == ErrorCode::kUnknownTopicOrPartition);
  node.create("orders");
  CHECK(node.api().fetch_offsets("group: 'billing'").offsets().empty());
  node.crash_and_restart();
  CHECK(describe(node, "orders").id() != old_id);
  CHECK(node.end_of(kOrders) == 0);
  CHECK(node.api().fetch_offsets("group: 'billing'").offsets().empty());
  CHECK(error_of(node.api().delete_topic("name: '__consumer_offsets'")) == ErrorCode::kInvalidTopicException);
}

TEST_CASE("Deleted records stay deleted after a crash") {
  Node node;
  node.create("orders", 2);
  for (const PartitionIndex partition : {0, 1}) node.append({"orders", partition}, {"a", "b", "c"});
  const v1::DeleteRecordsResponse response = node.api().delete_records(R"(
      cuts { topic: 'orders' before_offset: 2 }
      cuts { topic: 'orders' before_offset: 4 }
      cuts { topic: 'orders' partition: 1 before_offset: -1 })");
  CHECK(response.results(0).start_offset() == 2);
  CHECK(error_of(response.results(1)) == ErrorCode::kOffsetOutOfRange);
  CHECK(response.results(2).start_offset() == 3);

  node.crash_and_restart();
  CHECK(node.values_in(kOrders) == Values{"c"});
  CHECK(node.values_in({"orders", 1}).empty());
  CHECK(error_of(node.api().open_fetch()->ask("seek { topic: 'orders' offset: 1 }").partitions(0)) ==
        ErrorCode::kOffsetOutOfRange);
}

TEST_CASE("Retention by time empties a partition and offsets go on from its end") {
  Node node(kEagerCleaning);
  node.create("orders");
  node.append(kOrders, {"a", "b"});
  node.api().configure_topic("name: 'orders' set { key: 'retention.ms' value: '1' }");
  REQUIRE(eventually([&] { return node.start_of(kOrders) == 2; }));
  node.crash_and_restart();
  CHECK(node.append(kOrders, {"c"}) == 2);
}

TEST_CASE("Retention by size drops the oldest segments") {
  Node node(kEagerCleaning);
  node.create("orders", 1, {{"segment.bytes", "1024"}, {"retention.bytes", "3000"}});
  for (int i = 0; i < 10; ++i) node.append(kOrders, {std::string(1000, 'x')});
  REQUIRE(eventually([&] { return node.start_of(kOrders) == 7; }));
  CHECK(node.values_in(kOrders).size() == 3);
}

TEST_CASE("Compaction keeps the last value of each key and a reader passes the gaps") {
  Node node(kEagerCleaning);
  node.create("orders", 1,
              {{"cleanup.policy", "compact"},
               {"segment.ms", "20"},
               {"min.cleanable.dirty.ratio", "0"},
               {"delete.retention.ms", "0"}});
  const auto stream = node.api().open_produce();
  for (const char* record : {"key: 'a' value: 'old'", "key: 'b' value: 'kept'", "key: 'c' value: 'deleted'",
                             "key: 'a' value: 'new'", "key: 'c'"}) {
    stream->ask(fmt::format("records {{ topic: 'orders' {} }}", record));
  }
  REQUIRE(eventually([&] { return node.values_in(kOrders) == Values{"kept", "new"}; }));
  CHECK(node.records_in(kOrders).back().offset() == 3);
  CHECK(node.end_of(kOrders) == 5);
}

TEST_CASE("A topic of ten thousand partitions survives a crash") {
  constexpr int kPartitions = 10'000;
  constexpr int kStride = 101;
  Node node;
  node.create("orders", kPartitions);
  std::string records;
  for (int i = 0; i < kPartitions; i += kStride) {
    records += fmt::format("records {{ topic: 'orders' partition: {0} value: '{0}' }}", i);
  }
  node.api().open_produce()->ask(records);
  node.crash_and_restart();
  CHECK(describe(node, "orders").partitions_size() == kPartitions);

  std::string seeks;
  for (int i = 0; i < kPartitions; ++i) seeks += fmt::format("seek {{ topic: 'orders' partition: {} }}", i);
  const v1::FetchResponse response = node.api().open_fetch()->ask(seeks);
  REQUIRE(response.partitions_size() == kPartitions);
  for (const v1::FetchedPartition& fetched : response.partitions()) {
    const PartitionIndex index = fetched.partition();
    REQUIRE(values_of(fetched) == (index % kStride == 0 ? Values{std::to_string(index)} : Values{}));
  }

  std::string repeats;
  for (int i = 0; i < 1000; ++i) repeats += "topics: 'orders' ";
  CHECK(error_of(node.api().metadata(repeats)) == ErrorCode::kInvalidRequest);
}

}  // namespace
}  // namespace baton::test
