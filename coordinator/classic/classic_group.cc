#include "coordinator/classic/classic_group.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "coordinator/classic/leader_assignment.h"
#include "proto/consumer_protocol.h"

namespace baton::coordinator {

ClassicGroup::Member& ClassicGroup::add(const std::string& member_id, offsets_topic::StoredMember stored) {
  member_table_.put(member_id, stored);
  Member& member = members_[member_id];
  member.id = member_id;
  member.stored = std::move(stored);
  return member;
}

void ClassicGroup::restore(offsets_topic::StoredGroup stored) {
  status_ = std::move(stored);
  in_log_ = true;
}

void ClassicGroup::restore(std::string member_id, offsets_topic::StoredMember stored) {
  Member& member = add(member_id, std::move(stored));
  member.in_log = true;
  member.changed = false;
}

void ClassicGroup::resume(Step& step) {
  for (const Member& member : all_members()) member_table_.renew_session(member.id, step);
  const bool settled = members_.empty()
                           ? status_.state == GroupState::kEmpty
                           : status_.state == GroupState::kStable && members_.contains(status_.leader_id);
  if (settled) return;
  // Records nothing yet, so that a group can be loaded while its log refuses appends.
  if (members_.empty()) {
    status_ = {.state_time = step.wall_time,
               .generation = status_.generation,
               .protocol_type = status_.protocol_type};
    emptied_unrecorded_ = true;
    return;
  }
  status_.state = GroupState::kPreparingRebalance;
  status_.state_time = step.wall_time;
  rebalance_reason_ = "the coordinator was reloaded during a rebalance";
  phase_deadline_ = step.now + longest_rebalance_timeout();
}

void ClassicGroup::record_emptying(Step& step) {
  if (emptied_unrecorded_) record_status(step);
}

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
  member.heartbeats_at_once = request.heartbeats_at_once;
  if (status_.state == GroupState::kEmpty) status_.leader_id = member.id;
  if (status_.state == GroupState::kEmpty || gather_until_) {
    gather_until_ = step.now + options_.initial_rebalance_delay;
  }
  begin_rebalance(about_member(member.id, "joined", request.reason), step);
  park_join(member, request.may_hold_sync, std::move(done), step);
}

