#pragma once

#include <utility>
#include <vector>

#include "base/server/executor.h"
#include "broker/partitions/requests.h"

namespace baton::broker {

// A partition's high watermark, and the appends that wait for it to pass them. Not thread-safe.
class CommitQueue {
 public:
  struct Waiter {
    Offset end_offset = kNoOffset;
    Stored stored;
    Callback<Result<Stored>> done;
  };

  explicit CommitQueue(Offset high_watermark) : high_watermark_(high_watermark) {}

  Offset high_watermark() const { return high_watermark_; }
  // Returns whether the high watermark rose.
  bool advance_to(Offset offset);
  // For a copy that was cut or emptied. No append may be waiting.
  void fit_into(Offset start, Offset end);

  // The append must not be committed yet.
  void add(Waiter waiter);
  // Each gives them in the order of their offsets.
  std::vector<Waiter> take_committed();
  std::vector<Waiter> take_all() { return std::exchange(waiters_, {}); }

 private:
  Offset high_watermark_;
  std::vector<Waiter> waiters_;  // Sorted by end offset.
};

}  // namespace baton::broker
