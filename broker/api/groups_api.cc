#include "broker/api/groups_api.h"

#include <utility>

#include "base/text.h"
#include "broker/api/permitted.h"
#include "broker/api/services.h"
#include "broker/api/transactions_api.h"
#include "broker/queues/queues.h"
#include "coordinator/groups/request_checks.h"
#include "proto/consumer_protocol.h"
#include "proto/partitioner.h"

namespace baton::broker {
namespace {

using namespace coordinator;  // NOLINT(google-build-using-namespace): nearly every type here is one of its.

// The coordinator names the topics that it assigns, so a member must be allowed to know of them.
Status check_membership(const Rights& rights, std::string_view group,
                        const RequestedSubscription& requested) {
  BATON_TRY(rights.on_group(AclOperation::kRead, group));
  if (requested.topics) {
    for (const std::string& topic : *requested.topics)
      BATON_TRY(rights.on_topic(AclOperation::kDescribe, topic));
  }
  return {};
}

// Has the coordinator match the pattern only with topics that the member may know of. Nodes of release 0.1
// cannot do that, so while there are any, the member must be allowed to know of all that it could match.
Status bind_pattern(const Rights& rights, FeatureLevel level, RequestedSubscription& requested) {
  if (requested.pattern.value_or("").empty() || !rights.is_bound_by_rules()) return {};
  if (level < kLevelOfRelease02) return rights.to_subscribe_by_pattern(*requested.pattern);
  requested.pattern_user = rights.principal()->user;
  return {};
}

Status check(const Rights& rights, const MemberReport& report) {
  BATON_TRY(check_membership(rights, report.group_id, report.requested));
  for (const Release& release : report.releases) {
    if (release.commit) BATON_TRY(rights.on_topic(AclOperation::kRead, release.commit->where.topic));
  }
  return {};
}

Status check(const Rights& rights, const FetchOffsetsRequest& request) {
  BATON_TRY(
      rights.on_group(request.consuming ? AclOperation::kRead : AclOperation::kDescribe, request.group_id));
  if (!request.partitions) return {};
  for (const TopicPartition& where : *request.partitions)
    BATON_TRY(rights.on_topic(AclOperation::kDescribe, where.topic));
  return {};
}

Status check(const Rights& rights, const ConsumerHeartbeatRequest& request) {
  return check_membership(rights, request.group_id, request.requested);
}

// It needs no right, since its reply is filtered.
Status check(const Rights& /*rights*/, const ListGroupsRequest& /*request*/) { return {}; }

template <typename Request, typename... Requests>
concept OneOf = (std::is_same_v<Request, Requests> || ...);

Status check(const Rights& rights,
             const OneOf<JoinRequest, SyncRequest, HeartbeatRequest, AwaitRebalanceRequest, EndHoldRequest,
                         LeaveRequest, PauseRequest, CommitRequest> auto& request) {
  return rights.on_group(AclOperation::kRead, request.group_id);
}

Status check(const Rights& rights, const OneOf<DescribeGroupRequest, HistoryRequest> auto& request) {
  return rights.on_group(AclOperation::kDescribe, request.group_id);
}

Status check(const Rights& rights, const OneOf<DeleteGroupRequest, DeleteOffsetsRequest> auto& request) {
  return rights.on_group(AclOperation::kDelete, request.group_id);
}

// As check_membership(), for a classic member of a group in which the coordinator assigns.
Status check_assigned_topics(const Rights& rights, const JoinRequest& request, const Catalog& catalog) {
  const GroupPtr group = catalog.find_group(request.group_id);
  if (!group || group->config.consumer.assignor.empty() || request.protocol_type != kConsumerProtocolType)
    return {};
  for (const GroupProtocol& offer : request.protocols) {
    if (Result<ConsumerSubscription> subscription = decode_subscription(offer.metadata))
      BATON_TRY(check_membership(rights, request.group_id, {.topics = std::move(subscription->topics)}));
  }
  return {};
}

bool may_see_topic(const Rights& rights, std::string_view topic) {
  return rights.allows(AclOperation::kDescribe, ResourceType::kTopic, topic);
}

// Earlier samples are totals, from which a hidden topic cannot be taken out.
void hide_topics(const Rights& rights, GroupLag& lag) {
  const auto is_hidden = [&](const std::string& topic) { return !may_see_topic(rights, topic); };
  const std::size_t hidden =
      std::erase_if(lag.partitions, [&](const PartitionLag& each) { return is_hidden(each.where.topic); });
  if (hidden + std::erase_if(lag.sampled_topics, is_hidden) > 0) lag.samples = {total_of(lag.partitions)};
}

// The lag stands even if the coordinators do not answer.
void name_transactions(const Api& api, GroupLag lag, Callback<Result<GroupLag>> done) {
  ListTransactionsRequest request;
  for (const PartitionLag& partition : lag.partitions) {
    if (partition.held_up_by) request.producer_ids.push_back(partition.held_up_by->producer_id);
  }
  if (request.producer_ids.empty()) return done(std::move(lag));
  api.transactions().list_everywhere(request, [lag = std::move(lag), done = std::move(done)](
                                                  Result<TransactionsApi::Listed> listed) mutable {
    std::map<ProducerId, TransactionDescription> by_producer;
    for (TransactionDescription& each : std::move(listed).value_or(TransactionsApi::Listed()))
      by_producer.emplace(each.producer.id, each);
    for (PartitionLag& partition : lag.partitions) {
      std::optional<AwaitedTransaction>& awaited = partition.held_up_by;
      const auto found = awaited ? by_producer.find(awaited->producer_id) : by_producer.end();
      if (found == by_producer.end()) continue;
      awaited->transactional_id = found->second.transactional_id;
      if (awaited->start_time == kNoTimestamp) awaited->start_time = found->second.start_time;
    }
    done(std::move(lag));
  });
}

// For a request that is allowed as a whole, these take the parts that the caller may not touch out of it, or
// those that it may not see out of its reply.
template <typename Request>
void restrict_parts(const Rights& /*rights*/, Request& /*request*/, ReplyCallback<Request>& /*done*/) {}

void restrict_parts(const Rights& rights, CommitRequest& request, ReplyCallback<CommitRequest>& done) {
  const auto may_commit = [&](const PartitionCommit& commit) {
    return rights.on_topic(AclOperation::kRead, commit.where.topic);
  };
  done = Refusals(request.offsets, may_commit).before(std::move(done));
}

void restrict_parts(const Rights& rights, DeleteOffsetsRequest& request,
                    ReplyCallback<DeleteOffsetsRequest>& done) {
  const auto may_delete = [&](const TopicPartition& where) {
    return rights.on_topic(AclOperation::kRead, where.topic);
  };
  done = Refusals(request.partitions, may_delete).before(std::move(done));
}

void restrict_parts(const Rights& rights, FetchOffsetsRequest& request,
                    ReplyCallback<FetchOffsetsRequest>& done) {
  if (request.partitions) return;
  done = [rights, done = std::move(done)](Result<FetchedOffsets> offsets) mutable {
    if (offsets)
      std::erase_if(*offsets,
                    [&](const FetchedOffset& offset) { return !may_see_topic(rights, offset.where.topic); });
    done(std::move(offsets));
  };
}

void restrict_parts(const Rights& rights, ListGroupsRequest& /*request*/,
                    ReplyCallback<ListGroupsRequest>& done) {
  done = [rights, done = std::move(done)](Result<GroupSummaries> groups) mutable {
    if (groups)
      std::erase_if(*groups,
                    [&](const GroupSummary& group) { return !rights.may_list_group(group.group_id); });
    done(std::move(groups));
  };
}

}  // namespace

Result<NodeInfo> GroupsApi::find_coordinator(std::string_view group) const {
  BATON_TRY(rights_.on_group(AclOperation::kDescribe, group));
  BATON_TRY(api_.check_informed());
  const PartitionIndex index = partition_for_group(group, services_.settings.coordinator.offsets_partitions);
  const auto roster = api_.roster();
  if (const NodeInfo* leader = roster->node(services_.catalog.leader_of({std::string(kOffsetsTopic), index})))
    return *leader;
  return fail(ErrorCode::kCoordinatorNotAvailable, "no live node coordinates group {}", quote(group));
}

template <typename Request>
void GroupsApi::submit(Request request, ReplyCallback<Request> done) const {
  if (is_refused(check(rights_, request), done)) return;
  if constexpr (std::is_same_v<Request, JoinRequest>) {
    if (is_refused(check_assigned_topics(rights_, request, services_.catalog), done)) return;
    // A member that keeps its generation is stored in a way that older nodes cannot read.
    if (services_.catalog.roster()->cluster.level < kLevelOfRelease02) request.may_hold_sync = false;
  }
  if constexpr (requires { request.requested; }) {
    const FeatureLevel level = services_.catalog.roster()->cluster.level;
    if (is_refused(bind_pattern(rights_, level, request.requested), done)) return;
  }
  restrict_parts(rights_, request, done);
  services_.groups.submit(std::move(request), std::move(done));
}

template void GroupsApi::submit(AwaitRebalanceRequest, ReplyCallback<AwaitRebalanceRequest>) const;
template void GroupsApi::submit(CommitRequest, ReplyCallback<CommitRequest>) const;
template void GroupsApi::submit(ConsumerHeartbeatRequest, ReplyCallback<ConsumerHeartbeatRequest>) const;
template void GroupsApi::submit(DeleteGroupRequest, ReplyCallback<DeleteGroupRequest>) const;
template void GroupsApi::submit(DeleteOffsetsRequest, ReplyCallback<DeleteOffsetsRequest>) const;
template void GroupsApi::submit(DescribeGroupRequest, ReplyCallback<DescribeGroupRequest>) const;
template void GroupsApi::submit(EndHoldRequest, ReplyCallback<EndHoldRequest>) const;
template void GroupsApi::submit(FetchOffsetsRequest, ReplyCallback<FetchOffsetsRequest>) const;
template void GroupsApi::submit(HeartbeatRequest, ReplyCallback<HeartbeatRequest>) const;
template void GroupsApi::submit(HistoryRequest, ReplyCallback<HistoryRequest>) const;
template void GroupsApi::submit(JoinRequest, ReplyCallback<JoinRequest>) const;
template void GroupsApi::submit(LeaveRequest, ReplyCallback<LeaveRequest>) const;
template void GroupsApi::submit(ListGroupsRequest, ReplyCallback<ListGroupsRequest>) const;
template void GroupsApi::submit(MemberReport, ReplyCallback<MemberReport>) const;
template void GroupsApi::submit(PauseRequest, ReplyCallback<PauseRequest>) const;
template void GroupsApi::submit(SyncRequest, ReplyCallback<SyncRequest>) const;

void GroupsApi::detach(std::string group, std::string member, std::shared_ptr<MemberLink> link) const {
  services_.groups.detach(std::move(group), std::move(member), std::move(link));
}

void GroupsApi::fetch_starting_offsets(FetchOffsetsRequest request,
                                       Callback<Result<FetchedOffsets>> done) const {
  submit(std::move(request),
         [&leaders = services_.leaders, done = std::move(done)](Result<FetchedOffsets> offsets) mutable {
           if (!offsets) return done(std::move(offsets));
           std::vector<TopicPartition> added;
           for (const FetchedOffset& offset : *offsets) {
             if (offset.added_later) added.push_back(offset.where);
           }
           auto add_starts = [all = std::move(*offsets),
                              done = std::move(done)](LeaderQueries::Answers<Offset> starts) mutable {
             // A partition without a leader must not keep the group from its others, so it starts at 0. That
             // is right unless records have expired before the group ever saw them.
             for (FetchedOffset& offset : all) {
               if (offset.added_later) offset.committed.offset = starts[offset.where];
             }
             done(std::move(all));
           };
           leaders.find_offsets(added, OffsetQuery::Target::kEarliest, std::move(add_starts));
         });
}

bool GroupsApi::note_connection(ConnectionNews news) const {
  if (news.event == ConnectionNews::Event::kUsed) {
    const GroupPtr group = services_.catalog.find_group(news.group_id);
    if (!group || group->config.consumer.disconnect_grace == Millis::zero() ||
        !check_member_id(news.member_id) ||
        !rights_.allows(AclOperation::kRead, ResourceType::kGroup, news.group_id)) {
      return false;
    }
  }
  services_.groups.note_connection(std::move(news));
  return true;
}

Result<std::vector<DescribedSetting>> GroupsApi::describe_settings(const std::string& group) const {
  BATON_TRY(rights_.on_group(AclOperation::kDescribeConfigs, group));
  BATON_TRY(check_group_id(group));
  const GroupPtr stored = services_.catalog.find_group(group);
  return describe_group_settings(group, services_.settings.coordinator,
                                 stored ? stored->settings : SettingMap());
}

void GroupsApi::configure(SettingChanges changes, bool must_be_queue, Callback<Status> done) const {
  if (is_refused(rights_.on_group(AclOperation::kAlterConfigs, changes.topic), done)) return;
  services_.queues.admin.configure(std::move(changes), must_be_queue, rights_, std::move(done));
}

void GroupsApi::measure_lag(const std::string& group, Callback<Result<GroupLag>> done) const {
  if (is_refused(rights_.on_group(AclOperation::kDescribe, group), done)) return;
  services_.lag.measure(group, [api = api_, done = std::move(done)](Result<GroupLag> lag) mutable {
    if (!lag) return done(std::move(lag));
    hide_topics(api.rights(), *lag);
    name_transactions(api, std::move(*lag), std::move(done));
  });
}

std::optional<LagSample> GroupsApi::latest_lag(const std::string& group) const {
  const auto standing = rights_.may_list_group(group) ? services_.lag.standing(group) : std::nullopt;
  if (!standing) return std::nullopt;
  LagSample total;
  for (const auto& [topic, lag] : standing->topics) {
    if (!may_see_topic(rights_, topic)) return std::nullopt;
    total.records += lag.records;
    total.delay = std::max(total.delay, lag.delay);
  }
  return total;
}

}  // namespace baton::broker
