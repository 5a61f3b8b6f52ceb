#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "coordinator/classic/classic_member.h"
#include "coordinator/groups/history.h"

namespace baton::coordinator {

// What a classic group's leader has given to each member. Only in a group of consumers do the shares mean
// anything to the coordinator.
class LeaderAssignment {
 public:
  explicit LeaderAssignment(std::vector<MemberAssignment> shares);

  // Call it while the members still have their previous shares.
  void note_moves(const ClassicMembersById& members, const offsets_topic::StoredGroup& group,
                  History& history, const Step& step);
  // Empty for a member that the leader has left out.
  std::string take_share(const std::string& member_id) { return std::move(shares_[member_id]); }

 private:
  std::unordered_map<std::string, std::string> shares_;
};

// Sorted. None unless the group is one of consumers.
std::vector<TopicPartition> partitions_in(const std::string& share, const offsets_topic::StoredGroup& group);

// Whether the member owns a partition that its share lacks, so that a second round must follow.
bool must_give_up_partitions(const ClassicMember& member, const offsets_topic::StoredGroup& group);

}  // namespace baton::coordinator
