#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "broker/partitions/requests.h"
#include "proto/server/executor.h"
#include "storage/partition_log.h"

namespace baton::broker {

// This node's copy of one partition: a log, whether the node leads it, and how much of it is committed.
// Thread-safe. Only the calls that say so can wait for the disk.
//
// A `leader_epoch` parameter is what the caller believes; kNoEpoch skips the check.
class Partition {
 public:
  class Watcher {
   public:
    // The bounds or the leadership may have changed. Runs with the partition's mutex held, so it must be
    // brief and must not call the partition.
    virtual void on_partition_changed() = 0;

   protected:
    ~Watcher() = default;
  };

  static std::shared_ptr<Partition> create(PartitionIndex index, std::shared_ptr<storage::PartitionLog> log);

  // Starts or stops leading. Unless nothing changes, appends that await their commit fail.
  void set_leadership(bool leads, LeaderEpoch epoch);
  // From now on every call fails with `reason`, as do the appends that await their commit.
  void close(const Failure& reason);

  // Stores a batch that admit_batch() has passed. On success it takes `done` and calls it when `acks` are
  // met, or no longer can be. On failure nothing is stored, and `done` is left alone.
  Status append(std::string_view batch, LeaderEpoch leader_epoch, Acks acks, Callback<Result<Stored>>& done);

  // Fails unless this node can serve the partition.
  Result<Bounds> bounds(LeaderEpoch leader_epoch) const;
  // Blocks if the query says that it may.
  Result<FoundOffset> find_offset(const OffsetQuery& query);
  Result<storage::EpochEnd> end_of_epoch(const EpochQuery& query) const;
  // Returns the new start. Blocks.
  Result<Offset> delete_before(Offset offset);

  // For reads within bounds(), and for settings. Append through the partition.
  storage::PartitionLog& log() const { return *log_; }

  void watch(Watcher& watcher);
  // Once this returns, `watcher` is not being called.
  void unwatch(Watcher& watcher);

 private:
  struct Uncommitted {
    Offset end_offset = kNoOffset;
    Stored stored;
    Callback<Result<Stored>> done;
  };

  Partition(PartitionIndex index, std::shared_ptr<storage::PartitionLog> log);

  void on_log_changed();
  void fail_uncommitted(std::unique_lock<std::mutex> lock, const Failure& reason);

  // Call these with the mutex held.
  Status check_leader(LeaderEpoch leader_epoch) const;
  void advance_high_watermark();
  void notify_watchers();

  const PartitionIndex index_;
  const std::shared_ptr<storage::PartitionLog> log_;

  mutable std::mutex mutex_;
  bool leads_ = false;
  LeaderEpoch epoch_ = kNoEpoch;
  Offset high_watermark_;
  std::unique_ptr<const Failure> closed_;
  std::vector<Uncommitted> uncommitted_;  // Sorted by end offset.
  std::vector<Watcher*> watchers_;
};

}  // namespace baton::broker
