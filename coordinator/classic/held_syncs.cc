#include "coordinator/classic/held_syncs.h"

#include <algorithm>

namespace baton::coordinator {
namespace {

// A member that takes longer than this to give up its partitions is not waited for in a sync.
constexpr Millis kLongestSyncHold{1000};

bool causes_second_round(const HeldSyncs::Member& member) {
  return member.is_syncing && member.must_give_up_partitions;
}

// A held member misses the first round's callback, which applications can see. That is worth it only if
// somebody would otherwise hold the second round up until its next heartbeat.
bool would_delay_second_round(const HeldSyncs::Member& member) {
  return !causes_second_round(member) && !member.heartbeats_at_once;
}

}  // namespace

void HeldSyncs::plan(std::span<const Member> members, Instant now, Millis max_hold) {
  const bool may_shorten =
      std::ranges::any_of(members, causes_second_round) && std::ranges::all_of(members, &Member::may_be_held);
  const bool shortens = may_shorten && std::ranges::any_of(members, would_delay_second_round);
  awaited_.clear();
  for (const Member& member : members) {
    const bool is_awaited = may_shorten && !shortens ? member.is_syncing : causes_second_round(member);
    if (is_awaited) awaited_.insert(member.id);
    if (!shortens || is_awaited) {
      end_hold(member.id);
    } else if (member.is_syncing && !is_held(member.id)) {
      holds_.set(member.id, now + std::min({kLongestSyncHold, max_hold, member.session_timeout / 3}));
    }
  }
}

}  // namespace baton::coordinator
