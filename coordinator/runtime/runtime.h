#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "coordinator/coordinator.h"
#include "coordinator/runtime/led_partition.h"
#include "coordinator/runtime/materializer.h"
#include "coordinator/runtime/strand.h"

namespace baton::coordinator {

// Which partitions this node leads, how they are loaded, and the work that recurs. Apart from groups(),
// follow() and stop(), use it only on the groups' strand.
class Coordinator::Runtime {
 public:
  Runtime(std::unique_ptr<OffsetStore> store, const Options& options, const Dependencies& dependencies);

  Strand& groups() { return *host_.strand; }
  void follow(PartitionIndex partition);
  void stop();

  void become_leader(PartitionIndex partition, LeaderEpoch epoch);
  void resign(PartitionIndex partition);
  void when_loaded(Callback<Status> done);

  // The partition that serves a group.
  Result<LedPartition*> route(const std::string& group_id);
  Result<GroupSummaries> list_groups(const ListGroupsRequest& request) const;
  void topic_changed(const std::string& name);
  void topic_deleted(const std::string& name, TopicId id);

 private:
  struct Leadership {
    LeaderEpoch epoch = kNoEpoch;
    std::uint64_t load_id = 0;             // Tells a load that is wanted from one that was overtaken.
    std::shared_ptr<LedPartition> loaded;  // Null while loading.
    Instant load_began{};
    bool swept = false;
    std::optional<Failure> load_failure;
  };

  void load(PartitionIndex partition, std::uint64_t load_id);
  void finish_load(PartitionIndex partition, std::uint64_t load_id, Result<Materializer::Records> records);
  void retry_load(PartitionIndex partition, Leadership& leadership, const Failure& why);
  void reload(PartitionIndex partition, const Failure& why);
  void answer_load_waiters();
  static Status check_loaded(PartitionIndex partition, const Leadership& leadership);

  void save_soon(PartitionIndex partition);
  void save();
  void sweep_later();
  Scheduler::TimerId after(Millis delay, Task task);

  const Options options_;
  const Dependencies dependencies_;
  const LedPartition::Host host_;

  std::map<PartitionIndex, Leadership> led_;
  std::uint64_t last_load_id_ = 0;
  std::vector<Callback<Status>> load_waiters_;
  std::set<PartitionIndex> unsaved_;
  bool save_under_way_ = false;
  Scheduler::TimerId sweep_timer_ = Scheduler::TimerId::kNone;
  std::once_flag stopped_;

  std::mutex followed_mutex_;
  std::set<PartitionIndex> followed_;  // Since the last save.

  const std::shared_ptr<Strand> storage_;
  std::optional<Materializer> materializer_;  // Use it only on `storage_`.
};

}  // namespace baton::coordinator
