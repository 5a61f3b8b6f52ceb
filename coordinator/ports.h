#pragma once

#include <baton/types.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/result.h"
#include "base/server/executor.h"

// What the coordinator needs from the broker.
namespace baton::coordinator {

// The largest batch that the coordinator appends. The offsets topic must accept it.
inline constexpr std::size_t kMaxOffsetsBatchBytes = std::size_t{16} << 20U;

struct LogBounds {
  Offset start = 0;
  Offset high_watermark = 0;  // Records below it are committed.
  Offset end = 0;             // The offset that the next record will get.
  bool leads = true;          // False on a follower, where nothing can be loaded.
};

// This node's partitions of __consumer_offsets. Thread-safe.
class OffsetsLog {
 public:
  virtual ~OffsetsLog() = default;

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

struct CatalogTopic {
  TopicId id;
  std::int32_t partition_count = 0;
  bool is_view = false;
};

// For each partition of some topics, the offset after its last committed record; kNoOffset if that is not
// known.
using PartitionEnds = std::map<std::string, std::vector<Offset>>;

// The topics that exist. Thread-safe, and never blocks. Commits of topics that it lacks are deleted, so it
// must be up to date before the coordinator is told to lead anything.
class TopicCatalog {
 public:
  virtual ~TopicCatalog() = default;

  virtual std::optional<CatalogTopic> find(std::string_view name) const = 0;
  // Without the views, which patterns skip.
  virtual std::vector<std::string> names() const = 0;
  // Wherever the partitions are led. `done` may be dropped once the coordinator has stopped.
  virtual void find_ends(std::vector<std::string> topics, Callback<Result<PartitionEnds>> done) const = 0;
};

}  // namespace baton::coordinator
