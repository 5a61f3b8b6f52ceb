#include "broker/partitions/replica_health.h"

#include <algorithm>
#include <utility>

namespace baton::broker {
namespace {

// Marks a node's copy as one that cannot be trusted. The controller then takes it out of the in-sync set.
PartitionState with_void_copy(PartitionState state, NodeId node) {
  for (Replica& replica : state.in_sync) {
    if (replica.node == node) replica.incarnation = kUntrusted;
  }
  // The new epoch makes the leader forget what has been acknowledged.
  ++state.leader_epoch;
  if (state.leader == node) state.leader_run = kNoRun;
  return state;
}

}  // namespace

void ReplicaHealth::note_standing(const Standing& standing) {
  if (standing.epoch != standing_.epoch) epoch_ = {};
  if (!standing.is_in_sync) is_shortened_ = false;
  standing_ = standing;
}

void ReplicaHealth::note_log(const LogCondition& log) {
  if (!is_offline_ && !log.is_online) durable_before_failure_ = log.durable;
  if (is_offline_ && log.is_online && standing_.is_replicated && log.end < durable_before_failure_)
    is_shortened_ = true;
  is_offline_ = !log.is_online;
  has_damaged_tail_ = log.has_damaged_tail;
}

void ReplicaHealth::note_role_change() {
  if (standing_.is_replicated && is_offline_) epoch_.log_failed = true;
}

bool ReplicaHealth::note_refused_write(Instant now) {
  last_write_refused_ = true;
  if (epoch_.is_unwritable) return false;
  if (standing_.is_chosen_to_lead) {
    if (now < may_step_down_at_) return false;
    may_step_down_at_ = now + kStepDownInterval;
  }
  epoch_.is_unwritable = true;
  return holds_up_writes();
}

bool ReplicaHealth::has_proposal() const {
  return epoch_.distrusts_leader || must_leave_in_sync_set() || holds_up_writes() || holds_up_reads() ||
         wants_new_epoch();
}

std::optional<PartitionState> ReplicaHealth::propose(const Replica& self, const PartitionState& state,
                                                     const Roster& roster, bool is_isolated) const {
  BATON_CHECK(state.leader_epoch == standing_.epoch);
  if (epoch_.distrusts_leader && state.is_in_sync(self)) return with_void_copy(state, state.leader);
  if (should_step_down(self.node, state, roster, is_isolated)) return with_void_copy(state, self.node);
  if (!wants_new_epoch()) return std::nullopt;
  PartitionState next = state;
  next.leader_run = kNoRun;
  return next;
}

bool ReplicaHealth::must_leave_in_sync_set() const {
  return standing_.is_replicated && standing_.is_in_sync && (is_offline_ || is_unsound());
}

bool ReplicaHealth::holds_up_writes() const {
  return standing_.is_replicated && standing_.is_in_sync && last_write_refused_ && epoch_.is_unwritable;
}

bool ReplicaHealth::wants_new_epoch() const {
  return standing_.is_chosen_to_lead && epoch_.log_failed && !is_offline_;
}

// Only if others could carry on without this copy.
bool ReplicaHealth::should_step_down(NodeId self, const PartitionState& state, const Roster& roster,
                                     bool is_isolated) const {
  const auto is_serving_peer = [&](NodeId node) { return node != self && roster.is_serving(node); };
  const auto can_take_writes = [&](const Replica& replica) {
    return roster.is_intact(replica) && is_serving_peer(replica.node);
  };
  const auto is_quorum = [this](auto count) { return std::cmp_greater_equal(count, standing_.quorum); };
  if ((holds_up_writes() || holds_up_reads()) &&
      is_quorum(std::ranges::count_if(state.in_sync, can_take_writes)))
    return true;

  const bool has_successor = std::ranges::any_of(state.in_sync, [&](const Replica& replica) {
    // A sound copy on a node that is down is better than an unsound one here.
    return replica.node != self && roster.is_intact(replica) &&
           (is_unsound() || is_serving_peer(replica.node));
  });
  if (must_leave_in_sync_set()) return has_successor;
  return has_successor && is_isolated && is_quorum(std::ranges::count_if(state.replicas, is_serving_peer));
}

}  // namespace baton::broker
