#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/server/executor.h"
#include "storage/durability/journal.h"
#include "storage/log/shared_log.h"
#include "storage/recovery/recovery_file.h"

namespace baton::storage {

// Gives the logs that have changed new recovery points, which frees the journal and lets dropped segments
// go, and brings offline logs back. It has no timer while no log has changed. Thread-safe.
class Checkpointer {
 public:
  Checkpointer(StoreContext& store, Journal& journal, RecoveryFile& file)
      : store_(store), journal_(journal), file_(file) {}

  // Until it has a `thread`, nothing happens by itself. Call it once every log has been loaded: an earlier
  // checkpoint would retire journal entries that have yet to be replayed.
  void start(Scheduler* thread);

  // Includes the log in the next checkpoint, and schedules that.
  void add(std::shared_ptr<SharedLog> log, Millis delay);
  // Starts a checkpoint within `delay`, unless the last one has only just failed.
  void schedule(Millis delay);

  // Has the journal's copies of deleted records erased, by a checkpoint that starts within `delay`.
  void erase_journal(Millis delay);

  // A log that fails does not hold up the others, and stays queued.
  Status checkpoint_all();
  Status checkpoint_one(std::shared_ptr<SharedLog> log);
  // Voids the points and journal entries of a topic whose logs are abandoned and have no sync under way.
  Status forget_topic(const StoredTopic& topic);

 private:
  using Logs = std::vector<std::shared_ptr<SharedLog>>;

  void run_scheduled();
  Status checkpoint_queue();
  Logs take_queue();
  Status recover_offline_logs();
  // Retires `sealed_generation` if every log succeeds.
  Status write_points(const Logs& logs, std::uint64_t sealed_generation);

  StoreContext& store_;
  Journal& journal_;

  // Held throughout checkpoint_all(), and taken before any log's maintenance lock.
  std::mutex pass_mutex_;
  // Held from a snapshot until it is finished, so that points reach the file in order.
  std::mutex file_mutex_;
  RecoveryFile& file_;
  std::multimap<LogId, std::string> start_marks_;  // The paths of those that no point has replaced yet.

  std::mutex queue_mutex_;
  Logs queue_;
  Scheduler* thread_ = nullptr;
  Scheduler::TimerId timer_ = Scheduler::TimerId::kNone;
  Instant deadline_ = Instant::max();
  Instant not_before_{};
};

}  // namespace baton::storage
