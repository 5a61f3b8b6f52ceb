#pragma once

#include <baton/types.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <set>

#include "client/threads/progress.h"

namespace baton::client {

// Tracks the records of one partition, which arrive in order and finish in any order. It reaches from the
// lowest unfinished record to the newest, and its progress always fits a commit. Not thread-safe.
class SlidingWindow {
 public:
  // An empty window takes any one record.
  struct Limits {
    std::size_t records;
    std::size_t bytes;
  };

  enum class Admission : std::uint8_t {
    kAdmitted,
    kFinishedEarlier,
    kFull,  // Offer the same record again after a finish().
  };

  // Goes on from `earlier`: records must arrive from its first_to_read() on.
  SlidingWindow(Limits limits, const Progress& earlier);

  // Offsets must ascend. Those that are left out hold no record.
  Admission admit(Offset offset, std::size_t bytes);
  // Says that no more records come below `offset`.
  void skip_to(Offset offset);
  // Once for each admitted record.
  void finish(Offset offset);
  // Withdraws what `earlier` said of the records from `offset` on that have yet to arrive.
  void forget_from(Offset offset);

  Progress progress() const;
  // Nothing from here on is finished.
  Offset finished_end() const { return finished_end_; }

 private:
  struct Slot {
    Offset offset;
    std::size_t bytes;
  };

  bool has_room_for(std::size_t bytes) const;
  std::size_t digits_to_append(Offset offset) const;
  void append_unfinished(Offset offset);
  void erase_unfinished(Offset offset);

  Limits limits_;
  Offset finished_end_;
  // Everything below has been admitted or skipped.
  Offset next_;
  // Those from next_ on were left by an earlier owner, and have yet to arrive.
  std::set<Offset> unfinished_;
  // Of the gaps between unfinished_.
  std::size_t digits_ = 0;
  // The admitted records from the lowest unfinished one on. Finished ones count, since unfinished ones keep
  // the fetches that they came in alive.
  std::deque<Slot> slots_;
  std::size_t bytes_ = 0;
};

}  // namespace baton::client
