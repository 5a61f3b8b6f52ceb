#pragma once

#include <tuple>
#include <vector>

#include "storage/partition_log.h"

namespace baton::storage {

// The offset at which each leader epoch of a log begins.
class EpochHistory {
 public:
  // For each batch, in order, with the end of the one before. An epoch below those before it replaces them.
  void record(LeaderEpoch epoch, Offset previous_end, Offset base_offset);
  void forget_before(Offset offset);
  void forget_from(Offset offset);

  // See PartitionLog::end_of_epoch() and epoch_at().
  EpochEnd end_of(LeaderEpoch epoch, GapOwner gap_owner, Offset log_end) const;
  LeaderEpoch at(Offset offset) const;
  // A copy that says nothing of the offsets from `end` on, which a segment that is being cut may still hold.
  EpochHistory up_to(Offset end) const;
  // Whether the log can hold a batch that has this epoch and last offset.
  bool admits(LeaderEpoch epoch, Offset last_offset) const;

  // What a recovery point stores, in order.
  static auto fields(auto& self) { return std::tie(self.starts_); }

 private:
  struct Start {
    LeaderEpoch epoch = kNoEpoch;
    // It began somewhere from `offset` to `first_batch`. They differ if compaction had left a gap there.
    Offset offset = kNoOffset;
    Offset first_batch = kNoOffset;

    static auto fields(auto& self) { return std::tie(self.epoch, self.offset, self.first_batch); }
  };

  // All fields rise.
  std::vector<Start> starts_;
  Offset end_ = kNoLimit;
};

}  // namespace baton::storage
