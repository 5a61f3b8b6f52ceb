#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "storage/segments/segment_list.h"

namespace baton::storage {

// The part of a log that is not yet durable.
struct Backlog {
  struct Range {
    std::shared_ptr<Segment> segment;
    std::uint64_t from = 0;
    Boundary to;
  };

  // Null if the caller keeps the log alive itself.
  std::shared_ptr<SharedLog> log;
  std::uint32_t incarnation = 0;
  Offset end_offset = 0;
  std::vector<Range> ranges;
  // The ranges begin where the durable data ends, so copying them to the journal makes them durable.
  bool may_be_journaled = true;
  // What it adds to StoreContext::unsynced_bytes.
  std::uint64_t bytes = 0;
  // The outcome of making it durable.
  Status status;
};

// A range for each segment whose file is not synced to its end.
std::vector<Backlog::Range> unflushed_ranges(SegmentSpan segments);

// Where a log ends, how much of it is durable, and when it needs a sync. Does no I/O. Not thread-safe.
class DurabilityState {
 public:
  explicit DurabilityState(Durability mode) : trusts_page_cache_(mode == Durability::kOs) {}

  Offset end_offset() const { return end_offset_; }
  Offset durable_offset() const { return durable_offset_; }

  // Moves the end past a batch. If flush.messages or flush.ms calls for a sync, returns how soon.
  std::optional<Millis> add_batch(Offset end_offset, std::int64_t records, const LogConfig& config);
  // Call it after add_batch() for all the batches of one write. Returns whether the write awaits a sync.
  bool add_write(const std::shared_ptr<Segment>& segment, std::uint64_t from, Boundary to);
  // Makes the next batch start the flush.ms timer again.
  void restart_flush_timer() { unflushed_records_ = 0; }
  // The log now ends at `offset`, and all of it is durable.
  void reset(Offset offset);

  // What the next sync has to cover. Pass it to finish_sync() if that succeeds.
  Backlog take_backlog(SegmentSpan segments);
  void finish_sync(const Backlog& backlog);

 private:
  const bool trusts_page_cache_;
  Offset end_offset_ = 0;
  Offset durable_offset_ = 0;
  // Under Durability::kSync: the writes since the last take_backlog().
  std::vector<Backlog::Range> unsynced_;
  std::uint64_t unsynced_bytes_ = 0;
  // Under Durability::kOs: the records since a sync was last requested, and the offset up to which the log
  // must be synced before anything more counts as durable.
  std::int64_t unflushed_records_ = 0;
  Offset awaited_flush_end_ = 0;
};

}  // namespace baton::storage
