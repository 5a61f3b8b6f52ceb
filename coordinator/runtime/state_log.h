#pragma once

#include <cstddef>
#include <string>

#include "base/ids.h"
#include "base/result.h"
#include "base/server/executor.h"

namespace baton::coordinator {

// The largest batch that a Runtime appends. Its topic must accept it.
inline constexpr std::size_t kMaxStateBatchBytes = std::size_t{16} << 20U;

struct LogBounds {
  Offset start = 0;
  Offset high_watermark = 0;  // Records below it are committed.
  Offset end = 0;             // The offset that the next record will get.
  bool leads = true;          // False on a follower, where nothing can be loaded.
};

// This node's partitions of one internal topic. Thread-safe.
class StateLog {
 public:
  virtual ~StateLog() = default;

  // Appends one uncompressed record batch, unless this node no longer leads at `epoch`. Before returning it
  // has either given the batch its offsets or called `done` with a failure; it must not wait for a sync.
  // Otherwise `done` runs once the batch is committed (as for acks=all), or can no longer be promised.
  virtual void append(PartitionIndex partition, LeaderEpoch epoch, std::string batch,
                      Callback<Status> done) = 0;

  // Whole committed batches, from the first that ends at or after `from`: about `max_bytes`, but at least
  // one. Empty only if there is none. May block.
  virtual Result<std::string> read(PartitionIndex partition, Offset from, std::size_t max_bytes) = 0;

  virtual Result<LogBounds> bounds(PartitionIndex partition) = 0;

  // Compaction must leave records at and above `limit` alone, and all of them until the first call.
  virtual void set_compaction_limit(PartitionIndex partition, Offset limit) = 0;
};

}  // namespace baton::coordinator
