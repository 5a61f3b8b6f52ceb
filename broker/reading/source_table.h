#pragma once

#include <map>
#include <memory>
#include <shared_mutex>
#include <string>

#include "base/server/work_queue.h"
#include "broker/partitions/partition_table.h"
#include "broker/views/lane_source.h"

namespace baton::broker {

// Finds the record source behind a name, and the threads on which it may block. Any thread may look up; one
// at a time may change it.
class SourceTable {
 public:
  // The references must outlive it. Scans have threads of their own, so that they delay nobody who reads a
  // stored topic.
  SourceTable(const PartitionTable& partitions, const ViewLimits& limits, WorkQueue& disk, WorkQueue& scans)
      : partitions_(partitions), scan_bytes_(limits.scan_bytes), disk_(disk), scans_(scans), cache_(limits) {}

  Result<std::shared_ptr<const RecordSource>> find(const PartitionRef& partition);
  // Whether the topic's sources scan.
  bool scans(std::string_view topic) const;
  WorkQueue& threads(bool for_scans) const { return for_scans ? scans_ : disk_; }

  std::size_t fetch_scan_bytes() const { return scan_bytes_; }
  ScanBudget fetch_budget() const;
  // For a count or a search by time.
  ScanBudget query_budget() const;

  // These two ignore stored topics. The partition table must have the view's source.
  void update(const TopicPtr& topic);
  void remove(const TopicInfo& topic);

 private:
  struct HostedView {
    TopicPtr info;
    std::shared_ptr<View> view;
  };

  const PartitionTable& partitions_;
  const std::size_t scan_bytes_;
  WorkQueue& disk_;
  WorkQueue& scans_;
  ScanCache cache_;

  mutable std::shared_mutex mutex_;
  std::map<std::string, HostedView, std::less<>> views_;
};

}  // namespace baton::broker
