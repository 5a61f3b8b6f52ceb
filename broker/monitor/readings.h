#pragma once

#include <vector>

#include "base/server/budget.h"
#include "base/server/metrics.h"
#include "broker/health/assessment.h"
#include "broker/monitor/lag_monitor.h"
#include "broker/partitions/partition_table.h"
#include "broker/queues/requests.h"

namespace baton::broker {

// The node's state as metrics. It looks at every partition, so not for a loop thread.
std::vector<metrics::Reading> take_readings(const NodeSettings& settings, const ClusterHealth& health,
                                            const PartitionTable& partitions, const LagMonitor& lag,
                                            const QueueReports& queues, const Budget& memory);

}  // namespace baton::broker
