#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "base/clock.h"
#include "proto/record_batch.h"
#include "storage/transactions/transaction_index.h"

namespace baton::storage {

// What one log remembers of its idempotent producers, so that a retried batch is stored once and in order.
//
// It also remembers the batches with an idempotency key, each as a producer. They are far more and needed
// for less long, so they have limits of their own, and never push a real producer out.
class ProducerTable {
 public:
  // As many as a Kafka producer may have in flight.
  static constexpr std::size_t kRememberedBatches = 5;
  // A key is remembered for at least this long, unless it is no longer among the latest so many.
  static constexpr Millis kKeyLifetime = std::chrono::minutes(5);
  static constexpr std::size_t kRememberedKeys = 100'000;

  // The original if `batch` is a duplicate; nothing if it may be appended.
  Result<std::optional<Appended>> check(const BatchHeaderView& batch, FirstSequence first_sequence) const;
  // For a batch that is in the log, with its offsets.
  void record(const BatchHeaderView& batch, TimestampMs now);
  bool knows(ProducerId id) const { return producers_.contains(id); }
  bool empty() const { return producers_.empty(); }

  // Forgets the batches that end after `offset`. A producer that keeps one needs no older ones, because it
  // had their answers before it sent the last. Returns those that keep none but may have some in the log.
  std::set<ProducerId> forget_from(Offset offset);
  // The log lacks batches just before `offset`. Until a producer writes again, it may skip sequences.
  void note_gap_before(Offset offset);

  // An unknown producer must start at sequence 0, until the log may have lost track of one.
  void accept_any_first_sequence() { accepts_any_first_sequence_ = true; }
  // These two spare the producers that have a transaction open. The first returns whether it forgot any.
  bool forget_quiet_since(TimestampMs time, const TransactionIndex& transactions);
  // If there are more than `limit`, forgets the quietest tenth or so.
  void shrink_to(std::size_t limit, const TransactionIndex& transactions);

  void forget_old_keys(TimestampMs now);

  // Without the keys.
  std::map<ProducerId, ProducerState> describe() const;

  // What a recovery point stores, in order.
  static auto fields(auto& self) {
    return std::tie(self.accepts_any_first_sequence_, self.last_gap_end_, self.producers_);
  }

 private:
  struct StoredBatch {
    std::int32_t base_sequence = 0;
    std::int32_t last_offset_delta = 0;
    Offset base_offset = 0;
    TimestampMs max_timestamp = kNoTimestamp;

    Offset end_offset() const { return base_offset + last_offset_delta + 1; }
    static auto fields(auto& self) {
      return std::tie(self.base_sequence, self.last_offset_delta, self.base_offset, self.max_timestamp);
    }
  };

  struct Producer {
    std::int16_t epoch = 0;
    TimestampMs last_write_time = kNoTimestamp;
    // Oldest first, and never empty.
    std::vector<StoredBatch> batches;

    bool is_valid() const { return !batches.empty() && batches.size() <= kRememberedBatches; }
    static auto fields(auto& self) { return std::tie(self.epoch, self.last_write_time, self.batches); }
  };

  using Producers = std::map<ProducerId, Producer>;

  Producers::const_iterator first_key() const { return producers_.lower_bound(kLeastKeyedProducer); }
  std::size_t key_count();
  // Keeps `count` of a range, besides those with an open transaction.
  void keep_latest(std::size_t count, Producers::const_iterator from, Producers::const_iterator to,
                   const TransactionIndex& transactions);

  Producers producers_;
  std::optional<std::size_t> key_count_;  // Absent until they are counted.
  bool accepts_any_first_sequence_ = false;
  Offset last_gap_end_ = 0;
};

}  // namespace baton::storage
