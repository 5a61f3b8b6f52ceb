// What a producer is told of a batch that was not stored, and what its retry does.
#include "tests/support/kafka/door.h"

namespace baton::test {
namespace {

// A producer whose topic was deleted and created again after it had sent sequences 0 to 4.
struct RecreatedTopic {
  RecreatedTopic() {
    REQUIRE(door.create(placed_on({1})).error_code == ErrorCode::kNone);
    for (int sequence = 0; sequence < 5; ++sequence) REQUIRE(send(sequence) == ErrorCode::kNone);
    REQUIRE(door.remove("orders") == ErrorCode::kNone);
    REQUIRE(door.create(placed_on({1})).error_code == ErrorCode::kNone);
  }

  ErrorCode send(std::int32_t sequence) {
    return door.produce(batch_of(std::to_string(sequence), 1, {producer, 0, sequence})).error_code;
  }

  BrokerProcess broker;
  Door door{broker};
  ProducerId producer = door.new_producer_id();
};

TEST_CASE_METHOD(RecreatedTopic, "An idempotent producer goes on in a topic that was created again") {
  for (const int sequence : {5, 6, 7}) CHECK(is_retriable(send(sequence)));
  for (const int sequence : {5, 6, 7, 6}) CHECK(send(sequence) == ErrorCode::kNone);
  CHECK(door.read() == Values{"5", "6", "7"});
}

TEST_CASE_METHOD(RecreatedTopic, "A new partition never stores a producer's second batch before its first") {
  const int first = GENERATE(0, 5);
  SECTION("when the second arrives first") { CHECK(is_retriable(send(first + 1))); }
  SECTION("when the first was refused before the topic was back") {
    REQUIRE(door.remove("orders") == ErrorCode::kNone);
    REQUIRE(send(first) == ErrorCode::kUnknownTopicOrPartition);
    REQUIRE(door.create(placed_on({1})).error_code == ErrorCode::kNone);
    for (int attempt = 0; attempt < 3; ++attempt) CHECK(is_retriable(send(first + 1)));
  }
  CHECK(door.read().empty());
  for (const int sequence : {first, first + 1})
    CHECK((send(sequence) == ErrorCode::kNone || send(sequence) == ErrorCode::kNone));
  CHECK(door.read() == Values{std::to_string(first), std::to_string(first + 1)});
}

TEST_CASE("A refused batch names the records that are at fault") {
  BrokerProcess broker;
  Door door(broker);
  REQUIRE(door.create(placed_on({1}), {{"cleanup.policy", "compact"}}).error_code == ErrorCode::kNone);
  const bool lacks_keys = GENERATE(true, false);
  std::vector<NewRecord> records(100, {.timestamp = 1, .key = "k", .value = "v"});
  std::vector<std::int32_t> faulty;
  for (std::int32_t index = 3; index < 100; index += 10) {
    faulty.push_back(index);
    records.at(index) = lacks_keys ? NewRecord{.timestamp = 1} : NewRecord{2 * wall_now(), "k"};
  }
  const auto refusal =
      door.produce(batch_of_records(records, GENERATE(Compression::kNone, Compression::kLz4)));
  CHECK(refusal.error_code == (lacks_keys ? ErrorCode::kInvalidRecord : ErrorCode::kInvalidTimestamp));
  std::vector<std::int32_t> named;
  for (const auto& [index, message] : refusal.record_errors) named.push_back(index);
  CHECK(named == faulty);
  CHECK(door.latest().offset == 0);
}

}  // namespace
}  // namespace baton::test
