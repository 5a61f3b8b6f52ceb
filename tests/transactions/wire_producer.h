#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "tests/support/kafka/door.h"

namespace baton::test::transacting {

enum class Protocol : std::uint8_t { kFirst, kSecond };

// A transactional producer on Kafka's wire, for one node and the topic "orders". Each call is one request,
// never retried. Its members are open, so that a test can send what a real client would not.
struct WireProducer {
  // Finds the coordinator, and does not call init().
  WireProducer(const BrokerProcess& node, Protocol version, std::string transactional_id = "teller");

  // With `keeps_identity`, as a producer that only wants a new epoch.
  ErrorCode init(Millis timeout = kPatience, bool keeps_identity = false);
  // Only the first version needs these two. They do nothing under the second.
  ErrorCode add(PartitionIndex partition = 0);
  ErrorCode add_group();
  // The key is the value's first character.
  std::string next_batch(std::string_view value, PartitionIndex partition = 0) const;
  ErrorCode send(std::string_view batch, PartitionIndex partition = 0);
  // add(), then send() of the next batch. Both must succeed.
  void write(std::string_view value, PartitionIndex partition = 0);
  // Of the group "billing", in partition 0.
  ErrorCode commit_offset(Offset offset, const std::string& member = "", std::int32_t generation = -1);

  kafka::EndTxnRequest ending(bool is_commit) const;
  kafka::Version end_version() const { return protocol == Protocol::kFirst ? 4 : 5; }
  ErrorCode end(bool is_commit);
  // write(), then end(). Both must succeed.
  void transact(std::string_view value, bool is_commit);

  // Waits until the node coordinates the id.
  void reconnect();
  kafka::DescribedTransaction describe();

  const BrokerProcess& node;
  const Protocol protocol;
  const std::string id;
  std::optional<Door> door;
  ProducerId producer_id = kNoProducer;
  std::int16_t epoch = -1;
  std::map<PartitionIndex, std::int32_t> sequences;
};

// One fetch of committed records.
kafka::FetchablePartitionResponse fetch_committed(Door& door, Offset offset, PartitionIndex partition = 0,
                                                  const std::string& topic = "orders");
// What a Kafka consumer with read_committed makes of such fetches, from `offset` on.
Values read_committed(const BrokerProcess& node, PartitionIndex partition = 0, Offset offset = 0,
                      const std::string& topic = "orders");
// The commit of the group "billing" in partition 0, under require_stable.
Result<Offset> stable_offset(const BrokerProcess& node);

}  // namespace baton::test::transacting
