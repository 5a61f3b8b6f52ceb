#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/server/strand.h"
#include "coordinator/runtime/led_partition.h"
#include "coordinator/runtime/materializer.h"

namespace baton::coordinator {

// Runs one state machine for each partition of an internal topic that this node leads. It loads a machine
// from the log, runs requests on it one at a time, and holds each reply until all that it depends on is
// committed.
//
// Thread-safe. Calls take effect in the order made, and only stop() blocks. Any request can fail with:
//   kNotCoordinator             this node does not lead the partition, or has stopped;
//   kCoordinatorLoadInProgress  the partition is loading, or too many requests are waiting;
//   kCoordinatorNotAvailable    the log failed; a change may or may not have taken effect.
class Runtime {
 public:
  struct Definition {
    std::string topic;
    std::function<std::unique_ptr<StateMachine>()> make_machine;
    Millis sweep_interval;
    // Its topic is made on first use, and so is its store.
    bool is_optional = false;
  };

  // Each must outlive the runtime.
  struct Dependencies {
    StateLog& log;
    Scheduler& threads;   // The machines run on one of them at a time.
    Scheduler& blocking;  // For RocksDB and for reading the log, likewise.
    // For the times that are stored, and for deciding what has expired. If the time is uncertain, the first
    // gives the later estimate and the second the earlier, so that nothing expires early.
    std::function<TimestampMs()> clock;
    std::function<TimestampMs()> expiry_clock;
  };

  enum class Urgency : std::uint8_t {
    kNormal,
    kBrief,      // Too little work to change threads for, so it may run on the caller's.
    kHeartbeat,  // It promises nothing durable, so it is taken even while the log is far behind.
  };

  struct MachineAccess {
    StateMachine& machine;
    Step& step;
  };

  // `folder` is for RocksDB alone. Whatever is missing, stale or damaged there is rebuilt from the log.
  static Result<std::unique_ptr<Runtime>> open(const std::filesystem::path& folder, Definition definition,
                                               const Dependencies& dependencies);
  ~Runtime() { stop(); }

  // Calls `request` with the partition's machine, and carries out the step afterwards.
  void submit(PartitionIndex partition, Urgency urgency, Callback<Result<MachineAccess>> request);
  // These two are for events, which have no reply and are never refused. A partition that is loading misses
  // them, and is swept afterwards to make up for that.
  void notify(PartitionIndex partition, Callback<MachineAccess> event);
  void notify_all(std::function<void(MachineAccess)> event);
  // Shows `request` every machine, if all are loaded.
  void inspect_all(Callback<Result<std::vector<const StateMachine*>>> request);

  // Loads the partition, then serves it. Repeating the current epoch changes nothing.
  void become_leader(PartitionIndex partition, LeaderEpoch epoch);
  // Forgets the partition's machine and fails its waiting requests.
  void resign(PartitionIndex partition);
  // More of a partition that this node follows is committed. RocksDB catches up soon and compaction may
  // advance, so that a later become_leader() reads only the tail. Cheap enough to call at every commit.
  void on_follower_committed(PartitionIndex partition) { save_soon(partition); }
  // Calls back once no partition is loading, or with the first failure to load one. Loading is retried.
  void when_loaded(Callback<Status> done);

  // Fails every waiting request and closes RocksDB; later requests fail at once. Not from one of its own
  // callbacks.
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

  Runtime(Definition definition, std::unique_ptr<StateStore> store, const Dependencies& dependencies);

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

  void save_soon(PartitionIndex partition);

  const Definition definition_;
  const std::function<TimestampMs()> expiry_clock_;

  std::map<PartitionIndex, Leadership> led_;
  std::uint64_t last_load_id_ = 0;
  std::vector<Callback<Status>> load_waiters_;
  std::once_flag stopped_;

  std::mutex unsaved_mutex_;
  std::set<PartitionIndex> unsaved_;

  std::optional<Materializer> materializer_;  // Use it only on `storage_`.
  Strand storage_;
  Strand strand_;
  const LedPartition::Host host_;
};

}  // namespace baton::coordinator
