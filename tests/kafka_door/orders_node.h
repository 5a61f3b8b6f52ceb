#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/kafka/cluster_messages.h"
#include "proto/kafka/record_messages.h"
#include "proto/record_batch.h"
#include "tests/kafka_door/raw_client.h"
#include "tests/support/broker_process.h"

namespace baton::test {

using Values = std::vector<std::string>;

// Longer than any test waits, so a fetch that returns was ended by something else.
inline constexpr std::int32_t kEndlessWaitMs = 600'000;

// A running batond with the topic "orders", and a client of its Kafka door.
struct OrdersNode {
  explicit OrdersNode(BrokerOptions options = {});

  RawClient connect() const;
  // These two fail the test on any error.
  Offset append(PartitionIndex partition, std::string_view value);
  Offset end_of(PartitionIndex partition);

  // Waits for the line that says why the broker closed `closed`.
  std::string why_closed(const RawClient& closed);

  BrokerProcess broker;
  RawClient client = connect();
  TopicId orders_id;
};

std::string batch_of(std::string_view value, TimestampMs timestamp = 1, const ProducerStamp& producer = {});
// It borrows `batch`.
kafka::ProduceRequest producing(PartitionIndex partition, std::string_view batch, std::int16_t acks = -1);
kafka::PartitionProduceResponse outcome_of(const kafka::ProduceResponse& response);

kafka::FetchPartition at(PartitionIndex partition, Offset offset);
// Without a session or a wait.
kafka::FetchRequest fetching(const OrdersNode& node, std::vector<kafka::FetchPartition> partitions);
// The values of the records, whose checksums must be right.
Values values_in(const kafka::FetchablePartitionResponse& partition);

template <typename Request>
std::vector<kafka::Version> versions_from(kafka::Version first = Request::kApi.min_version) {
  std::vector<kafka::Version> versions;
  while (first <= Request::kApi.max_version) versions.push_back(first++);
  return versions;
}

}  // namespace baton::test
