#include "tests/kafka_door/orders_node.h"

namespace baton::test {

namespace {

// batch_of() stamps records long ago, so retention would delete those of a slow test.
BrokerOptions keeping_everything(BrokerOptions options) {
  options.settings.try_emplace("retention.ms", "-1");
  return options;
}

}  // namespace

OrdersNode::OrdersNode(BrokerOptions options) : broker(keeping_everything(std::move(options))) {
  const kafka::MetadataRequest request{.topics =
                                           std::vector<kafka::MetadataRequestTopic>{{.name = "orders"}}};
  const kafka::MetadataResponseTopic orders = client.call(request).topics.at(0);
  REQUIRE(orders.error_code == ErrorCode::kNone);
  orders_id = orders.topic_id;
}

RawClient OrdersNode::connect() const { return RawClient(broker.kafka_address()); }

Offset OrdersNode::append(PartitionIndex partition, std::string_view value) {
  const auto stored = outcome_of(client.call(producing(partition, batch_of(value))));
  REQUIRE(stored.error_code == ErrorCode::kNone);
  return stored.base_offset;
}

Offset OrdersNode::end_of(PartitionIndex partition) {
  const kafka::ListOffsetsRequest request{.topics = {{"orders", {{partition, kNoEpoch, -1}}}}};
  const auto found = client.call(request).topics.at(0).partitions.at(0);
  REQUIRE(found.error_code == ErrorCode::kNone);
  return found.offset;
}

std::string OrdersNode::why_closed(const RawClient& closed) {
  const std::string opening = "closing the Kafka connection from " + closed.own_address() + ": ";
  std::string cause;
  const auto has_line = [&](std::string_view log) {
    const std::size_t start = log.rfind(opening);
    const std::size_t end = log.find('\n', start);
    if (end != std::string_view::npos) cause = log.substr(start, end - start).substr(opening.size());
    return end != std::string_view::npos;
  };
  REQUIRE(broker.process().wait_for_err(has_line));
  return cause;
}

kafka::ConsumerGroupHeartbeatRequest joining(std::string member_id) {
  return {.group_id = "billing",
          .member_id = std::move(member_id),
          .rebalance_timeout_ms = 30'000,
          .subscribed_topic_names = std::vector<std::string>{"orders"},
          .topic_partitions = std::vector<kafka::HeartbeatPartitions>()};
}

kafka::FetchRequest fetching(const OrdersNode& node, std::vector<kafka::FetchPartition> partitions) {
  kafka::FetchRequest request{.min_bytes = 1};
  if (!partitions.empty()) request.topics = {{"orders", node.orders_id, std::move(partitions)}};
  return request;
}

}  // namespace baton::test
