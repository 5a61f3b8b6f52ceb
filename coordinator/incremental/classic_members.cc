// Classic members of an incremental group. To each it looks like a classic group that another member leads
// and whose generation never changes: it is told to join again when it has news, and its sync is answered at
// once.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "coordinator/assignors/assignor.h"
#include "coordinator/incremental/incremental_group.h"
#include "proto/consumer_protocol.h"

namespace baton::coordinator {
namespace {

std::string assignment_of(const Participant& member, const auto& is_listed) {
  std::vector<TopicPartition> partitions;
  for (const GroupPartition* partition : member.owned) {
    if (is_listed(*partition)) partitions.push_back(partition->where);
  }
  return encode_assignment({group_by_topic(std::move(partitions))});
}

}  // namespace

Result<IncrementalGroup::ClassicOffer> IncrementalGroup::read_offer(
    const std::vector<GroupProtocol>& protocols) {
  const auto offer = std::ranges::find_if(protocols, [](const GroupProtocol& protocol) {
    return Planner::canonical_assignor(protocol.name).has_value();
  });
  if (offer == protocols.end()) {
    return fail(ErrorCode::kInconsistentGroupProtocol,
                "the assignor {} cannot share a group with the incremental protocol; give every member "
                "group.protocol=classic",
                quote(protocols.front().name));
  }
  Result<ConsumerSubscription> subscription = decode_subscription(offer->metadata);
  if (!subscription) return fail(ErrorCode::kInconsistentGroupProtocol, "{}", subscription.error().message);
  // Its other assignors were chosen for a classic group, often by default, and get no say here.
  const std::string vote = offer->name == assignors::kLoadAssignor ? offer->name : "";
  ClassicOffer offered{offer->name,
                       {.topics = std::move(subscription->topics), .assignor = vote},
                       flatten(subscription->owned)};
  std::ranges::sort(offered.owned);
  return offered;
}

void IncrementalGroup::adopt(ClassicMembers members, Step& step) {
  stored_.classic_generation = std::max(members.generation, 1);
  stored_.epoch = 1;
  is_record_stale_ = true;
  std::vector<std::pair<Participant*, std::string>> assignments;
  for (auto& [id, profile] : members.members) {
    std::string assignment = std::exchange(profile.assignment, {});
    RequestedSubscription requested = read_offer(profile.protocols)->requested;
    Participant& member = insert(
        id, with_requested({.kind = Kind::kClassic, .profile = std::move(profile), .epoch = stored_.epoch},
                           std::move(requested)));
    member.has_news = members.are_rebalancing;
    heard_from(member, step);
    unrecorded_members_.insert(id);
    assignments.emplace_back(&member, std::move(assignment));
  }

  planner_.update_partitions();
  const auto give = [&](Participant& member, const TopicPartition& where, bool may_keep) {
    GroupPartition& partition = planner_.partition_at(where);
    if (partition.owner != nullptr) return;
    set_owner(partition, member, {member.id, stored_.epoch, partition.topic_id});
    if (may_keep && !partition.topic_id.is_nil()) planner_.set_target(partition, &member);
    unrecorded_partitions_.insert(&partition);
    unsettled_.insert(&partition);
    if (!may_keep) revoke(partition, step);
  };
  for (const auto& [member, assignment] : assignments) {
    const ConsumerAssignment given = decode_assignment(assignment).value_or(ConsumerAssignment{});
    for (const TopicPartition& where : flatten(given.partitions)) give(*member, where, /*may_keep=*/true);
  }
  // A cooperative member that was left without a partition may not have given it up yet.
  for (const auto& [member, assignment] : assignments) {
    const ClassicOffer offered = *read_offer(member->stored.profile.protocols);
    for (const TopicPartition& where : offered.owned) give(*member, where, /*may_keep=*/false);
  }
  plan_at_ = step.now;
  write_records(step);
}

bool IncrementalGroup::could_be_classic() {
  if (members_.empty() || classic_count_ < members_.size() || is_expecting_members() || planner_.weighs())
    return false;
  if (!share_an_assignor_) {
    std::map<std::string_view, std::set<const Participant*>> offers;
    for (const auto& [id, member] : members_) {
      for (const GroupProtocol& protocol : member.stored.profile.protocols)
        offers[protocol.name].insert(&member);
    }
    share_an_assignor_ = std::ranges::any_of(
        offers, [this](const auto& offer) { return offer.second.size() == members_.size(); });
  }
  return *share_an_assignor_;
}

ClassicMembers IncrementalGroup::classic_members() const {
  ClassicMembers all{.generation = stored_.classic_generation};
  for (const auto& [id, member] : members_) {
    offsets_topic::StoredMember& stored = all.members[id] = member.stored.profile;
    stored.assignment = assignment_of(
        member, [&member](const GroupPartition& partition) { return member.knows_of(partition); });
  }
  return all;
}

void IncrementalGroup::join(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done,
                            Step& step) {
  const auto answer = [&]() -> Result<JoinReply> {
    if (request.protocol_type != kConsumerProtocolType) {
      return fail(ErrorCode::kInconsistentGroupProtocol, "group {} is one of consumers, not of type {}",
                  quote(id_), quote(request.protocol_type));
    }
    BATON_ASSIGN(const ClassicOffer offered, read_offer(request.protocols));
    if (request.member_id.empty() && request.instance_id.empty() && request.supports_member_id_required) {
      BATON_TRY(check_room(promised_ids_.size()));
      promised_ids_.set(new_member_id, step.now + request.session_timeout);
      return JoinReply{.member_id_required = true, .member_id = new_member_id};
    }
    BATON_ASSIGN(Participant* const member, find_or_admit(request, std::move(new_member_id), offered, step));
    heard_from(*member, step);
    // Before it joins, an eager member gives up everything, and a cooperative one what it was asked for.
    for (GroupPartition* partition : GroupPartitions(member->owned)) {
      if (partition->grant.revoked && !std::ranges::binary_search(offered.owned, partition->where))
        vacate(*partition, step);
    }
    conclude(step);
    return JoinReply{.member_id = member->id,
                     .generation = stored_.classic_generation,
                     .protocol_type = request.protocol_type,
                     .protocol_name = offered.protocol};
  };
  step.reply(done, answer());
}

Result<Participant*> IncrementalGroup::find_or_admit(JoinRequest& request, std::string new_member_id,
                                                     const ClassicOffer& offered, Step& step) {
  const Millis rebalance_timeout =
      request.rebalance_timeout > Millis::zero() ? request.rebalance_timeout : request.session_timeout;
  Stored stored =
      with_requested({.kind = Kind::kClassic,
                      .profile = {request.instance_id, request.client_id, request.client_host,
                                  request.session_timeout, rebalance_timeout, std::move(request.protocols)}},
                     offered.requested);
  if (request.member_id.empty()) return admit(std::move(new_member_id), std::move(stored), step);
  if (promised_ids_.contains(request.member_id)) {
    promised_ids_.set(request.member_id, kNever);
    return admit(request.member_id, std::move(stored), step);
  }
  BATON_ASSIGN(Participant* const member,
               authenticate_classic({request.member_id, request.instance_id, stored_.classic_generation}));
  stored.epoch = member->stored.epoch;
  stored.previous_epoch = member->stored.previous_epoch;
  revise(*member, std::move(stored), step);
  return member;
}

void IncrementalGroup::sync(SyncRequest request, Callback<Result<SyncReply>> done, Step& step) {
  const Result<Participant*> caller = authenticate_classic(request.caller);
  if (!caller) return step.reply(done, std::unexpected(caller.error()));
  Participant& member = **caller;
  heard_from(member, step);
  tell(member, step);
  conclude(step);
  const ClassicOffer offered = *read_offer(member.stored.profile.protocols);
  step.reply(done, SyncReply{std::string(kConsumerProtocolType),
                             request.protocol_name.empty() ? offered.protocol : request.protocol_name,
                             assignment_of(member, [](const GroupPartition& partition) {
                               return !partition.grant.revoked;
                             })});
}

Status IncrementalGroup::heartbeat(const Caller& caller, Step& step) {
  BATON_ASSIGN(Participant* const member, authenticate_classic(caller));
  heard_from(*member, step);
  if (member->has_news || member->releasing_count > 0) return rebalancing();
  return {};
}

void IncrementalGroup::await_rebalance(const Caller& caller, Callback<Status> done, Step& step) {
  const Result<Participant*> found = authenticate_classic(caller);
  if (!found) return step.reply(done, std::unexpected(found.error()));
  Participant& member = **found;
  if (member.has_news || member.releasing_count > 0) return step.reply(done, rebalancing());
  if (member.parked_watch) step.reply(member.parked_watch, Status());
  member.parked_watch = std::move(done);
}

Result<Participant*> IncrementalGroup::authenticate_classic(const Caller& caller) {
  BATON_ASSIGN(Participant* const member, identify(caller.member_id, caller.instance_id));
  if (member->stored.kind != Kind::kClassic) {
    return fail(ErrorCode::kUnknownMemberId, "member {} joined by the incremental protocol",
                quote(member->id));
  }
  if (caller.generation == stored_.classic_generation) return member;
  return fail(ErrorCode::kIllegalGeneration, "group {} is in generation {}, not {}", quote(id_),
              stored_.classic_generation, caller.generation);
}

std::unexpected<Failure> IncrementalGroup::rebalancing() const {
  return fail(ErrorCode::kRebalanceInProgress, "group {} has moved some of the member's partitions",
              quote(id_));
}

}  // namespace baton::coordinator
