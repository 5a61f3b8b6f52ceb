#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "coordinator/api.h"
#include "coordinator/runtime/step.h"

namespace baton::coordinator {

using TopicNames = std::set<std::string, std::less<>>;

// The classic members of a group that changes its protocol, each with the partitions that it may be
// consuming.
struct ClassicMembers {
  Generation generation = 0;
  bool are_rebalancing = false;
  std::map<std::string, offsets_topic::StoredMember> members{};
};

// A group's membership under either protocol. Both take classic members, so that a group can change over
// while it runs. They are state machines with no I/O, clock or randomness: they park callbacks, but leave
// calling them to whoever takes the Step.
class GroupMembers {
 public:
  virtual ~GroupMembers() = default;

  // Follows the restoring of records. It gives every member a whole session.
  virtual void resume(Step& step) = 0;

  // `request` has passed check_join(). If it has no member id, the member becomes `new_member_id`.
  virtual void join(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done,
                    Step& step) = 0;
  virtual void sync(SyncRequest request, Callback<Result<SyncReply>> done, Step& step) = 0;
  virtual Result<HeartbeatReply> heartbeat(const Caller& caller, Step& step) = 0;
  virtual void end_hold(const EndHoldRequest& request, Step& step) = 0;
  virtual void await_rebalance(const Caller& caller, Callback<Status> done, Step& step) = 0;
  virtual Outcomes leave(const LeaveRequest& request, Step& step) = 0;

  // When expire() next has work.
  virtual Instant next_deadline() const = 0;
  virtual void expire(Step& step) = 0;

  virtual void fail_parked(const Failure& why, Step& step) = 0;
  // Deletes its records. Any members have been taken over by the other protocol, and are told to join again.
  virtual void erase(Step& step) = 0;

  virtual offsets_topic::StoredGroup status() const = 0;
  virtual std::size_t member_count() const = 0;
  // Whether a join has been, or is being, accepted.
  virtual bool was_joined() const = 0;
  virtual bool is_expecting_members() const = 0;
  // Nothing if there are members whose subscriptions cannot be read.
  virtual std::optional<TopicNames> subscribed_topics() const = 0;
  virtual GroupDescription describe() const = 0;

 protected:
  // The part of a description that follows from status().
  GroupDescription describe_status(const std::string& group_id, const std::string& rebalance_reason) const {
    offsets_topic::StoredGroup now = status();
    return {.group_id = group_id,
            .state = now.state,
            .state_time = now.state_time,
            .protocol_type = std::move(now.protocol_type),
            .protocol_name = std::move(now.protocol_name),
            .generation = now.generation,
            .leader_id = std::move(now.leader_id),
            .rebalance_reason = rebalance_reason};
  }
};

}  // namespace baton::coordinator
