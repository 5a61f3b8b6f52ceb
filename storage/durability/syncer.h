#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "base/server/executor.h"
#include "storage/durability/journal.h"
#include "storage/log/log_handles.h"

namespace baton::storage {

// Makes appends durable in rounds: whatever arrives during one round shares the next. Logs with little to
// sync share one write to the journal; the others sync their own files. Thread-safe.
class Syncer {
 public:
  // Without a `thread`, only sync() does anything. `request_checkpoint` is called when the journal needs one.
  Syncer(StoreContext& store, Journal& journal, Scheduler* thread, std::function<void()> request_checkpoint);

  void add(SyncHandle log, Millis delay);
  // Runs one round, after any that is under way.
  void sync();

 private:
  struct Job {
    SyncHandle log;
    Backlog backlog;
  };
  using Jobs = std::span<Job* const>;

  void make_durable(std::span<Job> jobs);
  void sync_through_journal(Jobs jobs);
  void sync_directly(Jobs jobs);
  static void finish(Jobs jobs);

  StoreContext& store_;
  Journal& journal_;
  Scheduler* const thread_;
  const std::function<void()> request_checkpoint_;

  std::mutex round_mutex_;
  std::mutex queue_mutex_;
  std::vector<SyncHandle> queue_;
};

}  // namespace baton::storage
