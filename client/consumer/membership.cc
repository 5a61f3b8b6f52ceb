#include "client/consumer/membership.h"

#include <utility>

#include "base/text.h"
#include "client/net/cluster.h"
#include "client/net/rpc.h"

namespace baton::client {

bool Membership::has_stalled() const {
  return state().last_poll && steady_now() - *state().last_poll > options().max_poll_interval;
}

std::string Membership::stall_message() const {
  return fmt::format(
      "poll() was not called within max.poll.interval.ms ({}); raise that, or lower max.poll.records",
      options().max_poll_interval.count());
}

// The coordinator knows the timeouts by other names than the application, and forgets in a restart why a
// member went.
std::string Membership::explain(const Failure& eviction, bool was_member) const {
  if (eviction.message.contains("rebalance timeout")) {
    return fmt::format(
        "{}; raise max.poll.interval.ms ({}), or spend less time between polls and in the listener",
        eviction.message, options().max_poll_interval.count());
  }
  const bool was_silent = was_member && steady_now() >= state().owned_until;
  if (!was_silent && !eviction.message.contains("session timeout")) return eviction.message;
  return fmt::format(
      "{}; session.timeout.ms ({}) ran out: raise it if the process or the network can pause that long",
      eviction.message, options().session_timeout.count());
}

std::string Membership::reason_for(Parting parting) {
  return parting == Parting::kClose ? "the consumer closed" : "the consumer unsubscribed";
}

void Membership::declare_dropped_out(const std::string& why, bool was_member) {
  const std::string message = fmt::format("no longer a member of group {}: {}", quote(options().group), why);
  if (was_member) context_.log().warn("{}", message);
  declare_lost({ErrorCode::kCommitFailed, message});
}

void Membership::declare_refused(const Failure& failure) {
  state().group_failure = {failure.code,
                           fmt::format("cannot be in group {}: {}", quote(options().group), failure.message)};
  declare_lost(*state().group_failure);
}

void Membership::declare_lost(const Failure& why) {
  state().moves = {{Move::Kind::kLoseAll}};
  state().commits.refuse(why);
}

Pending Membership::send_leave(const std::string& member_id, const std::string& reason, Instant deadline,
                               Callback<void> done) {
  v1::LeaveGroupRequest request;
  request.set_group(options().group);
  v1::LeavingMember& member = *request.add_members();
  member.set_member_id(member_id);
  member.set_reason(reason);
  if (options().group_instance_id) member.set_instance_id(*options().group_instance_id);
  return context_.cluster.call_coordinator(
      rpc::kLeaveGroup, std::move(request), deadline,
      [done = std::move(done)](Result<v1::LeaveGroupResponse> response) { done(outcome_of(response)); });
}

}  // namespace baton::client
