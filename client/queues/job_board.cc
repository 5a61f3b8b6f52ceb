#include "client/queues/job_board.h"

#include <algorithm>
#include <utility>

namespace baton::client {
namespace {

// Several nodes can answer one wish. A busy worker keeps the surplus from the others only this long.
constexpr Millis kLongestSurplus{500};
// A lock is renewed once this share of it has passed.
constexpr int kRenewalsPerLock = 3;

}  // namespace

std::vector<Job> JobBoard::end_poll(std::size_t count, bool takes_jobs, Instant now) {
  wanted_ -= count;
  --polls_;
  std::vector<Job> jobs;
  for (; takes_jobs && !arrived_.empty() && jobs.size() < count; arrived_.pop_front()) {
    Arrived& next = arrived_.front();
    // The worker was paused for so long that the job may have gone to another.
    if (now - next.time >= lock_duration) continue;
    const std::shared_ptr<const JobOrigin>& origin = JobOrigin::of(next.job);
    taken_[{origin.get(), next.job.offset()}] = {origin, next.job.delivery_count(), next.time};
    jobs.push_back(std::move(next.job));
  }
  standing_wish_ = jobs.empty() ? count : 0;
  return jobs;
}

void JobBoard::acknowledge(JobAcknowledgement acknowledgement, Instant now) {
  const auto taken = taken_.find({acknowledgement.origin.get(), acknowledgement.offset});
  if (taken != taken_.end() && acknowledgement.type == Type::kRenew) taken->second.locked = now;
  if (taken != taken_.end() && acknowledgement.type != Type::kRenew) taken_.erase(taken);
  add(std::move(acknowledgement), now, /*is_automatic=*/false);
}

void JobBoard::add(JobAcknowledgement acknowledgement, Instant now, bool is_automatic) {
  acknowledgement.number = ++last_number_;
  unsettled_[last_number_] = {now + timeout_, is_automatic};
  unsent_.push_back(std::move(acknowledgement));
}

void JobBoard::stop_taking(Instant now) {
  is_taking_ = false;
  while (!arrived_.empty()) give_back_first(now);
}

void JobBoard::give_back(const Job& job, Instant now) {
  add({JobOrigin::of(job), job.offset(), job.delivery_count(), Type::kUnused}, now, /*is_automatic=*/true);
}

void JobBoard::give_back_first(Instant now) {
  give_back(arrived_.front().job, now);
  arrived_.pop_front();
}

void JobBoard::give_back_from(NodeId node, Instant now) {
  std::erase_if(arrived_, [&](const Arrived& each) {
    const bool is_from_there = JobOrigin::of(each.job)->node == node;
    if (is_from_there) give_back(each.job, now);
    return is_from_there;
  });
}

std::size_t JobBoard::jobs_wanted() const {
  // Topping a poll up would join a job that has to go alone with others.
  if (arrived_.size() >= std::max<std::size_t>(polls_, 1)) return 0;
  const std::size_t wanted = is_taking_ ? std::max(wanted_, standing_wish_) : 0;
  return wanted - std::min(wanted, arrived_.size());
}

void JobBoard::add_job(Job job, Instant now) {
  arrived_.push_back({std::move(job), now});
  standing_wish_ = 0;
  if (!is_taking_) give_back_first(now);
}

bool JobBoard::settle(std::uint64_t number, const Status& outcome) {
  const auto settled = unsettled_.extract(number);
  if (!settled || outcome || settled.mapped().is_automatic) return false;
  if (first_failure_) first_failure_ = outcome;
  return true;
}

int JobBoard::tend(Instant now, std::string_view cause) {
  const Millis renewal = lock_duration / kRenewalsPerLock;
  const Millis longest_idle = taken_.empty() ? renewal : std::min(renewal, kLongestSurplus);
  while (!arrived_.empty() && now - arrived_.front().time >= longest_idle) give_back_first(now);

  if (!renews_locks_)
    std::erase_if(taken_, [&](const auto& job) { return now - job.second.locked > lock_duration; });
  for (auto& [id, job] : taken_) {
    if (!renews_locks_ || now - job.locked < renewal) continue;
    job.locked = now;
    add({job.origin, id.second, job.delivery_count, Type::kRenew}, now, /*is_automatic=*/true);
  }
  int timed_out = 0;
  while (!unsettled_.empty() && unsettled_.begin()->second.deadline <= now) {
    if (settle(unsettled_.begin()->first,
               fail(ErrorCode::kTimedOut, "an acknowledgement was not confirmed: {}", cause)))
      ++timed_out;
  }
  return timed_out;
}

}  // namespace baton::client
