#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/log/store_context.h"
#include "storage/partition_log.h"
#include "storage/recovery/recovery_point.h"
#include "storage/segments/segment.h"

namespace baton::storage {

using Segments = std::vector<std::shared_ptr<Segment>>;

// The part of a log that is not yet durable.
struct Backlog {
  struct Range {
    std::shared_ptr<Segment> segment;
    std::uint64_t from = 0;
    Boundary to;
  };

  std::shared_ptr<Log> log;
  std::uint32_t incarnation = 0;
  Offset end_offset = 0;
  std::vector<Range> ranges;
  // Its ranges follow on from what is durable, so the journal can stand in for their files.
  bool may_be_journaled = true;
  // What it adds to StoreContext::unsynced_bytes.
  std::uint64_t bytes = 0;
  // The outcome of making it durable.
  Status status;
};

// A log at one moment, on its way into the recovery file.
struct Snapshot {
  // Must be flushed before the point is written.
  Backlog unflushed;
  std::string point;
  // The changes to the folder that have to wait until it is.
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

// The PartitionLog, with what the store's syncer, checkpointer and cleaner need from it.
//
// Locks are taken in this order: maintenance, the checkpointer's, the log's mutex, a segment's.
class Log final : public PartitionLog, public std::enable_shared_from_this<Log> {
 public:
  explicit Log(LogHome home) : home_(std::move(home)) {}

  Result<Appended> append(std::string_view batch, LeaderEpoch leader_epoch,
                          FirstSequence first_sequence) override;
  Status append_copy(std::string_view batches) override;
  Status truncate_to(Offset offset) override;
  Status restart_at(Offset offset) override;
  Result<ReadResult> read(const ReadRequest& request) override;
  Offset start_offset() const override;
  Offset end_offset() const override;
  Offset durable_offset() const override;
  std::uint64_t size_bytes() const override;
  Status status() const override;
  Offset committed_offset() const override;
  Offset compacted_offset() const override;
  std::uint64_t rewrite_count() const override { return rewrite_count_; }
  std::optional<Offset> first_damaged_offset() const override;
  void set_listener(std::function<void()> listener) override;
  void set_high_watermark(Offset offset) override;
  void set_cleaning_limit(Offset offset) override;
  void set_tombstone_limit(Offset offset) override;
  void reconfigure(std::shared_ptr<const LogConfig> config) override;
  EpochEnd end_of_epoch(LeaderEpoch epoch, GapOwner gap_owner) const override;
  LeaderEpoch epoch_at(Offset offset) const override;
  Result<std::optional<TimedOffset>> offset_for_time(TimestampMs time, Offset limit) override;
  Result<std::optional<TimedOffset>> offset_of_max_timestamp(Offset limit) override;
  Result<Offset> delete_before(Offset offset) override;

  const LogHome& home() const { return home_; }
  bool is_compacted() const;
  Segments segments() const;
  // The first segment with records at or above `offset`, or null.
  std::shared_ptr<Segment> segment_from(Offset offset) const;
  // Takes over the damage that has been met in these segments, and tells the listener.
  void collect_damage(std::span<const std::shared_ptr<Segment>> segments);

  // Held by whoever drops or replaces segments.
  std::unique_lock<std::mutex> lock_maintenance() { return std::unique_lock(maintenance_mutex_); }
  std::unique_lock<std::mutex> try_lock_maintenance() { return {maintenance_mutex_, std::try_to_lock}; }
  // Waits for the calls that began before the store was closed.
  void quiesce();
  // Fails the log for good. On return nothing more is created in its folder.
  void abandon();
  bool is_abandoned() const;

  // Syncing.
  Backlog take_backlog();
  // Advances the durable offset or takes the log offline, as the backlog's status says.
  void finish_sync(const Backlog& backlog);
  void notify();

  // Checkpoints.
  void request_checkpoint();
  // The checkpointer has taken the log off its queue; the next change queues it again.
  void leave_checkpoint_queue();
  // Fails while the log awaits recovery.
  Result<Snapshot> snapshot();
  // Call once the snapshot's point is durable.
  Status finish_checkpoint(const Snapshot& snapshot);

