#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "storage/log/durability_state.h"

// What the syncer, the checkpointer and the cleaner may each do to a log.
namespace baton::storage {

class RecoverySources;
struct Snapshot;

// Keeps a log alive.
class LogHandle {
 public:
  explicit LogHandle(std::shared_ptr<SharedLog> log) : log_(std::move(log)) {}

  const LogHome& home() const;
  bool operator==(const LogHandle&) const = default;

 protected:
  std::shared_ptr<SharedLog> log_;
};

class SyncHandle : public LogHandle {
 public:
  using LogHandle::LogHandle;

  Backlog take_backlog() const;
  // Advances the durable offset or takes the log offline, as the backlog's status says.
  void finish_sync(const Backlog& backlog) const;
  // Calls the listener. If that tells it of a failure, schedules the log's recovery.
  void notify() const;
};

class CheckpointHandle : public LogHandle {
 public:
  using LogHandle::LogHandle;

  // The checkpointer has taken the log off its queue; the next change queues it again.
  void leave_queue() const;
  // Queues the log again after a failure. Returns false if it has been deleted, and so needs no checkpoint.
  bool retry() const;
  // Fails while the log awaits recovery.
  Result<Snapshot> snapshot() const;
  // For a backlog that could not be flushed. Ignored if the log has been truncated or recovered since.
  void go_offline(const Backlog& failed) const;
  // Removes and renames segment files. Call it once the snapshot's point is durable.
  Status finish(const Snapshot& snapshot) const;

  bool awaits_recovery() const;
  // Reloads the log from the disk, if it still awaits recovery.
  Status recover(const RecoverySources& sources) const;
};

// A log at one moment, on its way into the recovery file.
struct Snapshot {
  CheckpointHandle log;
  // Must be flushed before the point is written.
  Backlog unflushed;
  std::string point;
  // The files to remove and to rename once the point is written.
  Segments dropped;
  Segments swaps;
};

// What the cleaner decides on.
struct CleaningView {
  // By StoreOptions::expiry_clock.
  TimestampMs now = 0;
  std::shared_ptr<const LogConfig> config;
  // The last one takes the appends.
  Segments segments;
  Offset start_offset = 0;
  Offset end_offset = 0;
  // Nothing at or above it may be touched.
  Offset limit = 0;
  Offset tombstone_limit = kNoLimit;
  CompactionProgress compaction;
};

// One turn of the cleaner at a log. It holds the maintenance lock from its beginning until it is destroyed.
class CleaningSession : public LogHandle {
 public:
  using LogHandle::LogHandle;

  // Call one of these first, and go on only if it returns a view. Both roll an old active segment and forget
  // quiet producers. Retention skips a log that is busy; compaction waits for it.
  std::optional<CleaningView> begin_retention();
  std::optional<CleaningView> begin_compaction();

  // Fails once the log is unusable, or replication waits for the maintenance lock.
  Status check_may_go_on() const;
  Segments segments() const;
  void collect_damage(SegmentSpan segments);
  // Raises the start offset, and drops the segments below it. Their files go with the next checkpoint.
  Status drop_before(Offset offset);
  // Durably puts a finished swap file in the place of consecutive segments.
  Status replace(SegmentSpan old, const SegmentSummary& compacted);
  // Durably records how far a compaction pass got.
  Status finish_compaction(const CompactionProgress& progress);

 private:
  std::optional<CleaningView> prepare();

  std::unique_lock<std::mutex> maintenance_;
};

}  // namespace baton::storage