void ClassicGroup::rejoin(Member& member, JoinRequest request, Callback<Result<JoinReply>> done, Step& step) {
  release_sync(member, step);
  const bool same_protocols = member.stored.protocols == request.protocols;
  // A stable group's leader rejoins to have it rebalanced, as when a topic has grown.
  const bool only_lost_its_reply = status_.state == GroupState::kCompletingRebalance ||
                                   (status_.state == GroupState::kStable && member.id != status_.leader_id);
  if (same_protocols && only_lost_its_reply) {
    keep_generation(member, std::nullopt, step);
    heard_from(member, step);
    return step.reply(done, join_reply(member));
  }

  const std::optional<TopicNames> topics_before = member.topics_for(status_.protocol_name);
  member.revise(take_profile(request));
  member_table_.put(member.id, member.stored);
  const bool only_follows = status_.state == GroupState::kPreparingRebalance &&
                            member.topics_for(status_.protocol_name) == topics_before;
  if (!only_follows) begin_rebalance(about_member(member.id, "rejoined", request.reason), step);
  park_join(member, request.may_hold_sync, std::move(done), step);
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
    return park_join(member, request.may_hold_sync, std::move(done), step);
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

void ClassicGroup::park_join(Member& member, bool may_hold_sync, Callback<Result<JoinReply>> done,
                             Step& step) {
  BATON_CHECK(status_.state == GroupState::kPreparingRebalance);
  member.may_hold_sync = may_hold_sync && member_table_.may_be_held(member.id, step);
  held_syncs_.stop_awaiting(member.id);
  // It might lead, and distrust the others for being a generation behind.
  if (!member.may_hold_sync) release_syncs(step);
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
    if (is_held(member)) continue;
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
  if (gather_until_ || parked_joins_ + held_syncs_.size() < members_.size()) return;
  if (parked_joins_ == 0 && !members_.empty()) return release_syncs(step);  // Nobody is there to assign.
  begin_generation(step);
}

// A static member that has not rejoined stays for as long as its session, and is assigned to as usual.
void ClassicGroup::expire_joins(Step& step) {
  gather_until_.reset();
  const auto is_late = [this](const Member& member) {
    return !member.parked_join && !is_held(member) && member.stored.instance_id.empty();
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
  if (!members_.empty()) status_.leader_id = choose_leader(members_, status_.leader_id);
  for (Member& member : all_members()) {
    const Generation known = member.stored.kept_generation.value_or(status_.generation);
    keep_generation(member, is_held(member) ? std::optional(known) : std::nullopt, step);
  }
  held_syncs_.stop_awaiting_all();
  ++status_.generation;
  if (members_.empty()) {
    status_.protocol_name.clear();
    status_.leader_id.clear();
    phase_deadline_ = kNever;
    history_.finish(0, step);
    return enter(GroupState::kEmpty, step);
  }

  status_.protocol_name = vote();
  phase_deadline_ = step.now + longest_rebalance_timeout();
  enter(GroupState::kCompletingRebalance, step);

  parked_joins_ = 0;
  for (Member& member : all_members()) {
    if (!member.parked_join) continue;
    step.reply(member.parked_join, join_reply(member));
    member.owes_sync = true;
    member_table_.renew_session(member.id, step);
  }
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

void ClassicGroup::sync(SyncRequest request, Callback<Result<SyncReply>> done, Step& step) {
  const Result<Member*> caller = authenticate(request.caller);
  if (!caller) return step.reply(done, std::unexpected(caller.error()));
  if (const Status fits = check_sync_fits(request); !fits)
    return step.reply(done, std::unexpected(fits.error()));

  Member& member = **caller;
  // If another member has begun the second round, an awaited one must still learn what to give up.
  const bool is_answered =
      !is_held(member) && (held_syncs_.stop_awaiting(member.id) || status_.state == GroupState::kStable);
  if (status_.state == GroupState::kPreparingRebalance && !is_answered && !is_held(member))
    return step.reply(done, rebalancing());
  member.owes_sync = false;
  if (is_answered) {
    heard_from(member, step);
    return step.reply(done, sync_reply(member));
  }
  if (member.parked_sync) step.reply(member.parked_sync, rebalancing());
  member.parked_sync = std::move(done);
  heard_from(member, step);
  if (member.id == status_.leader_id && !is_held(member))
    accept_assignment(std::move(request.assignments), step);
}

Status ClassicGroup::check_sync_fits(const SyncRequest& request) const {
  const auto fits = [](const std::string& given, const std::string& actual) {
    return given.empty() || given == actual;
  };
  // A group that has just become classic has no protocol yet, but a member may have joined while it was not.
  if (!fits(request.protocol_type, status_.protocol_type) ||
      (!status_.protocol_name.empty() && !fits(request.protocol_name, status_.protocol_name))) {
    return fail(ErrorCode::kInconsistentGroupProtocol, "group {} uses protocol {} of type {}", quote(id_),
                quote(status_.protocol_name), quote(status_.protocol_type));
  }
  return {};
}

void ClassicGroup::accept_assignment(std::vector<MemberAssignment> assignments, Step& step) {
  BATON_CHECK(status_.state == GroupState::kCompletingRebalance && parked_joins_ == 0);
  LeaderAssignment assignment(std::move(assignments));
  assignment.note_moves(members_, status_, history_, step);
  history_.finish(members_.size(), step);

  for (Member& member : all_members()) {
    std::string share = assignment.take_share(member.id);
    if (member.changed || member.stored.assignment != share) {
      member.stored.assignment = std::move(share);
      record_member(member, step);
    }
    if (is_waiting(member)) member_table_.renew_session(member.id, step);
  }
  hold_syncs(step);
  for (Member& member : all_members()) {
    if (!member.parked_sync || is_held(member)) continue;
    step.reply(member.parked_sync, sync_reply(member));
    held_syncs_.stop_awaiting(member.id);
  }
  enter(GroupState::kStable, step);
  step.events.push_back(fmt::format("group {} is stable: generation {}, assignor {}, members {}", quote(id_),
                                    status_.generation, quote(status_.protocol_name), members_.size()));
}

void ClassicGroup::hold_syncs(const Step& step) {
  std::vector<HeldSyncs::Member> all;
  for (const Member& member : all_members()) {
    all.push_back({member.id, member.is_syncing(), must_give_up_partitions(member, status_),
                   member.may_hold_sync, member.heartbeats_at_once, member.stored.session_timeout});
  }
  held_syncs_.plan(all, step.now, options_.max_hold);
}

// Once the second round's leader is assigning, the member waits for it as any other does. To send it away
// would cost a third round.
void ClassicGroup::expire_hold(Member& member, Step& step) {
  if (status_.state != GroupState::kCompletingRebalance) return release_sync(member, step);
  held_syncs_.end_hold(member.id);
  if (is_waiting(member)) member_table_.suspend_session(member.id);
}

void ClassicGroup::release_sync(Member& member, Step& step) {
  if (!is_held(member)) return;
  held_syncs_.end_hold(member.id);
  if (status_.state == GroupState::kPreparingRebalance) member.owes_sync = false;
  if (!member.parked_sync) return;
  if (status_.state == GroupState::kStable) return step.reply(member.parked_sync, sync_reply(member));
  step.reply(member.parked_sync, rebalancing());
}

void ClassicGroup::release_syncs(Step& step) {
  while (held_syncs_.size() > 0) release_sync(members_.at(held_syncs_.earliest()), step);
}

void ClassicGroup::keep_generation(Member& member, std::optional<Generation> generation, Step& step) {
  if (std::exchange(member.stored.kept_generation, generation) == generation) return;
  member_table_.put(member.id, member.stored);
  record_member(member, step);
}

void ClassicGroup::end_hold(const EndHoldRequest& request, Step& step) {
  const auto found = members_.find(request.member_id);
  if (found == members_.end()) return;
  if (request.hung_up) member_table_.note_hang_up(request.member_id, step);
  found->second.may_hold_sync = false;
  release_sync(found->second, step);
}

SyncReply ClassicGroup::sync_reply(const Member& member) const {
  return {status_.protocol_type, status_.protocol_name, member.stored.assignment};
}

Result<HeartbeatReply> ClassicGroup::heartbeat(const Caller& caller, Step& step) {
  BATON_ASSIGN(Member* const member, authenticate(caller));
  heard_from(*member, step);
  member->heartbeats_at_once = false;
  if (status_.state == GroupState::kPreparingRebalance) return rebalancing();
  return member_table_.heartbeat_reply(member->id, step);
}

void ClassicGroup::await_rebalance(const Caller& caller, Callback<Status> done, Step& step) {
  const Result<Member*> member = authenticate(caller);
  if (!member) return step.reply(done, std::unexpected(member.error()));
  if (status_.state == GroupState::kPreparingRebalance) return step.reply(done, rebalancing());
  member_table_.park_watch(caller.member_id, std::move(done), step);
}

Status ClassicGroup::admit_commit(const CommitRequest& request, const Step& step) {
  BATON_ASSIGN(Member* const member, authenticate(request.caller));
  // Nobody owns a partition in the new generation until its assignment is out. While joins are collected,
  // members may still commit their progress in the old one. A transactional producer could not retry, and the
  // next owner waits for its offsets. A cooperative member still owns what it had, and may be closing.
  const bool still_owns = status_.protocol_name == kCooperativeAssignor;
  if (status_.state == GroupState::kCompletingRebalance && request.transaction.producer_id == kNoProducer &&
      !still_owns)
    return rebalancing();
  member_table_.note_commit(member->id, step);
  if (!is_waiting(*member)) member_table_.renew_session(member->id, step);
  return {};
}

Result<ClassicGroup::Member*> ClassicGroup::authenticate(const Caller& caller) {
  BATON_TRY(member_table_.identify(caller.member_id, caller.instance_id));
  BATON_TRY(member_table_.check_generation(caller, status_.generation));
  return &members_.at(caller.member_id);
}

Outcomes ClassicGroup::leave(const LeaveRequest& request, Step& step) {
  Outcomes outcomes = member_table_.leave(request, step, std::bind_front(&ClassicGroup::remove, this));
  end_joins_if_complete(step);
  return outcomes;
}

Instant ClassicGroup::next_deadline() const {
  return std::min({member_table_.next_deadline(), phase_deadline_, gather_until_.value_or(kNever),
                   held_syncs_.next_deadline()});
}

void ClassicGroup::expire(Step& step) {
  while (held_syncs_.next_deadline() <= step.now) expire_hold(members_.at(held_syncs_.earliest()), step);
  member_table_.expire(step, std::bind_front(&ClassicGroup::remove, this));
  if (phase_deadline_ <= step.now && status_.state == GroupState::kPreparingRebalance) {
    expire_joins(step);
  } else if (phase_deadline_ <= step.now) {
    phase_deadline_ = kNever;
    remove_late("sync", [](const Member& member) { return member.owes_sync; }, step);
  }
  end_joins_if_complete(step);
}

// The late members are listed first, since removing one begins a rebalance, which clears what they owe.
void ClassicGroup::remove_late(std::string_view duty, const std::function<bool(const Member&)>& is_late,
                               Step& step) {
  std::vector<std::string> late;
  for (const Member& member : all_members()) {
    if (is_late(member)) late.push_back(member.id);
  }
  for (const std::string& id : late) remove(id, missed_rebalance_timeout(duty, members_.at(id).stored), step);
}

ClassicGroup::Member ClassicGroup::dismiss(Member& member, ErrorCode code, std::string_view why, Step& step) {
  const std::unexpected<Failure> failure = member_table_.remove(member.id, code, why, step);
  if (member.parked_join) {
    BATON_CHECK(parked_joins_ > 0);
    step.reply(member.parked_join, failure);
    --parked_joins_;
  }
  if (member.parked_sync) step.reply(member.parked_sync, failure);
  held_syncs_.end_hold(member.id);
  held_syncs_.stop_awaiting(member.id);
  if (member.in_log) step.append(offsets_topic::MemberRecord{id_, member.id, std::nullopt});
  return std::move(members_.extract(member.id).mapped());
}

void ClassicGroup::remove(const std::string& member_id, const std::string& why, Step& step,
                          std::optional<TimestampMs> stopped_at) {
  Member& member = members_.at(member_id);
  std::string reason = about_member(member.id, why);
  if (status_.state == GroupState::kPreparingRebalance) {
    step.events.push_back(fmt::format("group {}: {}", quote(id_), reason));
  }
  // In this order, the log never shows a stable group that lacks one of its members.
  begin_rebalance(std::move(reason), step);
  for (const TopicPartition& where : partitions_in(member.stored.assignment, status_)) {
    history_.note_departure(where, member.id, stopped_at);
  }
  dismiss(member, ErrorCode::kUnknownMemberId, why, step);
}

void ClassicGroup::fail_parked(const Failure& why, Step& step) {
  for (Member& member : all_members()) {
    if (member.parked_join) step.reply(member.parked_join, std::unexpected(why));
    if (member.parked_sync) step.reply(member.parked_sync, std::unexpected(why));
    held_syncs_.end_hold(member.id);
  }
  member_table_.fail_watches(why, step);
  parked_joins_ = 0;
}

ClassicMembers ClassicGroup::members() const {
  ClassicMembers all{.generation = status_.generation,
                     .are_rebalancing = status_.state != GroupState::kStable};
  // A newcomer that is not in the log has no partitions, and may not know its id yet.
  for (const Member& member : all_members()) {
    if (member.in_log) all.members.emplace(member.id, member.stored);
  }
  return all;
}

void ClassicGroup::erase(Step& step) {
  while (!members_.empty()) {
    Member& member = all_members().front();
    // A stable group's members carry on, so a held heartbeat must not make them rejoin.
    if (status_.state == GroupState::kStable) member_table_.answer_watch(member.id, {}, step);
    dismiss(member, member.in_log ? ErrorCode::kRebalanceInProgress : ErrorCode::kUnknownMemberId,
            "is in a group that has become incremental", step);
  }
  if (in_log_) step.append(offsets_topic::GroupRecord{id_, std::nullopt});
  in_log_ = false;
  status_ = {};
  emptied_unrecorded_ = false;
  phase_deadline_ = kNever;
  gather_until_.reset();
  member_table_.end_promises(kNever);
}

void ClassicGroup::adopt(ClassicMembers members, Step& step) {
  BATON_CHECK(members_.empty());
  status_ = {.generation = members.generation, .protocol_type = std::string(kConsumerProtocolType)};
  for (auto& [id, stored] : members.members) {
    Member& member = add(id, std::move(stored));
    record_member(member, step);
    member_table_.renew_session(member.id, step);
  }
  if (members_.empty()) return enter(GroupState::kEmpty, step);
  begin_rebalance("only classic members are left", step);
}

std::optional<TopicNames> ClassicGroup::subscribed_topics() const {
  if (!members_.empty() && status_.protocol_type != kConsumerProtocolType) return std::nullopt;
  TopicNames subscribed;
  for (const Member& member : all_members()) {
    std::optional<TopicNames> topics = member.topics_for(status_.protocol_name);
    if (!topics) return std::nullopt;
    subscribed.merge(*topics);
  }
  return subscribed;
}

GroupDescription ClassicGroup::describe() const {
  GroupDescription description = describe_status(id_, rebalance_reason_);
  for (const Member& member : all_members()) {
    const bool owes_join =
        status_.state == GroupState::kPreparingRebalance && !member.parked_join && !is_held(member);
    const bool owes_assignment =
        status_.state == GroupState::kCompletingRebalance && member.id == status_.leader_id;
    MemberDescription& described =
        description.members.emplace_back(member_table_.describe(member.id, member.stored));
    described.subscription = member.metadata_for(status_.protocol_name);
    described.assignment = member.stored.assignment;
    described.holds_up_rebalance = owes_join || owes_assignment;
  }
  return description;
}

void ClassicGroup::heard_from(const Member& member, const Step& step) {
  member_table_.note_heartbeat(member.id, step);
  if (is_waiting(member)) member_table_.suspend_session(member.id);
}

Millis ClassicGroup::longest_rebalance_timeout() const {
  Millis longest{};
  for (const Member& member : all_members()) longest = std::max(longest, member.stored.rebalance_timeout);
  return longest;
}

std::unexpected<Failure> ClassicGroup::rebalancing() const {
  return fail(ErrorCode::kRebalanceInProgress, "group {} is rebalancing: {}", quote(id_), rebalance_reason_);
}

void ClassicGroup::enter(GroupState state, Step& step) {
  BATON_CHECK(state != GroupState::kEmpty || members_.empty());
  BATON_CHECK(state != GroupState::kStable || members_.contains(status_.leader_id));
  status_.state = state;
  status_.state_time = step.wall_time;
  record_status(step);
}

void ClassicGroup::record_status(Step& step) {
  step.append(offsets_topic::GroupRecord{id_, status_});
  in_log_ = true;
  emptied_unrecorded_ = false;
}

void ClassicGroup::record_member(Member& member, Step& step) {
  step.append(offsets_topic::MemberRecord{id_, member.id, member.stored});
  member.in_log = true;
  member.changed = false;
}

}  // namespace baton::coordinator
