#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/kafka/cluster_messages.h"
#include "proto/kafka/consumer_group_messages.h"
#include "tests/support/broker_process.h"
#include "tests/support/kafka/raw_client.h"
#include "tests/support/kafka/records.h"

namespace baton::test {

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

// The first heartbeat of a member of "billing" that subscribes to "orders".
kafka::ConsumerGroupHeartbeatRequest joining(std::string member_id);

// Without a session or a wait.
kafka::FetchRequest fetching(const OrdersNode& node, std::vector<kafka::FetchPartition> partitions);

template <typename Request>
std::vector<kafka::Version> versions_from(kafka::Version first = Request::kApi.min_version) {
  std::vector<kafka::Version> versions;
  while (first <= usual_version(Request::kApi)) versions.push_back(first++);
  return versions;
}

}  // namespace baton::test
