#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "base/ids.h"
#include "broker/health/node_report.h"
#include "broker/metadata/catalog.h"

namespace baton::broker {

struct PartitionHealth {
  TopicPartition where;
  NodeId leader = kNoNode;  // This and `in_sync` are the working ones.
  std::vector<NodeId> replicas;
  std::vector<NodeId> in_sync;
  std::vector<NodeId> target;
  bool writable = false;
};

struct NodeLoad {
  std::int64_t replicas = 0;  // Held, or being made.
  std::int64_t leaders = 0;
};

struct ClusterHealth {
  // Null unless the node was asked, and answered.
  const NodeReport* report_of(NodeId node) const;
  // Whether the node was asked, and did not answer.
  bool is_silent(NodeId node) const;
  bool is_unreachable(NodeId node) const { return is_silent(node) || !roster->is_reachable(node); }

  Revision revision = kAbsent;  // The rest is no older.
  std::shared_ptr<const Roster> roster;
  std::map<NodeId, NodeLoad> loads;  // Of every member that has not left the cluster.
  NodeReports reports{};
  std::vector<Problem> problems{};
  std::int64_t partitions = 0;
  std::int64_t offline = 0;
  std::int64_t unwritable = 0;  // The offline ones too.
  std::int64_t under_replicated = 0;
  std::int64_t moving = 0;
  // In any of those four counts.
  std::int64_t unsettled = 0;
  std::vector<PartitionHealth> worst;  // Of those, the worst first.
};

// Joins what the metadata says with what the nodes have found. It looks at every partition, so it is not for
// a loop thread.
ClusterHealth assess_health(const Catalog& catalog, const SettingMap& topic_defaults, NodeId self,
                            NodeReports reports);

}  // namespace baton::broker
