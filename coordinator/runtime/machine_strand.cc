#include "coordinator/runtime/machine_strand.h"

#include <algorithm>
#include <utility>

#include "base/server/log.h"

namespace baton::coordinator {
namespace {

constexpr Millis kFailedLoadDelay{1000};

// The end of the log is usually committed at once, but can take minutes while replicas are missing.
Millis await_commit_delay(Millis waited) {
  constexpr Millis kShortest{10};
  constexpr Millis kLongest{500};
  constexpr int kShareOfWait = 10;
  return std::clamp(waited / kShareOfWait, kShortest, kLongest);
}

Failure runtime_stopped() { return {ErrorCode::kNotCoordinator, "the coordinator has stopped"}; }

std::unexpected<Failure> refusal(Strand::Admission admission) {
  if (admission == Strand::Admission::kClosed) return std::unexpected(runtime_stopped());
  return fail(ErrorCode::kCoordinatorLoadInProgress, "the coordinator has {} requests queued",
              Strand::kMaxQueuedRequests);
}

}  // namespace

MachineStrand::MachineStrand(const Runtime::Definition& definition, const Runtime::Dependencies& dependencies,
                             StateSaver& saver)
    : definition_(definition),
      expiry_clock_(dependencies.expiry_clock),
      saver_(saver),
      strand_(dependencies.threads),
      host_{.log = dependencies.log,
            .strand = strand_,
            .clock = dependencies.clock,
            .on_commit = std::bind_front(&StateSaver::save_soon, &saver),
            .on_append_failure = std::bind_front(&MachineStrand::reload, this)} {
  sweep_later();
}

void MachineStrand::submit(PartitionIndex partition, Urgency urgency,
                           Callback<Result<MachineAccess>> request) {
  auto serve = [this, partition, urgency, request = std::move(request)](Strand::Admission admission) mutable {
    if (admission != Strand::Admission::kAdmitted) return request(refusal(admission));
    const Result<LedPartition*> loaded = find_loaded(partition);
    if (!loaded) return request(std::unexpected(loaded.error()));
    if (urgency != Urgency::kHeartbeat && (*loaded)->is_backed_up()) {
      return request(fail(ErrorCode::kCoordinatorLoadInProgress, "too many requests are waiting for {}",
                          definition_.topic));
    }
    (*loaded)->run([&](StateMachine& machine, Step& step) { request(MachineAccess{machine, step}); });
  };
  urgency == Urgency::kBrief ? strand_.submit_brief(std::move(serve)) : strand_.submit(std::move(serve));
}

void MachineStrand::notify(PartitionIndex partition, Callback<MachineAccess> event) {
  strand_.post([this, partition, event = std::move(event)]() mutable {
    if (const Result<LedPartition*> loaded = find_loaded(partition))
      (*loaded)->run([&](StateMachine& machine, Step& step) { event({machine, step}); });
  });
}

void MachineStrand::notify_all(std::function<void(MachineAccess)> event) {
  strand_.post([this, event = std::move(event)] {
    for (auto& [partition, leadership] : led_) {
      if (leadership.loaded) {
        leadership.loaded->run([&](StateMachine& machine, Step& step) { event({machine, step}); });
      } else {
        leadership.needs_sweep = true;
      }
    }
  });
}

void MachineStrand::inspect_all(Runtime::Visit visit, Callback<Status> done) {
  auto inspect = [this, visit = std::move(visit)]() -> Status {
    for (const auto& [partition, leadership] : led_) {
      BATON_ASSIGN(const LedPartition* loaded, find_loaded(partition));
      visit(loaded->machine());
    }
    return {};
  };
  strand_.submit([inspect = std::move(inspect), done = std::move(done)](Strand::Admission admission) mutable {
    done(admission == Strand::Admission::kAdmitted ? inspect() : refusal(admission));
  });
}

void MachineStrand::become_leader(PartitionIndex partition, LeaderEpoch epoch) {
  strand_.post([this, partition, epoch] {
    Leadership& leadership = led_[partition];
    if (leadership.load_id != 0 && leadership.epoch == epoch) return;
    if (leadership.loaded)
      leadership.loaded->close({ErrorCode::kNotCoordinator, "the coordinator was elected anew"});
    leadership = {.epoch = epoch, .load_id = ++last_load_id_, .load_began = strand_.now()};
    load(partition, leadership.load_id);
  });
}

void MachineStrand::resign(PartitionIndex partition) {
  strand_.post([this, partition] {
    if (const auto resigned = led_.extract(partition); resigned && resigned.mapped().loaded)
      resigned.mapped().loaded->close({ErrorCode::kNotCoordinator, "this node is no longer the coordinator"});
    answer_load_waiters();
  });
}

void MachineStrand::when_loaded(Callback<Status> done) {
  strand_.submit([this, done = std::move(done)](Strand::Admission admission) mutable {
    if (admission != Strand::Admission::kAdmitted) return done(refusal(admission));
    load_waiters_.push_back(std::move(done));
    answer_load_waiters();
  });
}

void MachineStrand::stop() {
  strand_.close();
  for (auto& [partition, leadership] : std::exchange(led_, {})) {
    if (leadership.loaded) leadership.loaded->close(runtime_stopped());
  }
  for (Callback<Status>& done : std::exchange(load_waiters_, {})) done(std::unexpected(runtime_stopped()));
}

Result<LedPartition*> MachineStrand::find_loaded(PartitionIndex partition) const {
  BATON_CHECK(strand_.is_current());
  const auto found = led_.find(partition);
  if (found == led_.end())
    return fail(ErrorCode::kNotCoordinator, "this node does not lead {}/{}", definition_.topic, partition);
  const Leadership& leadership = found->second;
  if (leadership.loaded) return leadership.loaded.get();
  if (leadership.load_failure) return std::unexpected(*leadership.load_failure);
  return fail(ErrorCode::kCoordinatorLoadInProgress, "{}/{} is loading", definition_.topic, partition);
}

void MachineStrand::load(PartitionIndex partition, std::uint64_t load_id) {
  auto finish = strand_.bind([this, partition, load_id](const Result<Materializer::Records>& records) {
    const auto found = led_.find(partition);
    if (found == led_.end() || found->second.load_id != load_id) return;
    if (const Status loaded = finish_load(partition, found->second, records); !loaded)
      retry_load(partition, found->second, loaded.error());
  });
  saver_.load(partition, std::move(finish));
}

Status MachineStrand::finish_load(PartitionIndex partition, Leadership& leadership,
                                  const Result<Materializer::Records>& records) {
  BATON_CHECK(!leadership.loaded);
  BATON_TRY(records);
  std::unique_ptr<StateMachine> machine = definition_.make_machine();
  for (const StateRecord& record : *records) BATON_TRY(machine->restore(record.key, *record.value));

  leadership.load_failure.reset();
  leadership.loaded = std::make_shared<LedPartition>(host_, partition, leadership.epoch, std::move(machine));
  leadership.loaded->run(std::mem_fn(&StateMachine::resume));
  // Not again after a failed append: on a full disk, sweeping and reloading would take turns for ever.
  if (leadership.needs_sweep) sweep(*leadership.loaded);
  leadership.needs_sweep = false;
  saver_.save_soon(partition);
  answer_load_waiters();
  return {};
}

void MachineStrand::retry_load(PartitionIndex partition, Leadership& leadership, const Failure& why) {
  const bool awaits_commit = why.code == ErrorCode::kCoordinatorLoadInProgress;
  const auto waited = std::chrono::duration_cast<Millis>(strand_.now() - leadership.load_began);
  strand_.post_after(awaits_commit ? await_commit_delay(waited) : kFailedLoadDelay,
                     [this, partition, load_id = leadership.load_id] { load(partition, load_id); });
  if (awaits_commit) return;

  const Failure failure{ErrorCode::kCoordinatorNotAvailable,
                        fmt::format("cannot load {}/{}: {}", definition_.topic, partition, why.message)};
  if (!leadership.load_failure) log::error("{}", failure.message);
  leadership.load_failure = failure;
  answer_load_waiters();
}

void MachineStrand::reload(PartitionIndex partition, const Failure& why) {
  const bool deposed =
      why.code == ErrorCode::kNotLeaderOrFollower || why.code == ErrorCode::kFencedLeaderEpoch;
  const Failure failure{deposed ? ErrorCode::kNotCoordinator : ErrorCode::kCoordinatorNotAvailable,
                        fmt::format("cannot append to {}/{}: {}", definition_.topic, partition, why.message)};
  log::warn("{}; loading it again", failure.message);
  Leadership& leadership = led_.at(partition);
  std::exchange(leadership.loaded, nullptr)->close(failure);
  leadership.load_began = strand_.now();
  load(partition, leadership.load_id);
}

void MachineStrand::answer_load_waiters() {
  if (load_waiters_.empty()) return;
  Status outcome;
  bool loading = false;
  for (const auto& [partition, leadership] : led_) {
    loading = loading || !leadership.loaded;
    if (leadership.load_failure) outcome = std::unexpected(*leadership.load_failure);
  }
  if (loading && outcome) return;
  for (Callback<Status>& done : std::exchange(load_waiters_, {})) done(outcome);
}

void MachineStrand::sweep(LedPartition& partition) const {
  partition.run([this](StateMachine& machine, Step& step) { machine.sweep(expiry_clock_(), step); });
}

void MachineStrand::sweep_later() {
  strand_.post_after(definition_.sweep_interval, [this] {
    for (auto& [partition, leadership] : led_) {
      if (leadership.loaded) sweep(*leadership.loaded);
    }
    sweep_later();
  });
}

}  // namespace baton::coordinator
