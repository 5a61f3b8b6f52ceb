#pragma once

#include <atomic>

#include "base/server/failure_log.h"
#include "broker/cluster/clock_reporter.h"
#include "broker/cluster/upgrader.h"

namespace baton::broker {

// Keeps this node's release and time current in the metadata. Neither is needed to serve, so a failure only
// waits for the next round. Thread-safe, and no call blocks.
class Upkeep {
 public:
  // The references must outlive it.
  Upkeep(const NodeSettings& settings, const MetadataAccess& metadata, storage::LogStore& logs,
         ClusterClock& clock);

  // Calls back after the first round. Others follow at intervals.
  void start(Callback<Status> done);
  void on_applied(const Catalog::Summary& summary);

 private:
  void run_round(Callback<Status> done);
  void run_round_later();

  MetadataWriter writer_;
  Upgrader upgrader_;
  ClockReporter clock_reporter_;
  std::atomic<bool> is_round_due_ = false;
  FailureLog failures_{"cannot update this node's records in the metadata"};
};

}  // namespace baton::broker
