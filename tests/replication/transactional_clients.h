#pragma once

#include <deque>
#include <string>
#include <vector>

#include "tests/replication/transactional_producer.h"

namespace baton::broker::simulation {

// A transactional producer for each version of the protocol, and a reader of committed records.
class TransactionalClients {
 public:
  TransactionalClients(Surroundings& world, std::deque<Node>& nodes);

  void start();
  // Reads the latest records of one partition, at any node that believes it leads.
  void read();
  void finish();
  bool have_finished() const;

  // Once all is calm: checks one replica of each partition that clients write to.
  std::vector<std::string> check(const std::vector<std::shared_ptr<Partition>>& replicas);
  std::size_t committed_count() const;

 private:
  Surroundings& world_;
  std::deque<Node>& nodes_;
  test::TransactionHistory history_;
  std::deque<TransactionalProducer> producers_;
};

}  // namespace baton::broker::simulation
