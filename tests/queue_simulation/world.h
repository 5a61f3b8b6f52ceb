#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "coordinator/queues/policy.h"
#include "tests/support/manual_scheduler.h"

// One partition of one queue, with its leaders, the node that keeps its state and its workers, on a simulated
// clock and network. QueuePartition and QueueStateShard are the real ones.
namespace baton::test::queueing {

// A mistake that the leaders can be told to make, to show that the checks would notice it.
enum class Defect : std::uint8_t {
  kNone,
  kConfirmsBeforeStoring,
  kDeliversBeforeStoring,
  kIgnoresKeys,
  kForgetsLocks,
  kFinishesBeforeTheLetter,
};

// What a job does to every worker that takes it.
enum class Nature : std::uint8_t { kSound, kFailing, kCrashing };

struct LoggedJob {
  std::uint64_t key = 0;  // 0 for none.
  Nature nature = Nature::kSound;
};

class World {
 public:
  explicit World(std::uint64_t seed) : random_(seed) {}

  int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
  // Never once the faults have ended.
  bool has_fault(int percent) { return has_faults && between(1, 100) <= percent; }

  TimestampMs now() const { return scheduler_.wall_time(); }
  void after(Millis delay, Task task) { scheduler_.post_at(scheduler_.now() + delay, std::move(task)); }
  void every(Millis interval, const std::function<void()>& task) {
    after(interval, [this, interval, task] {
      task();
      every(interval, task);
    });
  }

  // A message can be lost, repeated or overtaken.
  void send(const std::function<void()>& arrive) {
    if (has_fault(4)) return;
    after(Millis(has_fault(2) ? between(100, 3000) : between(1, 10)), arrive);
    if (has_fault(2)) after(Millis(between(1, 2000)), arrive);
  }

  void run_for(Millis time) {
    for (const Instant end = scheduler_.now() + time; scheduler_.advance_towards(end);)
      scheduler_.run_ready();
  }

  bool has_faults = true;
  Defect defect = Defect::kNone;
  coordinator::QueuePolicy policy;
  std::vector<LoggedJob> log;

 private:
  std::mt19937_64 random_;
  ManualScheduler scheduler_;
};

}  // namespace baton::test::queueing
