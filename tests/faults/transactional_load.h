#pragma once

#include <baton/baton.h>

#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/transaction_checker.h"

namespace baton::test {

// Producers that commit, abort and abandon transactions, and a reader, each on a thread of its own. A
// transaction has a record for each partition, and its own number as the offset of its producer's group.
class TransactionalLoad {
 public:
  explicit TransactionalLoad(std::vector<std::string> brokers,
                             IsolationLevel isolation = IsolationLevel::kReadCommitted);

  // Of the transactions so far.
  std::size_t count(AttemptedTransaction::Outcome outcome) const;
  // Stops, waits for every transaction to end, and returns what find_violations() does, and:
  //
  //   torn offset    a group's offset is not that of its producer's last stored transaction
  //   client error   a call failed for good
  std::vector<std::string> conclude();

 private:
  void produce(const std::stop_token& stop, const std::string& id);
  // Returns false if it has left the transaction open.
  bool transact(Producer& producer, const std::string& id, Offset number);
  void consume(const std::stop_token& stop, IsolationLevel isolation);
  void read_stored();

  const std::vector<std::string> brokers_;
  Admin admin_;

  mutable std::mutex mutex_;
  TransactionHistory history_;
  std::vector<std::string> errors_;

  std::vector<std::jthread> threads_;
};

}  // namespace baton::test
