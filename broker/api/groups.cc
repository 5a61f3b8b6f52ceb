#include "broker/api/api.h"
#include "broker/api/permitted.h"
#include "broker/broker.h"
#include "broker/monitor/lag_monitor.h"

namespace baton::broker {
namespace {

using enum AclOperation;
using namespace coordinator;  // NOLINT(google-build-using-namespace): nearly every type here is one of its.

// The coordinator names the topics that it assigns, so a member must be allowed to know of them.
Status check_membership(const Rights& rights, std::string_view group,
                        const RequestedSubscription& requested) {
  BATON_TRY(rights.on_group(kRead, group));
  if (requested.topics) {
    for (const std::string& topic : *requested.topics) BATON_TRY(rights.on_topic(kDescribe, topic));
  }
  return rights.to_subscribe_by_pattern(requested.pattern.value_or(""));
}

Status check_report(const Rights& rights, const MemberReport& report) {
  BATON_TRY(check_membership(rights, report.group_id, report.requested));
  for (const Release& release : report.releases) {
    if (release.commit) BATON_TRY(rights.on_topic(kRead, release.commit->where.topic));
  }
  return {};
}

Status check_fetch(const Rights& rights, const FetchOffsetsRequest& request) {
  BATON_TRY(rights.on_group(request.consuming ? kRead : kDescribe, request.group_id));
  if (!request.partitions) return {};
  for (const TopicPartition& where : *request.partitions) BATON_TRY(rights.on_topic(kDescribe, where.topic));
  return {};
}

bool may_see_topic(const Rights& rights, std::string_view topic) {
  return rights.allows(kDescribe, ResourceType::kTopic, topic);
}

// Earlier samples are totals, from which a hidden topic cannot be taken out.
void hide_topics(const Rights& rights, GroupLag& lag) {
  const auto is_hidden = [&](const std::string& topic) { return !may_see_topic(rights, topic); };
  const std::size_t hidden =
      std::erase_if(lag.partitions, [&](const PartitionLag& each) { return is_hidden(each.where.topic); });
  if (hidden + std::erase_if(lag.sampled_topics, is_hidden) > 0) lag.samples = {total_of(lag.partitions)};
}

bool may_list_group(const Rights& rights, std::string_view group) {
  return rights.allows(kDescribe, ResourceType::kGroup, group) ||
         rights.allows(kDescribe, ResourceType::kCluster, kClusterResource);
}

}  // namespace

Result<NodeInfo> Api::find_coordinator(std::string_view group) const {
  BATON_TRY(rights_.on_group(kDescribe, group));
  return broker_->find_coordinator(group);
}

void Api::join(JoinRequest request, Callback<Result<JoinReply>> done) const {
  if (is_refused(rights_.on_group(kRead, request.group_id), done)) return;
  broker_->groups().submit(std::move(request), std::move(done));
}

void Api::sync(SyncRequest request, Callback<Result<SyncReply>> done) const {
  if (is_refused(rights_.on_group(kRead, request.group_id), done)) return;
  broker_->groups().submit(std::move(request), std::move(done));
}

void Api::heartbeat(HeartbeatRequest request, Callback<Status> done) const {
  if (is_refused(rights_.on_group(kRead, request.group_id), done)) return;
  broker_->groups().submit(std::move(request), std::move(done));
}

void Api::await_rebalance(AwaitRebalanceRequest request, Callback<Status> done) const {
  if (is_refused(rights_.on_group(kRead, request.group_id), done)) return;
  broker_->groups().submit(std::move(request), std::move(done));
}

void Api::leave(LeaveRequest request, Callback<Result<Outcomes>> done) const {
  if (is_refused(rights_.on_group(kRead, request.group_id), done)) return;
  broker_->groups().submit(std::move(request), std::move(done));
}

void Api::pause(PauseRequest request, Callback<Status> done) const {
  if (is_refused(rights_.on_group(kRead, request.group_id), done)) return;
  broker_->groups().submit(std::move(request), std::move(done));
}

void Api::describe_group(DescribeGroupRequest request, Callback<Result<GroupDescription>> done) const {
  if (is_refused(rights_.on_group(kDescribe, request.group_id), done)) return;
  broker_->groups().submit(std::move(request), std::move(done));
}

void Api::history(HistoryRequest request, Callback<Result<std::vector<Rebalance>>> done) const {
  if (is_refused(rights_.on_group(kDescribe, request.group_id), done)) return;
  broker_->groups().submit(std::move(request), std::move(done));
}

void Api::delete_group(DeleteGroupRequest request, Callback<Status> done) const {
  if (is_refused(rights_.on_group(kDelete, request.group_id), done)) return;
  broker_->groups().submit(std::move(request), std::move(done));
}

void Api::report(MemberReport report, Callback<Result<Outcomes>> done) const {
  if (is_refused(check_report(rights_, report), done)) return;
  broker_->groups().submit(std::move(report), std::move(done));
}

void Api::detach(std::string group, std::string member, std::shared_ptr<MemberLink> link) const {
  broker_->groups().detach(std::move(group), std::move(member), std::move(link));
}

void Api::consumer_heartbeat(ConsumerHeartbeatRequest request,
                             Callback<Result<ConsumerHeartbeatReply>> done) const {
  if (is_refused(check_membership(rights_, request.group_id, request.requested), done)) return;
  broker_->groups().submit(std::move(request), std::move(done));
}

void Api::commit(CommitRequest request, Callback<Result<Outcomes>> done) const {
  if (is_refused(rights_.on_group(kRead, request.group_id), done)) return;
  Refusals refusals(request.offsets, [this](const PartitionCommit& commit) {
    return rights_.on_topic(kRead, commit.where.topic);
  });
  broker_->groups().submit(std::move(request), std::move(refusals).before(std::move(done)));
}

void Api::fetch_offsets(FetchOffsetsRequest request, Callback<Result<FetchedOffsets>> done) const {
  if (is_refused(check_fetch(rights_, request), done)) return;
  if (request.partitions) return broker_->groups().submit(std::move(request), std::move(done));
  broker_->groups().submit(
      std::move(request), [rights = rights_, done = std::move(done)](Result<FetchedOffsets> offsets) mutable {
        if (offsets)
          std::erase_if(*offsets, [&](const FetchedOffset& offset) {
            return !may_see_topic(rights, offset.where.topic);
          });
        done(std::move(offsets));
      });
}

void Api::fetch_starting_offsets(FetchOffsetsRequest request, Callback<Result<FetchedOffsets>> done) const {
  auto add_starts = [broker = broker_, done = std::move(done)](Result<FetchedOffsets> offsets) mutable {
    std::vector<TopicPartition> added;
    if (offsets) {
      for (const FetchedOffset& offset : *offsets) {
        if (offset.added_later) added.push_back(offset.where);
      }
    }
    if (added.empty()) return done(std::move(offsets));
    broker->find_starts(
        std::move(added), [all = std::move(*offsets), done = std::move(done)](
                              const Result<std::map<TopicPartition, Offset>>& starts) mutable {
          if (!starts) return done(std::unexpected(starts.error()));
          for (FetchedOffset& offset : all) {
            // A partition without a leader must not keep the group from its others. Unless records have
            // expired
            // before the group ever saw them, it starts at 0.
            if (offset.added_later)
              offset.committed.offset = starts->contains(offset.where) ? starts->at(offset.where) : 0;
          }
          done(std::move(all));
        });
  };
  fetch_offsets(std::move(request), std::move(add_starts));
}

void Api::delete_offsets(DeleteOffsetsRequest request, Callback<Result<Outcomes>> done) const {
  if (is_refused(rights_.on_group(kDelete, request.group_id), done)) return;
  Refusals refusals(request.partitions,
                    [this](const TopicPartition& where) { return rights_.on_topic(kRead, where.topic); });
  broker_->groups().submit(std::move(request), std::move(refusals).before(std::move(done)));
}

void Api::list_groups(ListGroupsRequest request, Callback<Result<GroupSummaries>> done) const {
  broker_->groups().submit(
      std::move(request), [rights = rights_, done = std::move(done)](Result<GroupSummaries> groups) mutable {
        if (groups)
          std::erase_if(*groups,
                        [&](const GroupSummary& group) { return !may_list_group(rights, group.group_id); });
        done(std::move(groups));
      });
}

void Api::measure_lag(std::string group, Callback<Result<GroupLag>> done) const {
  if (is_refused(rights_.on_group(kDescribe, group), done)) return;
  broker_->lag().measure(std::move(group),
                         [rights = rights_, done = std::move(done)](Result<GroupLag> lag) mutable {
                           if (lag) hide_topics(rights, *lag);
                           done(std::move(lag));
                         });
}

std::optional<std::int64_t> Api::latest_lag(const std::string& group) const {
  const auto standing = may_list_group(rights_, group) ? broker_->lag().standing(group) : std::nullopt;
  if (!standing) return std::nullopt;
  std::int64_t records = 0;
  for (const auto& [topic, lag] : standing->topics) {
    if (!may_see_topic(rights_, topic)) return std::nullopt;
    records += lag.records;
  }
  return records;
}

}  // namespace baton::broker
