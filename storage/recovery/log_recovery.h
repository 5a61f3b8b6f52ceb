#pragma once

#include <span>
#include <vector>

#include "storage/durability/journal.h"
#include "storage/log/store_context.h"
#include "storage/recovery/recovery_file.h"
#include "storage/recovery/recovery_point.h"

namespace baton::storage {

// What the recovery file and the journal say about each log.
class RecoverySources {
 public:
  RecoverySources(RecoveryRecords records, Journal::Entries journal);

  // Every log that either of them mentions; some twice.
  std::vector<LogId> logs() const;
  bool has_point(const LogId& id) const { return records_.points.contains(id); }
  // An empty log's point if the log has none.
  Result<RecoveryPoint> point(const LogId& id) const;
  std::span<const JournalEntry> journal(const LogId& id) const;

 private:
  RecoveryRecords records_;
  Journal::Entries journal_;
};

// Brings a log's folder from its last recovery point to a state that can be served. It finishes interrupted
// cleaning, replays the journal, scans what follows the point and cuts off a torn tail, as well as any
// records at or above `limit`. Bad bytes that are known to have been synced are damage, and stay.
Result<RecoveredLog> recover_log(const LogHome& home, RecoveryPoint point,
                                 std::span<const JournalEntry> journal, Offset limit);

// For use after a clean stop. Adds the segments whose files are gone to the point's damage.
Status note_missing_files(const LogHome& home, RecoveryPoint& point);

// For a log whose recovery point is lost. Scans all of it, and takes only the very end for a torn tail.
// `start_offset` is what an older point said.
Result<RecoveredLog> rebuild_log(const LogHome& home, Offset start_offset,
                                 std::span<const JournalEntry> journal);

}  // namespace baton::storage
