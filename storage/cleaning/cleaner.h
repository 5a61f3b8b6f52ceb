#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "storage/durability/checkpointer.h"
#include "storage/log/log_handles.h"

namespace baton::storage {

// Applies each log's cleanup policy. Thread-safe; retention and compaction may run side by side, so that a
// long compaction cannot let the disk fill up.
class Cleaner {
 public:
  using Logs = std::span<const std::shared_ptr<SharedLog>>;

  Cleaner(StoreContext& store, Checkpointer& checkpointer) : store_(store), checkpointer_(checkpointer) {}

  // Also rolls old segments, forgets quiet producers and releases the memory and files of idle segments.
  void apply_retention(Logs logs);
  void compact(Logs logs);

 private:
  StoreContext& store_;
  Checkpointer& checkpointer_;

  std::mutex compaction_mutex_;
  // Logs whose compaction has failed, and when to try again.
  std::map<LogId, TimestampMs> retry_times_;
};

}  // namespace baton::storage
