#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "storage/log/log_handles.h"

// The two cleanup policies. They may run side by side, so that a long compaction cannot let the disk fill up.
namespace baton::storage {

// Drops the log's expired segments, and returns whether there were any. The next checkpoint removes their
// files. Also rolls an old segment, forgets quiet producers and frees the memory and files of idle segments.
bool apply_retention(CleaningSession log);

// Runs a pass of key compaction on each log that is due for one. Thread-safe.
//
// A pass learns the last offset of each key in the part that is not yet clean, then rewrites the segments
// from the start without the records that those supersede, merging small segments as it goes. It gives up,
// with nothing lost, if it meets damage or CleaningSession::check_may_go_on() fails.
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
