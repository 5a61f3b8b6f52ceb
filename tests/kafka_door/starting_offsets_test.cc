// Where a group's next consumer starts.
#include "tests/kafka_door/orders_node.h"
#include "tests/support/kafka/door.h"

namespace baton::test {
namespace {

std::vector<Offset> starting_offsets(Door& door, const std::string& group,
                                     std::vector<PartitionIndex> partitions) {
  const std::vector<kafka::OffsetFetchRequestTopic> topics{{"orders", std::move(partitions)}};
  const auto response =
      door.call(kafka::OffsetFetchRequest{.groups = {{.group_id = group, .topics = topics}}});
  std::vector<Offset> offsets;
  for (const auto& each : response.groups.at(0).topics.at(0).partitions)
    offsets.push_back(each.committed_offset);
  return offsets;
}

void grow_orders(Door& door, std::int32_t count) {
  const kafka::CreatePartitionsRequest request{.topics = {{"orders", count, std::nullopt}}};
  REQUIRE(door.call(request).results.at(0).error_code == ErrorCode::kNone);
}

TEST_CASE("A commit with a negative generation is taken while the group is empty whatever its member id") {
  OrdersNode node;
  Door door(node.broker);
  kafka::OffsetCommitRequest commit = committing(7);
  commit.member_id = "made-up-by-librdkafka";
  kafka::ConsumerGroupHeartbeatRequest heartbeat = joining("member");
  if (GENERATE(false, true)) {
    REQUIRE(door.call(heartbeat).error_code == ErrorCode::kNone);
    CHECK(outcome_of(door.call(commit)) == ErrorCode::kUnknownMemberId);
    heartbeat.member_epoch = -1;
    REQUIRE(door.call(heartbeat).error_code == ErrorCode::kNone);
  }
  CHECK(outcome_of(door.call(commit)) == ErrorCode::kNone);
  CHECK(ok(door.committed()) == 7);
}

TEST_CASE("A group starts a partition that was added later at its first offset") {
  OrdersNode node({.settings = {{"num.partitions", "2"}}});
  Door door(node.broker);
  REQUIRE(door.commit(0) == ErrorCode::kNone);
  grow_orders(door, 4);
  for (const char* value : {"trimmed", "kept"}) node.append(3, value);
  door.call(kafka::DeleteRecordsRequest{.topics = {{"orders", {{3, 1}}}}});
  node.broker.kill();
  node.broker.start();

  Door restarted(node.broker);
  CHECK(starting_offsets(restarted, "billing", {0, 1, 2, 3}) == std::vector<Offset>{0, -1, 0, 1});
  CHECK(starting_offsets(restarted, "newcomer", {0, 1, 2, 3}) == std::vector<Offset>{-1, -1, -1, -1});
}

TEST_CASE("A member that has never committed also starts an added partition at its first offset") {
  OrdersNode node({.settings = {{"num.partitions", "1"}}});
  Door door(node.broker);
  REQUIRE(door.call(joining("member")).error_code == ErrorCode::kNone);
  CHECK(starting_offsets(door, "billing", {0}) == std::vector<Offset>{-1});
  grow_orders(door, 2);
  CHECK(starting_offsets(door, "billing", {0, 1}) == std::vector<Offset>{-1, 0});
}

}  // namespace
}  // namespace baton::test