  // Recovery.
  // Ignored if the log has been recovered since it had this incarnation.
  void go_offline(std::uint32_t incarnation, const Failure& cause);
  // For a log whose folder was found at start-up.
  void note_folder();
  // For a log that could not be recovered at start-up.
  void start_offline(const Failure& cause);
  // If the log awaits recovery: the offset from which its records were never reported durable.
  std::optional<Offset> recovery_limit() const;
  // An offline log comes back once the recovered state is checkpointed.
  void restore(RecoveredLog recovered);

  // Cleaning. Hold the maintenance lock. Files go only once a checkpoint has recorded the change.
  // Rolls an old segment and forgets quiet producers first. Nothing if the log is not to be cleaned now.
  std::optional<CleaningView> prepare_cleaning();
  // Fails once the log is unusable, or replication waits for the maintenance lock.
  Status check_cleaning_may_go_on() const;
  // Raises the start offset, and drops the segments below it.
  Status drop_before(Offset offset);
  // Puts a finished swap file in the place of consecutive segments.
  void replace(std::span<const std::shared_ptr<Segment>> old, const SegmentSummary& compacted);
  void set_compaction_progress(const CompactionProgress& progress);

 private:
  enum class Phase : std::uint8_t {
    kOnline,
    kFailed,            // The listener has not been told yet.
    kAwaitingRecovery,  // It has.
    kRestored,          // Recovered in memory, but not yet checkpointed.
    kAbandoned,
  };

  // The maintenance lock, without waiting for a compaction to finish.
  std::unique_lock<std::mutex> interrupt_maintenance();

  // Copying. Returns how many of the batches one write took; none if the segment must first allow gaps.
  Result<std::size_t> copy_some(std::span<const BatchView> batches, TimestampMs now);
  Status allow_gaps();
  Status copy_across_start(BatchView batch, TimestampMs now);

  // Truncation. All these need the maintenance lock.
  Status cut_tail(Offset offset);
  Status settle_files();
  Status flush_up_to(const Segments& segments, Boundary end);
  Status finish_cut(const std::shared_ptr<Segment>& head, const std::shared_ptr<Segment>& uncut);
  Status restart(Offset offset);
  Status remove_folder();
  // For a change that memory has and the disk may lack: a failure takes the log offline.
  Status or_go_offline(Status outcome);

  // All these need the mutex.
  Status status_locked() const;
  Status check_back_pressure() const;
  void record(const BatchHeaderView& batch, TimestampMs now);
  void set_end(Offset offset);
  Status make_room(const BatchHeaderView& batch, TimestampMs now);
  Status roll();
  void track_unsynced(std::uint64_t from, Boundary to);
  void apply_flush_settings(Offset records);
  std::vector<Backlog::Range> unflushed_ranges() const;
  void fail_locked(const Failure& cause);
  void queue_for_sync();
  void queue_for_checkpoint();
  void retire_segments();
  std::shared_ptr<Segment> segment_from_locked(Offset offset) const;

  const LogHome home_;
  std::mutex maintenance_mutex_;
  std::atomic<int> interruptions_ = 0;

  mutable std::mutex mutex_;
  std::shared_ptr<const LogConfig> config_;
  std::shared_ptr<const std::function<void()>> listener_;
  LogState state_;
  Segments segments_;
  // No longer part of the log, but still on the disk.
  Segments dropped_;
  // A recovery point says that this one may have gaps, so they will not be taken for a torn tail.
  std::weak_ptr<Segment> open_to_gaps_;

  Offset end_offset_ = 0;
  Offset durable_offset_ = 0;
  Offset high_watermark_ = kNoLimit;
  Offset cleaning_limit_ = kNoLimit;
  Offset tombstone_limit_ = kNoLimit;
  Offset recovery_limit_ = kNoLimit;

  std::vector<Backlog::Range> unsynced_;
  std::uint64_t unsynced_bytes_ = 0;
  // Under Durability::kOs: the records since a sync was last asked for, and the end that must be synced
  // before anything more counts as durable.
  std::int64_t unflushed_records_ = 0;
  Offset awaited_flush_end_ = 0;
  std::unique_ptr<const Failure> failure_;
  Phase phase_ = Phase::kOnline;
  bool has_folder_ = false;
  bool queued_for_sync_ = false;
  bool queued_for_checkpoint_ = false;
  std::atomic<std::uint64_t> rewrite_count_ = 0;
};

}  // namespace baton::storage
