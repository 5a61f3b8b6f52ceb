#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "base/server/failure_log.h"
#include "base/server/strand.h"
#include "storage/log/shared_log.h"

namespace baton::storage {

// Reads every log from the disk in turn, at a limited rate, so that damage is found while other replicas
// still have the records. It saves its position, and resumes there after a restart. Thread-safe.
class Scrubber {
 public:
  struct Logs {
    // The first log whose id is above `id`, or else equal to it if `or_equal` is set. Null if there is none.
    std::function<std::shared_ptr<SharedLog>(const LogId& id, bool or_equal)> next;
    std::function<std::uint64_t()> total_bytes;
  };

  Scrubber(StoreContext& store, Logs logs) : store_(store), logs_(std::move(logs)) {}

  // Loads the saved position. Without `threads`, nothing happens until step() is called.
  void start(Scheduler* threads);
  // Begins a pass from the first log, at the higher rate.
  void begin_pass();
  // Begins a pass if one is due, and checks some bytes. Returns the time until the next step. Blocks, and
  // calls must not overlap.
  Millis step();
  ScrubStatus status() const;
  // Saves the position, once no step can be running.
  void stop();

 private:
  // What the file holds.
  struct Position {
    ScrubStatus status{};
    TimestampMs began = kNoTimestamp;
    bool is_requested = false;
    LogId log{};
    Offset offset = 0;
  };

  void step_after(Millis delay);
  bool is_due(const Position& position) const;
  // Returns what that counts as, in bytes read.
  std::uint64_t check_next(Position& position, std::uint64_t step_bytes);
  double bytes_per_ms(const Position& position) const;
  void save(const Position& position);

  StoreContext& store_;
  const Logs logs_;

  mutable std::mutex mutex_;
  Position position_;
  bool is_pass_requested_ = false;

  // These belong to the steps.
  std::optional<Offset> log_end_;  // When the pass reached the log, so that appends cannot keep it there.
  TimestampMs saved_at_ = 0;
  FailureLog failures_{"cannot scrub"};
  Scheduler::TimerId timer_ = Scheduler::TimerId::kNone;
  std::optional<Strand> strand_;
};

}  // namespace baton::storage
