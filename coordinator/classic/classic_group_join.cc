#include <algorithm>

#include "base/text.h"
#include "coordinator/classic/classic_group.h"
#include "proto/consumer_protocol.h"

namespace baton::coordinator {
namespace {

// The most that Kafka's protocol can ask for. It also keeps deadlines from overflowing.
constexpr Millis kMaxRebalanceTimeout{std::numeric_limits<std::int32_t>::max()};

Millis rebalance_timeout_of(const JoinRequest& request) {
  if (request.rebalance_timeout <= Millis::zero()) return request.session_timeout;
  return std::min(request.rebalance_timeout, kMaxRebalanceTimeout);
}

offsets_topic::StoredMember take_member(JoinRequest& request) {
  return {.instance_id = std::move(request.instance_id),
          .client_id = std::move(request.client_id),
          .client_host = std::move(request.client_host),
          .session_timeout = request.session_timeout,
          .rebalance_timeout = rebalance_timeout_of(request),
          .protocols = std::move(request.protocols)};
}

std::string join_reason(const Member& member, std::string_view deed, const JoinRequest& request) {
  const std::string reason = fmt::format("member {} {}", quote(member.id), deed);
  return request.reason.empty() ? reason : reason + ": " + quote(request.reason);
}

}  // namespace

void ClassicGroup::join(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done,
                        Step& step) {
  const Result<Member*> existing = find_joiner(request);
  if (!existing) return step.reply(done, std::unexpected(existing.error()));
  if (const Status fits = check_fit(request, *existing); !fits) {
    return step.reply(done, std::unexpected(fits.error()));
  }

  const bool has_id = !request.member_id.empty();
  if (!has_id && request.instance_id.empty() && request.supports_member_id_required) {
    promised_ids_.set(new_member_id, step.now + request.session_timeout);
    return step.reply(done, JoinReply{.member_id_required = true, .member_id = std::move(new_member_id)});
  }

  status_.protocol_type = request.protocol_type;
  std::string member_id = has_id ? request.member_id : std::move(new_member_id);
  if (*existing == nullptr) {
    add_newcomer(std::move(request), std::move(member_id), std::move(done), step);
  } else if (has_id) {
    rejoin(**existing, std::move(request), std::move(done), step);
  } else {
    replace_static(**existing, std::move(request), std::move(member_id), std::move(done), step);
  }
}

Result<Member*> ClassicGroup::find_joiner(const JoinRequest& request) {
  if (request.member_id.empty()) return members_.find_static(request.instance_id);
  if (request.instance_id.empty() && promised_ids_.contains(request.member_id)) return nullptr;
  return members_.identify(request.member_id, request.instance_id);
}

Status ClassicGroup::check_fit(const JoinRequest& request, const Member* existing) const {
  const std::size_t promised = request.member_id.empty() ? promised_ids_.size() : 0;
  if (existing == nullptr && std::max(members_.size(), promised) >= options_.max_group_size) {
    return fail(ErrorCode::kGroupMaxSizeReached, "group {} is full: group.max.size is {}", quote(id_),
                options_.max_group_size);
  }
  if (!members_.empty() && request.protocol_type != status_.protocol_type) {
    return fail(ErrorCode::kInconsistentGroupProtocol, "group {} has protocol type {}, not {}", quote(id_),
                quote(status_.protocol_type), quote(request.protocol_type));
  }
  if (!members_.shares_any(request.protocols, existing)) {
    return fail(ErrorCode::kInconsistentGroupProtocol,
                "the member prefers {}, and offers no assignor that all of group {} offer",
                quote(request.protocols.front().name), quote(id_));
  }
  return {};
}

void ClassicGroup::add_newcomer(JoinRequest request, std::string member_id, Callback<Result<JoinReply>> done,
                                Step& step) {
  promised_ids_.set(member_id, kNever);
  Member& member = members_.add(std::move(member_id), take_member(request));
  if (status_.state == GroupState::kEmpty) status_.leader_id = member.id;
  if (status_.state == GroupState::kEmpty || gather_until_) {
    gather_until_ = step.now + options_.initial_rebalance_delay;
  }
  begin_rebalance(join_reason(member, "joined", request), step);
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

  member.changed = member.changed || !same_protocols ||
                   member.stored.session_timeout != request.session_timeout ||
                   member.stored.rebalance_timeout != rebalance_timeout_of(request);
  member.stored.session_timeout = request.session_timeout;
  member.stored.rebalance_timeout = rebalance_timeout_of(request);
  const std::optional<TopicNames> topics_before = member.topics_for(status_.protocol_name);
  members_.set_protocols(member, std::move(request.protocols));
  const bool only_follows = status_.state == GroupState::kPreparingRebalance &&
                            member.topics_for(status_.protocol_name) == topics_before;
  if (!only_follows) begin_rebalance(join_reason(member, "rejoined", request), step);
  park_join(member, std::move(done), step);
}

void ClassicGroup::replace_static(Member& old, JoinRequest request, std::string member_id,
                                  Callback<Result<JoinReply>> done, Step& step) {
  const Member predecessor = dismiss(old, ErrorCode::kFencedInstanceId,
                                     "was replaced by another process with its instance id", step);
  Member& member = members_.add(std::move(member_id), take_member(request));
  member.stored.assignment = predecessor.stored.assignment;
  const bool leads = status_.leader_id == predecessor.id;
  if (leads) status_.leader_id = member.id;

  if (status_.state != GroupState::kStable || !keeps_assignment(predecessor, member)) {
    begin_rebalance(join_reason(member, "restarted", request), step);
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
  if (!same_offers && members_.vote(*members_.find(status_.leader_id)) != status_.protocol_name) return false;
  return status_.protocol_type != kConsumerProtocolType ||
         old.topics_for(status_.protocol_name) == successor.topics_for(status_.protocol_name);
}

void ClassicGroup::park_join(Member& member, Callback<Result<JoinReply>> done, Step& step) {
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
  for (Member& member : members_.all()) {
    member.owes_sync = false;
    if (member.parked_watch) step.reply(member.parked_watch, rebalancing());
    if (!member.parked_sync) continue;
    step.reply(member.parked_sync, rebalancing());
    renew_session(member, step);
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
  std::vector<Member*> late;
  for (Member& member : members_.all()) {
    if (!member.parked_join && member.stored.instance_id.empty()) late.push_back(&member);
  }
  for (Member* member : late) {
    remove(*member,
           fmt::format("did not rejoin within its rebalance timeout of {} ms",
                       member->stored.rebalance_timeout.count()),
           step);
  }
  if (parked_joins_ == 0 && !members_.empty()) {
    phase_deadline_ = step.now + longest_rebalance_timeout();  // Nobody is there to assign.
    return;
  }
  begin_generation(step);
}

void ClassicGroup::begin_generation(Step& step) {
  ++status_.generation;
  if (members_.empty()) {
    status_.protocol_name.clear();
    status_.leader_id.clear();
    phase_deadline_ = kNever;
    history_.finish(0, step);
    return enter(GroupState::kEmpty, step);
  }

  const auto has_joined = [](const Member& member) { return member.parked_join != nullptr; };
  const Member* leader = members_.find(status_.leader_id);
  if (leader == nullptr || !has_joined(*leader)) leader = &*std::ranges::find_if(members_.all(), has_joined);
  status_.leader_id = leader->id;
  status_.protocol_name = members_.vote(*leader);
  phase_deadline_ = step.now + longest_rebalance_timeout();
  enter(GroupState::kCompletingRebalance, step);

  parked_joins_ = 0;
  for (Member& member : members_.all()) {
    if (!has_joined(member)) continue;
    step.reply(member.parked_join, join_reply(member));
    member.owes_sync = true;
    renew_session(member, step);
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
  for (const Member& each : members_.all()) {
    reply.members.push_back({each.id, each.stored.instance_id, each.metadata_for(status_.protocol_name)});
  }
  return reply;
}

}  // namespace baton::coordinator
