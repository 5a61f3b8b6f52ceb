#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/daemon/api.h"
#include "tests/support/batches.h"
#include "tests/support/broker_process.h"
#include "tests/support/catch.h"

namespace baton::test {

inline const TopicPartition kOrders{"orders", 0};

v1::ProduceRequest batch_request(const TopicPartition& where, std::string batch);

// The values of the plain records.
Values values_of(const v1::FetchedPartition& partition);

// A running batond and a client of it, with shorthands that fail the test on any error.
class Node {
 public:
  explicit Node(Settings settings = {}) : Node(BrokerOptions{.settings = std::move(settings)}, 4 << 20) {}
  Node(BrokerOptions options, int max_response_bytes);

  BrokerProcess& process() { return process_; }
  Api& api() { return *api_; }
  // Kills batond, starts it again and connects anew.
  void crash_and_restart();

  void create(const std::string& topic, int partitions = 1, const Settings& settings = {});
  // These two return the outcome, whatever it is.
  v1::Stored produce(const TopicPartition& where, std::string batch);
  v1::FoundOffset find(const TopicPartition& where, const std::string& target);
  // Stores one batch, and returns its offset.
  Offset append(const TopicPartition& where, const Values& values);

  Offset start_of(const TopicPartition& where);
  Offset end_of(const TopicPartition& where);
  // All the partition's records, from its start.
  std::vector<v1::Record> records_in(const TopicPartition& where);
  Values values_in(const TopicPartition& where);

 private:
  BrokerProcess process_;
  int max_response_bytes_;
  std::optional<Api> api_;
};

}  // namespace baton::test
