#pragma once

#include <limits>
#include <span>
#include <string>

#include "base/ids.h"
#include "proto/record_batch.h"

// Two ways of moving a Kafka consumer past offsets that hold nothing for it. A batch without records will not
// do: some clients report errors after a few, and others ask for the same offset for ever.
namespace baton {

// Makes a whole batch's range of offsets end just before `next`, which is at or past its present end.
void stretch_batch(std::span<char> batch, Offset next);

// A control batch that commits a transaction which never was. Its one record, which consumers drop, is at
// offset `at`, and its range ends just before `next`.
std::string skip_marker(Offset at, Offset next, LeaderEpoch epoch);

// No producer is ever given this id.
inline constexpr ProducerId kSkippingProducer = std::numeric_limits<ProducerId>::max();

inline bool is_skip_marker(const BatchHeaderView& batch) {
  return batch.is_control() && batch.producer_id() == kSkippingProducer;
}

}  // namespace baton
