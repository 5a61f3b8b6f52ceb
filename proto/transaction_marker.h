#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "proto/record_batch.h"

namespace baton {

// Counts the transactions of one producer id. It wraps around as sequence numbers do.
//
// A marker carries it where Kafka puts the coordinator's epoch. It tells a partition exactly which
// transaction is meant, so that neither a delayed marker nor a delayed write can touch a later one.
using TransactionNumber = std::int32_t;
inline constexpr TransactionNumber kNoTransaction = -1;

inline bool is_later_transaction(TransactionNumber number, TransactionNumber than) {
  return than == kNoTransaction || (number != than && is_at_or_after(number, than));
}

// The control batch that ends a producer's transaction in one partition.
struct Marker {
  ProducerId producer_id = kNoProducer;
  std::int16_t producer_epoch = 0;
  bool is_commit = false;
  TransactionNumber number = 0;

  friend bool operator==(const Marker&, const Marker&) = default;
};

std::string marker_batch(const Marker& marker, TimestampMs now);

// Nothing for any other batch, a skip marker included.
std::optional<Marker> read_marker(BatchView batch);

}  // namespace baton
