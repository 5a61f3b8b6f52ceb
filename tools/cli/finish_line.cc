#include "tools/cli/finish_line.h"

#include <algorithm>

namespace baton::cli {

void FinishLine::on_assigned(const std::vector<TopicPartition>& added,
                             const std::vector<TopicPartition>& all_partitions) {
  if (!ends_) {
    ends_ = end_.kind == Position::Kind::kLatest
                ? consumer_.end_offsets(all_partitions)
                : resolve(admin_, end_, look_up_ranges(admin_, all_partitions, isolation_));
  }
  unfinished_.insert(added.begin(), added.end());
}

void FinishLine::on_removed(const std::vector<TopicPartition>& removed) {
  for (const TopicPartition& where : removed) unfinished_.erase(where);
}

bool FinishLine::is_reached() {
  if (!ends_) return false;
  // Positions, not records, tell: compaction may have removed a partition's last offsets.
  while (!unfinished_.empty()) {
    const TopicPartition where = *unfinished_.begin();
    if (consumer_.position(where) < end_of(where)) return false;
    unfinished_.erase(where);
  }
  return group_.empty() || has_final_assignment();
}

// 0 for a partition that was added later.
Offset FinishLine::end_of(const TopicPartition& where) const {
  const auto found = ends_->find(where);
  return found == ends_->end() ? 0 : found->second;
}

// Having nothing left to read proves little in the middle of a rebalance: an eager one takes every partition
// away first, and a cooperative one leaves those that move without an owner until its second round.
bool FinishLine::has_final_assignment() const {
  ConsumerGroupDescription group = admin_.describe_consumer_group(group_);
  if (group.state != GroupState::kStable) return false;

  const std::vector<TopicPartition> mine = consumer_.assignment();
  bool has_seen_mine = false;
  std::set<TopicPartition> owned;
  for (MemberDescription& member : group.members) {
    std::ranges::sort(member.assignment);
    has_seen_mine = has_seen_mine || member.assignment == mine;
    owned.insert(member.assignment.begin(), member.assignment.end());
  }
  return has_seen_mine &&
         std::ranges::all_of(*ends_, [&](const auto& end) { return owned.contains(end.first); });
}

}  // namespace baton::cli
