#include "tests/kafka_door/orders_node.h"
#include "proto/batch_builder.h"

namespace baton::test {

OrdersNode::OrdersNode(BrokerOptions options) : broker(std::move(options)) {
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

std::string batch_of(std::string_view value, TimestampMs timestamp, const ProducerStamp& producer) {
  BatchBuilder builder;
  builder.append({.timestamp = timestamp, .value = value});
  return std::move(builder).finish(Compression::kNone, producer);
}

kafka::ProduceRequest producing(PartitionIndex partition, std::string_view batch, std::int16_t acks) {
  return {.acks = acks, .timeout_ms = kEndlessWaitMs, .topic_data = {{"orders", {{partition, batch}}}}};
}

kafka::PartitionProduceResponse outcome_of(const kafka::ProduceResponse& response) {
  return response.responses.at(0).partition_responses.at(0);
}

kafka::FetchPartition at(PartitionIndex partition, Offset offset) {
  return {.partition = partition, .fetch_offset = offset, .partition_max_bytes = 50 << 20};
}

kafka::FetchRequest fetching(const OrdersNode& node, std::vector<kafka::FetchPartition> partitions) {
  kafka::FetchRequest request{.min_bytes = 1};
  if (!partitions.empty()) request.topics = {{"orders", node.orders_id, std::move(partitions)}};
  return request;
}

Values values_in(const kafka::FetchablePartitionResponse& partition) {
  Values values;
  BatchSplitter batches(partition.records.bytes);
  while (const auto batch = batches.next()) {
    ok(batch->verify_checksum());
    RecordReader records = ok(RecordReader::open(*batch));
    while (const RecordView* record = records.next()) values.emplace_back(record->value.value());
  }
  ok(batches.status());
  return values;
}

}  // namespace baton::test
