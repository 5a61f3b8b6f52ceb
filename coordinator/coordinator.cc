#include "coordinator/coordinator.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "coordinator/groups/request_checks.h"
#include "coordinator/groups/shard.h"
#include "proto/partitioner.h"

namespace baton::coordinator {
namespace {

std::string member_id_for(const auto& request) {
  return new_member_id(request.instance_id.empty() ? request.client_id : request.instance_id);
}

// Nobody can join the group with the empty id, but it can have offsets.
template <typename Request>
bool may_lack_group_id(const Request& /*request*/) {
  return std::same_as<Request, FetchOffsetsRequest> || std::same_as<Request, DescribeGroupRequest> ||
         std::same_as<Request, DeleteGroupRequest> || std::same_as<Request, SubscribedTopicsRequest>;
}
bool may_lack_group_id(const CommitRequest& request) { return request.may_lack_group_id; }

// These promise nothing durable, so a slow disk must not hold them up and cost the member its place.
bool is_sign_of_life(const auto& /*request*/) { return false; }
bool is_sign_of_life(const HeartbeatRequest& /*request*/) { return true; }
bool is_sign_of_life(const MemberReport& report) {
  return !report.attachment && report.releases.empty() && report.parting == Parting::kNone &&
         report.requested == RequestedSubscription{};
}
bool is_sign_of_life(const ConsumerHeartbeatRequest& request) {
  return request.epoch > kJoiningEpoch && !request.owned && request.requested == RequestedSubscription{};
}

// The usual commit is both the most frequent request and too little work to change threads for.
bool is_brief(const auto& /*request*/) { return false; }
bool is_brief(const CommitRequest& request) {
  constexpr std::size_t kFewOffsets = 64;
  return request.offsets.size() <= kFewOffsets && !request.is_seek;
}

template <typename Request>
Runtime::Urgency urgency_of(const Request& request) {
  constexpr bool kAddsNoRecords =
      std::same_as<Request, AwaitRebalanceRequest> || std::same_as<Request, EndHoldRequest>;
  if (kAddsNoRecords || is_sign_of_life(request)) return Runtime::Urgency::kHeartbeat;
  return is_brief(request) ? Runtime::Urgency::kBrief : Runtime::Urgency::kNormal;
}

// Whether the reply to a sign of life tells of something that has yet to be committed.
template <typename Reply>
bool has_news(const Result<Reply>& reply) {
  return !reply;
}
bool has_news(const Result<HeartbeatReply>& /*reply*/) { return false; }
bool has_news(const Result<ConsumerHeartbeatReply>& reply) { return !reply || reply->assignment; }

Shard& shard_of(const Runtime::MachineAccess& access) { return static_cast<Shard&>(access.machine); }

// The shard either returns the reply, or takes `done` to keep the request waiting.
template <typename Request>
void serve(Shard& shard, Request request, ReplyCallback<Request> done, Step& step) {
  if constexpr (requires { shard.handle(std::move(request), step); }) {
    const bool may_overtake = is_sign_of_life(request);
    Result<typename Request::Reply> reply = shard.handle(std::move(request), step);
    may_overtake && !has_news(reply) ? done(std::move(reply)) : step.reply(done, std::move(reply));
  } else {
    shard.handle(std::move(request), std::move(done), step);
  }
}

// A state machine has no randomness, so member ids are made here.
void serve(Shard& shard, JoinRequest request, ReplyCallback<JoinRequest> done, Step& step) {
  std::string member_id = request.member_id.empty() ? member_id_for(request) : "";
  shard.handle(std::move(request), std::move(member_id), std::move(done), step);
}

void serve(Shard& shard, ConsumerHeartbeatRequest request, ReplyCallback<ConsumerHeartbeatRequest> done,
           Step& step) {
  if (request.member_id.empty() && request.epoch == kJoiningEpoch) request.member_id = member_id_for(request);
  serve<ConsumerHeartbeatRequest>(shard, std::move(request), std::move(done), step);
}

}  // namespace

Result<std::unique_ptr<Coordinator>> Coordinator::open(const std::filesystem::path& folder,
                                                       const Options& options, const TopicCatalog& topics,
                                                       const Runtime::Dependencies& dependencies) {
  BATON_CHECK(options.offsets_partitions > 0);
  std::unique_ptr<Coordinator> coordinator(new Coordinator(options, topics));
  const auto make_shard = [self = coordinator.get(), room = std::make_shared<Budget>(options.max_groups)] {
    return std::make_unique<Shard>(self->options_, self->topics_,
                                   std::bind_front(&Coordinator::measure_ends, self), room);
  };
  BATON_ASSIGN(
      coordinator->runtime_,
      Runtime::open(folder, {std::string(kOffsetsTopic), make_shard, options.retention_check_interval},
                    dependencies));
  return coordinator;
}

template <typename Request>
void Coordinator::submit(Request request, ReplyCallback<Request> done) {
  const bool is_nameless = request.group_id.empty() && may_lack_group_id(request);
  if (!is_nameless && is_refused(check_group_id(request.group_id), done)) return;
  const PartitionIndex partition = partition_of(request.group_id);
  const Runtime::Urgency urgency = urgency_of(request);
  runtime_->submit(partition, urgency,
                   [request = std::move(request),
                    done = std::move(done)](const Result<Runtime::MachineAccess>& access) mutable {
                     if (!access) return done(std::unexpected(access.error()));
                     serve(shard_of(*access), std::move(request), std::move(done), access->step);
                   });
}

template void Coordinator::submit(AwaitRebalanceRequest, ReplyCallback<AwaitRebalanceRequest>);
template void Coordinator::submit(CommitRequest, ReplyCallback<CommitRequest>);
template void Coordinator::submit(ConsumerHeartbeatRequest, ReplyCallback<ConsumerHeartbeatRequest>);
template void Coordinator::submit(DeleteGroupRequest, ReplyCallback<DeleteGroupRequest>);
template void Coordinator::submit(DeleteOffsetsRequest, ReplyCallback<DeleteOffsetsRequest>);
template void Coordinator::submit(DescribeGroupRequest, ReplyCallback<DescribeGroupRequest>);
template void Coordinator::submit(EndHoldRequest, ReplyCallback<EndHoldRequest>);
template void Coordinator::submit(FetchOffsetsRequest, ReplyCallback<FetchOffsetsRequest>);
template void Coordinator::submit(HeartbeatRequest, ReplyCallback<HeartbeatRequest>);
template void Coordinator::submit(HistoryRequest, ReplyCallback<HistoryRequest>);
template void Coordinator::submit(JoinRequest, ReplyCallback<JoinRequest>);
template void Coordinator::submit(LeaveRequest, ReplyCallback<LeaveRequest>);
template void Coordinator::submit(MemberReport, ReplyCallback<MemberReport>);
template void Coordinator::submit(PauseRequest, ReplyCallback<PauseRequest>);
template void Coordinator::submit(SubscribedTopicsRequest, ReplyCallback<SubscribedTopicsRequest>);
template void Coordinator::submit(SyncRequest, ReplyCallback<SyncRequest>);

void Coordinator::submit(ListGroupsRequest request, ReplyCallback<ListGroupsRequest> done) {
  auto list = [request = std::move(request)](const StateMachine& shard) {
    return static_cast<const Shard&>(shard).list_groups(request);
  };
  runtime_->describe_all<GroupSummaries>(
      std::move(list), [done = std::move(done)](Result<std::vector<GroupSummaries>> shards) mutable {
        if (!shards) return done(std::unexpected(shards.error()));
        GroupSummaries summaries;
        for (GroupSummaries& shard : *shards) std::ranges::move(shard, std::back_inserter(summaries));
        std::ranges::sort(summaries, {}, &GroupSummary::group_id);
        done(std::move(summaries));
      });
}

void Coordinator::end_transaction(PartitionIndex partition, const Marker& marker, Callback<Status> done) {
  runtime_->submit(partition, Runtime::Urgency::kNormal,
                   [marker, done = std::move(done)](const Result<Runtime::MachineAccess>& access) mutable {
                     if (!access) return done(std::unexpected(access.error()));
                     shard_of(*access).end_transaction(marker, access->step);
                     access->step.reply(done, Status());
                   });
}

void Coordinator::detach(std::string group_id, std::string member_id, std::shared_ptr<MemberLink> link) {
  if (ignores_detachments_) return;
  const PartitionIndex partition = partition_of(group_id);
  runtime_->notify(partition, [group_id = std::move(group_id), member_id = std::move(member_id),
                               link = std::move(link)](Runtime::MachineAccess access) {
    shard_of(access).detach(group_id, member_id, *link, access.step);
  });
}

void Coordinator::note_connection(ConnectionNews news) {
  const PartitionIndex partition = partition_of(news.group_id);
  runtime_->notify(partition, [news = std::move(news)](Runtime::MachineAccess access) {
    shard_of(access).note_connection(news, access.step);
  });
}

void Coordinator::topic_changed(std::string name) {
  runtime_->notify_all([name = std::move(name)](Runtime::MachineAccess access) {
    shard_of(access).topic_changed(name, access.step);
  });
}

void Coordinator::rules_changed() {
  runtime_->notify_all([this, number = ++rule_changes_](Runtime::MachineAccess access) {
    if (number == rule_changes_) shard_of(access).rules_changed(access.step);
  });
}

void Coordinator::topic_deleted(std::string name, TopicId id) {
  runtime_->notify_all([name = std::move(name), id](Runtime::MachineAccess access) {
    shard_of(access).topic_deleted(name, id, access.step);
  });
}

PartitionIndex Coordinator::partition_of(std::string_view group_id) const {
  return partition_for_group(group_id, options_.offsets_partitions);
}

void Coordinator::measure_ends(std::string group_id, std::vector<std::string> topics) {
  topics_.find_ends(std::move(topics), [this, group_id = std::move(group_id)](PartitionEnds ends) {
    runtime_->notify(partition_of(group_id),
                     [group_id, ends = std::move(ends)](Runtime::MachineAccess access) {
                       shard_of(access).note_end_offsets(group_id, ends, access.step);
                     });
  });
}

}  // namespace baton::coordinator
