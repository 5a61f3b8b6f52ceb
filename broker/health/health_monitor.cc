#include "broker/health/health_monitor.h"

#include "baton/peer/health.pb.h"
#include "broker/peers/ask_nodes.h"

namespace baton::broker {

namespace {

template <typename Request>
Request addressed(const Catalog& catalog, NodeId node) {
  Request request;
  request.mutable_to()->set_cluster(std::string(catalog.cluster_id().raw()));
  request.mutable_to()->set_node(node);
  return request;
}

}  // namespace

HealthMonitor::HealthMonitor(const NodeInspector::Dependencies& node, Peers& peers,
                             std::function<void(std::vector<NodeId>)> publish_unreachable)
    : settings_(node.settings),
      catalog_(node.metadata.catalog),
      peers_(peers),
      inspector_(node),
      prober_({.self = settings_.node_id,
               .session_timeout = settings_.cluster.session_timeout,
               .catalog = catalog_,
               .threads = node.metadata.threads,
               .probe = std::bind_front(&HealthMonitor::probe, this),
               .publish_unreachable = std::move(publish_unreachable)}),
      strand_(node.metadata.threads),
      readiness_strand_(node.metadata.threads) {}

void HealthMonitor::assess(Callback<Result<ClusterHealth>> done) {
  strand_.post([this, done = std::move(done)]() mutable {
    if (next_round_.size() >= WorkQueue::kMaxWaiting) return done(WorkQueue::too_busy());
    next_round_.push_back(std::move(done));
    if (this_round_.empty()) begin_round();
  });
}

void HealthMonitor::begin_round() {
  this_round_.swap(next_round_);
  const NodeId self = settings_.node_id;
  const auto roster = catalog_.roster();
  std::vector<NodeId> nodes = self_and_serving(*roster, self);
  std::erase_if(nodes, [&](NodeId node) {
    return node != self && roster->member(node)->release.level < kLevelOfRelease02;
  });
  const auto ask = [&](NodeId node, Callback<Result<NodeReport>> answered) {
    if (node == self) return inspect(std::move(answered));
    peers_.call(node, addressed<peer::InspectRequest>(catalog_, node), Rights::unlimited(),
                [answered = std::move(answered)](NodeReply reply) mutable {
                  if (!reply) return answered(std::unexpected(reply.error()));
                  answered(decode_report(static_cast<const peer::InspectResponse&>(**reply)));
                });
  };
  ask_nodes<NodeReport>(nodes, ask, strand_.bind(std::bind_front(&HealthMonitor::end_round, this)));
}

void HealthMonitor::end_round(NodeReports reports) {
  const ClusterHealth health =
      assess_health(catalog_, settings_.topic_defaults, settings_.node_id, std::move(reports));
  for (auto& done : std::exchange(this_round_, {})) done(health);
  if (!next_round_.empty()) begin_round();
}

void HealthMonitor::inspect(Callback<Result<NodeReport>> done) {
  inspections_.run([this]() -> Result<NodeReport> { return inspector_.inspect(); }, std::move(done));
}

// Anybody may ask, so an answer is used again for ten times as long as it took.
void HealthMonitor::check_ready(Callback<Status> done) {
  const auto check = [this] {
    constexpr int kRestFactor = 10;
    if (const Instant began = steady_now(); began >= readiness_expiry_) {
      readiness_ = inspector_.check_ready();
      readiness_expiry_ = began + ((steady_now() - began) * kRestFactor);
    }
    return readiness_;
  };
  readiness_checks_.run(check, std::move(done));
}

void HealthMonitor::probe(NodeId node, Callback<Status> done) {
  peers_.call(node, addressed<peer::PingRequest>(catalog_, node), Rights::unlimited(),
              [done = std::move(done)](const NodeReply& reply) mutable {
                done(reply ? Status() : std::unexpected(reply.error()));
              });
}

}  // namespace baton::broker
