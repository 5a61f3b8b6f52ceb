#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "base/ids.h"
#include "broker/metadata/catalog.h"
#include "broker/repair/disk_report.h"

namespace baton::broker {

// A report lists at most this many partitions. Its counts cover them all.
inline constexpr std::size_t kMaxListedPartitions = 1000;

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
  Revision revision = kAbsent;  // The rest is no older.
  std::shared_ptr<const Roster> roster;
  std::map<NodeId, NodeLoad> loads;  // Of every member.
  DiskReports disks{};  // Of the serving nodes. assess_health() leaves it to the caller to ask them.

  std::int64_t partitions = 0;
  std::int64_t offline = 0;
  std::int64_t unwritable = 0;  // The offline ones too.
  std::int64_t under_replicated = 0;
  std::int64_t moving = 0;
  // In any of those four counts.
  std::int64_t unsettled = 0;
  std::vector<PartitionHealth> worst;  // Of those, the worst first.
};

// Looks at every partition, so not for a loop thread.
ClusterHealth assess_health(const Catalog& catalog, const SettingMap& topic_defaults);

}  // namespace baton::broker
