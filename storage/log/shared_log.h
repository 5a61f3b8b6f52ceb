#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "storage/log/durability_state.h"
#include "storage/log/log_health.h"
#include "storage/transactions/aborted_pages.h"

namespace baton::storage {

// The parts of a log that its mutex guards, and the changes that involve several of them.
struct LogCore {
  explicit LogCore(SharedLog& shared);

  // Fails if the log is offline or deleted, or its store is closed.
  Status status() const;
  // Starts a new active segment.
  Status roll();
  // Raises the start offset, and drops the segments below it. Hold the maintenance lock.
  Status drop_before(Offset offset);
  // Recovery will remove the records from `recovery_limit` on.
  void go_offline(const Failure& cause, Offset recovery_limit);
  // For a backlog that could not be made durable. Ignored if the log has been truncated or recovered since.
  void go_offline(const Backlog& failed);
  // Takes over what recovery found. An offline log comes back once that is checkpointed.
  void restore(RecoveredLog recovered);
  // Makes `damage` all that is known of the offsets in `span`, and has the listener told.
  void replace_damage(OffsetSpan span, const DamageList& damage);
  // These do nothing if the log is queued already.
  void request_sync();
  void request_checkpoint();

  SharedLog& owner;
  SegmentList segments;
  DurabilityState durability;
  LogHealth health;
  LogState state;
  // Null until the log is opened.
  std::shared_ptr<const LogConfig> config;
  std::shared_ptr<const std::function<void()>> listener;
  Offset high_watermark = kNoLimit;
  Offset cleaning_limit = kNoLimit;
  Offset tombstone_limit = kNoLimit;
  bool queued_for_sync = false;
  bool queued_for_checkpoint = false;
};

// A lock on a log's mutex, and the only way to reach what it guards.
class LockedCore : public std::unique_lock<std::mutex> {
 public:
  LockedCore(std::mutex& mutex, LogCore& core) : unique_lock(mutex), core_(core) {}

  LogCore& operator*() const {
    BATON_CHECK(owns_lock());
    return core_;
  }
  LogCore* operator->() const { return &**this; }

 private:
  LogCore& core_;
};

// Held by whoever drops or replaces a log's segments, often across I/O. Appends and reads go on meanwhile.
class MaintenanceLock {
 public:
  std::unique_lock<std::mutex> acquire() { return std::unique_lock(mutex_); }
  std::unique_lock<std::mutex> try_acquire() { return {mutex_, std::try_to_lock}; }
  // Like acquire(), but a compaction that holds the lock sees is_interrupted() and gives up.
  std::unique_lock<std::mutex> interrupt();
  bool is_interrupted() const { return interruptions_ > 0; }

 private:
  std::mutex mutex_;
  std::atomic<int> interruptions_ = 0;
};

// One log's state and locks. The broker uses it through a PartitionLog; the syncer, the checkpointer and the
// cleaner use it directly. Thread-safe.
//
// Locks are taken in this order: maintenance, the checkpointer's, the log's mutex, a segment's.
class SharedLog : public std::enable_shared_from_this<SharedLog> {
 public:
  explicit SharedLog(LogHome place)
      : home{std::move(place.store), std::move(place.id),
             [this] {
               const auto core = lock();
               return core->state.epochs.up_to(core->durability.end_offset());
             }},
        core_(*this) {}

  LockedCore lock() { return {mutex_, core_}; }

  // The rest take the mutex themselves.
  Segments segments() { return lock()->segments.all(); }
  Status checkpoint_now() { return home.store->jobs->checkpoint_now(shared_from_this()); }
  // Records the damage that readers have found in these segments, and has the listener told.
  void collect_damage(SegmentSpan segments);
  // For writing a change that has already been made in memory: a failure takes the log offline.
  Status or_go_offline(Status outcome);
  // Waits for the calls that began before the store was closed.
  void quiesce();
  // Fails the log for good. On return nothing more is created in its folder.
  void abandon();

  const LogHome home;
  MaintenanceLock maintenance;
  std::atomic<std::uint64_t> rewrite_count = 0;
  std::atomic<std::uint64_t> reindex_count = 0;
  AbortedPages aborted_pages{*this};

 private:
  std::mutex mutex_;
  LogCore core_;
};

// Make only one for each log.
std::shared_ptr<PartitionLog> make_partition_log(std::shared_ptr<SharedLog> log);

}  // namespace baton::storage
