// How a Cluster finds out that a node which it is waiting for will never answer.
#include "client/net/cluster.h"
#include "client/net/rpc.h"

namespace baton::client {
namespace {

constexpr Millis kLivenessCheckTimeout = std::chrono::seconds(1);

// A watch checks often for about as long as a lease lasts. An answer that takes longer is mostly just slow.
constexpr Millis kOverdue{500};
constexpr Millis kFrequentInterval{200};
constexpr int kFrequentChecks = 15;
constexpr Millis kUsualInterval = std::chrono::seconds(2);

class NodeWatch : public Work {
 public:
  NodeWatch(Cluster& cluster, Node node, std::function<void(const Failure&)> on_gone)
      : cluster_(cluster), node_(std::move(node)), on_gone_(std::move(on_gone)) {
    check_after(kOverdue);
  }

 private:
  void check_after(Millis delay) {
    step_ = cluster_.loop().after(delay, [this] {
      if (!cluster_.directory().has_alternatives()) return;
      step_ =
          cluster_.refresh_live_nodes(node_.address, [this](const Status& status) { on_checked(status); });
    });
  }

  void on_checked(const Status& status) {
    if (status && !cluster_.directory().is_live(node_)) return finish(on_gone_, gone(node_));
    check_after(++checks_ < kFrequentChecks ? kFrequentInterval : kUsualInterval);
  }

  Cluster& cluster_;
  Node node_;
  std::function<void(const Failure&)> on_gone_;
  int checks_ = 0;
  Pending step_;
};

class WatchedCall : public Work {
 public:
  WatchedCall(Cluster& cluster, const Node& node, const Operation<void>& call, Callback<void> done)
      : done_(std::move(done)),
        call_(call([this](Status status) { end(std::move(status)); })),
        watch_(cluster.watch(node, [this](const Failure& why) { end(std::unexpected(why)); })) {}

 private:
  void end(Status status) {
    call_.cancel();
    watch_.cancel();
    finish(done_, std::move(status));
  }

  Callback<void> done_;
  Pending call_;
  Pending watch_;
};

}  // namespace

Failure gone(const Node& node) {
  return fail(ErrorCode::kNetworkException, "the cluster has lost {}", describe(node)).error();
}

Pending Cluster::refresh_live_nodes(const std::string& except, Callback<void> done) {
  const Node witness = directory_.next_witness(except);
  return transport_.call(witness, rpc::kMetadata, {}, deadline_after(kLivenessCheckTimeout),
                         [this, witness, done = std::move(done)](Result<v1::MetadataResponse> response) {
                           const Status status = outcome_of(response);
                           status ? learn_nodes(*response) : directory_.on_silence(witness);
                           done(status);
                         });
}

Pending Cluster::watch(const Node& node, std::function<void(const Failure&)> on_gone) {
  return Pending(std::make_unique<NodeWatch>(*this, node, std::move(on_gone)));
}

Pending Cluster::watched(const Node& node, const Operation<void>& call, Callback<void> done) {
  if (node.id == kNoNode) return call(std::move(done));
  return Pending(std::make_unique<WatchedCall>(*this, node, call, std::move(done)));
}

}  // namespace baton::client
