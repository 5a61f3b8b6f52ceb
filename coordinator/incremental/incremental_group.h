#pragma once

#include <optional>
#include <string>

#include "coordinator/groups/group_members.h"
#include "coordinator/incremental/adapters.h"
#include "coordinator/incremental/group_core.h"

namespace baton::coordinator {

// The membership of one group under the incremental protocol. A member's requests go to the adapter for its
// kind; this class handles those that are the same for all kinds.
class IncrementalGroup final : public GroupMembers {
 public:
  IncrementalGroup(std::string id, const GroupHost& host);

  bool could_be_classic() const;

  // A member's commit, and an administrator's.
  Result<Outcomes> commit(CommitRequest request, Step& step);
  Outcomes seek(const std::vector<PartitionCommit>& commits, Step& step);

  // These partitions no longer have an offset in an open transaction.
  void offsets_settled(const std::vector<TopicPartition>& partitions, Step& step);
  void topic_changed(const std::string& topic, Step& step);
  void rules_changed(Step& step);
  void note_end_offsets(const PartitionEnds& ends, Step& step);

  void resume(Step& step) override { core.resume(step); }
  void join(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done,
            Step& step) override {
    step.reply(done, classic.join(std::move(request), new_member_id, step));
  }
  void sync(SyncRequest request, Callback<Result<SyncReply>> done, Step& step) override {
    step.reply(done, classic.sync(request, step));
  }
  Result<HeartbeatReply> heartbeat(const Caller& caller, Step& step) override {
    return classic.heartbeat(caller, step);
  }
  void end_hold(const EndHoldRequest& request, Step& step) override {
    if (request.hung_up) core.member_table.note_hang_up(request.member_id, step);
  }
  void await_rebalance(const Caller& caller, Callback<Status> done, Step& step) override {
    classic.await_rebalance(caller, std::move(done), step);
  }
  Outcomes leave(const LeaveRequest& request, Step& step) override;
  Instant next_deadline() const override;
  void expire(Step& step) override;
  void fail_parked(const Failure& why, Step& step) override;
  void erase(Step& step) override;

  offsets_topic::StoredGroup status() const override;
  std::size_t member_count() const override { return core.state.members().size(); }
  bool was_joined() const override { return core.state.has_group_record() || member_count() > 0; }
  bool is_expecting_members() const override;
  std::optional<TopicNames> subscribed_topics() const override;
  GroupDescription describe() const override;

  // Restore the records into `core.state`, then resume().
  GroupCore core;
  StreamAdapter streams{core};
  HeartbeatAdapter heartbeats{core};
  ClassicAdapter classic{core};

 private:
  Status check_holds(const Caller& caller, const TopicPartition& where) const;
  MemberDescription describe(const std::string& member_id, const StoredParticipant& member) const;
};

}  // namespace baton::coordinator
