#include "coordinator/groups/rebalance_metrics.h"

#include "base/server/metrics.h"

namespace baton::coordinator {
namespace {

const metrics::Timer kRebalances("baton_rebalance_duration_seconds",
                                 "Time from a change in a group until every partition was in place.");
const metrics::Timer kHandOffs(
    "baton_hand_off_duration_seconds",
    "Time that a partition waited between two members, for up to 200 in each rebalance.");

}  // namespace

void count_rebalance(const offsets_topic::Record& record) {
  const auto* entry = std::get_if<offsets_topic::RebalanceRecord>(&record);
  if (entry == nullptr || !entry->value || !entry->value->duration) return;
  kRebalances.observe(*entry->value->duration);
  for (const offsets_topic::PartitionMove& move : entry->value->moves) {
    if (!move.from.empty() && !move.to.empty()) kHandOffs.observe(move.waited);
  }
}

}  // namespace baton::coordinator
