#pragma once

#include <optional>

#include "base/server/work_queue.h"
#include "broker/health/assessment.h"
#include "broker/health/node_inspector.h"
#include "broker/health/peer_prober.h"
#include "broker/peers/peers.h"

namespace baton::broker {

// The one source of health, for the status, the probes and the metrics. Thread-safe, and no call blocks.
class HealthMonitor {
 public:
  // The references must outlive it, and the threads must have stopped before it is destroyed.
  HealthMonitor(const NodeInspector::Dependencies& node, Peers& peers,
                std::function<void(std::vector<NodeId>)> publish_unreachable);

  // Asks every serving node, and so takes up to kCallTimeout.
  void assess(Callback<Result<ClusterHealth>> done);

  // These two are as in NodeInspector.
  void inspect(Callback<Result<NodeReport>> done);
  void check_ready(Callback<Status> done);

  void on_roster_changed() { prober_.on_roster_changed(); }

 private:
  void probe(NodeId node, Callback<Status> done);

  const NodeSettings& settings_;
  const Catalog& catalog_;
  Peers& peers_;
  const NodeInspector inspector_;
  PeerProber prober_;
  Status readiness_;  // This and the next belong to the strand.
  Instant readiness_expiry_{};
  Strand strand_;
  WorkQueue queue_{strand_};
};

}  // namespace baton::broker
