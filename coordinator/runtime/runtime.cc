#include "coordinator/runtime/runtime.h"

#include <utility>

#include "coordinator/runtime/machine_strand.h"

namespace baton::coordinator {

Result<std::unique_ptr<Runtime>> Runtime::open(const std::filesystem::path& folder, Definition definition,
                                               const Dependencies& dependencies) {
  BATON_CHECK(definition.sweep_interval > Millis::zero());
  auto store = std::make_unique<StateStore>(folder);
  if (!definition.is_optional) BATON_TRY(store->open());
  return std::unique_ptr<Runtime>(new Runtime(std::move(definition), std::move(store), dependencies));
}

Runtime::Runtime(Definition definition, std::unique_ptr<StateStore> store, const Dependencies& dependencies)
    : definition_(std::move(definition)),
      saver_(definition_.topic, std::move(store), dependencies.log, dependencies.threads,
             dependencies.blocking),
      strands_(kStrandCount) {
  for (auto& strand : strands_) strand = std::make_unique<MachineStrand>(definition_, dependencies, saver_);
}

Runtime::~Runtime() { stop(); }

MachineStrand& Runtime::strand_of(PartitionIndex partition) {
  return *strands_[static_cast<std::size_t>(partition) % strands_.size()];
}

void Runtime::submit(PartitionIndex partition, Urgency urgency, Callback<Result<MachineAccess>> request) {
  strand_of(partition).submit(partition, urgency, std::move(request));
}

void Runtime::notify(PartitionIndex partition, Callback<MachineAccess> event) {
  strand_of(partition).notify(partition, std::move(event));
}

void Runtime::notify_all(const std::function<void(MachineAccess)>& event) {
  for (const auto& strand : strands_) strand->notify_all(event);
}

void Runtime::inspect_all(Visit visit, Callback<Status> done) {
  ask_in_turn(
      0,
      [visit = std::move(visit)](MachineStrand& strand, Callback<Status> next) {
        strand.inspect_all(visit, std::move(next));
      },
      std::move(done));
}

void Runtime::become_leader(PartitionIndex partition, LeaderEpoch epoch) {
  strand_of(partition).become_leader(partition, epoch);
}

void Runtime::resign(PartitionIndex partition) { strand_of(partition).resign(partition); }

void Runtime::when_loaded(Callback<Status> done) {
  ask_in_turn(0, &MachineStrand::when_loaded, std::move(done));
}

void Runtime::ask_in_turn(std::size_t first, const Question& question, Callback<Status> done) {
  if (first == strands_.size()) return done({});
  question(*strands_[first], [this, first, question, done = std::move(done)](Status outcome) mutable {
    outcome ? ask_in_turn(first + 1, question, std::move(done)) : done(std::move(outcome));
  });
}

void Runtime::stop() {
  std::call_once(stopped_, [this] {
    for (const auto& strand : strands_) strand->stop();
    saver_.stop();
  });
}

}  // namespace baton::coordinator
