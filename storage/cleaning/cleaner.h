#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "storage/log/shared_log.h"

// The two cleanup policies. They may run side by side, so that a long compaction cannot let the disk fill up.
namespace baton::storage {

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
  // Retention passes the transactions that damage leaves in doubt, or that damage would never expire.
  Offset retention_limit = 0;
  Offset tombstone_limit = kNoLimit;
  CompactionProgress compaction;
};

// Rolls an old active segment and forgets quiet producers. Nothing if the log cannot be cleaned. Hold the
// maintenance lock from before this call until the cleaning is over.
std::optional<CleaningView> begin_cleaning(SharedLog& log);

// Drops the log's expired segments, and returns whether there were any. The next checkpoint removes their
// files. Also frees the memory and files of idle segments. Skips a log that is busy.
bool apply_retention(SharedLog& log);

// Runs a pass of key compaction on each log that is due for one. Thread-safe.
//
// A pass learns the last offset of each key in the part that is not yet clean, then rewrites the segments
// from the start without the records that those supersede, merging small segments as it goes. It gives up,
// with nothing lost, if it meets damage, the log fails, or replication waits for the maintenance lock.
class Compactor {
 public:
  explicit Compactor(const StoreOptions& options) : options_(options) {}

  void compact(std::span<const std::shared_ptr<SharedLog>> logs);

 private:
  const StoreOptions& options_;
  std::mutex mutex_;
  // Logs whose compaction has failed, and when to try again.
  std::map<LogId, TimestampMs> retry_times_;
};

}  // namespace baton::storage
