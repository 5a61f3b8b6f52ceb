#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "coordinator/runtime/led_partition.h"
#include "coordinator/runtime/state_saver.h"

namespace baton::coordinator {

class MachineStrand;

// Runs one state machine for each partition of an internal topic that this node leads. It loads a machine
// from the log, runs requests on it one at a time, and holds each reply until all that it depends on is
// committed. Machines of different partitions may run at the same time.
//
// Thread-safe. Calls for one partition take effect in the order made, and only stop() blocks. Any request can
// fail with:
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
    Scheduler& threads;   // For the machines.
    Scheduler& blocking;  // For RocksDB and for reading the log, on one of them at a time.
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

  using Visit = std::function<void(const StateMachine&)>;

  // `folder` is for RocksDB alone. Whatever is missing, stale or damaged there is rebuilt from the log.
  static Result<std::unique_ptr<Runtime>> open(const std::filesystem::path& folder, Definition definition,
                                               const Dependencies& dependencies);
  ~Runtime();

  // Calls `request` with the partition's machine, and carries out the step afterwards.
  void submit(PartitionIndex partition, Urgency urgency, Callback<Result<MachineAccess>> request);
  // These two are for events, which have no reply and are never refused. A partition that is loading misses
  // them, and is swept afterwards to make up for that.
  void notify(PartitionIndex partition, Callback<MachineAccess> event);
  void notify_all(const std::function<void(MachineAccess)>& event);
  // Gives what `describe` makes of each machine, if all are loaded.
  template <typename Description>
  void describe_all(std::function<Description(const StateMachine&)> describe,
                    Callback<Result<std::vector<Description>>> done) {
    const auto all = std::make_shared<std::vector<Description>>();
    inspect_all([all, describe = std::move(describe)](
                    const StateMachine& machine) { all->push_back(describe(machine)); },
                [all, done = std::move(done)](const Status& outcome) mutable {
                  if (!is_refused(outcome, done)) done(std::move(*all));
                });
  }

  // Loads the partition, then serves it. Repeating the current epoch changes nothing.
  void become_leader(PartitionIndex partition, LeaderEpoch epoch);
  // Forgets the partition's machine and fails its waiting requests.
  void resign(PartitionIndex partition);
  // More of a partition that this node follows is committed. RocksDB catches up soon and compaction may
  // advance, so that a later become_leader() reads only the tail. Cheap enough to call at every commit.
  void on_follower_committed(PartitionIndex partition) { saver_.save_soon(partition); }
  // Calls back once no partition is loading, or with the first failure to load one. Loading is retried.
  void when_loaded(Callback<Status> done);

  // Fails every waiting request and closes RocksDB; later requests fail at once. Not from one of its own
  // callbacks.
  void stop();

 private:
  using Question = std::function<void(MachineStrand&, Callback<Status>)>;

  // At most this many machines run at once.
  static constexpr std::size_t kStrandCount = 16;

  Runtime(Definition definition, std::unique_ptr<StateStore> store, const Dependencies& dependencies);

  MachineStrand& strand_of(PartitionIndex partition);
  // Shows `visit` one machine at a time.
  void inspect_all(Visit visit, Callback<Status> done);
  // Asks the strands from `first` on, one after another, until one fails.
  void ask_in_turn(std::size_t first, const Question& question, Callback<Status> done);

  const Definition definition_;
  StateSaver saver_;
  std::vector<std::unique_ptr<MachineStrand>> strands_;
  std::once_flag stopped_;
};

}  // namespace baton::coordinator
