// Admin's calls about consumer groups.
#include <baton/admin.h>

#include <algorithm>

#include "client/admin/blocking_cluster.h"
#include "client/consumer/group_offsets.h"
#include "client/net/leaders.h"
#include "client/net/metadata_lag.h"

namespace baton {
namespace {

namespace rpc = client::rpc;
using client::checked_text;
using client::checked_topic;
using client::Cluster;

template <typename Request>
Request request_about(const std::string& group) {
  Request request;
  request.set_group(checked_text("group", group));
  return request;
}

void raise_first_failure(const google::protobuf::RepeatedPtrField<v1::Outcome>& outcomes) {
  for (const v1::Outcome& outcome : outcomes) client::value_or_raise(client::status_of(outcome));
}

GroupState from_api(v1::GroupState state) {
  switch (state) {
    case v1::GROUP_STATE_PREPARING_REBALANCE:
      return GroupState::kPreparingRebalance;
    case v1::GROUP_STATE_COMPLETING_REBALANCE:
      return GroupState::kCompletingRebalance;
    case v1::GROUP_STATE_STABLE:
      return GroupState::kStable;
    case v1::GROUP_STATE_RECONCILING:
      return GroupState::kReconciling;
    default:
      return GroupState::kEmpty;
  }
}

GroupProtocol from_api(v1::GroupType type) {
  return type == v1::GROUP_TYPE_CLASSIC ? GroupProtocol::kClassic : GroupProtocol::kIncremental;
}

std::vector<TopicPartition> from_api(const google::protobuf::RepeatedPtrField<v1::TopicPartition>& listed) {
  std::vector<TopicPartition> partitions;
  for (const v1::TopicPartition& where : listed) partitions.push_back({where.topic(), where.partition()});
  return partitions;
}

Rebalance from_api(const v1::Rebalance& told) {
  Rebalance rebalance{.number = told.number(),
                      .protocol = from_api(told.type()),
                      .start_time = told.start_time_ms(),
                      .member_count = told.member_count(),
                      .causes = {told.causes().begin(), told.causes().end()},
                      .cause_count = told.cause_count(),
                      .hand_off_count = told.hand_off_count(),
                      .longest_wait = Millis(told.longest_wait_ms())};
  if (told.has_duration_ms()) rebalance.duration = Millis(told.duration_ms());
  for (const v1::HandOff& each : told.hand_offs()) {
    rebalance.hand_offs.push_back({{each.topic(), each.partition()},
                                   each.from_member_id(),
                                   each.to_member_id(),
                                   Millis(each.waited_ms())});
  }
  return rebalance;
}

OpenTransaction from_api(const v1::OpenTransaction& told) {
  OpenTransaction open{.producer_id = told.producer_id()};
  if (!told.transactional_id().empty()) open.transactional_id = told.transactional_id();
  if (told.has_start_time_ms()) open.start_time = told.start_time_ms();
  return open;
}

PartitionLag from_api(const v1::PartitionLag& told) {
  PartitionLag lag{.where = {told.topic(), told.partition()}};
  if (told.has_committed_offset()) lag.committed = told.committed_offset();
  if (told.has_held_up_by()) lag.held_up_by = from_api(told.held_up_by());
  if (!told.has_records()) return lag;
  lag.count = {.records = told.records(), .estimated_records = told.estimated_records()};
  if (told.has_estimated_from()) lag.count->estimated_from = told.estimated_from();
  if (told.has_high_watermark()) lag.count->end_offset = told.high_watermark();
  if (!told.delay_is_unknown()) lag.delay = Millis(told.delay_ms());
  return lag;
}

void set_paused(client::BlockingCluster& cluster, const std::string& group, bool paused) {
  auto request = request_about<v1::PauseGroupRequest>(group);
  request.set_paused(paused);
  cluster.call_coordinator(rpc::kPauseGroup, std::move(request));
}

MemberDescription from_api(const v1::GroupMember& member) {
  MemberDescription description{.member_id = member.member_id(),
                                .client_id = member.client_id(),
                                .host = member.host(),
                                .topics = {member.topics().begin(), member.topics().end()},
                                .assignment = from_api(member.partitions()),
                                .session_timeout = Millis(member.session_timeout_ms()),
                                .rebalance_timeout = Millis(member.rebalance_timeout_ms()),
                                .holds_up_rebalance = member.holds_up_rebalance(),
                                .releasing = from_api(member.releasing()),
                                .protocol = from_api(member.type())};
  if (member.has_instance_id()) description.instance_id = member.instance_id();
  if (member.has_last_heartbeat_ms()) description.last_heartbeat = member.last_heartbeat_ms();
  if (member.has_last_commit_ms()) description.last_commit = member.last_commit_ms();
  return description;
}

using GroupsById = std::map<std::string, ConsumerGroupListing>;

// Asks the leader of each partition of the offsets topic, and so waits for one that is being replaced.
GroupsById ask_every_coordinator(client::BlockingCluster& cluster, const TopicDescription& offsets,
                                 Instant deadline) {
  std::vector<TopicPartition> partitions;
  for (const PartitionInfo& info : offsets.partitions) partitions.push_back({offsets.name, info.partition});
  GroupsById groups;
  const auto statuses = cluster.run<std::vector<Status>>([&](Cluster& view, auto done) {
    const auto exchange = [&view, &groups](const Node& node, const std::vector<std::size_t>& indexes,
                                           Instant end_of_try,
                                           client::Callback<std::vector<Status>> answered) {
      const auto on_response = [&groups, count = indexes.size(),
                                answered](Result<v1::ListGroupsResponse> response) {
        if (!response) return answered(std::unexpected(std::move(response).error()));
        for (const v1::GroupSummary& group : response->groups()) {
          groups[group.group()] = {group.group(), from_api(group.state()), group.protocol_type(),
                                   group.member_count(), from_api(group.type())};
        }
        answered(std::vector<Status>(count, client::status_of(*response)));
      };
      return view.call_once(node, rpc::kListGroups, {}, end_of_try, on_response);
    };
    return client::ask_leaders(view, partitions, deadline, exchange, std::move(done));
  });
  for (const Status& status : statuses) client::value_or_raise(status);
  return groups;
}

bool have_same_leaders(const TopicDescription& one, const TopicDescription& other) {
  return std::ranges::equal(one.partitions, other.partitions, {}, &PartitionInfo::leader_epoch,
                            &PartitionInfo::leader_epoch);
}

}  // namespace

std::string_view to_string(GroupProtocol protocol) {
  return protocol == GroupProtocol::kClassic ? "classic" : "incremental";
}

std::vector<ConsumerGroupListing> Admin::list_consumer_groups() {
  const Instant deadline = cluster().deadline();
  const std::string offsets_topic(kOffsetsTopic);
  TopicDescription offsets = describe_topic(offsets_topic);
  GroupsById by_id;
  // A group that moves meanwhile may be listed by neither node.
  for (bool moved = true; moved;) {
    by_id = ask_every_coordinator(cluster(), offsets, deadline);
    const TopicDescription before = std::exchange(offsets, describe_topic(offsets_topic));
    moved = !have_same_leaders(before, offsets);
  }
  std::vector<ConsumerGroupListing> groups;
  groups.reserve(by_id.size());
  for (auto& [id, group] : by_id) groups.push_back(std::move(group));
  return groups;
}

ConsumerGroupDescription Admin::describe_consumer_group(const std::string& group) {
  auto request = request_about<v1::DescribeGroupRequest>(group);
  ConsumerGroupDescription description{.group = group};
  const auto response = cluster().call<v1::DescribeGroupResponse>([&](Cluster& view, auto done) {
    const auto note_coordinator = [&view, &description, done](Result<v1::DescribeGroupResponse> answer) {
      if (const Node* node = view.coordinator(description.group)) description.coordinator = *node;
      done(std::move(answer));
    };
    return view.call_coordinator(rpc::kDescribeGroup, std::move(request), cluster().deadline(),
                                 note_coordinator);
  });
  description.state = from_api(response.state());
  description.protocol_type = response.protocol_type();
  description.assignor = response.protocol_name();
  description.generation = response.generation();
  description.leader_id = response.leader_id();
  description.protocol = from_api(response.type());
  description.paused = response.paused();
  description.assigns_itself = response.assigns_itself();
  for (const v1::GroupMember& member : response.members()) description.members.push_back(from_api(member));
  return description;
}

std::vector<PartitionLag> Admin::consumer_group_lag(const std::string& group) {
  const auto response =
      cluster().call_coordinator(rpc::kMeasureLag, request_about<v1::MeasureLagRequest>(group));
  std::vector<PartitionLag> partitions;
  for (const v1::PartitionLag& partition : response.partitions()) partitions.push_back(from_api(partition));
  return partitions;
}

std::vector<Rebalance> Admin::consumer_group_history(const std::string& group) {
  const auto response =
      cluster().call_coordinator(rpc::kGroupHistory, request_about<v1::GroupHistoryRequest>(group));
  std::vector<Rebalance> history;
  for (const v1::Rebalance& rebalance : response.rebalances()) history.push_back(from_api(rebalance));
  return history;
}

void Admin::pause_consumer_group(const std::string& group) { set_paused(cluster(), group, true); }

void Admin::resume_consumer_group(const std::string& group) { set_paused(cluster(), group, false); }

std::map<TopicPartition, CommittedOffset> Admin::list_consumer_group_offsets(const std::string& group) {
  const auto response =
      cluster().call_coordinator(rpc::kFetchOffsets, request_about<v1::FetchOffsetsRequest>(group));
  std::map<TopicPartition, CommittedOffset> offsets;
  for (const v1::GroupOffset& offset : response.offsets()) {
    offsets[{offset.topic(), offset.partition()}] = {client::read_stored(offset).value,
                                                     offset.commit_time_ms()};
  }
  return offsets;
}

void Admin::alter_consumer_group_offsets(const std::string& group,
                                         const std::map<TopicPartition, OffsetAndMetadata>& offsets) {
  auto request = request_about<v1::CommitOffsetsRequest>(group);
  request.set_seek(true);
  for (const auto& [where, commit] : offsets) {
    if (commit.offset < 0) {
      client::raise(ErrorCode::kInvalidArgument, "offset {} for {} is negative", commit.offset,
                    to_string(where));
    }
    checked_topic(where.topic);
    checked_text("metadata", commit.metadata);
    client::write_commit({where, commit}, *request.add_offsets());
  }
  const auto response = cluster().call<v1::CommitOffsetsResponse>([&](Cluster& view, auto done) {
    return client::commit_offsets(view, request, cluster().deadline(), std::move(done));
  });
  raise_first_failure(response.offsets());
}

void Admin::delete_consumer_group_offsets(const std::string& group,
                                          const std::vector<TopicPartition>& partitions) {
  auto request = request_about<v1::DeleteOffsetsRequest>(group);
  for (const TopicPartition& where : partitions) {
    checked_topic(where.topic);
    client::set_partition(*request.add_partitions(), where);
  }
  raise_first_failure(cluster().call_coordinator(rpc::kDeleteOffsets, std::move(request)).partitions());
}

void Admin::delete_consumer_group(const std::string& group) {
  cluster().change_at_coordinator(rpc::kDeleteGroup, request_about<v1::DeleteGroupRequest>(group));
}

void Admin::remove_members_from_consumer_group(const std::string& group,
                                               const std::vector<MemberToRemove>& members,
                                               const std::string& reason) {
  auto request = request_about<v1::LeaveGroupRequest>(group);
  request.set_eviction(true);
  for (const MemberToRemove& member : members) {
    v1::LeavingMember& leaving = *request.add_members();
    leaving.set_member_id(checked_text("member id", member.member_id));
    if (member.instance_id) leaving.set_instance_id(checked_text("instance id", *member.instance_id));
    leaving.set_reason(checked_text("reason", reason));
  }
  raise_first_failure(cluster().change_at_coordinator(rpc::kLeaveGroup, std::move(request)).members());
}

}  // namespace baton
