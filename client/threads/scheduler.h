#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/clock.h"

namespace baton::client {

using JobId = std::uint64_t;

// Decides which job runs next: the oldest that has no older one in its lane. Running the oldest first keeps
// windows sliding. It reads no clock and is not thread-safe.
class Scheduler {
 public:
  // A job without a lane waits for no other.
  JobId add(std::optional<std::string> lane);
  // The job stays in its lane, and is not given out again unless it is postponed.
  std::optional<JobId> take(Instant now);
  // Gives a taken job out again from `due` on.
  void postpone(JobId id, Instant due);
  // Forgets a job, whether taken or not.
  void remove(JobId id);

  // Whether take() will give something, now or later, without another call in between.
  bool has_work() const { return !ready_.empty() || !postponed_.empty(); }
  // When the first postponed job is due.
  std::optional<Instant> next_due() const;

 private:
  struct Job {
    std::optional<std::string> lane;
    Instant due{};
  };

  void leave_lane(const std::string& name, JobId id);

  JobId next_id_ = 0;
  std::unordered_map<JobId, Job> jobs_;
  // None is empty. Only the first of each is ever ready, postponed or taken.
  std::unordered_map<std::string, std::set<JobId>> lanes_;
  std::set<JobId> ready_;
  std::set<std::pair<Instant, JobId>> postponed_;
};

}  // namespace baton::client
