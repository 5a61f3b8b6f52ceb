#pragma once

#include <string>
#include <unordered_map>

#include "base/server/budget.h"
#include "coordinator/api.h"
#include "coordinator/groups/committing_producers.h"
#include "coordinator/groups/group.h"
#include "coordinator/options.h"
#include "coordinator/ports.h"
#include "coordinator/runtime/deadlines.h"
#include "coordinator/runtime/state_machine.h"
#include "coordinator/runtime/step.h"

namespace baton::coordinator {

// The groups of one partition of the offsets topic, and the rules that tie a group's offsets to its
// members.
class Shard final : public StateMachine {
 public:
  // The references must outlive the shard. Its groups count against `room`, which the node's shards share.
  Shard(const Options& options, const TopicCatalog& topics, AskForEnds ask_for_ends,
        std::shared_ptr<Budget> room)
      : options_(options),
        topics_(topics),
        ask_for_ends_(std::move(ask_for_ends)),
        room_(room),
        claim_(std::move(room)) {}

  Status restore(std::string_view key, std::string_view value) override;
  void resume(Step& step) override;
  Instant next_deadline() const override { return deadlines_.next(); }
  void expire(Step& step) override;
  // Deletes offsets that are past retention or whose topic is gone, and then groups with nothing left.
  void sweep(TimestampMs expiry_time, Step& step) override;
  void fail_parked(const Failure& why, Step& step) override;

  // Each request's group id has passed check_group_id().
  void handle(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done, Step& step);
  void handle(SyncRequest request, Callback<Result<SyncReply>> done, Step& step);
  Result<HeartbeatReply> handle(const HeartbeatRequest& request, Step& step);
  Status handle(const EndHoldRequest& request, Step& step);
  void handle(const AwaitRebalanceRequest& request, Callback<Status> done, Step& step);
  Result<Outcomes> handle(MemberReport report, Step& step);
  void detach(const std::string& group_id, const std::string& member_id, const MemberLink& link, Step& step);
  Result<ConsumerHeartbeatReply> handle(ConsumerHeartbeatRequest request, Step& step);
  Outcomes handle(const LeaveRequest& request, Step& step);
  Result<Outcomes> handle(CommitRequest request, Step& step);
  FetchedOffsets handle(const FetchOffsetsRequest& request, Step& step);
  Result<Outcomes> handle(const DeleteOffsetsRequest& request, Step& step);
  Result<GroupDescription> handle(const DescribeGroupRequest& request, Step& step);
  Result<std::vector<std::string>> handle(const SubscribedTopicsRequest& request, Step& step);
  Result<std::vector<Rebalance>> handle(const HistoryRequest& request, Step& step);
  Status handle(const PauseRequest& request, Step& step);
  Status handle(const DeleteGroupRequest& request, Step& step);
  // In no order.
  GroupSummaries list_groups(const ListGroupsRequest& request) const;

  // Settles the offsets that the transaction has here. A repeat changes nothing.
  void end_transaction(const Marker& marker, Step& step);
  void note_connection(const ConnectionNews& news, Step& step);
  // Takes the answer to AskForEnds.
  void note_end_offsets(const std::string& group_id, const PartitionEnds& ends, Step& step);
  // The topic was created or has grown.
  void topic_changed(const std::string& name, Step& step);
  void rules_changed(Step& step);
  void topic_deleted(const std::string& name, TopicId id, Step& step);

 private:
  // Lends a group for one request; an unknown one acts as if empty. Afterwards it files the group's next
  // deadline, and forgets a group that holds nothing.
  class GroupHandle;

  // For a request that may create the group.
  Status check_room(const std::string& group_id) const;
  Group& find_or_add(const std::string& group_id);
  Result<Group*> find(const std::string& group_id);
  void expire_offsets(Group& group, TimestampMs expiry_time, Step& step) const;
  std::vector<std::string> group_ids() const;
  std::vector<std::string> ids_of_subscribers(const std::function<bool(const Subscriptions&)>& is_wanted);

  const Options& options_;
  const TopicCatalog& topics_;
  const AskForEnds ask_for_ends_;
  std::unordered_map<std::string, Group> groups_;
  const std::shared_ptr<Budget> room_;
  Claim claim_;  // The size of `groups_`.
  CommittingProducers producers_;
  Deadlines deadlines_;
};

}  // namespace baton::coordinator
