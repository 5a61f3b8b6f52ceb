#pragma once

#include <optional>

#include "base/clock.h"
#include "storage/partition_log.h"

// What a leader and its followers tell each other about one partition.
namespace baton::broker {

// How far a follower's copy has got.
struct CopyProgress {
  Offset durable = kNoOffset;
  Offset start = 0;
  Offset compacted = 0;

  friend bool operator==(const CopyProgress&, const CopyProgress&) = default;
};

// Where a copy ends, by which the leader tells whether it is a part of its own log.
struct CopyEnd {
  Offset offset = 0;
  LeaderEpoch last_epoch = kNoEpoch;  // Of its last batch, if it has one.
  CopyProgress progress;
};

// What must be done to a copy before it can be continued. With neither, nothing.
struct CopyVerdict {
  bool is_accepted() const { return !shared_until && !restart_at; }

  // The leader's last epoch that the copy may share, and where that ends.
  std::optional<storage::EpochEnd> shared_until{};
  std::optional<Offset> restart_at{};
};

struct LeaderBounds {
  Offset start = kNoOffset;
  Offset high_watermark = kNoOffset;
  Offset tombstone_limit = 0;  // Every replica has compacted this far.

  friend bool operator==(const LeaderBounds&, const LeaderBounds&) = default;
};

struct LagLimits {
  // A follower that is this far behind leaves the in-sync set.
  Millis follower{};
  // A leader that cannot commit, and has heard from no follower for this long, gives way.
  Millis isolation{};
};

// Hears of a partition's changes with the partition's mutex held, so it must be brief and must not call it.
class PartitionWatcher {
 public:
  virtual void on_partition_changed() = 0;

 protected:
  ~PartitionWatcher() = default;
};

}  // namespace baton::broker
