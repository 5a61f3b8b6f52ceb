#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace baton::test {

// What a producer knows of one of its transactions.
struct AttemptedTransaction {
  enum class Outcome : std::uint8_t {
    kAborted,  // Or never asked to commit.
    kUnknown,  // A commit was sent, and not answered.
    kCommitted,
  };

  // The values that it was to write. No other transaction has any of them.
  std::vector<std::string> records;
  Outcome outcome = Outcome::kAborted;
};

struct TransactionHistory {
  std::vector<AttemptedTransaction> attempts;
  // What readers of committed records were given while the run lasted.
  std::set<std::string> delivered;
  // What such a reader finds once every transaction has ended.
  std::multiset<std::string> stored;
};

// The promises that a run broke, one line for each case, which begins with its rule:
//
//   aborted read       a reader was given a record of a transaction that did not commit
//   torn transaction   only some of a transaction's records are stored
//   lost write         a record of a transaction whose commit was confirmed is not stored
//   repeated record    a record is stored twice
std::vector<std::string> find_violations(const TransactionHistory& history);

}  // namespace baton::test
