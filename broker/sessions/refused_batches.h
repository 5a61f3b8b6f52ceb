#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "broker/partitions/requests.h"
#include "proto/record_batch.h"

namespace baton::broker {

// For each idempotent producer and partition, the earliest batch that this node has refused. Thread-safe.
//
// A partition that does not know a producer cannot tell what a first sequence above 0 means. The producer may
// be carrying on from a deleted topic of the same name, or its earlier batch may have been refused or still
// be on its way. But a producer always retries its earliest unanswered batch first. So such a batch is
// refused once, and is taken if it comes again with none before it.
class RefusedBatches {
 public:
  // Batches without a producer are ignored.
  void note_refused(const ProducedBatch& produced, Instant now);
  void note_stored(const ProducedBatch& produced);

  bool is_earliest_refused(const ProducedBatch& produced) const;

 private:
  using Key = std::tuple<std::string, PartitionIndex, ProducerId, std::int16_t>;

  struct Refusal {
    std::int32_t sequence = 0;
    Instant time;
  };

  static Key key_of(const ProducedBatch& produced, const BatchHeaderView& batch);

  mutable std::mutex mutex_;
  std::map<Key, Refusal> refusals_;
  std::atomic<bool> is_empty_ = true;  // Spares stored batches the mutex.
};

}  // namespace baton::broker
