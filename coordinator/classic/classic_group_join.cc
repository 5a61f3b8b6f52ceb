#include <algorithm>

#include "base/text.h"
#include "coordinator/classic/classic_group.h"
#include "proto/consumer_protocol.h"

namespace baton::coordinator {

void ClassicGroup::join(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done,
                        Step& step) {
  const Result<Member*> existing = find_joiner(request);
  if (!existing) return step.reply(done, std::unexpected(existing.error()));
  if (const Status fits = check_fit(request, *existing); !fits) {
    return step.reply(done, std::unexpected(fits.error()));
  }

  if (MemberTable::asks_for_id(request))
    return step.reply(done, member_table_.promise_id(new_member_id, request, step));

  const bool has_id = !request.member_id.empty();
  status_.protocol_type = request.protocol_type;
  const std::string member_id = has_id ? request.member_id : std::move(new_member_id);
  if (*existing == nullptr) {
    add_newcomer(std::move(request), member_id, std::move(done), step);
  } else if (has_id) {
    rejoin(**existing, std::move(request), std::move(done), step);
  } else {
    replace_static(**existing, std::move(request), member_id, std::move(done), step);
  }
}

Result<ClassicGroup::Member*> ClassicGroup::find_joiner(const JoinRequest& request) {
  if (request.member_id.empty()) {
    const std::optional<std::string> holder = member_table_.holder_of(request.instance_id);
    return holder ? &members_.at(*holder) : nullptr;
  }
  if (request.instance_id.empty() && member_table_.promised_ids().contains(request.member_id)) return nullptr;
  BATON_TRY(member_table_.identify(request.member_id, request.instance_id));
  return &members_.at(request.member_id);
}

Status ClassicGroup::check_fit(const JoinRequest& request, const Member* existing) const {
  const std::size_t promised = request.member_id.empty() ? member_table_.promised_ids().size() : 0;
  if (existing == nullptr) BATON_TRY(member_table_.check_room(std::max(members_.size(), promised)));
  if (!members_.empty() && request.protocol_type != status_.protocol_type) {
    return fail(ErrorCode::kInconsistentGroupProtocol, "group {} has protocol type {}, not {}", quote(id_),
                quote(status_.protocol_type), quote(request.protocol_type));
  }
  const auto others_offer = [&](const GroupProtocol& offer) {
    return member_table_.all_offer(offer.name, existing != nullptr ? existing->id : "");
  };
  if (std::ranges::none_of(request.protocols, others_offer)) {
    return fail(ErrorCode::kInconsistentGroupProtocol,
                "the member prefers {}, and offers no assignor that all of group {} offer",
                quote(request.protocols.front().name), quote(id_));
  }
  return {};
}

void ClassicGroup::add_newcomer(JoinRequest request, const std::string& member_id,
                                Callback<Result<JoinReply>> done, Step& step) {
  member_table_.end_promise(member_id);
  Member& member = add(member_id, take_profile(request));
  if (status_.state == GroupState::kEmpty) status_.leader_id = member.id;
  if (status_.state == GroupState::kEmpty || gather_until_) {
    gather_until_ = step.now + options_.initial_rebalance_delay;
  }
  begin_rebalance(about_member(member.id, "joined", request.reason), step);
  park_join(member, std::move(done), step);
}

void ClassicGroup::rejoin(Member& member, JoinRequest request, Callback<Result<JoinReply>> done, Step& step) {
  const bool same_protocols = member.stored.protocols == request.protocols;
  // A stable group's leader rejoins to have it rebalanced, as when a topic has grown.
  const bool only_lost_its_reply = status_.state == GroupState::kCompletingRebalance ||
                                   (status_.state == GroupState::kStable && member.id != status_.leader_id);
  if (same_protocols && only_lost_its_reply) {
    heard_from(member, step);
    return step.reply(done, join_reply(member));
  }

  offsets_topic::StoredMember asked = take_profile(request);
  member.changed = member.changed || !same_protocols ||
                   member.stored.session_timeout != asked.session_timeout ||
                   member.stored.rebalance_timeout != asked.rebalance_timeout;
  const std::optional<TopicNames> topics_before = member.topics_for(status_.protocol_name);
  member.stored.session_timeout = asked.session_timeout;
  member.stored.rebalance_timeout = asked.rebalance_timeout;
  member.stored.protocols = std::move(asked.protocols);
  member_table_.put(member.id, member.stored);
  const bool only_follows = status_.state == GroupState::kPreparingRebalance &&
                            member.topics_for(status_.protocol_name) == topics_before;
  if (!only_follows) begin_rebalance(about_member(member.id, "rejoined", request.reason), step);
  park_join(member, std::move(done), step);
}

void ClassicGroup::replace_static(Member& old, JoinRequest request, const std::string& member_id,
                                  Callback<Result<JoinReply>> done, Step& step) {
  const Member predecessor = dismiss(old, ErrorCode::kFencedInstanceId, kReplaced, step);
  Member& member = add(member_id, take_profile(request));
  member.stored.assignment = predecessor.stored.assignment;
  const bool leads = status_.leader_id == predecessor.id;
  if (leads) status_.leader_id = member.id;

  if (status_.state != GroupState::kStable || !keeps_assignment(predecessor, member)) {
    begin_rebalance(about_member(member.id, "restarted", request.reason), step);
    return park_join(member, std::move(done), step);
  }
  record_member(member, step);
  if (leads) record_status(step);
  heard_from(member, step);
  JoinReply reply = join_reply(member);
  reply.skip_assignment = leads && request.supports_skip_assignment;
  if (leads && !reply.skip_assignment) {
    // An older client skips assigning only if it believes that another member leads.
    reply.leader_id = predecessor.id;
    reply.members.clear();
  }
  step.reply(done, std::move(reply));
}

// Metadata is not compared whole, since a restarted consumer no longer lists what it owns.
bool ClassicGroup::keeps_assignment(const Member& old, const Member& successor) {
  const bool same_offers = std::ranges::equal(old.stored.protocols, successor.stored.protocols, {},
                                              &GroupProtocol::name, &GroupProtocol::name);
  if (!same_offers && vote() != status_.protocol_name) return false;
  return status_.protocol_type != kConsumerProtocolType ||
         old.topics_for(status_.protocol_name) == successor.topics_for(status_.protocol_name);
}

void ClassicGroup::park_join(Member& member, Callback<Result<JoinReply>> done, Step& step) {
  BATON_CHECK(status_.state == GroupState::kPreparingRebalance);
  if (member.parked_join) {
    step.reply(member.parked_join, rebalancing());
  } else {
    ++parked_joins_;
  }
  member.parked_join = std::move(done);
  heard_from(member, step);
  end_joins_if_complete(step);
}

void ClassicGroup::begin_rebalance(std::string reason, Step& step) {
  const bool is_under_way = status_.state == GroupState::kPreparingRebalance;
  history_.note_cause(GroupType::kClassic, reason, step);
  if (is_under_way) return;
  rebalance_reason_ = std::move(reason);
  step.events.push_back(fmt::format("group {} is rebalancing: {}", quote(id_), rebalance_reason_));
  member_table_.fail_watches(rebalancing().error(), step);
  for (Member& member : all_members()) {
    member.owes_sync = false;
    if (!member.parked_sync) continue;
    step.reply(member.parked_sync, rebalancing());
    member_table_.renew_session(member.id, step);
  }
  phase_deadline_ = step.now + longest_rebalance_timeout();
  enter(GroupState::kPreparingRebalance, step);
}

void ClassicGroup::end_joins_if_complete(Step& step) {
  if (status_.state != GroupState::kPreparingRebalance) return;
  if (gather_until_ && (*gather_until_ <= step.now || members_.empty())) gather_until_.reset();
  if (!gather_until_ && parked_joins_ == members_.size()) begin_generation(step);
}

// A static member that has not rejoined stays for as long as its session, and is assigned to as usual.
void ClassicGroup::expire_joins(Step& step) {
  gather_until_.reset();
  const auto is_late = [](const Member& member) {
    return !member.parked_join && member.stored.instance_id.empty();
  };
  remove_late("rejoin", is_late, step);
  if (parked_joins_ == 0 && !members_.empty()) {
    phase_deadline_ = step.now + longest_rebalance_timeout();  // Nobody is there to assign.
    return;
  }
  begin_generation(step);
}

void ClassicGroup::begin_generation(Step& step) {
  BATON_CHECK(status_.state == GroupState::kPreparingRebalance && (members_.empty() || parked_joins_ > 0));
  ++status_.generation;
  if (members_.empty()) {
    status_.protocol_name.clear();
    status_.leader_id.clear();
    phase_deadline_ = kNever;
    history_.finish(0, step);
    return enter(GroupState::kEmpty, step);
  }

  const auto has_joined = [](const Member& member) { return member.parked_join != nullptr; };
  if (!members_.contains(status_.leader_id) || !has_joined(members_.at(status_.leader_id)))
    status_.leader_id = (*std::ranges::find_if(all_members(), has_joined)).id;
  status_.protocol_name = vote();
  phase_deadline_ = step.now + longest_rebalance_timeout();
  enter(GroupState::kCompletingRebalance, step);

  parked_joins_ = 0;
  for (Member& member : all_members()) {
    if (!has_joined(member)) continue;
    step.reply(member.parked_join, join_reply(member));
    member.owes_sync = true;
    member_table_.renew_session(member.id, step);
  }
}

std::string ClassicGroup::vote() const {
  const auto all_offer = [this](const GroupProtocol& offer) { return member_table_.all_offer(offer.name); };
  std::map<std::string_view, std::size_t> votes;
  for (const Member& member : all_members()) {
    const auto favourite = std::ranges::find_if(member.stored.protocols, all_offer);
    if (favourite != member.stored.protocols.end()) ++votes[favourite->name];
  }
  const auto votes_for = [&](const GroupProtocol& offer) { return votes[offer.name]; };
  return std::ranges::max_element(members_.at(status_.leader_id).stored.protocols, {}, votes_for)->name;
}

JoinReply ClassicGroup::join_reply(const Member& member) const {
  JoinReply reply{.member_id = member.id,
                  .generation = status_.generation,
                  .protocol_type = status_.protocol_type,
                  .protocol_name = status_.protocol_name,
                  .leader_id = status_.leader_id};
  if (member.id != status_.leader_id) return reply;
  reply.members.reserve(members_.size());
  for (const Member& each : all_members()) {
    reply.members.push_back({each.id, each.stored.instance_id, each.metadata_for(status_.protocol_name)});
  }
  return reply;
}

}  // namespace baton::coordinator
