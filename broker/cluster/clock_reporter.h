#pragma once

#include "broker/metadata/writer.h"
#include "broker/settings/node_settings.h"
#include "broker/support/cluster_clock.h"

namespace baton::broker {

// Keeps this node's time in the metadata, for the other nodes and for its own next run, and passes theirs on
// to its clock.
class ClockReporter {
 public:
  // Well within the tolerance, so that a node that has just started finds reports which agree with it.
  static constexpr Millis kInterval = ClusterClock::kTolerance / 2;

  // The references must outlive it. It gives the clock what the metadata holds now.
  ClockReporter(const NodeSettings& settings, const Catalog& catalog, MetadataWriter& writer,
                ClusterClock& clock);

  // Call it when the roster or a clock has changed. Thread-safe.
  void hear_others() const;
  // Does nothing until the feature level allows it.
  void report(Callback<Status> done) const;

 private:
  const NodeSettings& settings_;
  const Catalog& catalog_;
  MetadataWriter& writer_;
  ClusterClock& clock_;
};

}  // namespace baton::broker
