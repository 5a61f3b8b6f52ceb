#include "coordinator/groups/member_table.h"

#include <limits>
#include <utility>

#include "base/text.h"

namespace baton::coordinator {
namespace {

constexpr std::size_t kRememberedRemovals = 1024;
// The most that a client can ask for. It also keeps deadlines from overflowing.
constexpr Millis kMaxRebalanceTimeout{std::numeric_limits<std::int32_t>::max()};
// A client whose request timeout is shorter than a hold reconnects this often. One that only lost its network
// gets its holds back.
constexpr std::chrono::hours kNoHoldsAfterHangUp{1};

}  // namespace

std::string about_member(const std::string& member_id, std::string_view deed, const std::string& reason) {
  return fmt::format("member {} {}", quote(member_id), with_reason(deed, reason));
}

std::string with_reason(std::string_view deed, const std::string& reason) {
  return reason.empty() ? std::string(deed) : fmt::format("{}: {}", deed, quote(reason));
}

std::string missed_rebalance_timeout(std::string_view duty, const offsets_topic::StoredMember& profile) {
  return fmt::format("did not {} within its rebalance timeout of {} ms", duty,
                     profile.rebalance_timeout.count());
}

offsets_topic::StoredMember take_profile(JoinRequest& request) {
  const Millis asked = std::min(request.rebalance_timeout, kMaxRebalanceTimeout);
  return {.instance_id = std::move(request.instance_id),
          .client_id = std::move(request.client_id),
          .client_host = std::move(request.client_host),
          .session_timeout = request.session_timeout,
          .rebalance_timeout = asked > Millis::zero() ? asked : request.session_timeout,
          .protocols = std::move(request.protocols)};
}

void MemberTable::put(const std::string& member_id, const offsets_topic::StoredMember& profile) {
  const auto [entry, is_new] = members_.try_emplace(member_id);
  if (is_new && !profile.instance_id.empty()) by_instance_id_[profile.instance_id] = member_id;
  Entry& member = entry->second;
  member.instance_id = profile.instance_id;
  member.client_host = profile.client_host;
  member.session_timeout = profile.session_timeout;
  member.kept_generation = profile.kept_generation;
  withdraw_offers(member);
  for (const GroupProtocol& protocol : profile.protocols) member.protocols.insert(protocol.name);
  for (const std::string& protocol : member.protocols) ++offers_[protocol];
}

void MemberTable::withdraw_offers(Entry& member) {
  for (const std::string& protocol : member.protocols) {
    if (--offers_.at(protocol) == 0) offers_.erase(protocol);
  }
  member.protocols.clear();
}

std::unexpected<Failure> MemberTable::remove(const std::string& member_id, ErrorCode code,
                                             std::string_view why, Step& step) {
  std::unexpected<Failure> failure(Failure{code, about_member(member_id, why)});
  answer_watch(member_id, failure, step);
  suspend_session(member_id);
  Entry& member = members_.at(member_id);
  withdraw_offers(member);
  if (holder_of(member.instance_id) == member_id) by_instance_id_.erase(member.instance_id);
  members_.erase(member_id);

  if (!was_removed(member_id)) removal_order_.push_back(member_id);
  removals_[member_id] = why;
  if (removal_order_.size() > kRememberedRemovals) {
    removals_.erase(removal_order_.front());
    removal_order_.pop_front();
  }
  return failure;
}

Outcomes MemberTable::leave(const LeaveRequest& request, Step& step, const Remove& remove) {
  Outcomes outcomes;
  for (const LeavingMember& leaving : request.members) {
    outcomes.push_back(leave_one(leaving, request, step, remove));
  }
  return outcomes;
}

Status MemberTable::leave_one(const LeavingMember& leaving, const LeaveRequest& request, Step& step,
                              const Remove& remove) {
  if (end_promise(leaving.member_id)) return {};
  const std::optional<std::string> member_id =
      leaving.member_id.empty() ? holder_of(leaving.instance_id) : leaving.member_id;
  if (!member_id)
    return fail(ErrorCode::kUnknownMemberId, "no member has instance id {}", quote(leaving.instance_id));
  BATON_TRY(identify(*member_id, leaving.instance_id));
  if (!request.disconnection) {
    const bool is_evicted = request.eviction || leaving.member_id.empty();
    remove(*member_id, with_reason(is_evicted ? "was evicted" : "left", leaving.reason), step, std::nullopt);
  } else if (members_.at(*member_id).instance_id.empty()) {
    remove(*member_id, "closed its connection, and was not back within consumer.disconnect.grace.ms", step,
           last_heartbeat(*member_id));
  }
  return {};
}

Status MemberTable::identify(const std::string& member_id, const std::string& instance_id) const {
  const std::optional<std::string> holder = holder_of(instance_id);
  if (holder && *holder != member_id) {
    return fail(ErrorCode::kFencedInstanceId, "instance id {} now belongs to member {} on {}",
                quote(instance_id), quote(*holder), quote(members_.at(*holder).client_host));
  }
  if (!members_.contains(member_id)) {
    return fail(ErrorCode::kUnknownMemberId, "{}",
                about_member(member_id, was_removed(member_id) ? removals_.at(member_id) : kNotInGroup));
  }
  if (holder || instance_id.empty() || type_ == GroupType::kIncremental) return {};
  return fail(ErrorCode::kUnknownMemberId, "member {} does not have instance id {}", quote(member_id),
              quote(instance_id));
}

std::optional<std::string> MemberTable::holder_of(const std::string& instance_id) const {
  const auto found = by_instance_id_.find(instance_id);
  return found == by_instance_id_.end() ? std::nullopt : std::optional(found->second);
}

bool MemberTable::all_offer(const std::string& protocol, const std::string& except) const {
  const std::size_t lacking = members_.size() - (offers_.contains(protocol) ? offers_.at(protocol) : 0);
  if (lacking == 0) return true;
  return lacking == 1 && members_.contains(except) && !members_.at(except).protocols.contains(protocol);
}

Status MemberTable::check_room(std::size_t taken) const {
  if (taken < options_.max_group_size) return {};
  return fail(ErrorCode::kGroupMaxSizeReached, "group {} is full: group.max.size is {}", quote(group_id_),
              options_.max_group_size);
}

Status MemberTable::check_generation(const Caller& caller, Generation current) const {
  if (caller.generation == current || caller.generation == members_.at(caller.member_id).kept_generation)
    return {};
  return fail(ErrorCode::kIllegalGeneration, "group {} is in generation {}, not {}", quote(group_id_),
              current, caller.generation);
}

bool MemberTable::asks_for_id(const JoinRequest& request) {
  return request.member_id.empty() && request.instance_id.empty() && request.supports_member_id_required;
}

JoinReply MemberTable::promise_id(const std::string& member_id, const JoinRequest& request,
                                  const Step& step) {
  promised_ids_.set(member_id, step.now + request.session_timeout);
  return {.member_id_required = true, .member_id = member_id};
}

bool MemberTable::end_promise(const std::string& member_id) {
  if (!promised_ids_.contains(member_id)) return false;
  promised_ids_.set(member_id, kNever);
  return true;
}

void MemberTable::end_promises(Instant due_by) {
  while (promised_ids_.take_due(due_by)) {
  }
}

void MemberTable::renew_session(const std::string& member_id, const Step& step) {
  sessions_.set(member_id, step.now + members_.at(member_id).session_timeout);
}

void MemberTable::note_heartbeat(const std::string& member_id, const Step& step) {
  members_.at(member_id).last_heartbeat_time = step.wall_time;
  renew_session(member_id, step);
}

void MemberTable::note_commit(const std::string& member_id, const Step& step) {
  members_.at(member_id).last_commit_time = step.wall_time;
}

std::optional<TimestampMs> MemberTable::last_heartbeat(const std::string& member_id) const {
  return members_.at(member_id).last_heartbeat_time;
}

void MemberTable::expire(Step& step, const Remove& remove) {
  end_promises(step.now);
  while (const std::optional<std::string> silent = sessions_.take_due(step.now)) {
    const std::int64_t timeout_ms = members_.at(*silent).session_timeout.count();
    remove(*silent, fmt::format("sent no heartbeat within its session timeout of {} ms", timeout_ms), step,
           step.wall_time - timeout_ms);
  }
}

void MemberTable::park_watch(const std::string& member_id, Callback<Status> done, Step& step) {
  answer_watch(member_id, {}, step);
  members_.at(member_id).watch = std::move(done);
}

void MemberTable::answer_watch(const std::string& member_id, const Status& answer, Step& step) {
  if (Callback<Status>& watch = members_.at(member_id).watch) step.reply(watch, answer);
}

void MemberTable::fail_watches(const Failure& why, Step& step) {
  for (const auto& [id, member] : members_) answer_watch(id, std::unexpected(why), step);
}

void MemberTable::note_hang_up(const std::string& member_id, const Step& step) {
  if (const auto member = members_.find(member_id); member != members_.end())
    member->second.unheld_until = step.now + kNoHoldsAfterHangUp;
}

bool MemberTable::may_be_held(const std::string& member_id, const Step& step) const {
  return members_.at(member_id).unheld_until <= step.now;
}

HeartbeatReply MemberTable::heartbeat_reply(const std::string& member_id, const Step& step) const {
  return {members_.at(member_id).session_timeout, may_be_held(member_id, step)};
}

MemberDescription MemberTable::describe(const std::string& member_id,
                                        const offsets_topic::StoredMember& profile) const {
  return {.member_id = member_id,
          .instance_id = profile.instance_id,
          .client_id = profile.client_id,
          .client_host = profile.client_host,
          .session_timeout = profile.session_timeout,
          .rebalance_timeout = profile.rebalance_timeout,
          .last_heartbeat_time = last_heartbeat(member_id).value_or(kNoTimestamp),
          .last_commit_time = members_.at(member_id).last_commit_time};
}

}  // namespace baton::coordinator
