#pragma once

#include <vector>

#include "base/server/metrics.h"
#include "broker/monitor/lag_monitor.h"
#include "broker/partitions/partition_table.h"
#include "broker/repair/disk_report.h"

namespace baton::broker {

// The node's state as metrics. It looks at every partition, so not for a loop thread.
std::vector<metrics::Reading> take_readings(const NodeSettings& settings, const Catalog& catalog,
                                            const PartitionTable& partitions, const LagMonitor& lag,
                                            const DiskReport& disk);

}  // namespace baton::broker
