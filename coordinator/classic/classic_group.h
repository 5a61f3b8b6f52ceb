#pragma once

#include <optional>
#include <string>

#include "coordinator/api.h"
#include "coordinator/classic/member_table.h"
#include "coordinator/groups/deadlines.h"
#include "coordinator/groups/group_members.h"
#include "coordinator/groups/history.h"
#include "coordinator/options.h"
#include "coordinator/runtime/step.h"

namespace baton::coordinator {

// The membership of one group under Kafka's classic protocol; its offsets are elsewhere. A state machine
// with no I/O, clock or randomness. It parks callbacks, but leaves calling them to whoever takes the Step.
//
//   Empty -> PreparingRebalance -> CompletingRebalance -> Stable
//
// A join, a departure or a timeout leads back to PreparingRebalance. Every change of state is recorded, and
// members are recorded before the Stable that includes them, so any prefix of the records restores safely.
//
// classic_group_join.cc takes a group as far as CompletingRebalance; classic_group.cc has the rest.
class ClassicGroup final : public GroupMembers {
 public:
  // The references must outlive the group.
  ClassicGroup(std::string id, const Options& options, History& history)
      : id_(std::move(id)), options_(options), history_(history) {}

  // Restore each record in any order, then resume().
  void restore(offsets_topic::StoredGroup stored);
  void restore(std::string member_id, offsets_topic::StoredMember stored);

  // Records that resume() found the group empty, if the log does not say so yet. Otherwise every reload would
  // start the clock of its offsets' retention anew.
  void record_emptying(Step& step);

  // Whether `caller` may commit offsets now. Counts as a sign of life.
  Status admit_commit(const Caller& caller, const Step& step);

  // Changing the protocol. The first gives up the members and deletes the records; the second takes members
  // on, and has them join again.
  ClassicMembers members() const;
  void evacuate(Step& step);
  void adopt(ClassicMembers members, Step& step);

  void resume(Step& step) override;
  void join(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done,
            Step& step) override;
  void sync(SyncRequest request, Callback<Result<SyncReply>> done, Step& step) override;
  Status heartbeat(const Caller& caller, Step& step) override;
  void await_rebalance(const Caller& caller, Callback<Status> done, Step& step) override;
  Outcomes leave(const LeaveRequest& request, Step& step) override;
  Instant next_deadline() const override;
  void expire(Step& step) override;
  void fail_parked(const Failure& why, Step& step) override;
  void erase(Step& step) override;

  offsets_topic::StoredGroup status() const override { return status_; }
  std::size_t member_count() const override { return members_.size(); }
  bool was_joined() const override { return in_log_ || !members_.empty() || is_expecting_members(); }
  bool is_expecting_members() const override { return promised_ids_.size() > 0; }
  std::optional<TopicNames> subscribed_topics() const override;
  GroupDescription describe() const override;

 private:
  Status check_fit(const JoinRequest& request, const Member* existing) const;
  // The member that `request` comes from or replaces; null for a newcomer.
  Result<Member*> find_joiner(const JoinRequest& request);
  void add_newcomer(JoinRequest request, std::string member_id, Callback<Result<JoinReply>> done, Step& step);
  void rejoin(Member& member, JoinRequest request, Callback<Result<JoinReply>> done, Step& step);
  void replace_static(Member& old, JoinRequest request, std::string member_id,
                      Callback<Result<JoinReply>> done, Step& step);
  bool keeps_assignment(const Member& old, const Member& successor);
  void park_join(Member& member, Callback<Result<JoinReply>> done, Step& step);
  void begin_rebalance(std::string reason, Step& step);
  void end_joins_if_complete(Step& step);
  void expire_joins(Step& step);
  void begin_generation(Step& step);
  JoinReply join_reply(const Member& member) const;

  Result<Member*> authenticate(const Caller& caller);
  Status check_sync_fits(const SyncRequest& request) const;
  void accept_assignment(std::vector<MemberAssignment> assignments, Step& step);
  std::vector<TopicPartition> partitions_in(const std::string& assignment) const;
  SyncReply sync_reply(const Member& member) const;
  void expire_syncs(Step& step);
  Status leave_one(const LeavingMember& leaving, bool eviction, Step& step);
  // Takes the member out of the table and out of the log, and fails what it has parked with `code`.
  Member dismiss(Member& member, ErrorCode code, const std::string& why, Step& step);
  // dismiss(), and a rebalance. Follow it with end_joins_if_complete().
  void remove(Member& member, const std::string& why, Step& step,
              std::optional<TimestampMs> stopped_at = std::nullopt);

  void heard_from(Member& member, const Step& step);
  void renew_session(const Member& member, const Step& step);
  Millis longest_rebalance_timeout() const;
  std::unexpected<Failure> rebalancing() const;
  void enter(GroupState state, Step& step);
  void record_status(Step& step);
  void record_member(Member& member, Step& step);

  std::string id_;
  const Options& options_;
  History& history_;
  offsets_topic::StoredGroup status_;
  bool in_log_ = false;
  bool emptied_unrecorded_ = false;
  MemberTable members_;
  std::string rebalance_reason_;

  Deadlines sessions_;      // None for a member with a parked request, which cannot send heartbeats.
  Deadlines promised_ids_;  // Handed to newcomers that have yet to join with them. They delay nobody.
  std::size_t parked_joins_ = 0;
  // While joins are collected, when that ends; afterwards, when every member must have synced.
  Instant phase_deadline_ = kNever;
  // Set while a group that was empty waits for further members.
  std::optional<Instant> gather_until_;
};

}  // namespace baton::coordinator
