#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.h"
#include "coordinator/assignors/assignor.h"
#include "coordinator/incremental/adapters.h"
#include "proto/consumer_protocol.h"

namespace baton::coordinator {

namespace {

bool is_built_in(const GroupProtocol& offer) { return Planner::canonical_assignor(offer.name).has_value(); }

}  // namespace

bool ClassicAdapter::assigns_itself(const std::vector<GroupProtocol>& protocols,
                                    const std::string& assignment) {
  const Result<ConsumerSubscription> subscription = decode_subscription(protocols.front().metadata);
  if (!subscription) return true;
  if (is_built_in(protocols.front())) return false;
  const ConsumerAssignment given = decode_assignment(assignment).value_or(ConsumerAssignment{});
  return !subscription->user_data.value_or("").empty() || !given.user_data.value_or("").empty();
}

Status ClassicAdapter::check_assignable(const std::vector<GroupProtocol>& protocols, bool is_imposed) {
  if (std::ranges::none_of(protocols, is_built_in) && (!is_imposed || assigns_itself(protocols))) {
    return fail(ErrorCode::kInconsistentGroupProtocol, "the assignor {} cannot share a group {}",
                quote(protocols.front().name),
                is_imposed ? "in which the coordinator assigns; reset consumer.assignor"
                           : "with the incremental protocol; give every member group.protocol=classic");
  }
  BATON_TRY(read_offer(protocols));
  return {};
}

Result<ClassicAdapter::Offer> ClassicAdapter::read_offer(const std::vector<GroupProtocol>& protocols) {
  const auto built_in = std::ranges::find_if(protocols, is_built_in);
  const auto offer = built_in != protocols.end() ? built_in : protocols.begin();
  Result<ConsumerSubscription> subscription = decode_subscription(offer->metadata);
  if (!subscription) return fail(ErrorCode::kInconsistentGroupProtocol, "{}", subscription.error().message);
  // Only `load` counts as a vote. Any other assignor was chosen for a classic group, often by default.
  const std::string vote = offer->name == assignors::kLoadAssignor ? offer->name : "";
  Offer offered{offer->name,
                {.topics = std::move(subscription->topics), .assignor = vote},
                flatten(subscription->owned)};
  std::ranges::sort(offered.owned);
  return offered;
}

void ClassicAdapter::adopt(ClassicMembers members, Step& step) {
  constexpr Generation kFirstEpoch = 1;
  core_.state.write_group({{.epoch = kFirstEpoch, .classic_generation = std::max(members.generation, 1)}});
  for (const auto& [id, profile] : members.members) {
    StoredParticipant member{.kind = MemberKind::kClassic, .profile = profile, .epoch = kFirstEpoch};
    member.profile.assignment.clear();
    core_.insert(id, with_requested(std::move(member), read_offer(profile.protocols)->requested));
    core_.member_table.note_heartbeat(id, step);
    if (members.are_rebalancing) with_news_.insert(id);
  }

  core_.planner.update_partitions();
  for (const auto& [id, profile] : members.members) {
    const ConsumerAssignment given = decode_assignment(profile.assignment).value_or(ConsumerAssignment{});
    for (const TopicPartition& where : flatten(given.partitions)) {
      if (core_.hand_offs.adopt(where, id)) core_.planner.set_target(where, id);
    }
  }
  // A cooperative member may still hold a partition that its last assignment took away.
  for (const auto& [id, profile] : members.members) {
    const Offer offered = *read_offer(profile.protocols);
    for (const TopicPartition& where : offered.owned) {
      if (core_.hand_offs.adopt(where, id)) core_.hand_offs.revoke(where, step);
    }
  }
  core_.plan_timer.plan_at(step.now);
  core_.flush(step);
}

ClassicMembers ClassicAdapter::members() const {
  ClassicMembers all{.generation = core_.state.group().classic_generation};
  for (const auto& [id, member] : core_.state.members()) {
    offsets_topic::StoredMember& profile = all.members[id] = member.profile;
    profile.assignment = encode_assignment(
        {group_by_topic(core_.state.partitions_of(id, std::bind_front(knows_of, std::cref(member))))});
  }
  return all;
}

Result<JoinReply> ClassicAdapter::join(JoinRequest request, const std::string& new_member_id, Step& step) {
  if (request.protocol_type != kConsumerProtocolType) {
    return fail(ErrorCode::kInconsistentGroupProtocol, "group {} is one of consumers, not of type {}",
                quote(core_.id), quote(request.protocol_type));
  }
  // A member may stay although the setting that let it in has gone, or its assignor has gained data.
  if (!core_.state.members().contains(request.member_id))
    BATON_TRY(check_assignable(request.protocols, core_.planner.is_imposed()));
  BATON_ASSIGN(const Offer offered, read_offer(request.protocols));
  if (MemberTable::asks_for_id(request)) {
    BATON_TRY(core_.member_table.check_room(core_.member_table.promised_ids().size()));
    return core_.member_table.promise_id(new_member_id, request, step);
  }

  const std::string& id = request.member_id.empty() ? new_member_id : request.member_id;
  const Generation generation = core_.state.group().classic_generation;
  StoredParticipant member =
      with_requested({.kind = MemberKind::kClassic, .profile = take_profile(request)}, offered.requested);
  if (request.member_id.empty() || core_.member_table.promised_ids().contains(id)) {
    core_.member_table.end_promise(request.member_id);
    BATON_TRY(core_.admit(id, std::move(member), step));
  } else {
    BATON_TRY(authenticate({id, member.profile.instance_id, generation}));
    member.epoch = core_.state.member(id).epoch;
    member.previous_epoch = core_.state.member(id).previous_epoch;
    core_.revise(id, std::move(member), step);
  }
  core_.member_table.note_heartbeat(id, step);
  // Before it joins, an eager member gives up everything, and a cooperative one what it was asked for. But
  // kafka-python keeps its position in a partition that it gets straight back, which would undo a seek.
  const auto left_out = moved_and_left_out_.extract(id);
  core_.hand_offs.release_revoked(id, step, [&](const TopicPartition& where, const StoredGrant& grant) {
    const bool keeps_position =
        grant.superseded && !(left_out && std::ranges::binary_search(left_out.mapped(), where));
    return keeps_position || std::ranges::binary_search(offered.owned, where);
  });
  core_.conclude(step);
  return JoinReply{.member_id = id,
                   .generation = generation,
                   .protocol_type = request.protocol_type,
                   .protocol_name = offered.protocol};
}

Result<SyncReply> ClassicAdapter::sync(const SyncRequest& request, Step& step) {
  BATON_TRY(authenticate(request.caller));
  const std::string& id = request.caller.member_id;
  core_.member_table.note_heartbeat(id, step);
  with_news_.erase(id);
  core_.hand_offs.note_told(id, core_.state.member(id).epoch, step);
  core_.conclude(step);
  if (auto moved = core_.state.partitions_of(id, &StoredGrant::superseded); !moved.empty())
    moved_and_left_out_[id] = std::move(moved);
  const Offer offered = *read_offer(core_.state.member(id).profile.protocols);
  return SyncReply{
      std::string(kConsumerProtocolType),
      request.protocol_name.empty() ? offered.protocol : request.protocol_name,
      encode_assignment({group_by_topic(core_.state.partitions_of(id, std::not_fn(&StoredGrant::revoked)))})};
}

Result<HeartbeatReply> ClassicAdapter::heartbeat(const Caller& caller, const Step& step) {
  BATON_TRY(authenticate(caller));
  core_.member_table.note_heartbeat(caller.member_id, step);
  BATON_TRY(check_up_to_date(caller.member_id));
  return core_.member_table.heartbeat_reply(caller.member_id, step);
}

void ClassicAdapter::await_rebalance(const Caller& caller, Callback<Status> done, Step& step) {
  Status status = authenticate(caller);
  if (status) status = check_up_to_date(caller.member_id);
  if (!status) return step.reply(done, status);
  core_.member_table.park_watch(caller.member_id, std::move(done), step);
}

void ClassicAdapter::notify(const std::string& member_id, News /*news*/, Step& step) {
  with_news_.insert(member_id);
  core_.member_table.answer_watch(member_id, rebalancing(), step);
}

void ClassicAdapter::dismiss(const std::string& member_id, const Failure& /*why*/, Step& /*step*/) {
  with_news_.erase(member_id);
  moved_and_left_out_.erase(member_id);
}

Status ClassicAdapter::authenticate(const Caller& caller) const {
  BATON_TRY(core_.member_table.identify(caller.member_id, caller.instance_id));
  if (core_.state.member(caller.member_id).kind != MemberKind::kClassic) {
    return fail(ErrorCode::kUnknownMemberId, "member {} joined by the incremental protocol",
                quote(caller.member_id));
  }
  return core_.member_table.check_generation(caller, core_.state.group().classic_generation);
}

Status ClassicAdapter::check_up_to_date(const std::string& member_id) const {
  return with_news_.contains(member_id) || core_.state.is_releasing(member_id) ? rebalancing() : Status();
}

std::unexpected<Failure> ClassicAdapter::rebalancing() const {
  return fail(ErrorCode::kRebalanceInProgress, "group {} has moved some of the member's partitions",
              quote(core_.id));
}

}  // namespace baton::coordinator
