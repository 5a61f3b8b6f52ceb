#include "tests/queue_simulation/history.h"

#include <deque>

#include "tests/queue_simulation/leader.h"

namespace baton::test::queueing {
namespace {

using coordinator::AcquiredJob;
using coordinator::Verdict;

constexpr Millis kTimeOfFaults = std::chrono::seconds(8);
constexpr int kSecondsToFinish = 600;

class Simulation {
 public:
  Simulation(std::uint64_t seed, Defect defect) : world_(seed), keys_(world_.between(3, 60)) {
    world_.defect = defect;
    world_.policy = {.keeps_key_order = seed % 4 != 0,
                     .delivery_limit = static_cast<std::int16_t>(world_.between(2, 6)),
                     .lock_duration = Millis(world_.between(200, 800)),
                     .backoff = Millis(world_.between(0, 50)),
                     .max_backoff = Millis(200),
                     .max_held = static_cast<std::size_t>(world_.between(5, 100)),
                     .max_waiting = static_cast<std::size_t>(world_.between(20, 2000))};
    elect();
    workers_.resize(static_cast<std::size_t>(world_.between(2, 6)));
    for (std::string& worker : workers_) {
      worker = std::to_string(++workers_started_);
      world_.every(Millis(world_.between(20, 60)), [this, &worker] { poll(worker); });
    }
    world_.every(Millis(100), [this] { disturb(); });
  }

  History run() {
    world_.run_for(kTimeOfFaults);
    world_.has_faults = false;
    for (int second = 0; second < kSecondsToFinish && !leaders_.back().is_done(); ++second)
      world_.run_for(std::chrono::seconds(1));
    History history{referee_.violations(), world_.log.size(), referee_.delivery_count(),
                    referee_.dead_letter_count(), leaders_.size()};
    if (!leaders_.back().is_done()) history.violations.emplace_back("stuck: the queue did not finish");
    return history;
  }

 private:
  void elect() { leaders_.emplace_back(world_, keeper_, referee_, ++epoch_); }

  void disturb() {
    for (int more = world_.has_faults ? world_.between(0, 16) : 0; more > 0; --more) {
      const int luck = world_.between(1, 100);
      const Nature bad = luck == 1 ? Nature::kCrashing : Nature::kFailing;
      world_.log.push_back(
          {static_cast<std::uint64_t>(world_.between(0, keys_)), luck <= 3 ? bad : Nature::kSound});
    }
    if (world_.has_fault(4)) keeper_.crash();
    if (world_.has_fault(3)) leaders_.back().crash();
    if (leaders_.back().is_over() || world_.has_fault(3)) elect();
  }

  // Now and then it is the leader before.
  Leader& find_leader() {
    return leaders_[leaders_.size() - (leaders_.size() > 1 && world_.has_fault(20) ? 2 : 1)];
  }

  void poll(std::string& worker) {
    const auto deliver = [this, &worker, id = worker](const std::vector<AcquiredJob>& jobs) {
      world_.send([this, &worker, id, jobs] {
        for (const AcquiredJob& job : jobs) {
          const Millis handling(world_.has_fault(2) ? world_.between(500, 3000) : world_.between(1, 30));
          world_.after(handling, [this, &worker, id, job] {
            if (worker == id) finish(worker, job.offset);
          });
        }
      });
    };
    world_.send([this, id = worker, deliver] {
      find_leader().poll(id, static_cast<std::size_t>(world_.between(1, 10)), deliver);
    });
  }

  void finish(std::string& worker, Offset offset) {
    const Nature nature = world_.log.at(offset).nature;
    if (nature == Nature::kCrashing || world_.has_fault(1)) return crash(worker);
    Verdict verdict = nature == Nature::kFailing ? Verdict::kRelease : Verdict::kAccept;
    if (world_.has_fault(5)) verdict = world_.has_fault(20) ? Verdict::kReject : Verdict::kRelease;
    if (world_.has_fault(2)) verdict = Verdict::kRenew;
    if (verdict != Verdict::kRenew) referee_.on_given_up(offset, worker);
    if (verdict == Verdict::kAccept) referee_.on_accepted(offset);
    world_.send([this, id = worker, offset, verdict] {
      find_leader().acknowledge(id, {offset, offset, verdict}, [this, offset, verdict] {
        if (verdict == Verdict::kAccept) referee_.on_confirmed(offset);
      });
    });
  }

  // The leader may see the connection close, or else has to wait for the locks.
  void crash(std::string& worker) {
    const std::string id = std::exchange(worker, std::to_string(++workers_started_));
    if (world_.between(0, 1) == 0) return;
    referee_.on_given_up(kNoOffset, id);
    world_.send([this, id] { find_leader().disconnect(id); });
  }

  World world_;
  const int keys_;
  Keeper keeper_{world_};
  Referee referee_{world_};
  std::deque<Leader> leaders_;
  LeaderEpoch epoch_ = 0;
  std::vector<std::string> workers_;  // Their ids, which a crash changes.
  int workers_started_ = 0;
};

}  // namespace

History play(std::uint64_t seed, Defect defect) { return Simulation(seed, defect).run(); }

}  // namespace baton::test::queueing
