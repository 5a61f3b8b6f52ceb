#pragma once

#include <span>

#include "storage/durability/journal.h"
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
  // That of an empty log if there is none.
  Result<RecoveryPoint> point(const LogId& id) const;
  std::span<const JournalEntry> journal(const LogId& id) const;

 private:
  RecoveryRecords records_;
  Journal::Entries journal_;
};

}  // namespace baton::storage
