#pragma once

#include <baton/baton.h>

#include <nlohmann/json.hpp>
#include <string>

#include "tests/support/sdk/sdk_support.h"
#include "tests/transactions/wire_producer.h"

namespace baton::test::transacting {

using enum ErrorCode;
using sdk::error_from;
using sdk::refusal;

inline const TopicPartition kFirst{"orders", 0};
inline const TopicPartition kSecond{"orders", 1};

// A node with the topic "orders", of two partitions.
struct Ledger {
  explicit Ledger(Settings node_settings = {}, const Settings& topic_settings = {});

  // Each has called init.
  WireProducer wire_producer(Protocol protocol, const std::string& id = "teller", Millis timeout = kPatience);
  Producer producer(const std::string& id = "teller", Millis timeout = kPatience) const;

  ProducerOptions producer_options(const std::string& id = "teller") const;
  // Of the group "billing", without automatic commits.
  ConsumerOptions consumer_options() const;
  // As the SDK reads them on its defaults.
  Values committed(const TopicPartition& where = kFirst) const { return sdk::stored_values(broker, where); }
  // Of the group "billing" in the first partition, or kNoOffset.
  Offset offset();
  void await_state(TransactionState state, const std::string& id = "teller");

  // Runs the `baton` program. The second must succeed.
  Outcome baton(Arguments arguments, std::string input = {}) const;
  nlohmann::json baton_json(Arguments arguments) const;

  BrokerProcess broker;
  Admin admin;
};

// Stores one record in the open transaction.
void store(Producer& producer, std::string_view value, const TopicPartition& where = kFirst);

}  // namespace baton::test::transacting
