#include "client/threads/scheduler.h"

namespace baton::client {

JobId Scheduler::add(std::optional<std::string> lane) {
  const JobId id = next_id_++;
  if (!lane || !lanes_.contains(*lane)) ready_.insert(id);
  if (lane) lanes_[*lane].insert(id);
  jobs_.emplace(id, Job{std::move(lane)});
  return id;
}

std::optional<JobId> Scheduler::take(Instant now) {
  while (!postponed_.empty() && postponed_.begin()->first <= now) {
    ready_.insert(postponed_.begin()->second);
    postponed_.erase(postponed_.begin());
  }
  if (ready_.empty()) return std::nullopt;
  return ready_.extract(ready_.begin()).value();
}

void Scheduler::postpone(JobId id, Instant due) {
  jobs_.at(id).due = due;
  postponed_.emplace(due, id);
}

void Scheduler::remove(JobId id) {
  const Job& job = jobs_.at(id);
  ready_.erase(id);
  postponed_.erase({job.due, id});
  if (job.lane) leave_lane(*job.lane, id);
  jobs_.erase(id);
}

std::optional<Instant> Scheduler::next_due() const {
  if (postponed_.empty()) return std::nullopt;
  return postponed_.begin()->first;
}

void Scheduler::leave_lane(const std::string& name, JobId id) {
  std::set<JobId>& lane = lanes_.at(name);
  const bool was_first = *lane.begin() == id;
  lane.erase(id);
  if (lane.empty()) {
    lanes_.erase(name);
  } else if (was_first) {
    ready_.insert(*lane.begin());
  }
}

}  // namespace baton::client
