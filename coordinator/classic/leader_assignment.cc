#include "coordinator/classic/leader_assignment.h"

#include <algorithm>
#include <iterator>

#include "proto/consumer_protocol.h"

namespace baton::coordinator {

LeaderAssignment::LeaderAssignment(std::vector<MemberAssignment> shares) {
  for (MemberAssignment& share : shares) shares_[std::move(share.member_id)] = std::move(share.assignment);
}

// The history needs each partition's departure before its arrival.
void LeaderAssignment::note_moves(const ClassicMembersById& members, const offsets_topic::StoredGroup& group,
                                  History& history, const Step& step) {
  for (const bool arriving : {false, true}) {
    for (const auto& [id, member] : members) {
      if (member.stored.assignment == shares_[id]) continue;
      std::vector<TopicPartition> before = partitions_in(member.stored.assignment, group);
      std::vector<TopicPartition> after = partitions_in(shares_[id], group);
      if (arriving) before.swap(after);
      std::vector<TopicPartition> changed;
      std::ranges::set_difference(before, after, std::back_inserter(changed));
      for (const TopicPartition& where : changed)
        arriving ? history.note_arrival(where, id, step) : history.note_departure(where, id, std::nullopt);
    }
  }
}

std::vector<TopicPartition> partitions_in(const std::string& share, const offsets_topic::StoredGroup& group) {
  if (group.protocol_type != kConsumerProtocolType) return {};
  std::vector<TopicPartition> partitions =
      flatten(decode_assignment(share).value_or(ConsumerAssignment{}).partitions);
  std::ranges::sort(partitions);
  return partitions;
}

bool must_give_up_partitions(const ClassicMember& member, const offsets_topic::StoredGroup& group) {
  const std::vector<TopicPartition> given = partitions_in(member.stored.assignment, group);
  const auto subscription = decode_subscription(member.metadata_for(group.protocol_name));
  return subscription && std::ranges::any_of(flatten(subscription->owned), [&](const TopicPartition& where) {
           return !std::ranges::binary_search(given, where);
         });
}

}  // namespace baton::coordinator
