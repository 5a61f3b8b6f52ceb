#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/server/strand.h"
#include "coordinator/runtime/materializer.h"

namespace baton::coordinator {

// Runs one internal topic's Materializer on threads that may block. Thread-safe, and only stop() blocks.
class StateSaver {
 public:
  StateSaver(std::string topic, std::unique_ptr<StateStore> store, StateLog& log, Scheduler& timers,
             Scheduler& blocking);

  void load(PartitionIndex partition, Callback<Result<Materializer::Records>> done);
  // Cheap enough to call at every commit.
  void save_soon(PartitionIndex partition);
  // Closes RocksDB, and drops what waits.
  void stop();

 private:
  void save();

  const std::string topic_;
  Scheduler& timers_;
  std::mutex mutex_;
  std::set<PartitionIndex> unsaved_;
  std::optional<Materializer> materializer_;
  Strand strand_;
};

}  // namespace baton::coordinator
