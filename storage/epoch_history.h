#pragma once

#include <vector>

#include "proto/bytes.h"
#include "storage/partition_log.h"

namespace baton::storage {

// The offset at which each leader epoch of a log begins.
class EpochHistory {
 public:
  // For each batch, in order. An epoch below those before it replaces them.
  void record(LeaderEpoch epoch, Offset base_offset);
  void forget_before(Offset offset);
  void forget_from(Offset offset);

  // See PartitionLog::end_of_epoch() and epoch_at().
  EpochEnd end_of(LeaderEpoch epoch, Offset log_end) const;
  LeaderEpoch at(Offset offset) const;

  void write(ByteWriter& out) const;
  static EpochHistory read(ByteReader& in);

 private:
  struct Start {
    LeaderEpoch epoch = kNoEpoch;
    Offset offset = kNoOffset;
  };

  // Both fields rise.
  std::vector<Start> starts_;
};

}  // namespace baton::storage
