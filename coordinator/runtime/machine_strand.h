#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "coordinator/runtime/led_partition.h"
#include "coordinator/runtime/runtime.h"

namespace baton::coordinator {

// The machines of some of a Runtime's partitions, which take turns on one strand. The methods are as in
// Runtime.
class MachineStrand {
 public:
  using MachineAccess = Runtime::MachineAccess;
  using Urgency = Runtime::Urgency;

  // The references must outlive it.
  MachineStrand(const Runtime::Definition& definition, const Runtime::Dependencies& dependencies,
                StateSaver& saver);

  void submit(PartitionIndex partition, Urgency urgency, Callback<Result<MachineAccess>> request);
  void notify(PartitionIndex partition, Callback<MachineAccess> event);
  void notify_all(std::function<void(MachineAccess)> event);
  void inspect_all(Runtime::Visit visit, Callback<Status> done);
  void become_leader(PartitionIndex partition, LeaderEpoch epoch);
  void resign(PartitionIndex partition);
  void when_loaded(Callback<Status> done);
  void stop();

 private:
  struct Leadership {
    LeaderEpoch epoch = kNoEpoch;
    std::uint64_t load_id = 0;             // Tells a load that is wanted from one that was overtaken.
    std::shared_ptr<LedPartition> loaded;  // Null while loading.
    Instant load_began{};
    bool needs_sweep = true;
    std::optional<Failure> load_failure;
  };

  // These run on `strand_`.
  Result<LedPartition*> find_loaded(PartitionIndex partition) const;
  void load(PartitionIndex partition, std::uint64_t load_id);
  Status finish_load(PartitionIndex partition, Leadership& leadership,
                     const Result<Materializer::Records>& records);
  void retry_load(PartitionIndex partition, Leadership& leadership, const Failure& why);
  void reload(PartitionIndex partition, const Failure& why);
  void answer_load_waiters();
  void sweep(LedPartition& partition) const;
  void sweep_later();

  const Runtime::Definition& definition_;
  const std::function<TimestampMs()> expiry_clock_;
  StateSaver& saver_;

  std::map<PartitionIndex, Leadership> led_;
  std::uint64_t last_load_id_ = 0;
  std::vector<Callback<Status>> load_waiters_;

  Strand strand_;
  const LedPartition::Host host_;
};

}  // namespace baton::coordinator
