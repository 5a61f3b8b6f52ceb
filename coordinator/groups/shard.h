#pragma once

#include <string>
#include <unordered_map>

#include "coordinator/api.h"
#include "coordinator/groups/deadlines.h"
#include "coordinator/groups/group.h"
#include "coordinator/options.h"
#include "coordinator/ports.h"
#include "coordinator/runtime/step.h"

namespace baton::coordinator {

// The groups of one partition of the offsets topic, and the rules that tie a group's offsets to its
// members. A state machine like them: it does no I/O and calls no callback.
class Shard {
 public:
  // Both must outlive the shard.
  Shard(const Options& options, const TopicCatalog& topics) : options_(options), topics_(topics) {}

  // Restore the last record of each key that is not deleted, in any order; then resume().
  void restore(offsets_topic::Record record);
  void resume(Step& step);

  // Each request's group id has passed check_group_id().
  void join(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done, Step& step);
  void sync(SyncRequest request, Callback<Result<SyncReply>> done, Step& step);
  Status heartbeat(const HeartbeatRequest& request, Step& step);
  void await_rebalance(const AwaitRebalanceRequest& request, Callback<Status> done, Step& step);
  Result<Outcomes> report(MemberReport report, Step& step);
  void detach(const std::string& group_id, const std::string& member_id, const MemberLink& link, Step& step);
  Result<ConsumerHeartbeatReply> consumer_heartbeat(ConsumerHeartbeatRequest request, Step& step);
  Outcomes leave(const LeaveRequest& request, Step& step);
  Result<Outcomes> commit(CommitRequest request, Step& step);
  FetchedOffsets fetch_offsets(const FetchOffsetsRequest& request, Step& step);
  Result<Outcomes> delete_offsets(const DeleteOffsetsRequest& request, Step& step);
  Result<GroupDescription> describe_group(const DescribeGroupRequest& request, Step& step);
  Result<std::vector<Rebalance>> history(const HistoryRequest& request, Step& step);
  Status pause(const PauseRequest& request, Step& step);
  Status delete_group(const DeleteGroupRequest& request, Step& step);
  // In no order.
  GroupSummaries list_groups(const ListGroupsRequest& request) const;

  // When expire() next has work.
  Instant next_deadline() const { return deadlines_.next(); }
  void expire(Step& step);

  // Answers a Step::Question.
  void weigh(const std::string& group_id, const PartitionEnds& ends, Step& step);
  // The topic was created or has grown.
  void topic_changed(const std::string& name, Step& step);
  void topic_deleted(const std::string& name, TopicId id, Step& step);
  // Deletes offsets that are past retention or whose topic is gone, and then groups with nothing left. Ages
  // are counted up to `expiry_time`.
  void sweep(TimestampMs expiry_time, Step& step);
  void fail_parked(const Failure& why, Step& step);

 private:
  // Lends a group for one request; an unknown one acts as if empty. Afterwards it files the group's next
  // deadline, and forgets a group that holds nothing.
  class GroupHandle;

  Group& find_or_add(const std::string& group_id);
  Result<Group*> find(const std::string& group_id);
  void expire_offsets(Group& group, TimestampMs expiry_time, Step& step) const;
  std::vector<std::string> group_ids() const;

  const Options& options_;
  const TopicCatalog& topics_;
  std::unordered_map<std::string, Group> groups_;
  Deadlines deadlines_;
};

}  // namespace baton::coordinator
