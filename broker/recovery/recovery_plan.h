#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "broker/recovery/folder_state.h"

namespace baton::broker {

// The metadata to rebuild etcd with.
struct RecoveryPlan {
  ClusterRecord cluster;        // As the newest folder has it.
  Revision revision = kAbsent;  // Of that folder's copy.
  std::vector<Entry> entries;   // All but the cluster's own key, sorted.
  std::int64_t topic_count = 0;
  // Partitions of which no in-sync replica is among the folders, so that committed records may be missing.
  std::vector<TopicPartition> incomplete;
};

// Takes the newest copy of the metadata, and decides from the logs which replicas may lead. It fails unless
// the folders are of one cluster, and every node that holds a replica has a folder or is among `lost_nodes`.
// It is a pure function.
Result<RecoveryPlan> plan_recovery(std::span<const FolderState> folders,
                                   const std::vector<NodeId>& lost_nodes);

}  // namespace baton::broker
