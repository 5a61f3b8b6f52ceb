#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "coordinator/api.h"
#include "coordinator/options.h"
#include "coordinator/runtime/deadlines.h"
#include "coordinator/runtime/step.h"

namespace baton::coordinator {

// Ways to continue the sentence "member X ...".
inline constexpr std::string_view kNotInGroup = "is not in the group";
inline constexpr std::string_view kReplaced = "was replaced by another process with its instance id";

// `deed`, and the client's own `reason` if it gave one. The first begins with "member X".
std::string about_member(const std::string& member_id, std::string_view deed, const std::string& reason = "");
std::string with_reason(std::string_view deed, const std::string& reason);
// As in "did not sync within its rebalance timeout of 5 ms".
std::string missed_rebalance_timeout(std::string_view duty, const offsets_topic::StoredMember& profile);
// Moves the member's own fields out of `request`.
offsets_topic::StoredMember take_profile(JoinRequest& request);

// What both protocols keep in memory about a group's members: who holds each instance id, which protocols
// they offer, their sessions, their parked AwaitRebalanceRequests, and why recent members were removed.
class MemberTable {
 public:
  // Removes a member from its group, which must call remove(). `why` continues the sentence "member X ...".
  // `stopped_at` is when the member was last heard from, if it has been silent.
  using Remove = std::function<void(const std::string& member_id, const std::string& why, Step& step,
                                    std::optional<TimestampMs> stopped_at)>;

  // `options` must outlive it.
  MemberTable(std::string group_id, GroupType type, const Options& options)
      : group_id_(std::move(group_id)), type_(type), options_(options) {}

  // Adds a member, which takes over its instance id, or updates one. It does not start a session.
  void put(const std::string& member_id, const offsets_topic::StoredMember& profile);
  // Returns the failure for the member's parked requests. Its watch is answered with it here.
  std::unexpected<Failure> remove(const std::string& member_id, ErrorCode code, std::string_view why,
                                  Step& step);
  Outcomes leave(const LeaveRequest& request, Step& step, const Remove& remove);

  // Fails with kUnknownMemberId or kFencedInstanceId.
  Status identify(const std::string& member_id, const std::string& instance_id) const;
  std::optional<std::string> holder_of(const std::string& instance_id) const;
  bool was_removed(const std::string& member_id) const { return removals_.contains(member_id); }
  // Whether every member offers `protocol`, leaving out the one with the id `except`.
  bool all_offer(const std::string& protocol, const std::string& except = "") const;
  Status check_room(std::size_t taken) const;
  // For a caller that identify() accepts. Its kept generation will do too.
  Status check_generation(const Caller& caller, Generation current) const;

  // A classic newcomer first asks for a member id, and then joins with it. It delays nobody in between.
  static bool asks_for_id(const JoinRequest& request);
  JoinReply promise_id(const std::string& member_id, const JoinRequest& request, const Step& step);
  // Returns whether the id had been promised.
  bool end_promise(const std::string& member_id);
  void end_promises(Instant due_by);
  const Deadlines& promised_ids() const { return promised_ids_; }

  void renew_session(const std::string& member_id, const Step& step);
  // The session does not expire until it is next renewed.
  void suspend_session(const std::string& member_id) { sessions_.set(member_id, kNever); }
  // Also renews the session.
  void note_heartbeat(const std::string& member_id, const Step& step);
  void note_commit(const std::string& member_id, const Step& step);
  std::optional<TimestampMs> last_heartbeat(const std::string& member_id) const;
  Instant next_deadline() const { return std::min(sessions_.next(), promised_ids_.next()); }
  void expire(Step& step, const Remove& remove);

  // Parks an AwaitRebalanceRequest. The member's previous one is answered with success.
  void park_watch(const std::string& member_id, Callback<Status> done, Step& step);
  void answer_watch(const std::string& member_id, const Status& answer, Step& step);
  void fail_watches(const Failure& why, Step& step);

  // The member has closed its connection while an answer was held back. An unknown id is ignored.
  void note_hang_up(const std::string& member_id, const Step& step);
  bool may_be_held(const std::string& member_id, const Step& step) const;
  HeartbeatReply heartbeat_reply(const std::string& member_id, const Step& step) const;

  // Fills in the fields that do not depend on the protocol.
  MemberDescription describe(const std::string& member_id, const offsets_topic::StoredMember& profile) const;

 private:
  struct Entry {
    std::string instance_id;
    std::string client_host;
    Millis session_timeout{};
    std::set<std::string> protocols;
    std::optional<Generation> kept_generation;
    Instant unheld_until{};
    std::optional<TimestampMs> last_heartbeat_time;
    TimestampMs last_commit_time = kNoTimestamp;
    Callback<Status> watch;
  };

  void withdraw_offers(Entry& member);
  Status leave_one(const LeavingMember& leaving, const LeaveRequest& request, Step& step,
                   const Remove& remove);

  const std::string group_id_;
  const GroupType type_;
  const Options& options_;
  std::unordered_map<std::string, Entry> members_;
  std::unordered_map<std::string, std::string> by_instance_id_;
  std::unordered_map<std::string, std::size_t> offers_;  // How many members offer each protocol.
  Deadlines sessions_;
  Deadlines promised_ids_;
  std::unordered_map<std::string, std::string> removals_;  // Why, by member id.
  std::deque<std::string> removal_order_;
};

}  // namespace baton::coordinator
