#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <tuple>

#include "storage/transactions/aborted_index.h"

namespace baton::storage {

// What one log knows of transactions: which are open, which were aborted, and each producer's last marker.
// All of it follows from the log's batches. Does no I/O. Not thread-safe.
class TransactionIndex {
 public:
  // The original if the batch is a marker that the log has already; nothing if it may be appended.
  Result<std::optional<Appended>> check(const BatchHeaderView& batch, const std::optional<Marker>& marker,
                                        const AppendRules& rules) const;
  // For each batch of the log, in order.
  void record(const BatchHeaderView& batch, const std::optional<Marker>& marker, TimestampMs now);
  // The high watermark has risen to `offset`.
  void commit_up_to(Offset offset);
  // The log now ends at `offset`. If that removes a committed marker, the index is in doubt.
  void forget_from(Offset offset);
  // Forgets the last markers of producers that have been quiet. Returns whether there were any.
  bool forget_markers_before(TimestampMs time);

  // As in PartitionLog.
  Offset first_unstable_offset() const;
  std::optional<OpenTransaction> oldest_open() const;
  std::optional<Offset> end_of_records() const;
  Status check_forced(const Marker& marker) const;
  // Null if the producer has none.
  const OpenTransaction* find_open(ProducerId producer) const;
  std::size_t open_count() const { return open_.size(); }
  std::size_t marker_count() const { return last_markers_.size(); }
  // Adds what it knows to `producers`.
  void describe(std::map<ProducerId, ProducerState>& producers) const;

  // Whether the log has ever held a transaction. Until then the index is empty.
  bool is_used() const { return is_used_; }
  void mark_used() { is_used_ = true; }
  // The index may have missed batches from `offset` on. Until it is built anew, nothing there is stable, nor
  // is any transaction that is unstable now, whose marker may be among them.
  void doubt_from(Offset offset) {
    doubtful_from_ = std::min({doubtful_from_, offset, first_unstable_offset()});
  }
  // The index has not seen the damaged batches at `offset`. That matters at once only to the transactions
  // that are unstable now, and otherwise when a repair brings transactional batches back.
  void note_unseen(Offset offset);
  void note_repaired(const BatchHeaderView& batch);
  // No damage is left.
  void forget_unseen() { unseen_from_ = kNoLimit; }
  // The oldest transaction that begins at or after `offset` and is unstable, or kNoLimit.
  Offset first_unstable_from(Offset offset) const;
  Offset first_doubtful_offset() const { return doubtful_from_; }
  bool is_in_doubt() const { return doubtful_from_ != kNoLimit; }

  // What a recovery point stores, in order.
  static auto fields(auto& self) {
    return std::tie(self.is_used_, self.doubtful_from_, self.unseen_from_, self.unstable_, self.open_,
                    self.endings_, self.committed_marker_, self.last_markers_, self.settled_end_,
                    self.aborted);
  }

  AbortedIndex aborted;

 private:
  struct LastMarker {
    Offset offset = kNoOffset;
    std::int16_t producer_epoch = 0;
    TransactionNumber number = kNoTransaction;
    TimestampMs time = kNoTimestamp;

    static auto fields(auto& self) {
      return std::tie(self.offset, self.producer_epoch, self.number, self.time);
    }
  };

  // What a marker changed, so that a truncation can undo it.
  struct Ending {
    ProducerId producer_id = kNoProducer;
    Offset first_offset = kNoOffset;  // Unless the transaction had no batch here.
    LastMarker replaced;

    static auto fields(auto& self) { return std::tie(self.producer_id, self.first_offset, self.replaced); }
  };

  Status check_records(const BatchHeaderView& batch, TransactionNumber verified) const;
  void record_marker(const Marker& marker, Offset offset, TimestampMs now);
  LastMarker last_marker_of(ProducerId producer) const;

  bool is_used_ = false;
  Offset doubtful_from_ = kNoLimit;
  Offset unseen_from_ = kNoLimit;
  // By first offset, the transactions that are open or whose markers are not committed.
  std::map<Offset, OpenTransaction> unstable_;
  std::map<ProducerId, Offset> open_;    // Gives the key in `unstable_`.
  std::map<Offset, Ending> endings_;     // By the offset of a marker that is not committed.
  Offset committed_marker_ = kNoOffset;  // The last that has left `endings_`.
  std::map<ProducerId, LastMarker> last_markers_;
  Offset settled_end_ = 0;  // Of the last batch that is committed, or outside any transaction.
};

}  // namespace baton::storage
