#include <algorithm>
#include <future>

#include "tests/support/sdk/sdk_support.h"

namespace baton::test::sdk {
namespace {

using namespace std::chrono_literals;

ConfigEntry config_of(Admin& admin, const std::string& topic, const std::string& name) {
  const std::vector<ConfigEntry> entries = admin.describe_configs(topic);
  const auto found = std::ranges::find(entries, name, &ConfigEntry::name);
  REQUIRE(found != entries.end());
  return *found;
}

bool is_listed(Admin& admin, const std::string& topic) {
  return std::ranges::count(admin.list_topics(), topic, &TopicListing::name) == 1;
}

TEST_CASE("Admin creates and describes and grows and deletes a topic") {
  BrokerProcess broker;
  Admin admin = admin_of(broker);
  const ClusterDescription cluster = admin.describe_cluster();
  CHECK(cluster.nodes == std::vector<Node>{{cluster.controller, broker.address()}});
  CHECK_FALSE(cluster.cluster_id.empty());

  const TopicListing created = admin.create_topic({.name = "t", .partitions = 2});
  CHECK(created.partition_count == 2);
  CHECK(created.replica_count == 1);
  CHECK(is_listed(admin, "t"));

  admin.create_partitions("t", 3);
  const TopicDescription grown = admin.describe_topic("t");
  CHECK(grown.id == created.id);
  REQUIRE(grown.partitions.size() == 3);
  CHECK(grown.partitions[2].leader == cluster.controller);
  CHECK(grown.partitions[2].in_sync_replicas == std::vector{cluster.controller});

  admin.create_topic({.name = "u", .partitions = 1});
  const auto both = admin.describe_topics({"u", "t", "u"});
  CHECK(both.size() == 2);
  CHECK(both.at("t").partitions.size() == 3);
  CHECK(both.at("u").partitions.size() == 1);
  CHECK(admin.describe_topics({}).empty());
  CHECK(error_from([&] { admin.describe_topics({"t", "v"}); }).code() == ErrorCode::kUnknownTopicOrPartition);

  admin.delete_topic("t");
  CHECK_FALSE(is_listed(admin, "t"));
  CHECK(admin.create_topic({.name = "t"}).id != created.id);
}

TEST_CASE("Admin sets and resets a topic's settings") {
  BrokerProcess broker;
  Admin admin = admin_of(broker);
  admin.create_topic({.name = "t", .configs = {{"retention.ms", "60000"}}});
  CHECK(config_of(admin, "t", "retention.ms").value == "60000");
  CHECK(config_of(admin, "t", "retention.ms").source == ConfigEntry::Source::kTopic);

  admin.incremental_alter_configs(
      "t", {.set = {{"message.timestamp.type", "LogAppendTime"}}, .reset = {"retention.ms"}});
  CHECK(config_of(admin, "t", "retention.ms").source == ConfigEntry::Source::kDefault);
  const TimestampMs before = wall_now();
  CHECK(Producer({.brokers = {broker.address()}}).send({.topic = "t", .timestamp = 1}).get().timestamp >=
        before);
}

TEST_CASE("Admin throws the cause of a refusal") {
  BrokerProcess broker;
  Admin admin = admin_of(broker);
  admin.create_topic({.name = "t", .partitions = 2});
  const auto code = [](const std::function<void()>& call) { return error_from(call).code(); };

  using enum ErrorCode;
  CHECK(code([&] { admin.create_topic({.name = "t"}); }) == kTopicAlreadyExists);
  CHECK(code([&] { admin.create_topic({.name = "a b"}); }) == kInvalidTopicException);
  CHECK(code([&] { admin.create_topic({.name = "u", .partitions = 0}); }) == kInvalidPartitions);
  CHECK(code([&] { admin.create_partitions("t", 1); }) == kInvalidPartitions);
  CHECK(code([&] { admin.incremental_alter_configs("t", {.set = {{"retension.ms", "1"}}}); }) ==
        kInvalidConfig);
  CHECK(code([&] { admin.describe_topic("u"); }) == kUnknownTopicOrPartition);
  CHECK(code([&] { admin.describe_configs("u"); }) == kUnknownTopicOrPartition);
  CHECK(code([&] { admin.delete_topic("u"); }) == kUnknownTopicOrPartition);
  CHECK(code([&] { admin.list_offsets({{{"t", 2}, OffsetSpec::latest()}}); }) == kUnknownTopicOrPartition);
  CHECK(code([&] { admin.delete_records({{{"t", 0}, 5}}); }) == kOffsetOutOfRange);
  CHECK(code([&] { admin.describe_consumer_group("g"); }) == kGroupIdNotFound);
  CHECK(code([&] { admin.describe_consumer_group("\xff"); }) == kInvalidArgument);
  CHECK_FALSE(is_listed(admin, "u"));

  admin.list_offsets({{{"t", 0}, OffsetSpec::latest()}});
  admin.delete_topic("t");
  CHECK(code([&] { admin.list_offsets({{{"t", 0}, OffsetSpec::latest()}}); }) == kUnknownTopicOrPartition);
}

TEST_CASE("Admin finds offsets and deletes records") {
  BrokerProcess broker;
  const TimestampMs now = wall_now();
  Producer producer({.brokers = {broker.address()}});
  for (const TimestampMs age : {30, 10, 20})
    producer.send({.topic = "t", .partition = 0, .timestamp = now - age});
  producer.close();

  Admin admin = admin_of(broker);
  const TopicPartition where{"t", 0};
  const auto find = [&](OffsetSpec spec) { return admin.list_offsets({{where, spec}}).at(where); };
  CHECK(find(OffsetSpec::latest()).offset == 3);
  CHECK(find(OffsetSpec::max_timestamp()).offset == 1);
  CHECK(find(OffsetSpec::for_timestamp(now - 25)).timestamp == now - 10);
  CHECK(find(OffsetSpec::for_timestamp(now)).offset == kNoOffset);
  CHECK(admin.list_offsets({}).empty());

  CHECK(admin.delete_records({{where, 2}, {{"t", 1}, kNoOffset}}) ==
        std::map<TopicPartition, Offset>{{where, 2}, {{"t", 1}, 0}});
  CHECK(find(OffsetSpec::earliest()).offset == 2);
}

TEST_CASE("Admin alters and lists and deletes a group's offsets") {
  BrokerProcess broker;
  Admin admin = admin_of(broker);
  admin.create_topic({.name = "t"});
  CHECK(admin.list_consumer_group_offsets("g").empty());

  admin.alter_consumer_group_offsets("g", {{{"t", 0}, {5, "note"}}, {{"t", 1}, {7}}});
  admin.delete_consumer_group_offsets("g", {{"t", 1}});
  const auto offsets = admin.list_consumer_group_offsets("g");
  REQUIRE(offsets.size() == 1);
  CHECK(offsets.at({"t", 0}).offset == 5);
  CHECK(offsets.at({"t", 0}).metadata == "note");
  CHECK(offsets.at({"t", 0}).commit_time > 0);
  CHECK(error_from([&] { admin.alter_consumer_group_offsets("g", {{{"u", 0}, {1}}}); }).code() ==
        ErrorCode::kUnknownTopicOrPartition);

  REQUIRE(admin.list_consumer_groups().size() == 1);
  CHECK(to_string(admin.list_consumer_groups()[0].state) == "Empty");
  admin.delete_consumer_group("g");
  CHECK(admin.list_consumer_groups().empty());
}

TEST_CASE("Admin describes a group and evicts its member") {
  BrokerProcess broker;
  Admin admin = admin_of(broker);
  admin.create_topic({.name = "t", .partitions = 2});
  CapturedLog log;
  const GroupProtocol protocol = GENERATE(GroupProtocol::kIncremental, GroupProtocol::kClassic);
  Consumer consumer({.brokers = {broker.address()},
                     .group = "g",
                     .client_id = "alice",
                     .group_protocol = protocol,
                     .log = log.hook()});
  consumer.subscribe({"t"});
  REQUIRE(eventually([&] { return consumer.poll(10ms).empty() && consumer.assignment().size() == 2; }));

  const ConsumerGroupDescription group = admin.describe_consumer_group("g");
  CHECK(group.state == GroupState::kStable);
  CHECK(group.coordinator.address == broker.address());
  REQUIRE(group.members.size() == 1);
  const MemberDescription& member = group.members[0];
  CHECK(group.leader_id == (protocol == GroupProtocol::kClassic ? member.member_id : ""));
  CHECK(group.protocol == protocol);
  CHECK(member.protocol == protocol);
  CHECK(admin.list_consumer_groups().at(0).protocol == protocol);
  CHECK(member.client_id == "alice");
  CHECK(member.topics == std::vector<std::string>{"t"});
  CHECK(member.assignment == std::vector<TopicPartition>{{"t", 0}, {"t", 1}});
  CHECK(error_from([&] { admin.delete_consumer_group("g"); }).code() == ErrorCode::kNonEmptyGroup);

  const auto evict = [&] { admin.remove_members_from_consumer_group("g", {{member.member_id}}); };
  evict();
  CHECK(error_from(evict).code() == ErrorCode::kUnknownMemberId);
}

TEST_CASE("Admin fails fast or times out or waits when the broker is away") {
  BrokerProcess broker;
  broker.kill();
  CapturedLog log;
  const std::string complaint = "cannot reach " + broker.address() + ": Connection refused";

  Admin hasty({.brokers = {broker.address()}, .fail_fast = true});
  const Error refused = error_from([&] { hasty.list_topics(); });
  CHECK(refused.code() == ErrorCode::kBrokerNotAvailable);
  CHECK(contains(refused.what(), complaint));

  Admin bounded({.brokers = {broker.address()}, .timeout = 200ms, .log = [](LogLevel, std::string_view) {}});
  const Error late = error_from([&] { bounded.describe_topic("t"); });
  CHECK(late.code() == ErrorCode::kTimedOut);
  CHECK(contains(late.what(), broker.address()));

  Admin patient({.brokers = {broker.address()}, .timeout = kPatience, .log = log.hook()});
  auto created = std::async(std::launch::async, [&] { return patient.create_topic({.name = "t"}); });
  CHECK(eventually([&] { return log.has(complaint); }));
  broker.start();
  CHECK(created.get().name == "t");
  CHECK(is_listed(hasty, "t"));
}

TEST_CASE("A call to a frozen broker times out and names it") {
  BrokerProcess broker;
  Admin admin({.brokers = {broker.address()}, .timeout = 200ms});
  broker.process().signal(SIGSTOP);
  const Error error = error_from([&] { admin.describe_topic("t"); });
  broker.process().signal(SIGCONT);
  CHECK(error.code() == ErrorCode::kTimedOut);
  CHECK(contains(error.what(), "no answer from " + broker.address()));
}

TEST_CASE("One working address among the brokers is enough") {
  BrokerProcess gone;
  gone.kill();
  BrokerProcess broker;
  Admin admin({.brokers = {gone.address(), broker.address()}, .fail_fast = true});
  std::vector<std::future<std::string>> names;
  for (const std::string& name : counting_to(8)) {
    names.push_back(std::async(std::launch::async, [&admin, name] {
      admin.create_topic({.name = name});
      return admin.describe_topic(name).name;
    }));
  }
  for (int index = 0; auto& name : names) CHECK(name.get() == std::to_string(index++));
}

}  // namespace
}  // namespace baton::test::sdk
