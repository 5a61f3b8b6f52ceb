#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/broker_process.h"
#include "tests/support/kafka/all_requests.h"
#include "tests/support/kafka/raw_client.h"
#include "tests/support/kafka/records.h"

namespace baton::test {

using Nodes = std::vector<NodeId>;

inline constexpr std::int16_t kAcksAll = -1;
inline constexpr std::int16_t kAcksLeader = 1;

// A new connection to one node's Kafka door. Each call is one request, never retried or redirected. Unless it
// names another, it is about partition 0 of "orders".
class Door : public RawClient {
 public:
  explicit Door(const BrokerProcess& node) : RawClient(node.kafka_address()) {}

  // Of every topic.
  kafka::MetadataResponse metadata();
  // Empty if the node does not know the topic. The in-sync replicas are sorted.
  std::vector<kafka::MetadataResponsePartition> partitions(std::string_view topic);
  // Has no leader or replicas if the node does not know the topic.
  kafka::MetadataResponsePartition state(std::string_view topic = "orders");

  // Unless `settings` say otherwise, the topic keeps its records for ever, since batch_of() stamps them long
  // ago.
  kafka::CreatableTopicResult create(kafka::CreatableTopic topic, Settings settings = {});
  // As a producer does, which lets the node create it.
  ErrorCode ask_for(const std::string& topic);
  ErrorCode remove(const std::string& topic);
  ErrorCode configure(const std::string& name, const std::string& value);
  std::string setting(const std::string& name);

  kafka::PartitionProduceResponse produce(std::string_view batch, std::int16_t acks = kAcksAll,
                                          Millis timeout = kPatience);
  // Fails the test on any error.
  Offset append(std::string_view value, std::int16_t acks = kAcksAll);
  ProducerId new_producer_id();

  kafka::FetchablePartitionResponse fetch(Offset offset, LeaderEpoch epoch = kNoEpoch);
  // All that consumers can see from there on. Fails the test on any error.
  Values read(Offset offset = 0);
  kafka::ListOffsetsPartitionResponse earliest();
  kafka::ListOffsetsPartitionResponse latest();
  kafka::EpochEndOffset end_of_epoch(LeaderEpoch epoch);
  kafka::DeleteRecordsPartitionResult delete_before(Offset offset);

  // These are about the group "billing".
  NodeId coordinator();
  ErrorCode commit(Offset offset);
  Result<Offset> committed();
  kafka::DescribedGroup describe_group();

 private:
  kafka::ListOffsetsPartitionResponse find_offset(std::int64_t timestamp);
};

// A topic of one partition.
kafka::CreatableTopic placed_on(Nodes replicas, std::string name = "orders");

kafka::OffsetCommitRequest committing(Offset offset, std::string group = "billing");
ErrorCode outcome_of(const kafka::OffsetCommitResponse& response);
kafka::OffsetFetchRequest fetching_commit();
Result<Offset> outcome_of(const kafka::OffsetFetchResponse& response);

}  // namespace baton::test
