#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "broker/metadata/catalog.h"
#include "broker/partitions/partition_table.h"
#include "coordinator/transactions/api.h"

namespace baton::broker {

struct PlacedMarker {
  PartitionRef partition;
  Marker marker;
};

// Writes the markers that end transactions, wherever their partitions are led. The markers that wait for one
// node travel together, whichever transactions they are of. Thread-safe, and no call blocks.
class MarkerWriter {
 public:
  // Whether each marker is committed, in order.
  using Written = std::vector<bool>;

  struct Dependencies {
    NodeId self;
    const Catalog& catalog;
    const PartitionTable& partitions;
    std::function<TimestampMs()> clock;
    // Takes the place of a marker in a partition of the offsets topic.
    std::function<void(PartitionIndex, const Marker&, Callback<Status>)> settle_offsets;
    // Has another node call write_here().
    std::function<void(NodeId, const std::vector<PlacedMarker>&, Callback<Result<Written>>)> send;
  };

  explicit MarkerWriter(Dependencies dependencies) : dependencies_(std::move(dependencies)) {}

  // As coordinator::WriteMarkers. A partition that has been deleted needs no marker.
  void write(const coordinator::Decision& decision, Callback<std::vector<TopicPartition>> done);
  // For partitions that this node leads.
  void write_here(const std::vector<PlacedMarker>& markers, Callback<Written> done) const;
  // See AppendRules::is_forced. The first says whether the second could succeed now.
  Status check_forced(const PlacedMarker& placed) const;
  void force_here(const PlacedMarker& placed, Callback<Status> done) const;

 private:
  struct Waiting {
    PlacedMarker placed;
    Callback<Status> done;
  };

  struct Line {
    std::deque<Waiting> waiting;
    int calls_under_way = 0;
  };

  void write_one(const PlacedMarker& placed, Callback<Status> done) const;
  void append(const PlacedMarker& placed, const storage::AppendRules& rules, Callback<Status> done) const;
  void send_waiting(NodeId node);

  const Dependencies dependencies_;
  std::mutex mutex_;
  std::map<NodeId, Line> lines_;
};

}  // namespace baton::broker
