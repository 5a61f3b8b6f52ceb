// KIP-848 on the wire. tests/coordinator has its rules, and tests/interop real clients.
#include "proto/kafka/consumer_group_messages.h"
#include "proto/kafka/group_messages.h"
#include "tests/kafka_door/orders_node.h"

namespace baton::test {
namespace {

using enum ErrorCode;

TEST_CASE("A member joins by heartbeat and is described and listed under either protocol's API") {
  OrdersNode node;
  const auto joined = node.client.call(joining(""), 0);
  REQUIRE(joined.error_code == kNone);
  CHECK(joined.heartbeat_interval_ms == 500);
  const kafka::HeartbeatPartitions given = joined.assignment.value().topic_partitions.at(0);
  CHECK(given.topic_id == node.orders_id);

  const auto groups = node.client.call(kafka::ConsumerGroupDescribeRequest{{"billing", "nobody"}}).groups;
  CHECK(groups.at(1).error_code == kGroupIdNotFound);
  CHECK(groups[0].group_state == "Stable");
  CHECK(groups[0].assignor_name == "uniform");
  const kafka::DescribedConsumer& member = groups[0].members.at(0);
  CHECK(member.member_id == joined.member_id);
  CHECK(member.member_epoch == joined.member_epoch);
  CHECK(member.assignment.topic_partitions.at(0).partitions == given.partitions);
  CHECK(member.target_assignment.topic_partitions.at(0).topic_name == "orders");

  CHECK(node.client.call(kafka::DescribeGroupsRequest{{"billing"}}).groups.at(0).members.size() == 1);
  CHECK(node.client.call(kafka::ListGroupsRequest{.types_filter = {"Consumer"}}).groups.at(0).group_type ==
        "consumer");
  CHECK(node.client.call(kafka::ListGroupsRequest{.types_filter = {"classic"}}).groups.empty());
}

TEST_CASE("A static member by heartbeat is replaced only once it has said that it stops") {
  OrdersNode node;
  auto first = joining("first");
  auto second = joining("second");
  first.instance_id = second.instance_id = "host-1";
  const auto share = node.client.call(first).assignment.value().topic_partitions.at(0).partitions;
  CHECK(node.client.call(second).error_code == kUnreleasedInstanceId);
  CHECK(
      node.client.call(kafka::ConsumerGroupHeartbeatRequest{"billing", "first", -2, "host-1"}).member_epoch ==
      -2);
  CHECK(node.client.call(second).assignment.value().topic_partitions.at(0).partitions == share);
}

TEST_CASE("A bad heartbeat is refused with its cause and leaves no group behind") {
  OrdersNode node;
  const auto refusal = [&](const std::function<void(kafka::ConsumerGroupHeartbeatRequest&)>& spoil,
                           ErrorCode code) {
    auto request = joining("m");
    spoil(request);
    const auto response = node.client.call(request);
    CHECK(response.error_code == code);
    return response.error_message.value_or("");
  };
  CHECK(contains(refusal([](auto& request) { request.group_id = ""; }, kInvalidGroupId), "empty"));
  CHECK(contains(refusal([](auto& request) { request.member_epoch = -3; }, kInvalidRequest), "-3"));
  CHECK(contains(refusal([](auto& request) { request.member_epoch = -2; }, kInvalidRequest), "static"));
  CHECK(contains(refusal([](auto& request) { request.member_epoch = 4; }, kUnknownMemberId), "'m'"));
  CHECK(contains(refusal([](auto& request) { request.subscribed_topic_names.reset(); }, kInvalidRequest),
                 "a join needs"));
  CHECK(contains(refusal([](auto& request) { request.server_assignor = "mine"; }, kUnsupportedAssignor),
                 "load"));
  CHECK(contains(
      refusal([](auto& request) { request.subscribed_topic_regex = "a("; }, kInvalidRegularExpression),
      "'a('"));
  CHECK(node.client.call(kafka::ListGroupsRequest{}).groups.empty());
}

TEST_CASE("A member may join again without the list of its partitions") {
  OrdersNode node;
  auto join = joining("m");
  const auto share = node.client.call(join).assignment.value().topic_partitions.at(0).partitions;
  join.topic_partitions.reset();
  const auto again = node.client.call(join);
  REQUIRE(again.error_code == kNone);
  CHECK(again.assignment.value().topic_partitions.at(0).partitions == share);
}

}  // namespace
}  // namespace baton::test
