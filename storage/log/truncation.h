#pragma once

#include <mutex>

#include "storage/log/shared_log.h"

namespace baton::storage {

// Removes records from the end of a log. It interrupts any compaction, and holds the maintenance lock for as
// long as it lives. No append may run meanwhile.
class Truncation {
 public:
  explicit Truncation(SharedLog& log) : log_(log), maintenance_(log.maintenance.interrupt()) {}

  // Durably removes the batches that end after `offset`. It syncs what stays, then writes a recovery point
  // whose new incarnation voids the journal's entries, and only then cuts and removes files. So a crash on
  // the way leaves the old log, at least up to the cut.
  Status cut_tail(Offset offset);
  // See PartitionLog::restart_at().
  Status restart(Offset offset);

 private:
  Status settle_files();
  Status flush_up_to(SegmentSpan segments, Boundary end);

  SharedLog& log_;
  const std::unique_lock<std::mutex> maintenance_;
};

}  // namespace baton::storage
