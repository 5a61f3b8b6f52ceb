#pragma once

#include <memory>
#include <string>
#include <vector>

#include "broker/partitions/commit_queue.h"
#include "broker/partitions/copies.h"
#include "broker/partitions/replica_health.h"

namespace baton::broker {

// What a partition needs to know of its node. It must outlive the partition's log.
struct ReplicaNode {
  Self self;
  LagLimits lag_limits;
  const Scheduler& clock;
};

struct TopicIdentity {
  std::string name;
  TopicId id;
};

// The part of a partition that outlasts its roles, and on which they work. The partition's mutex guards it.
struct LocalReplica {
  // What the metadata says of a partition that has other replicas.
  struct Assignment {
    PartitionState state;
    Revision revision = kAbsent;
    std::size_t quorum = 1;
  };

  // As in "orders/3".
  std::string name() const { return to_string(TopicPartition{topic->name, index}); }
  Bounds bounds() const;
  CopyProgress progress() const {
    return {log->durable_offset(), log->start_offset(), log->compacted_offset()};
  }

  // Commits as far towards `limit` as the log is durable. Returns whether the high watermark rose.
  bool commit_up_to(Offset limit);
  void set_tombstone_limit(Offset limit);
  // Passes the log's condition on to `health`, and returns the log's status.
  Status observe_log();
  // Passes the outcome of a write on to `health`.
  void note_write(const Status& outcome);
  void notify_watchers() const;

  const ReplicaNode& node;
  const std::shared_ptr<const TopicIdentity> topic;
  const PartitionIndex index;
  const std::shared_ptr<storage::PartitionLog> log;

  std::unique_ptr<const Assignment> assignment{};  // Null unless other nodes hold the partition too.
  ReplicaHealth health{};
  CommitQueue commits{log->committed_offset()};
  storage::DamageList lost{};     // What no replica had at the last try to repair it.
  Offset tombstone_limit = 0;     // Every replica has compacted this far.
  bool is_being_changed = false;  // A thread is writing to the copy or cutting it, without the mutex.
  // A topic that no mirror has counts as promoted.
  MirrorLink::Phase mirror_phase = MirrorLink::Phase::kPromoted;
  std::vector<PartitionWatcher*> watchers{};
};

}  // namespace baton::broker
