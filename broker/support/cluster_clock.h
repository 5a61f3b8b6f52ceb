#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

namespace baton::broker {

// The time by which a node stamps records and commits, and decides that they are old enough to delete. One
// wrong wall clock, ahead or behind, makes neither happen early.
//
// It checks the wall clock against the machine's uptime, which shows a leap, and against the other nodes'
// clocks. A clock is kept as its offset from the uptime, which stays the same while that clock is right.
// Thread-safe.
class ClusterClock {
 public:
  // Clocks that differ by no more than this agree.
  static constexpr Millis kTolerance = std::chrono::minutes(1);
  // A leap is believed once it has lasted for as long as it is large, or for this long.
  static constexpr Millis kLongestDoubt = std::chrono::days(1);
  // The same for the time since the last run, which usually did pass. It gives NTP time after a boot.
  static constexpr Millis kLongestDoubtAtStart = std::chrono::minutes(10);

  struct Reading {
    Millis offset() const { return Millis(wall) - uptime; }

    TimestampMs wall = 0;
    Millis uptime{};
  };

  // What another node last reported, as offsets.
  struct Witness {
    Millis sure;  // Of its own_time().
    Millis wall;
    // A node reports before it serves, so only then is the report known to be recent.
    bool is_serving = true;
  };

  ClusterClock();
  explicit ClusterClock(std::function<Reading()> read);

  // Takes the offset of the last own_time() from before this run.
  void resume_from(Millis offset);
  // An old report is early, which only delays deletion. With `are_needed`, nothing expires until there is
  // one.
  void set_witnesses(std::vector<Witness> witnesses, bool are_needed);

  // For stamps. It is the wall clock, unless that is found to be behind. Takes no lock.
  TimestampMs now() const;
  // For deletions: the latest time that has surely come. Logs when that begins and ends to lag the wall
  // clock.
  TimestampMs expiry_time();
  // For the other nodes: what this node alone is sure of.
  TimestampMs own_time();

 private:
  struct Leap {
    Millis offset;
    Millis believed_at;  // An uptime.
    bool is_since_last_run = false;
  };

  // These need the mutex.
  Reading observe();
  Millis own_offset(const Reading& reading) const { return std::min(trusted_, reading.offset()); }
  Millis least_offset_for_stamps() const;
  void report(const std::string& doubt);

  const std::function<Reading()> read_;
  std::atomic<Millis> least_offset_;  // For stamps.

  std::mutex mutex_;
  Millis trusted_;
  std::optional<Leap> leap_;
  std::vector<Witness> witnesses_;
  bool needs_witness_ = false;
  bool is_in_doubt_ = false;
};

}  // namespace baton::broker
