#include "broker/health/peer_prober.h"

#include "base/server/log.h"

namespace baton::broker {

void PeerProber::on_roster_changed() {
  strand_.post([this] {
    const auto roster = dependencies_.catalog.roster();
    for (const auto& [node, live] : roster->nodes) {
      if (node != dependencies_.self && !std::exchange(targets_[node].is_watched, true)) probe(node);
    }
  });
}

void PeerProber::probe(NodeId node) {
  const auto roster = dependencies_.catalog.roster();
  if (!roster->is_serving(node)) {
    targets_.erase(node);
    return;
  }
  if (const Run run = roster->member(node)->run; run != targets_[node].run)
    targets_[node] = {.is_watched = true, .run = run};
  auto take_outcome = strand_.bind(std::bind_front(&PeerProber::note_outcome, this, node, strand_.now()));
  // A node of 0.1.0 does not know the call.
  if (roster->member(node)->release.level < kLevelOfRelease02) return take_outcome(Status());
  dependencies_.probe(node, std::move(take_outcome));
}

void PeerProber::note_outcome(NodeId node, Instant asked_at, const Status& outcome) {
  constexpr Millis kUsualPause{1000};
  constexpr Millis kPauseAfterFailure{250};
  Target& target = targets_[node];
  target.was_reached = target.was_reached || outcome;
  target.failing_since = outcome ? std::nullopt : std::optional(target.failing_since.value_or(asked_at));
  // A node that has died is left to its lease. One that has never answered probably has a wrong address.
  const Millis patience =
      target.was_reached ? 2 * dependencies_.session_timeout : dependencies_.session_timeout / 4;

  if (outcome && std::erase(unreachable_, node) > 0) {
    log::info("node {} can be reached again", node);
    dependencies_.publish_unreachable(unreachable_);
  } else if (!outcome && strand_.now() - *target.failing_since >= patience && !has_node(unreachable_, node) &&
             dependencies_.catalog.roster()->is_serving(node)) {
    log::warn("node {} is live but cannot be reached: {}", node, outcome.error().message);
    unreachable_.push_back(node);
    dependencies_.publish_unreachable(unreachable_);
  }
  strand_.post_after(outcome ? kUsualPause : kPauseAfterFailure, [this, node] { probe(node); });
}

}  // namespace baton::broker
