#include "coordinator/coordinator.h"

#include "base/text.h"
#include "coordinator/runtime/runtime.h"

namespace baton::coordinator {
namespace {

std::string member_id_for(const auto& request) {
  return new_member_id(request.instance_id.empty() ? request.client_id : request.instance_id);
}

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

// Turns a Shard's method that returns its answer into one that holds the answer until the step is committed.
template <typename Method>
auto held(Method method) {
  return [method](Shard& shard, auto request, auto done, Step& step) {
    step.reply(done, (shard.*method)(std::move(request), step));
  };
}

}  // namespace

// Calls `handle(shard, request, done, step)` on the groups' strand, or else `done` with the reason why not.
template <typename Request, typename Reply, typename Handler>
void Coordinator::dispatch(Request request, Callback<Result<Reply>> done, Handler handle) {
  const auto submit = is_brief(request) ? &Strand::submit_brief : &Strand::submit;
  (runtime_->groups().*
   submit)([this, request = std::move(request), done = std::move(done), handle](const Status& turn) mutable {
    if (!turn) return done(std::unexpected(turn.error()));
    const Result<LedPartition*> partition = runtime_->route(request.group_id);
    if (!partition) return done(std::unexpected(partition.error()));
    if (!is_sign_of_life(request) && (*partition)->is_backed_up()) {
      return done(
          fail(ErrorCode::kCoordinatorLoadInProgress, "too many requests are waiting for {}", kOffsetsTopic));
    }
    (*partition)->run([&](Shard& shard, Step& step) {
      handle(shard, std::move(request), std::move(done), step);
    });
  });
}

Result<std::unique_ptr<Coordinator>> Coordinator::open(const std::filesystem::path& folder,
                                                       const Options& options,
                                                       const Dependencies& dependencies) {
  BATON_CHECK(options.offsets_partitions > 0 && options.retention_check_interval > Millis::zero());
  BATON_ASSIGN(auto store, OffsetStore::open(folder));
  return std::unique_ptr<Coordinator>(
      new Coordinator(std::make_unique<Runtime>(std::move(store), options, dependencies)));
}

Coordinator::Coordinator(std::unique_ptr<Runtime> runtime) : runtime_(std::move(runtime)) {}

Coordinator::~Coordinator() { stop(); }

void Coordinator::join(JoinRequest request, Callback<Result<JoinReply>> done) {
  dispatch(std::move(request), std::move(done),
           [](Shard& shard, JoinRequest joining, auto reply, Step& step) {
             std::string member_id = joining.member_id.empty() ? member_id_for(joining) : std::string();
             shard.join(std::move(joining), std::move(member_id), std::move(reply), step);
           });
}

void Coordinator::sync(SyncRequest request, Callback<Result<SyncReply>> done) {
  dispatch(std::move(request), std::move(done), std::mem_fn(&Shard::sync));
}

// A heartbeat promises nothing durable, so a slow disk does not hold it up.
void Coordinator::heartbeat(HeartbeatRequest request, Callback<Status> done) {
  dispatch(std::move(request), std::move(done),
           [](Shard& shard, const HeartbeatRequest& beat, auto reply, Step& step) {
             reply(shard.heartbeat(beat, step));
           });
}

void Coordinator::await_rebalance(AwaitRebalanceRequest request, Callback<Status> done) {
  dispatch(std::move(request), std::move(done), std::mem_fn(&Shard::await_rebalance));
}

void Coordinator::report(MemberReport report, Callback<Result<Outcomes>> done) {
  dispatch(std::move(report), std::move(done),
           [](Shard& shard, MemberReport reported, auto reply, Step& step) {
             const bool is_prompt = is_sign_of_life(reported);
             Result<Outcomes> outcomes = shard.report(std::move(reported), step);
             if (is_prompt && outcomes) return reply(std::move(outcomes));
             step.reply(reply, std::move(outcomes));
           });
}

void Coordinator::detach(std::string group_id, std::string member_id, std::shared_ptr<MemberLink> link) {
  if (ignores_detachments_) return;
  runtime_->groups().post([this, group_id = std::move(group_id), member_id = std::move(member_id),
                           link = std::move(link)] {
    if (const Result<LedPartition*> partition = runtime_->route(group_id)) {
      (*partition)->run([&](Shard& shard, Step& step) { shard.detach(group_id, member_id, *link, step); });
    }
  });
}

void Coordinator::consumer_heartbeat(ConsumerHeartbeatRequest request,
                                     Callback<Result<ConsumerHeartbeatReply>> done) {
  if (request.member_id.empty() && request.epoch == kJoiningEpoch) request.member_id = member_id_for(request);
  dispatch(std::move(request), std::move(done),
           [](Shard& shard, ConsumerHeartbeatRequest beat, auto reply, Step& step) {
             const bool was_plain = is_sign_of_life(beat);
             Result<ConsumerHeartbeatReply> answer = shard.consumer_heartbeat(std::move(beat), step);
             if (was_plain && answer && !answer->assignment) return reply(std::move(answer));
             step.reply(reply, std::move(answer));
           });
}

void Coordinator::history(HistoryRequest request, Callback<Result<std::vector<Rebalance>>> done) {
  dispatch(std::move(request), std::move(done), held(&Shard::history));
}

void Coordinator::pause(PauseRequest request, Callback<Status> done) {
  dispatch(std::move(request), std::move(done), held(&Shard::pause));
}

void Coordinator::leave(LeaveRequest request, Callback<Result<Outcomes>> done) {
  dispatch(std::move(request), std::move(done), held(&Shard::leave));
}

void Coordinator::commit(CommitRequest request, Callback<Result<Outcomes>> done) {
  dispatch(std::move(request), std::move(done), held(&Shard::commit));
}

void Coordinator::fetch_offsets(FetchOffsetsRequest request, Callback<Result<FetchedOffsets>> done) {
  dispatch(std::move(request), std::move(done), held(&Shard::fetch_offsets));
}

void Coordinator::delete_offsets(DeleteOffsetsRequest request, Callback<Result<Outcomes>> done) {
  dispatch(std::move(request), std::move(done), held(&Shard::delete_offsets));
}

void Coordinator::list_groups(ListGroupsRequest request, Callback<Result<GroupSummaries>> done) {
  runtime_->groups().submit(
      [this, request = std::move(request), done = std::move(done)](const Status& turn) mutable {
        done(turn ? runtime_->list_groups(request) : std::unexpected(turn.error()));
      });
}

void Coordinator::describe_group(DescribeGroupRequest request, Callback<Result<GroupDescription>> done) {
  dispatch(std::move(request), std::move(done), held(&Shard::describe_group));
}

void Coordinator::delete_group(DeleteGroupRequest request, Callback<Status> done) {
  dispatch(std::move(request), std::move(done), held(&Shard::delete_group));
}

void Coordinator::become_leader(PartitionIndex partition, LeaderEpoch epoch) {
  runtime_->groups().post([this, partition, epoch] { runtime_->become_leader(partition, epoch); });
}

void Coordinator::resign(PartitionIndex partition) {
  runtime_->groups().post([this, partition] { runtime_->resign(partition); });
}

void Coordinator::follow(PartitionIndex partition) { runtime_->follow(partition); }

void Coordinator::when_loaded(Callback<Status> done) {
  runtime_->groups().submit([this, done = std::move(done)](const Status& turn) mutable {
    if (!turn) return done(turn);
    runtime_->when_loaded(std::move(done));
  });
}

void Coordinator::topic_changed(std::string name) {
  runtime_->groups().post([this, name = std::move(name)] { runtime_->topic_changed(name); });
}

void Coordinator::topic_deleted(std::string name, TopicId id) {
  runtime_->groups().post([this, name = std::move(name), id] { runtime_->topic_deleted(name, id); });
}

void Coordinator::stop() { runtime_->stop(); }

}  // namespace baton::coordinator
