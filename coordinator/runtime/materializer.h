#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "coordinator/runtime/state_log.h"
#include "coordinator/runtime/state_store.h"
#include "coordinator/runtime/step.h"

namespace baton::coordinator {

// Keeps a StateStore equal to the committed part of the log, by reading the log. So the store can never
// hold what was not committed, and one path serves start-up, rebuilding and running.
// Not thread-safe; every call may block.
class Materializer {
 public:
  using Records = std::vector<StateRecord>;

  Materializer(std::string topic, std::unique_ptr<StateStore> store, StateLog& log)
      : topic_(std::move(topic)), store_(std::move(store)), log_(log) {}

  // The last record of every key that is not deleted. Fails with kCoordinatorLoadInProgress while the
  // log's end is not committed, or this node does not lead it yet.
  Result<Records> load(PartitionIndex partition);

  // Stores what has been committed, durably, and lets compaction advance that far.
  Status save(const std::set<PartitionIndex>& partitions);

 private:
  // How far a replay got.
  struct Progress {
    std::optional<Checkpoint> checkpoint;
    bool diverged = false;  // The log does not continue from the checkpoint that it began at.
  };

  // Runs `action`, and again on an empty store if the store failed it.
  Status with_repair(const std::function<Status()>& action);
  // The stored checkpoint, if there is one that the log has confirmed.
  Result<std::optional<Checkpoint>> catch_up(PartitionIndex partition, const LogBounds& bounds);
  Result<Progress> replay(PartitionIndex partition, std::optional<Checkpoint> from, const LogBounds& bounds);

  const std::string topic_;
  std::unique_ptr<StateStore> store_;
  StateLog& log_;
};

}  // namespace baton::coordinator
