// The members of an incremental group that ask for their assignment with each heartbeat: Kafka's KIP-848.
#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "coordinator/incremental/incremental_group.h"

namespace baton::coordinator {
namespace {

using PartitionSet = std::set<std::pair<TopicId, PartitionIndex>>;

PartitionSet as_set(const std::vector<PartitionsOfTopic>& topics) {
  PartitionSet partitions;
  for (const PartitionsOfTopic& topic : topics) {
    for (const PartitionIndex index : topic.partitions) partitions.emplace(topic.topic_id, index);
  }
  return partitions;
}

bool is_among(const PartitionSet& partitions, const GroupPartition& partition) {
  return partitions.contains({partition.grant.topic_id, partition.where.partition});
}

std::vector<PartitionsOfTopic> assignment_of(const Participant& member) {
  std::vector<PartitionsOfTopic> topics;
  for (const GroupPartition* partition : member.owned) {
    if (partition->grant.revoked) continue;
    if (topics.empty() || topics.back().topic_id != partition->grant.topic_id)
      topics.push_back({partition->grant.topic_id});
    topics.back().partitions.push_back(partition->where.partition);
  }
  return topics;
}

// The epoch before is good if the response that raised it was lost, and the member claims nothing that it
// lacks.
bool has_good_epoch(const Participant& member, const ConsumerHeartbeatRequest& request) {
  if (request.epoch == member.stored.epoch) return true;
  if (request.epoch != member.stored.previous_epoch || !request.owned) return false;
  const PartitionSet claimed = as_set(*request.owned);
  return std::cmp_equal(
      std::ranges::count_if(member.owned,
                            [&](const GroupPartition* partition) { return is_among(claimed, *partition); }),
      claimed.size());
}

}  // namespace

Result<ConsumerHeartbeatReply> IncrementalGroup::consumer_heartbeat(ConsumerHeartbeatRequest request,
                                                                    Step& step) {
  const bool is_full =
      request.epoch == kJoiningEpoch ||
      (request.rebalance_timeout && (request.requested.topics || request.requested.pattern) && request.owned);
  BATON_ASSIGN(Participant* const member, find_or_admit(request, step));
  ConsumerHeartbeatReply reply{.member_id = member->id, .epoch = request.epoch};
  if (request.epoch < kJoiningEpoch) {
    part(*member, request.epoch == kParkingEpoch ? Parting::kPark : Parting::kLeave, "", step);
    conclude(step);
    return reply;
  }

  heard_from(*member, step);
  if (request.requested != RequestedSubscription{} || request.rebalance_timeout) {
    Stored stored = with_requested(member->stored, std::move(request.requested));
    stored.profile.rebalance_timeout = request.rebalance_timeout.value_or(stored.profile.rebalance_timeout);
    revise(*member, std::move(stored), step);
  }
  const bool missed_response = request.epoch != member->stored.epoch;
  if (request.owned && member->releasing_count > 0) {
    const PartitionSet owned = as_set(*request.owned);
    for (GroupPartition* partition : GroupPartitions(member->owned)) {
      if (partition->grant.revoked && !is_among(owned, *partition)) vacate(*partition, step);
    }
  }
  conclude(step);

  if (member->has_news || is_full || missed_response) {
    tell(*member, step);
    if (missed_response && request.epoch != kJoiningEpoch) member->stored.previous_epoch = request.epoch;
    reply.assignment = assignment_of(*member);
    conclude(step);
  }
  const bool is_waiting =
      (plan_by_ != kNever && member->owned.empty()) ||
      (!stored_.paused && std::ranges::any_of(member->targeted, [&](const GroupPartition* partition) {
        return partition->owner != member || partition->grant.revoked;
      }));
  reply.epoch = member->stored.epoch;
  reply.interval = std::min(host_.options.heartbeat_interval,
                            is_waiting ? host_.options.waiting_heartbeat_interval : Millis::max());
  return reply;
}

Result<Participant*> IncrementalGroup::find_or_admit(ConsumerHeartbeatRequest& request, Step& step) {
  if (request.epoch == kJoiningEpoch && !members_.contains(request.member_id)) {
    const Stored stored{.kind = Kind::kHeartbeat,
                        .profile = {request.instance_id, request.client_id, request.client_host,
                                    host_.options.heartbeat_session_timeout, *request.rebalance_timeout}};
    return admit(request.member_id, with_requested(stored, std::exchange(request.requested, {})), step);
  }
  BATON_ASSIGN(Participant* const member, identify(request.member_id, request.instance_id));
  if (member->stored.kind != Kind::kHeartbeat) {
    return fail(ErrorCode::kUnknownMemberId, "member {} joined by another protocol", quote(member->id));
  }
  if (request.epoch == kJoiningEpoch) {
    // It has given everything up. What it gets again has a new epoch, which fences its earlier commits.
    note_cause(fmt::format("member {} joined again", quote(member->id)), step);
    while (!member->owned.empty()) vacate(**member->owned.begin(), step);
    member->stored.parked = false;
    member->stored.epoch = kJoiningEpoch;
  } else if (request.epoch > kJoiningEpoch && (member->stored.parked || !has_good_epoch(*member, request))) {
    return fail(ErrorCode::kFencedMemberEpoch, "member {} is in epoch {}, not {}", quote(member->id),
                member->stored.epoch, request.epoch);
  }
  return member;
}

}  // namespace baton::coordinator
