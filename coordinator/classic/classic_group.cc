#include "coordinator/classic/classic_group.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "proto/consumer_protocol.h"

namespace baton::coordinator {

void ClassicGroup::restore(offsets_topic::StoredGroup stored) {
  status_ = std::move(stored);
  in_log_ = true;
}

void ClassicGroup::restore(std::string member_id, offsets_topic::StoredMember stored) {
  Member& member = members_.add(std::move(member_id), std::move(stored));
  member.in_log = true;
  member.changed = false;
}

void ClassicGroup::resume(Step& step) {
  for (const Member& member : members_.all()) renew_session(member, step);
  const bool settled =
      members_.empty() ? status_.state == GroupState::kEmpty
                       : status_.state == GroupState::kStable && members_.find(status_.leader_id) != nullptr;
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

void ClassicGroup::sync(SyncRequest request, Callback<Result<SyncReply>> done, Step& step) {
  const Result<Member*> caller = authenticate(request.caller);
  if (!caller) return step.reply(done, std::unexpected(caller.error()));
  if (const Status fits = check_sync_fits(request); !fits)
    return step.reply(done, std::unexpected(fits.error()));

  Member& member = **caller;
  member.owes_sync = false;
  if (status_.state == GroupState::kStable) {
    heard_from(member, step);
    return step.reply(done, sync_reply(member));
  }
  if (member.parked_sync) step.reply(member.parked_sync, rebalancing());
  member.parked_sync = std::move(done);
  heard_from(member, step);
  if (member.id == status_.leader_id) accept_assignment(std::move(request.assignments), step);
}

Status ClassicGroup::check_sync_fits(const SyncRequest& request) const {
  const auto fits = [](const std::string& given, const std::string& actual) {
    return given.empty() || given == actual;
  };
  if (!fits(request.protocol_type, status_.protocol_type) ||
      !fits(request.protocol_name, status_.protocol_name)) {
    return fail(ErrorCode::kInconsistentGroupProtocol, "group {} uses protocol {} of type {}", quote(id_),
                quote(status_.protocol_name), quote(status_.protocol_type));
  }
  if (status_.state == GroupState::kPreparingRebalance) return rebalancing();
  return {};
}

void ClassicGroup::accept_assignment(std::vector<MemberAssignment> assignments, Step& step) {
  std::unordered_map<std::string_view, std::string> shares;
  for (MemberAssignment& share : assignments) shares[share.member_id] = std::move(share.assignment);

  // All that go, before any that come, so that each move finds where it began.
  for (const bool arriving : {false, true}) {
    for (const Member& member : members_.all()) {
      if (member.stored.assignment == shares[member.id]) continue;
      std::vector<TopicPartition> before = partitions_in(member.stored.assignment);
      std::vector<TopicPartition> after = partitions_in(shares[member.id]);
      if (arriving) before.swap(after);
      std::vector<TopicPartition> changed;
      std::ranges::set_difference(before, after, std::back_inserter(changed));
      for (const TopicPartition& where : changed) {
        arriving ? history_.note_arrival(where, member.id, step)
                 : history_.note_departure(where, member.id, std::nullopt);
      }
    }
  }
  history_.finish(members_.size(), step);

  for (Member& member : members_.all()) {
    std::string& share = shares[member.id];
    if (member.changed || member.stored.assignment != share) {
      member.stored.assignment = std::move(share);
      record_member(member, step);
    }
    if (!member.parked_sync) continue;
    step.reply(member.parked_sync, sync_reply(member));
    renew_session(member, step);
  }
  enter(GroupState::kStable, step);
  step.events.push_back(fmt::format("group {} is stable: generation {}, assignor {}, members {}", quote(id_),
                                    status_.generation, quote(status_.protocol_name), members_.size()));
}

// Sorted. None unless the group is one of consumers.
std::vector<TopicPartition> ClassicGroup::partitions_in(const std::string& assignment) const {
  if (status_.protocol_type != kConsumerProtocolType) return {};
  std::vector<TopicPartition> partitions =
      flatten(decode_assignment(assignment).value_or(ConsumerAssignment{}).partitions);
  std::ranges::sort(partitions);
  return partitions;
}

SyncReply ClassicGroup::sync_reply(const Member& member) const {
  return {status_.protocol_type, status_.protocol_name, member.stored.assignment};
}

Status ClassicGroup::heartbeat(const Caller& caller, Step& step) {
  BATON_ASSIGN(Member* const member, authenticate(caller));
  heard_from(*member, step);
  if (status_.state == GroupState::kPreparingRebalance) return rebalancing();
  return {};
}

void ClassicGroup::await_rebalance(const Caller& caller, Callback<Status> done, Step& step) {
  const Result<Member*> member = authenticate(caller);
  if (!member) return step.reply(done, std::unexpected(member.error()));
  if (status_.state == GroupState::kPreparingRebalance) return step.reply(done, rebalancing());
  if ((*member)->parked_watch) step.reply((*member)->parked_watch, Status());
  (*member)->parked_watch = std::move(done);
}

Status ClassicGroup::admit_commit(const Caller& caller, const Step& step) {
  if (caller.generation < 0 && members_.empty()) return {};
  if (caller.generation < 0 && caller.member_id.empty()) {
    return fail(ErrorCode::kUnknownMemberId, "group {} has members, and only they may commit its offsets",
                quote(id_));
  }
  BATON_ASSIGN(Member* const member, authenticate(caller));
  // Until the assignment is out, nobody owns anything in this generation. Before it began, members were
  // still saving their progress in the last one.
  if (status_.state == GroupState::kCompletingRebalance) return rebalancing();
  member->last_commit_time = step.wall_time;
  renew_session(*member, step);
  return {};
}

Result<Member*> ClassicGroup::authenticate(const Caller& caller) {
  Result<Member*> member = members_.identify(caller.member_id, caller.instance_id);
  if (member && caller.generation != status_.generation) {
    return fail(ErrorCode::kIllegalGeneration, "group {} is in generation {}, not {}", quote(id_),
                status_.generation, caller.generation);
  }
  return member;
}

Outcomes ClassicGroup::leave(const LeaveRequest& request, Step& step) {
  Outcomes outcomes;
  for (const LeavingMember& leaving : request.members) {
    outcomes.push_back(leave_one(leaving, request.eviction || leaving.member_id.empty(), step));
  }
  end_joins_if_complete(step);
  return outcomes;
}

Status ClassicGroup::leave_one(const LeavingMember& leaving, bool eviction, Step& step) {
  if (promised_ids_.contains(leaving.member_id)) {
    promised_ids_.set(leaving.member_id, kNever);
    return {};
  }
  Member* member = members_.find_static(leaving.instance_id);
  if (!leaving.member_id.empty()) {
    BATON_ASSIGN(member, members_.identify(leaving.member_id, leaving.instance_id));
  } else if (member == nullptr) {
    return fail(ErrorCode::kUnknownMemberId, "no member has instance id {}", quote(leaving.instance_id));
  }
  const std::string deed = eviction ? "was evicted" : "left";
  remove(*member, leaving.reason.empty() ? deed : deed + ": " + quote(leaving.reason), step);
  return {};
}

Instant ClassicGroup::next_deadline() const {
  return std::min({sessions_.next(), promised_ids_.next(), phase_deadline_, gather_until_.value_or(kNever)});
}

void ClassicGroup::expire(Step& step) {
  while (promised_ids_.take_due(step.now)) {
  }
  while (const std::optional<std::string> silent = sessions_.take_due(step.now)) {
    Member& member = *members_.find(*silent);
    remove(member,
           fmt::format("sent no heartbeat within its session timeout of {} ms",
                       member.stored.session_timeout.count()),
           step, step.wall_time - member.stored.session_timeout.count());
  }
  if (phase_deadline_ <= step.now) {
    if (status_.state == GroupState::kPreparingRebalance) {
      expire_joins(step);
    } else {
      expire_syncs(step);
    }
  }
  end_joins_if_complete(step);
}

void ClassicGroup::expire_syncs(Step& step) {
  phase_deadline_ = kNever;
  std::vector<Member*> late;
  for (Member& member : members_.all()) {
    if (member.owes_sync) late.push_back(&member);
  }
  for (Member* member : late) {
    remove(*member,
           fmt::format("did not sync within its rebalance timeout of {} ms",
                       member->stored.rebalance_timeout.count()),
           step);
  }
}

Member ClassicGroup::dismiss(Member& member, ErrorCode code, const std::string& why, Step& step) {
  const auto failure = fail(code, "member {} {}", quote(member.id), why);
  if (member.parked_join) {
    step.reply(member.parked_join, failure);
    --parked_joins_;
  }
  if (member.parked_sync) step.reply(member.parked_sync, failure);
  if (member.parked_watch) step.reply(member.parked_watch, failure);
  if (member.in_log) step.append(offsets_topic::MemberRecord{id_, member.id, std::nullopt});
  sessions_.set(member.id, kNever);
  return members_.remove(member, why);
}

void ClassicGroup::remove(Member& member, const std::string& why, Step& step,
                          std::optional<TimestampMs> stopped_at) {
  std::string reason = fmt::format("member {} {}", quote(member.id), why);
  if (status_.state == GroupState::kPreparingRebalance) {
    step.events.push_back(fmt::format("group {}: {}", quote(id_), reason));
  }
  // In this order, the log never shows a stable group that lacks one of its members.
  begin_rebalance(std::move(reason), step);
  for (const TopicPartition& where : partitions_in(member.stored.assignment)) {
    history_.note_departure(where, member.id, stopped_at);
  }
  dismiss(member, ErrorCode::kUnknownMemberId, why, step);
}

void ClassicGroup::fail_parked(const Failure& why, Step& step) {
  for (Member& member : members_.all()) {
    if (member.parked_join) step.reply(member.parked_join, std::unexpected(why));
    if (member.parked_sync) step.reply(member.parked_sync, std::unexpected(why));
    if (member.parked_watch) step.reply(member.parked_watch, std::unexpected(why));
  }
  parked_joins_ = 0;
}

void ClassicGroup::erase(Step& step) {
  if (in_log_) step.append(offsets_topic::GroupRecord{id_, std::nullopt});
  in_log_ = false;
}

ClassicMembers ClassicGroup::members() const {
  ClassicMembers all{.generation = status_.generation,
                     .are_rebalancing = status_.state != GroupState::kStable};
  // A newcomer that is not in the log has no partitions, and may not know its id yet.
  for (const Member& member : members_.all()) {
    if (member.in_log) all.members.emplace(member.id, member.stored);
  }
  return all;
}

void ClassicGroup::evacuate(Step& step) {
  while (!members_.empty()) {
    Member& member = members_.all().front();
    dismiss(member, member.in_log ? ErrorCode::kRebalanceInProgress : ErrorCode::kUnknownMemberId,
            "is in a group that has become incremental", step);
  }
  erase(step);
  status_ = {};
  emptied_unrecorded_ = false;
  phase_deadline_ = kNever;
  gather_until_.reset();
  while (promised_ids_.take_due(kNever)) {
  }
}

void ClassicGroup::adopt(ClassicMembers members, Step& step) {
  status_ = {.generation = members.generation, .protocol_type = std::string(kConsumerProtocolType)};
  for (auto& [id, stored] : members.members) {
    Member& member = members_.add(id, std::move(stored));
    record_member(member, step);
    renew_session(member, step);
  }
  if (members_.empty()) return enter(GroupState::kEmpty, step);
  begin_rebalance("only classic members are left", step);
}

std::optional<TopicNames> ClassicGroup::subscribed_topics() const {
  if (!members_.empty() && status_.protocol_type != kConsumerProtocolType) return std::nullopt;
  TopicNames subscribed;
  for (const Member& member : members_.all()) {
    std::optional<TopicNames> topics = member.topics_for(status_.protocol_name);
    if (!topics) return std::nullopt;
    subscribed.merge(*topics);
  }
  return subscribed;
}

GroupDescription ClassicGroup::describe() const {
  GroupDescription description{.group_id = id_,
                               .state = status_.state,
                               .state_time = status_.state_time,
                               .protocol_type = status_.protocol_type,
                               .protocol_name = status_.protocol_name,
                               .generation = status_.generation,
                               .leader_id = status_.leader_id,
                               .rebalance_reason = rebalance_reason_};
  for (const Member& member : members_.all()) {
    const bool owes_join = status_.state == GroupState::kPreparingRebalance && !member.parked_join;
    const bool owes_assignment =
        status_.state == GroupState::kCompletingRebalance && member.id == status_.leader_id;
    description.members.push_back({.member_id = member.id,
                                   .instance_id = member.stored.instance_id,
                                   .client_id = member.stored.client_id,
                                   .client_host = member.stored.client_host,
                                   .subscription = member.metadata_for(status_.protocol_name),
                                   .assignment = member.stored.assignment,
                                   .session_timeout = member.stored.session_timeout,
                                   .rebalance_timeout = member.stored.rebalance_timeout,
                                   .last_heartbeat_time = member.last_heartbeat_time,
                                   .last_commit_time = member.last_commit_time,
                                   .holds_up_rebalance = owes_join || owes_assignment});
  }
  return description;
}

void ClassicGroup::heard_from(Member& member, const Step& step) {
  member.last_heartbeat_time = step.wall_time;
  renew_session(member, step);
}

void ClassicGroup::renew_session(const Member& member, const Step& step) {
  const bool parked = member.parked_join || member.parked_sync;
  sessions_.set(member.id, parked ? kNever : step.now + member.stored.session_timeout);
}

Millis ClassicGroup::longest_rebalance_timeout() const {
  Millis longest{};
  for (const Member& member : members_.all()) longest = std::max(longest, member.stored.rebalance_timeout);
  return longest;
}

std::unexpected<Failure> ClassicGroup::rebalancing() const {
  return fail(ErrorCode::kRebalanceInProgress, "group {} is rebalancing: {}", quote(id_), rebalance_reason_);
}

void ClassicGroup::enter(GroupState state, Step& step) {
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
