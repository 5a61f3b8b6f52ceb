#pragma once

#include <optional>
#include <string>

#include "coordinator/groups/group_members.h"
#include "coordinator/incremental/adapters.h"
#include "coordinator/incremental/group_core.h"

namespace baton::coordinator {

// The membership of one group under the incremental protocol. It passes each member's requests to the adapter
// for its kind, and handles the requests that are the same for all kinds.
class IncrementalGroup final : public GroupMembers {
 public:
  IncrementalGroup(std::string id, const GroupHost& host);

  // Restore the records, then resume().
  void restore(auto record) { core_.state.apply(std::move(record)); }
  const StoredState& state() const { return core_.state; }

  // Changing the protocol; see ClassicAdapter.
  void adopt(ClassicMembers members, Step& step) { classic_.adopt(std::move(members), step); }
  bool could_be_classic() const;
  ClassicMembers classic_members() const { return classic_.members(); }

  Result<Outcomes> report(MemberReport report, Step& step) {
    return streams_.report(std::move(report), step);
  }
  void detach(const std::string& member_id, const MemberLink& link, Step& step) {
    streams_.detach(member_id, link, step);
  }
  Result<ConsumerHeartbeatReply> consumer_heartbeat(ConsumerHeartbeatRequest request, Step& step) {
    return heartbeats_.heartbeat(std::move(request), step);
  }
  // A member's commit, and an administrator's.
  Result<Outcomes> commit(CommitRequest request, Step& step);
  Outcomes seek(const std::vector<PartitionCommit>& commits, Step& step);

  void pause(bool paused, Step& step) { core_.set_paused(paused, step); }
  bool is_concerned_with(const std::string& topic) const {
    return core_.planner.subscriptions().is_concerned_with(topic);
  }
  void topic_changed(const std::string& topic, Step& step);
  void weigh(const PartitionEnds& ends, Step& step);

  void resume(Step& step) override { core_.resume(step); }
  void join(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done,
            Step& step) override {
    step.reply(done, classic_.join(std::move(request), new_member_id, step));
  }
  void sync(SyncRequest request, Callback<Result<SyncReply>> done, Step& step) override {
    step.reply(done, classic_.sync(request, step));
  }
  Status heartbeat(const Caller& caller, Step& step) override { return classic_.heartbeat(caller, step); }
  void await_rebalance(const Caller& caller, Callback<Status> done, Step& step) override {
    classic_.await_rebalance(caller, std::move(done), step);
  }
  Outcomes leave(const LeaveRequest& request, Step& step) override;
  Instant next_deadline() const override;
  void expire(Step& step) override;
  void fail_parked(const Failure& why, Step& step) override;
  void erase(Step& step) override;

  offsets_topic::StoredGroup status() const override;
  std::size_t member_count() const override { return state().members().size(); }
  bool was_joined() const override { return state().has_group_record() || member_count() > 0; }
  bool is_expecting_members() const override;
  std::optional<TopicNames> subscribed_topics() const override;
  GroupDescription describe() const override;

 private:
  MemberAdapter& adapter_for(MemberKind kind);
  Status check_holds(const Caller& caller, const TopicPartition& where) const;
  MemberDescription describe(const std::string& member_id, const StoredParticipant& member) const;

  GroupCore core_;
  StreamAdapter streams_{core_};
  HeartbeatAdapter heartbeats_{core_};
  ClassicAdapter classic_{core_};
};

}  // namespace baton::coordinator
