#pragma once

#include <cstdint>
#include <string_view>

namespace baton {

// Where a transactional id stands. The numbers are Kafka's.
enum class TransactionState : std::uint8_t {
  kEmpty = 0,          // Its producer has started, and has had no transaction yet.
  kOngoing = 1,        // A transaction is open.
  kPrepareCommit = 2,  // The outcome is final, and its partitions are being told.
  kPrepareAbort = 3,
  kCompleteCommit = 4,
  kCompleteAbort = 5,
};

// In Kafka's spelling, such as "PrepareCommit".
std::string_view to_string(TransactionState state);

// Whether readers may still have to wait for the transaction.
constexpr bool is_unfinished(TransactionState state) {
  return state >= TransactionState::kOngoing && state <= TransactionState::kPrepareAbort;
}

}  // namespace baton
