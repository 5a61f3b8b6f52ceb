#pragma once

#include "base/server/work_queue.h"
#include "broker/partitions/partition_table.h"
#include "broker/peers/peers.h"

namespace baton::v1 {
class MeasureTopicsRequest;
class MeasureTopicsResponse;
}  // namespace baton::v1

namespace baton::broker {

// Adds up the sizes and the traffic of topics over all nodes. Thread-safe, and no call blocks.
struct TopicMeter {
  // As topics.proto describes it.
  void measure(const v1::MeasureTopicsRequest& request, const Rights& rights,
               Callback<Result<v1::MeasureTopicsResponse>> done) const;

  NodeId self;
  const Catalog& catalog;
  const PartitionTable& partitions;
  Peers& peers;
  WorkQueue& queue;  // A look at every partition takes a while.
};

}  // namespace baton::broker
