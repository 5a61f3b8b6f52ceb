#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "coordinator/queues/jobs.h"
#include "tests/queue_simulation/world.h"

namespace baton::test::queueing {

// Hears what workers do and are told, and what reaches the dead-letter topic. It never looks at a leader.
class Referee {
 public:
  explicit Referee(const World& world) : world_(world) {}

  // A leader has sent a job to a worker. It took the lock at the time `acquired`.
  void on_delivered(const coordinator::AcquiredJob& job, const std::string& worker, TimestampMs acquired);
  // The worker no longer wants the job, or with kNoOffset any job.
  void on_given_up(Offset offset, const std::string& worker);
  void on_accepted(Offset offset) { finished_.try_emplace(offset, world_.now()); }
  void on_confirmed(Offset offset) { confirmed_.try_emplace(offset, world_.now()); }
  void on_dead_letter(Offset offset);

  std::size_t delivery_count() const;
  std::size_t dead_letter_count() const { return dead_.size(); }
  // Each begins with its kind, and a colon.
  std::vector<std::string> violations() const;

 private:
  struct Delivery {
    TimestampMs acquired = 0;
    std::int16_t count = 0;
    std::string worker;
  };

  std::vector<std::string_view> judge(Offset offset, std::optional<Offset> earlier_of_key) const;

  const World& world_;
  std::map<Offset, std::vector<Delivery>> deliveries_;
  // Each with the first time.
  std::map<std::pair<Offset, std::string>, TimestampMs> given_up_;
  std::map<Offset, TimestampMs> finished_;
  std::map<Offset, TimestampMs> confirmed_;
  std::set<Offset> dead_;
};

}  // namespace baton::test::queueing
