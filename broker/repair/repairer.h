#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "base/server/failure_log.h"
#include "base/server/strand.h"
#include "broker/partitions/partition.h"
#include "broker/peers/peers.h"

namespace baton::broker {

// Repairs this node's damaged replicas from the other nodes', one at a time, and keeps trying while any
// damage is left. Thread-safe, and no call blocks.
class Repairer {
 public:
  // The references must outlive it. It waits for other nodes on one of `threads`.
  Repairer(Peers& peers, Scheduler& threads) : peers_(peers), strand_(threads) {}

  void note_damage(Partition& partition);
  // The next try gives these offsets up, unless a replica that answers has them.
  void give_up(Partition& partition, storage::OffsetSpan offsets);
  // Of ranges, since the node started.
  std::int64_t repaired_count() const { return repaired_count_; }
  // Ends the repair that is running soon.
  void interrupt() { is_interrupted_ = true; }

 private:
  struct Job {
    storage::DamageList known;
    storage::DamageList expendable;
    Scheduler::TimerId timer = Scheduler::TimerId::kNone;
  };

  // Call it with the mutex held.
  void try_after(Millis delay, Job& job, Partition& partition);
  void try_now(Partition& partition);
  void report(const Partition& partition, const storage::RepairOutcome& outcome,
              const storage::DamageList& lost_before);
  Result<storage::RangeCopy> ask(NodeId node, const Partition& partition, storage::OffsetSpan range);

  Peers& peers_;
  std::atomic<std::int64_t> repaired_count_ = 0;
  std::atomic<bool> is_interrupted_ = false;
  FailureLog failures_{"cannot repair a replica"};  // Belongs to the strand.

  std::mutex mutex_;
  std::map<PartitionId, Job> jobs_;
  Strand strand_;
};

}  // namespace baton::broker
