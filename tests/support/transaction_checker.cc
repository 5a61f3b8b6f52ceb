#include "tests/support/transaction_checker.h"

#include <algorithm>

namespace baton::test {

std::vector<std::string> find_violations(const TransactionHistory& history) {
  using enum AttemptedTransaction::Outcome;
  std::vector<std::string> violations;
  const auto is_stored = [&](const std::string& record) { return history.stored.contains(record); };
  for (const auto& [records, outcome] : history.attempts) {
    const auto stored_count = std::ranges::count_if(records, is_stored);
    if (stored_count > 0 && stored_count < std::ssize(records))
      violations.push_back("torn transaction: the one that wrote " + records.front());
    const bool has_committed = outcome == kCommitted || (outcome == kUnknown && stored_count > 0);
    for (const std::string& record : records) {
      if (!has_committed && (is_stored(record) || history.delivered.contains(record)))
        violations.push_back("aborted read: " + record);
      if (outcome == kCommitted && !is_stored(record)) violations.push_back("lost write: " + record);
      if (history.stored.count(record) > 1) violations.push_back("repeated record: " + record);
    }
  }
  return violations;
}

}  // namespace baton::test
