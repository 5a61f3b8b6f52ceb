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

  // Asks every serving node, which takes up to kCallTimeout. Calls that come meanwhile share the next round.
  void assess(Callback<Result<ClusterHealth>> done);

  // These two are as in NodeInspector.
  void inspect(Callback<Result<NodeReport>> done);
  void check_ready(Callback<Status> done);

  void on_roster_changed() { prober_.on_roster_changed(); }

 private:
  void begin_round();
  void end_round(NodeReports reports);
  void probe(NodeId node, Callback<Status> done);

  const NodeSettings& settings_;
  const Catalog& catalog_;
  Peers& peers_;
  const NodeInspector inspector_;
  PeerProber prober_;

  // These two belong to `strand_`.
  std::vector<Callback<Result<ClusterHealth>>> this_round_;
  std::vector<Callback<Result<ClusterHealth>>> next_round_;
  Strand strand_;
  WorkQueue inspections_{strand_};

  // Probes must not wait for those.
  Status readiness_;
  Instant readiness_expiry_{};
  Strand readiness_strand_;
  WorkQueue readiness_checks_{readiness_strand_};
};

}  // namespace baton::broker
