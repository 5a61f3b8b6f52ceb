#pragma once

#include <string_view>

#include "coordinator/runtime/step.h"

namespace baton::coordinator {

// The state that one partition of an internal topic holds. It does no I/O, reads no clock and calls no
// callback: it changes itself at once, and leaves in the Step what the Runtime must do. If an append then
// fails, the Runtime discards the machine and restores a new one from the log.
class StateMachine {
 public:
  virtual ~StateMachine() = default;

  // Gets the last value of each key that is not deleted, in any order. resume() follows, and should append
  // nothing, so that a partition can be loaded while its log refuses appends.
  virtual Status restore(std::string_view key, std::string_view value) = 0;
  virtual void resume(Step& step) = 0;

  // When expire() next has work, or kNever.
  virtual Instant next_deadline() const = 0;
  virtual void expire(Step& step) = 0;

  // Deletes what is past retention, counting ages up to `expiry_time`. Called after a load, and then at
  // intervals.
  virtual void sweep(TimestampMs expiry_time, Step& step) = 0;

  // Answers every request that the machine has kept waiting. The last call.
  virtual void fail_parked(const Failure& why, Step& step) = 0;
};

}  // namespace baton::coordinator
