// Definitions of topics as Kafka exports them, and what follows when one is refused.
#include "tests/support/kafka/door.h"

namespace baton::test {
namespace {

const std::string kLargestNumber = "9223372036854775807";

// What Apache Kafka 4.4 describes for a topic that sets nothing.
const Settings kKafkaDefaults{{"cleanup.policy", "delete"},
                              {"compression.gzip.level", "-1"},
                              {"compression.lz4.level", "9"},
                              {"compression.type", "producer"},
                              {"compression.zstd.level", "3"},
                              {"delete.retention.ms", "86400000"},
                              {"errors.deadletterqueue.group.enable", "false"},
                              {"file.delete.delay.ms", "60000"},
                              {"flush.messages", kLargestNumber},
                              {"flush.ms", kLargestNumber},
                              {"follower.replication.throttled.replicas", ""},
                              {"index.interval.bytes", "4096"},
                              {"leader.replication.throttled.replicas", ""},
                              {"local.retention.bytes", "-2"},
                              {"local.retention.ms", "-2"},
                              {"max.compaction.lag.ms", kLargestNumber},
                              {"max.decompressed.message.bytes", "2147483639"},
                              {"max.message.bytes", "1048588"},
                              {"message.timestamp.after.max.ms", "3600000"},
                              {"message.timestamp.before.max.ms", kLargestNumber},
                              {"message.timestamp.type", "CreateTime"},
                              {"min.cleanable.dirty.ratio", "0.5"},
                              {"min.compaction.lag.ms", "0"},
                              {"min.insync.replicas", "1"},
                              {"preallocate", "false"},
                              {"remote.copy.lag.bytes", "-1"},
                              {"remote.copy.lag.ms", "0"},
                              {"remote.log.copy.disable", "false"},
                              {"remote.log.delete.on.disable", "false"},
                              {"remote.storage.enable", "false"},
                              {"retention.bytes", "-1"},
                              {"retention.ms", "604800000"},
                              {"segment.bytes", "1073741824"},
                              {"segment.index.bytes", "10485760"},
                              {"segment.jitter.ms", "0"},
                              {"segment.ms", "604800000"},
                              {"unclean.leader.election.enable", "false"}};

TEST_CASE("Every setting of a topic that Kafka exports applies and can be changed") {
  BrokerProcess broker;
  Door door(broker);
  const auto created = door.create(placed_on({1}), kKafkaDefaults);
  CAPTURE(created.error_message.value_or(""));
  REQUIRE(created.error_code == ErrorCode::kNone);
  for (const auto& [name, value] : kKafkaDefaults) CHECK(door.setting(name) == value);

  const Settings changes{{"max.message.bytes", "104857600"},
                         {"index.interval.bytes", "1"},
                         {"preallocate", "true"},
                         {"cleanup.policy", ""},
                         {"leader.replication.throttled.replicas", "0:1,1:2"},
                         {"segment.jitter.ms", "1000"}};
  for (const auto& [name, value] : changes) {
    CHECK(door.configure(name, value) == ErrorCode::kNone);
    CHECK(door.setting(name) == value);
  }
  CHECK(door.configure("remote.storage.enable", "true") == ErrorCode::kInvalidConfig);
  const std::string large(90 << 20, 'v');
  door.append(large);
  CHECK((door.read() == Values{large}));
}

TEST_CASE("A topic's compression level is used when the broker changes a batch's codec") {
  const auto [codec, fast, thorough] = GENERATE(table<std::string, std::string, std::string>(
      {{"gzip", "1", "9"}, {"lz4", "1", "17"}, {"zstd", "-50", "19"}}));
  CAPTURE(codec);
  BrokerProcess broker;
  Door door(broker);
  REQUIRE(door.create(placed_on({1}), {{"compression.type", codec}}).error_code == ErrorCode::kNone);
  std::string value;
  for (int number = 0; number < 20'000; ++number)
    value += fmt::format("order {} of {}; ", number * number % 977, number % 13);
  const auto stored_size = [&, name = fmt::format("compression.{}.level", codec)](const std::string& level) {
    REQUIRE(door.configure(name, level) == ErrorCode::kNone);
    return door.fetch(door.append(value)).records.bytes.size();
  };
  CHECK(stored_size(thorough) < stored_size(fast));
  CHECK((door.read() == Values{value, value}));
}

TEST_CASE("A name whose creation was refused is not created automatically until it is created explicitly") {
  BrokerProcess broker;
  kafka::CreatableTopic refused = placed_on({1});
  SECTION("for a setting") { refused.configs = {{"remote.storage.enable", "true"}}; }
  SECTION("for its replicas") { refused = {.name = "orders", .num_partitions = 3, .replication_factor = 3}; }
  SECTION("for its form") { refused.num_partitions = 3; }
  REQUIRE(Door(broker).create(refused).error_code != ErrorCode::kNone);
  CHECK(Door(broker).ask_for("orders") == ErrorCode::kUnknownTopicOrPartition);
  broker.kill();
  broker.start();

  Door door(broker);
  CHECK(door.ask_for("orders") == ErrorCode::kUnknownTopicOrPartition);
  CHECK(door.ask_for("other") == ErrorCode::kNone);
  CHECK(door.create(placed_on({1})).error_code == ErrorCode::kNone);
  CHECK(door.remove("orders") == ErrorCode::kNone);
  CHECK(door.ask_for("orders") == ErrorCode::kNone);
  broker.stop();
  CHECK(contains(broker.log(), "refusing to create topic orders: "));
  CHECK(contains(broker.log(), "not creating topic orders automatically, since its creation was refused"));
}

TEST_CASE("The name of a deleted view is banned and that of a refused trial is not") {
  BrokerProcess broker;
  Door door(broker);
  REQUIRE(door.ask_for("events") == ErrorCode::kNone);
  const kafka::CreatableTopic view{"orders", -1, -1, {}, {{"view.source", "events"}}};
  REQUIRE(door.call(kafka::CreateTopicsRequest{.topics = {view}}).topics.at(0).error_code ==
          ErrorCode::kNone);
  REQUIRE(door.remove("orders") == ErrorCode::kNone);
  CHECK(door.ask_for("orders") == ErrorCode::kUnknownTopicOrPartition);

  const kafka::CreateTopicsRequest trial{.topics = {{"tried", 1, 3}}, .validate_only = true};
  REQUIRE(door.call(trial).topics.at(0).error_code == ErrorCode::kInvalidReplicationFactor);
  CHECK(door.ask_for("tried") == ErrorCode::kNone);
}

}  // namespace
}  // namespace baton::test
