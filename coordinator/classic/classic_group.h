#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

#include "coordinator/api.h"
#include "coordinator/classic/classic_member.h"
#include "coordinator/classic/held_syncs.h"
#include "coordinator/groups/group_members.h"
#include "coordinator/groups/history.h"
#include "coordinator/groups/member_table.h"
#include "coordinator/options.h"
#include "coordinator/runtime/step.h"

namespace baton::coordinator {

// The membership of one group under Kafka's classic protocol; its offsets are elsewhere.
//
//   Empty -> PreparingRebalance -> CompletingRebalance -> Stable
//
// A join, a departure or a timeout leads back to PreparingRebalance. Every change of state is recorded, and
// members are recorded before the Stable that includes them, so any prefix of the records restores safely.
// HeldSyncs explains how a cooperative rebalance is shortened.
class ClassicGroup final : public GroupMembers {
 public:
  // The references must outlive the group.
  ClassicGroup(std::string id, const Options& options, History& history)
      : id_(std::move(id)),
        options_(options),
        history_(history),
        member_table_(id_, GroupType::kClassic, options) {}

  // Restore each record in any order, then resume().
  void restore(offsets_topic::StoredGroup stored);
  void restore(std::string member_id, offsets_topic::StoredMember stored);

  // Records that resume() found the group empty, if the log does not say so yet. Otherwise every reload would
  // start the clock of its offsets' retention anew.
  void record_emptying(Step& step);

  // Whether the member may commit offsets now. Counts as a sign of life.
  Status admit_commit(const CommitRequest& request, const Step& step);

  // Changing the protocol. adopt() takes members over, and has them join again.
  ClassicMembers members() const;
  bool any_member(const auto& is_wanted) const {
    return std::ranges::any_of(std::views::values(members_), is_wanted, &Member::stored);
  }
  void adopt(ClassicMembers members, Step& step);

  void resume(Step& step) override;
  void join(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done,
            Step& step) override;
  void sync(SyncRequest request, Callback<Result<SyncReply>> done, Step& step) override;
  Result<HeartbeatReply> heartbeat(const Caller& caller, Step& step) override;
  void end_hold(const EndHoldRequest& request, Step& step) override;
  void await_rebalance(const Caller& caller, Callback<Status> done, Step& step) override;
  Outcomes leave(const LeaveRequest& request, Step& step) override;
  Instant next_deadline() const override;
  void expire(Step& step) override;
  void fail_parked(const Failure& why, Step& step) override;
  void erase(Step& step) override;

  offsets_topic::StoredGroup status() const override { return status_; }
  std::size_t member_count() const override { return members_.size(); }
  bool was_joined() const override { return in_log_ || !members_.empty() || is_expecting_members(); }
  bool is_expecting_members() const override { return member_table_.promised_ids().size() > 0; }
  std::optional<TopicNames> subscribed_topics() const override;
  GroupDescription describe() const override;

 private:
  using Member = ClassicMember;

  auto all_members() { return std::views::values(members_); }
  auto all_members() const { return std::views::values(members_); }
  Member& add(const std::string& member_id, offsets_topic::StoredMember stored);
  Status check_fit(const JoinRequest& request, const Member* existing) const;
  // The member that `request` comes from or replaces; null for a newcomer.
  Result<Member*> find_joiner(const JoinRequest& request);
  void add_newcomer(JoinRequest request, const std::string& member_id, Callback<Result<JoinReply>> done,
                    Step& step);
  void rejoin(Member& member, JoinRequest request, Callback<Result<JoinReply>> done, Step& step);
  void replace_static(Member& old, JoinRequest request, const std::string& member_id,
                      Callback<Result<JoinReply>> done, Step& step);
  bool keeps_assignment(const Member& old, const Member& successor);
  void park_join(Member& member, bool may_hold_sync, Callback<Result<JoinReply>> done, Step& step);
  void begin_rebalance(std::string reason, Step& step);
  void end_joins_if_complete(Step& step);
  void expire_joins(Step& step);
  void begin_generation(Step& step);
  std::string vote() const { return choose_protocol(members_, status_.leader_id, member_table_); }
  JoinReply join_reply(const Member& member) const;

  Result<Member*> authenticate(const Caller& caller);
  Status check_sync_fits(const SyncRequest& request) const;
  void accept_assignment(std::vector<MemberAssignment> assignments, Step& step);
  SyncReply sync_reply(const Member& member) const;
  void remove_late(std::string_view duty, const std::function<bool(const Member&)>& is_late, Step& step);
  // Takes the member out of the group and out of the log, and fails what it has parked with `code`.
  Member dismiss(Member& member, ErrorCode code, std::string_view why, Step& step);
  // dismiss(), and a rebalance. Follow it with end_joins_if_complete().
  void remove(const std::string& member_id, const std::string& why, Step& step,
              std::optional<TimestampMs> stopped_at = std::nullopt);

  // Decides, for a new assignment, whose syncs wait for the next.
  void hold_syncs(const Step& step);
  bool is_held(const Member& member) const { return held_syncs_.is_held(member.id); }
  void expire_hold(Member& member, Step& step);
  // Answers as if the sync had not been held.
  void release_sync(Member& member, Step& step);
  void release_syncs(Step& step);
  void keep_generation(Member& member, std::optional<Generation> generation, Step& step);

  // Such a member cannot send heartbeats, so its session is suspended. A hold is too short to need that.
  bool is_waiting(const Member& member) const {
    return member.parked_join || (member.parked_sync && !is_held(member));
  }
  void heard_from(const Member& member, const Step& step);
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
  ClassicMembersById members_;
  MemberTable member_table_;
  std::string rebalance_reason_;

  std::size_t parked_joins_ = 0;
  HeldSyncs held_syncs_;
  // While joins are collected, when that ends; afterwards, when every member must have synced.
  Instant phase_deadline_ = kNever;
  // Set while a group that was empty waits for further members.
  std::optional<Instant> gather_until_;
};

}  // namespace baton::coordinator
