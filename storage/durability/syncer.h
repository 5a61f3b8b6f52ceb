#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/server/executor.h"
#include "base/server/fork_join_pool.h"
#include "storage/durability/journal.h"
#include "storage/log/shared_log.h"

namespace baton::storage {

// Makes appends durable in rounds: whatever arrives during one round shares the next. Logs with little to
// sync share one write to the journal; the others sync their own files. Thread-safe.
class Syncer {
 public:
  // Without a `thread`, only sync() does anything. `helpers` share the work of a large round.
  // `request_checkpoint` is called when the journal needs one.
  Syncer(StoreContext& store, Journal& journal, Scheduler* thread, ForkJoinPool& helpers,
         std::function<void()> request_checkpoint);

  void add(std::shared_ptr<SharedLog> log, Millis delay);
  // Runs one round, after any that is under way.
  void sync();

 private:
  void make_durable(std::span<Backlog> backlogs);
  void sync_through_journal(std::span<Backlog* const> backlogs);
  void sync_directly(std::span<Backlog* const> backlogs);
  void finish_syncs(std::span<Backlog* const> backlogs);

  StoreContext& store_;
  Journal& journal_;
  Scheduler* const thread_;
  ForkJoinPool& helpers_;
  const std::function<void()> request_checkpoint_;

  std::mutex round_mutex_;
  std::mutex queue_mutex_;
  std::vector<std::shared_ptr<SharedLog>> queue_;
};

}  // namespace baton::storage
