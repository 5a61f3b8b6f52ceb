#include <filesystem>

#include "broker/metadata/await.h"
#include "proto/partitioner.h"
#include "tests/broker/broker_fixture.h"
#include "tests/support/catch.h"

namespace baton::broker {
namespace {

using test::code_of;
using test::contains;
using test::ok;
using Strings = std::vector<std::string>;

constexpr Millis kForEver = std::chrono::minutes(5);

FetchPosition at(const std::string& topic, PartitionIndex partition, Offset offset) {
  return {.partition = {.where = {topic, partition}}, .offset = offset};
}

TEST_CASE_METHOD(BrokerFixture, "A bad topic is refused by name and leaves nothing behind") {
  ok(create({.name = "orders"}));
  CHECK(code_of(create({.name = "orders"})) == ErrorCode::kTopicAlreadyExists);
  CHECK(code_of(create({.name = "../up"})) == ErrorCode::kInvalidTopicException);
  CHECK(code_of(create({.name = "t", .partitions = 0})) == ErrorCode::kInvalidPartitions);
  CHECK(code_of(create({.name = "t", .partitions = 2'000'000'000})) == ErrorCode::kInvalidPartitions);
  CHECK(code_of(create({.name = "t", .replicas = 3})) == ErrorCode::kInvalidReplicationFactor);
  CHECK(code_of(create({.name = "t", .settings = {{"retention", "1"}}})) == ErrorCode::kInvalidConfig);
  CHECK(ok(create({.name = "t", .validate_only = true}))->partition_count == 6);
  CHECK(api().topics().all().size() == 2);
}

TEST_CASE_METHOD(BrokerFixture, "The partition limit counts users' topics together") {
  settings.max_partitions = 10;
  ok(restart());
  ok(create({.name = "a", .partitions = 6}));
  CHECK(code_of(create({.name = "b", .partitions = 5})) == ErrorCode::kInvalidPartitions);
  ok(await(api().topics(), &TopicsApi::grow, Growth{"a", 10}));
  CHECK(code_of(await(api().topics(), &TopicsApi::grow, Growth{"a", 11})) == ErrorCode::kInvalidPartitions);
}

TEST_CASE_METHOD(BrokerFixture, "Clients cannot write to or reshape the offsets topic") {
  const std::string name(kOffsetsTopic);
  constexpr ErrorCode kRefused = ErrorCode::kInvalidTopicException;
  CHECK(code_of(produce(name, 0, "x")) == kRefused);
  CHECK(code_of(await(api().topics(), &TopicsApi::remove, name, TopicId{})) == kRefused);
  CHECK(code_of(await(api().topics(), &TopicsApi::grow, Growth{name, 9})) == kRefused);
  CHECK(code_of(
            await(api().records(), &RecordsApi::delete_records, std::vector<RecordCut>{{{name, 0}}}).at(0)) ==
        kRefused);

  const auto configure = [&](SettingChanges changes) {
    return code_of(await(api().topics(), &TopicsApi::configure, std::move(changes)));
  };
  CHECK(configure({.topic = name, .set = {{"cleanup.policy", "compact,delete"}}}) ==
        ErrorCode::kInvalidConfig);
  CHECK(configure({.topic = name, .reset = {"cleanup.policy"}}) == ErrorCode::kInvalidConfig);
  CHECK(configure({.topic = name, .set = {{"segment.ms", "60000"}}}) == ErrorCode::kNone);
}

TEST_CASE_METHOD(BrokerFixture, "A restart keeps ids and records and starts a new leader epoch") {
  const TopicId id = ok(create({.name = "orders"}))->id;
  const Uuid cluster = api().cluster_id();
  ok(produce("orders", 0, "old"));
  ok(restart());
  ok(produce("orders", 0, "new"));

  CHECK(api().cluster_id() == cluster);
  CHECK(ok(api().topics().find("orders"))->id == id);
  CHECK(records_in(fetch({.seek = {at("orders", 0, 0)}})) == Strings{"orders/0@0=old", "orders/0@1=new"});

  const auto end_of = [&](LeaderEpoch epoch, LeaderEpoch believed) {
    return api()
        .records()
        .find_epoch_ends({{{.where = {"orders", 0}, .leader_epoch = believed}, epoch}})
        .at(0);
  };
  CHECK(ok(end_of(0, 1)) == storage::EpochEnd{0, 1});
  CHECK(ok(end_of(1, 1)) == storage::EpochEnd{1, 2});
  CHECK(code_of(end_of(0, 0)) == ErrorCode::kFencedLeaderEpoch);
  CHECK(code_of(end_of(0, 2)) == ErrorCode::kUnknownLeaderEpoch);
}

TEST_CASE_METHOD(BrokerFixture,
                 "A node refuses to start on records whose metadata is gone and deletes none") {
  ok(create({.name = "orders"}));
  ok(produce("orders", 0, "kept"));
  stop();
  const std::filesystem::path metadata = std::filesystem::path(settings.data_dir) / "metadata";
  std::filesystem::rename(metadata, folder.path() / "backup");
  std::filesystem::remove(metadata.string() + "-copy");
  for (int attempt = 0; attempt < 2; ++attempt) CHECK(contains(restart().error().message, "no metadata"));

  std::filesystem::remove_all(metadata);
  std::filesystem::rename(folder.path() / "backup", metadata);
  ok(restart());
  CHECK(records_in(fetch({.seek = {at("orders", 0, 0)}})) == Strings{"orders/0@0=kept"});
}

TEST_CASE_METHOD(BrokerFixture,
                 "A single node restores metadata that has gone back in time from its own copy") {
  ok(create({.name = "orders"}));
  ok(produce("orders", 0, "kept"));
  stop();
  const std::filesystem::path metadata = std::filesystem::path(settings.data_dir) / "metadata";
  if (GENERATE(false, true)) std::filesystem::remove_all(metadata);
  for (std::error_code missing; const auto& file : std::filesystem::directory_iterator(metadata, missing)) {
    if (file.path().extension() == ".log") std::filesystem::resize_file(file, 0);
  }
  for (int start = 0; start < 2; ++start) {
    ok(restart());
    CHECK(records_in(fetch({.seek = {at("orders", 0, 0)}})) == Strings{"orders/0@0=kept"});
  }
}

TEST_CASE_METHOD(BrokerFixture, "The count of offsets partitions cannot change under existing groups") {
  settings.coordinator.offsets_partitions = 3;
  CHECK(contains(restart().error().message, "offsets.topic.num.partitions is 3"));
}

TEST_CASE_METHOD(BrokerFixture, "Plain records create their topic and keep their order across requests") {
  const auto keyed = [](std::string_view value) {
    return ProducedRecord{.topic = "new", .key = "k", .value = value};
  };
  const auto replies =
      produce_all({{.records = {keyed("a"), {.topic = "bad name"}, keyed("b")}}, {.records = {keyed("c")}}});

  const PartitionIndex partition = partition_for_key("k", 6);
  CHECK(ok(replies[0].records[0]).partition == partition);
  CHECK(code_of(replies[0].records[1]) == ErrorCode::kInvalidTopicException);
  CHECK(ok(replies[0].records[2]).offset == 1);
  CHECK(ok(replies[1].records[0]).offset == 2);
  CHECK(records_in(fetch({.seek = {at("new", partition, 0)}})).size() == 3);
}

TEST_CASE_METHOD(BrokerFixture, "An oversized plain record fails alone") {
  ok(create({.name = "small", .partitions = 1, .settings = {{"max.message.bytes", "200"}}}));
  const std::string fits(100, 'x');
  const std::string too_big(200, 'x');
  const auto record = [](std::string_view value) { return ProducedRecord{.topic = "small", .value = value}; };
  const auto outcomes =
      produce_all({{.records = {record(fits), record(too_big), record(fits), record(fits)}}})[0].records;
  CHECK(code_of(outcomes[1]) == ErrorCode::kMessageTooLarge);
  CHECK(ok(outcomes[3]).offset == 2);
}

TEST_CASE_METHOD(BrokerFixture, "A producer that outruns the disk is held back and loses nothing") {
  settings.store.max_unsynced_bytes = 1;
  ok(restart());
  ok(create({.name = "orders", .partitions = 1}));
  const std::string batch = batch_of("x");
  const auto replies = produce_all({40, {.acks = Acks::kLeader, .batches = {{"orders", 0, batch}}}});
  for (Offset offset = 0; offset < 40; ++offset) {
    CHECK(ok(replies[static_cast<std::size_t>(offset)].batches.at(0)).offset == offset);
  }
}

TEST_CASE_METHOD(BrokerFixture, "Each of a connection's produces times out by its own deadline") {
  settings.store.background_threads = false;
  ok(restart());
  ok(create({.name = "orders", .partitions = 1}));
  const std::string batch = batch_of("x");
  std::vector<ProduceRequest> requests;
  for (const int ms : {3'600'000, 20, 200})
    requests.push_back({.timeout = Millis(ms), .batches = {{"orders", 0, batch}}});
  auto replies = begin_produces(requests);
  CHECK(code_of(replies[1].get().batches.at(0)) == ErrorCode::kRequestTimedOut);
  CHECK(code_of(replies[2].get().batches.at(0)) == ErrorCode::kRequestTimedOut);
  CHECK(replies[0].wait_for(Millis::zero()) == std::future_status::timeout);
}

TEST_CASE_METHOD(BrokerFixture, "What is not on the disk is neither acknowledged nor visible") {
  settings.store.background_threads = false;
  ok(restart());
  ok(create({.name = "orders", .partitions = 1}));
  const std::string batch = batch_of("x");
  const auto replies = produce_all({{.acks = Acks::kLeader, .batches = {{"orders", 0, batch}}},
                                    {.timeout = Millis(20), .batches = {{"orders", 0, batch}}}});
  CHECK(ok(replies[0].batches.at(0)).offset == 0);
  CHECK(code_of(replies[1].batches.at(0)) == ErrorCode::kRequestTimedOut);

  const Offset offset = GENERATE(0, 2);
  const FetchReply reply = fetch({.seek = {at("orders", 0, offset)}});
  ok(reply.at(0).status);
  CHECK(reply.at(0).bounds.high_watermark == 0);
  CHECK(reply.at(0).read.size() == 0);
  CHECK(code_of(fetch({.seek = {at("orders", 0, 3)}}).at(0).status) == ErrorCode::kOffsetOutOfRange);
}

TEST_CASE_METHOD(BrokerFixture, "A waiting fetch wakes on a commit and carries only what changed") {
  settings.store.durability = GENERATE(storage::Durability::kSync, storage::Durability::kOs);
  ok(restart());
  ok(create({.name = "orders", .partitions = 3}));
  CHECK(fetch({.seek = {at("orders", 0, 0), at("orders", 1, 0), at("orders", 2, 0)}}).size() == 3);

  auto waiting = begin_fetch({.forget = {{"orders", 2}}, .max_wait = kForEver});
  ok(produce("orders", 2, "forgotten"));
  ok(produce("orders", 1, "a"));
  FetchReply reply = waiting.get();
  CHECK(reply.size() == 1);
  CHECK(records_in(std::move(reply)) == Strings{"orders/1@0=a"});
  CHECK(fetch({.max_wait = Millis(10)}).empty());
}

TEST_CASE_METHOD(BrokerFixture, "A wait ends at min bytes or at the next request") {
  ok(create({.name = "orders", .partitions = 1}));
  auto first = begin_fetch(
      {.seek = {at("orders", 0, 0)}, .max_wait = kForEver, .min_bytes = 2 * batch_of("a").size()});
  ok(produce("orders", 0, "a"));
  ok(produce("orders", 0, "b"));
  CHECK(records_in(first.get()).size() == 2);

  auto second = begin_fetch({.max_wait = kForEver});
  auto third = begin_fetch({.seek = {at("orders", 0, 1)}, .max_wait = kForEver});
  CHECK(second.get().empty());
  CHECK(records_in(third.get()) == Strings{"orders/0@1=b"});
}

TEST_CASE_METHOD(BrokerFixture, "Ending a fetch's wait answers it and takes nothing from the next one") {
  ok(create({.name = "orders", .partitions = 1}));
  fetch({.seek = {at("orders", 0, 0)}});
  auto waiting = begin_fetch({.max_wait = kForEver});
  end_fetch_wait();
  CHECK(waiting.get().empty());

  ok(await(api().topics(), &TopicsApi::remove, std::string("orders"), TopicId{}));
  end_fetch_wait();
  const FetchReply next = fetch({});
  REQUIRE(next.size() == 1);
  CHECK(code_of(next[0].status) == ErrorCode::kUnknownTopicOrPartition);
}

TEST_CASE_METHOD(BrokerFixture, "Partitions take turns when each batch is over the fetch's limit") {
  ok(create({.name = "orders", .partitions = 3}));
  for (int round = 0; round < 2; ++round) {
    for (PartitionIndex partition = 0; partition < 3; ++partition) ok(produce("orders", partition, "x"));
  }
  if (GENERATE(false, true)) ok(restart());  // Then the reads need the disk thread.

  Strings order = records_in(
      fetch({.seek = {at("orders", 0, 0), at("orders", 1, 0), at("orders", 2, 0)}, .max_bytes = 1}));
  for (int i = 0; i < 5; ++i) order.push_back(records_in(fetch({.max_bytes = 1})).at(0));
  CHECK(order == Strings{"orders/0@0=x", "orders/1@0=x", "orders/2@0=x", "orders/0@1=x", "orders/1@1=x",
                         "orders/2@1=x"});
}

TEST_CASE_METHOD(BrokerFixture, "Deleting a topic wakes its readers and its successor starts empty") {
  const TopicId old_id = ok(create({.name = "orders", .partitions = 1}))->id;
  ok(produce("orders", 0, "old"));
  fetch({.seek = {at("orders", 0, 1)}});
  auto waiting = begin_fetch({.max_wait = kForEver});
  ok(await(api().topics(), &TopicsApi::remove, "orders", TopicId{}));
  CHECK(code_of(waiting.get().at(0).status) == ErrorCode::kUnknownTopicOrPartition);
  CHECK_FALSE(std::filesystem::exists(settings.data_dir + "/logs/orders/" + old_id.to_string()));

  CHECK(ok(create({.name = "orders", .partitions = 1}))->id != old_id);
  CHECK(ok(produce("orders", 0, "new")).offset == 0);
  const FetchPosition stale{.partition = {.where = {"orders", 0}, .topic_id = old_id}};
  CHECK(code_of(fetch({.seek = {stale}}).at(0).status) == ErrorCode::kUnknownTopicId);
}

}  // namespace
}  // namespace baton::broker
