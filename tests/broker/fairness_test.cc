#include <set>

#include "broker/metadata/await.h"
#include "tests/broker/broker_fixture.h"
#include "tests/support/catch.h"

namespace baton::broker {
namespace {

using test::code_of;
using test::contains;
using test::ok;

TEST_CASE_METHOD(BrokerFixture, "Commits are stored while producers are held back") {
  settings.store.max_unsynced_bytes = 0;
  ok(restart());
  ok(create({.name = "orders", .partitions = 1}));
  const std::string batch = batch_of("x");
  const auto held_back = produce_all({{.timeout = Millis(1), .batches = {{"orders", 0, batch}}}});
  CHECK(code_of(held_back.at(0).batches.at(0)) == ErrorCode::kRequestTimedOut);

  const coordinator::CommitRequest commit{.group_id = "billing",
                                          .offsets = {{.where = {"orders", 0}, .offset = 7}}};
  ok(ok(await(api().groups(), &GroupsApi::submit<coordinator::CommitRequest>, commit)).at(0));
}

TEST_CASE_METHOD(BrokerFixture, "Requests that two threads append keep their order even when held back") {
  constexpr PartitionIndex kCount = 101;
  settings.store.max_unsynced_bytes = GENERATE(2000, 1 << 30);
  ok(restart());
  ok(create({.name = "wide", .partitions = kCount}));
  const std::string batch = batch_of("x");
  ProduceRequest request;
  for (int place = 0; place < 2 * kCount; ++place) request.batches.push_back({"wide", place % kCount, batch});
  request.batches.push_back({"wide", kCount, batch});
  request.batches.push_back({"wide", -1, batch});

  for (Offset first = 0; const ProduceReply& reply : produce_all({request, request, request})) {
    REQUIRE(reply.batches.size() == request.batches.size());
    for (int place = 0; place < 2 * kCount; ++place) {
      const Stored stored = ok(reply.batches[place]);
      REQUIRE(stored.partition == place % kCount);
      REQUIRE(stored.offset == first + (place / kCount));
    }
    CHECK(code_of(reply.batches.end()[-2]) == ErrorCode::kUnknownTopicOrPartition);
    CHECK(code_of(reply.batches.back()) == ErrorCode::kUnknownTopicOrPartition);
    first += 2;
  }
}

TEST_CASE_METHOD(BrokerFixture, "A plain record says why its topic could not be created") {
  settings.max_partitions = 6;
  ok(restart());
  ok(create({.name = "orders"}));
  const auto outcomes =
      produce_all({{.records = {{.topic = "new", .value = "a"}, {.topic = "orders", .value = "b"}}}})[0]
          .records;
  REQUIRE(code_of(outcomes.at(0)) == ErrorCode::kInvalidPartitions);
  CHECK(contains(outcomes.at(0).error().message, "max.partitions"));
  ok(outcomes.at(1));
}

TEST_CASE_METHOD(BrokerFixture, "A plain record that its topic refuses fails alone") {
  ok(create({.name = "state", .partitions = 1, .settings = {{"cleanup.policy", "compact"}}}));
  const ProducedRecord good{.topic = "state", .key = "k", .value = "v"};
  const ProducedRecord keyless{.topic = "state", .value = "v"};
  const ProducedRecord early{.topic = "state", .timestamp = 2 * wall_now(), .key = "k", .value = "v"};
  const auto outcomes = produce_all({{.records = {good, keyless, early, good}}})[0].records;
  CHECK(ok(outcomes.at(0)).offset == 0);
  CHECK(code_of(outcomes.at(1)) == ErrorCode::kInvalidRecord);
  CHECK(code_of(outcomes.at(2)) == ErrorCode::kInvalidTimestamp);
  CHECK(ok(outcomes.at(3)).offset == 1);
}

TEST_CASE_METHOD(BrokerFixture, "Keyless records spread although each comes on a new session") {
  ok(create({.name = "orders", .partitions = 2}));
  const ProduceRequest request{.acks = Acks::kLeader, .records = {{.topic = "orders", .value = "x"}}};
  std::set<PartitionIndex> used;
  for (int i = 0; i < 64; ++i) used.insert(ok(produce_all({request}).at(0).records.at(0)).partition);
  CHECK(used == std::set{0, 1});
}

TEST_CASE_METHOD(BrokerFixture, "A fetch reads a bounded number of partitions and the rest get their turn") {
  constexpr auto kBound = static_cast<PartitionIndex>(FetchSession::kMaxPartitionsRead);
  constexpr PartitionIndex kCount = kBound + 10;
  settings.store.durability = storage::Durability::kOs;
  settings.store.max_separate_syncs = 16;
  ok(restart());
  ok(create({.name = "wide", .partitions = kCount}));
  const std::string batch = batch_of("x");
  FetchRequest everything;
  ProduceRequest filling;
  for (PartitionIndex partition = 0; partition < kCount; ++partition) {
    everything.seek.push_back({.partition = {.where = {"wide", partition}}});
    filling.batches.push_back({"wide", partition, batch});
  }
  produce_all({filling});

  everything.max_wait = std::chrono::minutes(5);
  FetchReply first = fetch(everything);
  CHECK(std::ssize(first) == kCount);
  CHECK(std::ssize(records_in(std::move(first))) == kCount);

  produce_all({filling});
  const FetchRequest hungry{.max_wait = std::chrono::minutes(5), .min_bytes = kCount * batch.size()};
  CHECK(std::ssize(records_in(fetch(hungry))) == kBound);
  CHECK(std::ssize(records_in(fetch({}))) == kCount - kBound);
  CHECK(fetch({}).empty());
}

}  // namespace
}  // namespace baton::broker
