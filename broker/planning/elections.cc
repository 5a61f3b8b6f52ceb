#include "broker/planning/elections.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace baton::broker {
namespace {

bool is_electable(const PartitionState& state, const Roster& roster, NodeId node) {
  return roster.is_serving(node) && state.is_in_sync(roster.replica_on(node));
}

// In order of preference. Of a moving partition, those that are staying come first.
std::optional<NodeId> first_holder(const PartitionState& state, const auto& qualifies) {
  for (const std::vector<NodeId>* nodes : {&state.destination(), &state.replicas}) {
    const auto found = std::ranges::find_if(*nodes, qualifies);
    if (found != nodes->end()) return *found;
  }
  return std::nullopt;
}

void elect(PartitionState& state, const Roster& roster, NodeId leader) {
  state.leader = leader;
  state.leader_run = leader == kNoNode ? kNoRun : roster.member(leader)->run;
  ++state.leader_epoch;
}

bool is_candidate(const PartitionState& state, const Roster& roster, NodeId node) {
  return roster.is_serving(node) && !has_node(state.erasing, node);
}

// One that was in sync until it stopped uncleanly under durability=os, which loses nothing unless power
// failed.
std::optional<NodeId> first_that_only_stopped(const PartitionState& state, const Roster& roster) {
  return first_holder(state, [&](NodeId node) {
    const auto entry = std::ranges::find(state.in_sync, node, &Replica::node);
    return is_candidate(state, roster, node) && entry != state.in_sync.end() &&
           entry->incarnation >= roster.member(node)->disk_since;
  });
}

bool has_working_leader(const PartitionState& state, const Roster& roster) {
  return roster.working_leader(state) != kNoNode && state.is_in_sync(roster.replica_on(state.leader));
}

// For when no replica that is known to have every committed record is serving.
std::optional<NodeId> last_resort(const PartitionState& state, const Roster& roster,
                                  const ElectionRules& rules) {
  const bool can_await_better =
      std::ranges::any_of(state.in_sync, [&](const Replica& replica) { return roster.is_intact(replica); });
  if (can_await_better && !rules.allow_unclean) return std::nullopt;
  if (const auto node = first_that_only_stopped(state, roster)) return node;
  if (const std::vector<NodeId> candidates = unclean_candidates(state, roster, rules); !candidates.empty())
    return rules.log_ends != nullptr ? most_complete(candidates, *rules.log_ends) : candidates.front();
  const NodeId sole = state.replicas.front();
  return state.replicas.size() == 1 && is_candidate(state, roster, sole) ? std::optional(sole) : std::nullopt;
}

void choose_leader(PartitionState& state, const Roster& roster, const ElectionRules& rules, bool prefer) {
  const NodeId leader = state.leader;
  const bool works = has_working_leader(state, roster);
  const auto can_lead = [&](NodeId node) { return is_electable(state, roster, node); };
  const auto can_lead_well = [&](NodeId node) { return can_lead(node) && roster.is_reachable(node); };
  if (works && can_lead_well(leader)) {
    const NodeId preferred = state.replicas.front();
    if (prefer && leader != preferred && can_lead(preferred) && roster.is_reached_by_all(preferred))
      elect(state, roster, preferred);
    return;
  }
  if (const auto next = first_holder(state, can_lead_well)) return elect(state, roster, *next);
  // Clients may reach a node that the other nodes cannot, and read from it.
  if (works && roster.is_serving(leader)) return;
  if (const auto next = first_holder(state, can_lead)) return elect(state, roster, *next);
  if (works) return;
  if (const auto next = last_resort(state, roster, rules)) {
    state.in_sync = {roster.replica_on(*next)};
    return elect(state, roster, *next);
  }
  if (leader != kNoNode) elect(state, roster, kNoNode);
}

// A replica that stays may be down, as it could be without the move.
bool can_finish_move(const PartitionState& state, const Roster& roster, const ElectionRules& rules) {
  std::size_t ready = 0;
  for (const NodeId node : state.target) {
    const bool is_ready = is_electable(state, roster, node);
    if (!is_ready && !has_node(state.replicas, node)) return false;
    if (is_ready) ++ready;
  }
  return ready > 0 && ready >= std::min<std::size_t>(rules.min_in_sync_replicas, state.target.size());
}

// The set stays as large as a commit needs, so that it never rests on fewer copies than were promised.
void evict(PartitionState& state, std::size_t quorum, const auto& is_unfit) {
  for (auto replica = state.in_sync.begin();
       replica != state.in_sync.end() && state.in_sync.size() > quorum;) {
    replica =
        replica->node != state.leader && is_unfit(*replica) ? state.in_sync.erase(replica) : replica + 1;
  }
}

}  // namespace

PartitionState next_partition_state(PartitionState state, const Roster& roster, const ElectionRules& rules) {
  const bool has_arrived = can_finish_move(state, roster, rules);
  if (has_arrived) state.finish_move();

  choose_leader(state, roster, rules, rules.return_to_preferred || (has_arrived && rules.prefer_after_move));
  if (state.leader == kNoNode) return state;

  const std::size_t quorum = state.quorum(rules.min_in_sync_replicas);
  evict(state, quorum, [&](const Replica& replica) { return !roster.is_intact(replica); });
  evict(state, quorum, [&](const Replica& replica) { return roster.node(replica.node) == nullptr; });
  evict(state, quorum, [&](const Replica& replica) { return !roster.is_serving(replica.node); });
  return state;
}

Result<PartitionState> elect_preferred(const PartitionState& state, const Roster& roster,
                                       ElectionRules rules) {
  const NodeId preferred = state.replicas.front();
  if (roster.working_leader(state) == preferred)
    return fail(ErrorCode::kElectionNotNeeded, "node {} leads already", preferred);
  rules.return_to_preferred = true;
  PartitionState next = next_partition_state(state, roster, rules);
  if (next.leader == next.replicas.front()) return next;
  return fail(ErrorCode::kPreferredLeaderNotAvailable, "node {} is not serving, or not in sync", preferred);
}

Result<PartitionState> elect_any(const PartitionState& state, const Roster& roster,
                                 const ElectionRules& rules) {
  if (has_working_leader(state, roster))
    return fail(ErrorCode::kElectionNotNeeded, "node {} leads", state.leader);
  PartitionState next = next_partition_state(state, roster, rules);
  if (next.leader != kNoNode) return next;
  return fail(ErrorCode::kEligibleLeadersNotAvailable, "no node with a replica is serving");
}

std::vector<NodeId> unclean_candidates(const PartitionState& state, const Roster& roster,
                                       const ElectionRules& rules) {
  if (!rules.allow_unclean || has_working_leader(state, roster) || first_that_only_stopped(state, roster))
    return {};
  std::vector<NodeId> nodes = state.holders();
  std::erase_if(nodes, [&](NodeId node) { return !is_candidate(state, roster, node); });
  // One that is merely behind has more to offer than one that is known to have lost its disk.
  std::ranges::stable_partition(nodes, [&](NodeId node) {
    const auto entry = std::ranges::find(state.in_sync, node, &Replica::node);
    return entry == state.in_sync.end() || entry->incarnation == kUntrusted;
  });
  return nodes;
}

PartitionState new_partition_state(std::vector<NodeId> replicas, const Roster& roster,
                                   std::int32_t min_in_sync_replicas) {
  PartitionState state{.replicas = std::move(replicas)};
  for (const NodeId node : state.replicas) state.in_sync.push_back(roster.replica_on(node));
  state = next_partition_state(std::move(state), roster, {min_in_sync_replicas});
  state.leader_epoch = 0;
  return state;
}

}  // namespace baton::broker
