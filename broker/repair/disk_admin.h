#pragma once

#include <vector>

#include "base/server/work_queue.h"
#include "broker/partitions/partition_table.h"
#include "broker/planning/log_ends.h"
#include "broker/repair/disk_report.h"
#include "broker/repair/repairer.h"

namespace baton::broker {

// What operators and other nodes can ask about damage: of this node, or of all. Thread-safe, and only
// report() takes long.
class DiskAdmin {
 public:
  // The references must outlive it.
  struct Dependencies {
    NodeId self;
    const Catalog& catalog;
    const PartitionTable& partitions;
    storage::LogStore& logs;
    Repairer& repairer;
    Peers& peers;
    WorkQueue& disk;
  };

  explicit DiskAdmin(const Dependencies& dependencies) : dependencies_(dependencies) {}

  // These three concern this node alone. The first looks at every partition, so it is not for a loop thread.
  DiskReport report() const;
  void tend(DiskOrder order, Callback<Result<DiskReport>> done) const;
  void copy_range(PartitionRef partition, storage::OffsetSpan range,
                  Callback<Result<storage::RangeCopy>> done) const;

  // Of any one node. The ends are in the order of `partitions`.
  void find_log_ends(NodeId node, std::vector<PartitionRef> partitions,
                     Callback<Result<std::vector<LogEnd>>> done) const;

  // These concern every serving node.
  void scrub(Callback<Status> done) const;
  // Returns the ranges that are being given up.
  void accept_loss(TopicPartition where, bool force, Callback<Result<std::vector<DamagedRange>>> done) const;

 private:
  void find_log_ends_of_other(NodeId node, const std::vector<PartitionRef>& partitions,
                              Callback<Result<std::vector<LogEnd>>> done) const;
  void tend_all(const DiskOrder& order, Callback<DiskReports> done) const;
  void tend_other(NodeId node, const DiskOrder& order, Callback<Result<DiskReport>> done) const;

  const Dependencies dependencies_;
};

}  // namespace baton::broker
