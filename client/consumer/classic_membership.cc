#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "base/text.h"
#include "client/consumer/group_leader.h"
#include "client/consumer/membership.h"
#include "client/net/cluster.h"
#include "client/net/rpc.h"
#include "proto/consumer_protocol.h"

namespace baton::client {
namespace {

// Both sorted.
std::vector<TopicPartition> without(const std::vector<TopicPartition>& all,
                                    const std::vector<TopicPartition>& excluded) {
  std::vector<TopicPartition> rest;
  std::ranges::set_difference(all, excluded, std::back_inserter(rest));
  return rest;
}

// A rebalance runs in three stages:
//
// 1. A revocation is queued: of everything under an eager assignor, of nothing under a cooperative one. That
//    it is carried out shows that the application is polling.
// 2. Once the state is settled, join and sync run in the background. Owned partitions keep flowing.
// 3. The difference between the new assignment and the old is queued as moves.
class ClassicMembership final : public Membership {
 public:
  explicit ClassicMembership(Context& owner) : Membership(owner) { schedule_heartbeat(); }

  void subscribe(std::vector<std::string> topics) override {
    if (topics == topics_) return;
    topics_ = std::move(topics);
    revoke(without(owned_, subscribed_among(owned_)));
    request_join("its subscription changed");
  }

  void advance() override {
    if (!join_reason_ || joining_ || stopped_) return;
    if (!std::exchange(prepared_, true)) revoke(cooperative_ ? std::vector<TopicPartition>() : owned_);
    if (state().is_settled()) join();
  }

  void sign(v1::CommitOffsetsRequest& request) const override { identify(request, member_id_, generation_); }

  bool on_commit_refused(const v1::CommitOffsetsRequest& request, const Failure& failure) override {
    if (failure.code == ErrorCode::kRebalanceInProgress) return true;
    const bool generation_is_changing = joining_ || request.member().generation() != generation_;
    if (failure.code == ErrorCode::kIllegalGeneration && generation_is_changing) return true;
    handle_eviction(failure);
    return false;
  }

  void leave(Parting parting, Instant deadline, Callback<void> done) override {
    stop();
    const bool stays_silent =
        member_id_.empty() || (parting == Parting::kClose && options().group_instance_id);
    leaving_ = stays_silent ? context().loop().soon([done = std::move(done)] { done({}); })
                            : send_leave(member_id_, reason_for(parting), deadline, std::move(done));
  }

 private:
  template <typename Request>
  Request signed_request() const {
    Request request;
    request.set_group(options().group);
    identify(request, member_id_, generation_);
    return request;
  }

  std::vector<TopicPartition> subscribed_among(std::vector<TopicPartition> partitions) const {
    std::erase_if(partitions,
                  [this](const auto& each) { return !std::ranges::binary_search(topics_, each.topic); });
    return partitions;
  }

  void revoke(std::vector<TopicPartition> partitions) {
    owned_ = without(owned_, partitions);
    state().moves.push_back({Move::Kind::kRevoke, std::move(partitions)});
  }

  void request_join(std::string reason) {
    if (!join_reason_) join_reason_ = std::move(reason);
  }

  // The coordinator holds a join or a sync until the slowest member is there.
  RetryPolicy rebalance_policy() const {
    return {kNever, options().max_poll_interval + options().request_timeout};
  }

  void join() {
    joining_ = true;
    awaited_.cancel();
    leader_.reset();
    v1::JoinGroupRequest request;
    introduce(request, member_id_);
    request.set_protocol_type(std::string(kConsumerProtocolType));
    request.set_reason(*std::exchange(join_reason_, std::nullopt));
    if (const Status offered = offer_strategies(request); !offered) return resign(offered.error());
    auto on_answer = [this, reason = request.reason()](auto response) { on_joined(response, reason); };
    rebalance_ = context().cluster.call_coordinator(rpc::kJoinGroup, std::move(request), rebalance_policy(),
                                                    context().step(std::move(on_answer)));
  }

  Status offer_strategies(v1::JoinGroupRequest& request) const {
    for (const StrategyPtr& strategy : state().strategies) {
      const Result<std::optional<std::string>> user_data = strategy->user_data(topics_, last_assignment_);
      BATON_TRY(user_data);
      v1::GroupProtocol& protocol = *request.add_protocols();
      protocol.set_name(strategy->name());
      protocol.set_metadata(encode_subscription({.topics = topics_,
                                                 .user_data = *user_data,
                                                 .owned = group_by_topic(owned_),
                                                 .generation = last_assignment_.generation}));
    }
    return {};
  }

  void on_joined(const Result<v1::JoinGroupResponse>& response, const std::string& reason) {
    if (const Status status = outcome_of(response); !status) {
      if (status.error().code != ErrorCode::kMemberIdRequired) return on_rebalance_failed(status.error());
      member_id_ = response->member_id();
      return join_again(reason);
    }
    member_id_ = response->member_id();
    generation_ = response->generation();
    heartbeat_.cancel();
    const auto chosen = std::ranges::find(state().strategies, response->protocol_name(), &Strategy::name);
    if (chosen == state().strategies.end()) {
      return give_up({ErrorCode::kInconsistentGroupProtocol,
                      "it chose the unknown assignor " + quote(response->protocol_name())});
    }
    const Strategy& strategy = **chosen;
    if (response->leader_id() != member_id_) return sync(strategy, {});
    const auto on_assigned = [this, &strategy](const Result<GroupLeader::Assignments>& assignments) {
      assignments ? sync(strategy, *assignments) : resign(assignments.error());
    };
    leader_.emplace(context(), *chosen, *response, on_assigned,
                    [this](std::string why) { request_join(std::move(why)); });
  }

  void sync(const Strategy& strategy, const GroupLeader::Assignments& assignments) {
    auto request = signed_request<v1::SyncGroupRequest>();
    request.mutable_assignments()->insert(assignments.begin(), assignments.end());
    rebalance_ = context().cluster.call_coordinator(
        rpc::kSyncGroup, std::move(request), rebalance_policy(),
        context().step([this, &strategy](auto response) { on_synced(strategy, response); }));
  }

  void on_synced(const Strategy& strategy, const Result<v1::SyncGroupResponse>& response) {
    if (const Status status = outcome_of(response); !status) return on_rebalance_failed(status.error());
    const Result<ConsumerAssignment> assignment = decode_assignment(response->assignment());
    if (!assignment) return give_up(assignment.error());
    if (const Status told = strategy.on_assignment(*assignment); !told) return resign(told.error());

    ++state().totals.rebalances_total;
    joining_ = false;
    prepared_ = false;
    cooperative_ = strategy.is_cooperative();
    heartbeat_.cancel();
    schedule_heartbeat();
    await_rebalance();
    state().owned_until = deadline_after(options().session_timeout);
    // Another client's leader need not have sorted them.
    last_assignment_ = {group_by_topic(flatten(assignment->partitions)), generation_};
    take_over(subscribed_among(flatten(last_assignment_.partitions)));
    context().log().info("joined generation {} of group {} with {} partitions", generation_,
                         quote(options().group), owned_.size());
  }

  void take_over(std::vector<TopicPartition> partitions) {
    if (std::vector<TopicPartition> gone = without(owned_, partitions); !gone.empty()) {
      revoke(std::move(gone));
      request_join("it released partitions");
    }
    state().moves.push_back({Move::Kind::kAssign, without(partitions, owned_)});
    owned_ = std::move(partitions);
  }

  void on_rebalance_failed(const Failure& failure) {
    if (failure.code == ErrorCode::kRebalanceInProgress) return join_again("another rebalance began");
    if (!handle_eviction(failure)) give_up(failure);
  }

  void join_again(std::string reason) {
    joining_ = false;
    request_join(std::move(reason));
  }

  void schedule_heartbeat() {
    heartbeat_timer_ = context().loop().after(options().heartbeat_interval, context().step([this] {
      schedule_heartbeat();
      if ((joining_ || generation_ != kNoGeneration) && has_stalled()) return leave_stalled();
      if (generation_ != kNoGeneration && !heartbeat_.is_active()) send_heartbeat();
    }));
  }

  // It only saves time, so any other outcome is left to the heartbeats, which also begin the wait again.
  void await_rebalance() {
    const Node* coordinator = context().cluster.coordinator(options().group);
    if (coordinator == nullptr || (awaited_.is_active() && awaited_at_ == *coordinator)) return;
    awaited_at_ = *coordinator;
    auto request = signed_request<v1::AwaitRebalanceRequest>();
    const auto on_answer = [this](const Result<v1::AwaitRebalanceResponse>& response) {
      const Status status = outcome_of(response);
      if (!status && status.error().code == ErrorCode::kRebalanceInProgress)
        request_join("the group is rebalancing");
    };
    awaited_ = context().cluster.transport().call(*coordinator, rpc::kAwaitRebalance, request, kNever,
                                                  context().step(on_answer));
  }

  void send_heartbeat() {
    auto request = signed_request<v1::HeartbeatRequest>();
    // The session runs from some time after this, however late the answer is seen.
    const Instant session_end = deadline_after(options().session_timeout);
    const RetryPolicy policy(kNever, std::min(options().request_timeout, options().session_timeout / 2));
    heartbeat_ = context().cluster.call_coordinator(rpc::kHeartbeat, std::move(request), policy,
                                                    context().step([this, session_end](auto response) {
                                                      on_heartbeat(outcome_of(response), session_end);
                                                    }));
  }

  void on_heartbeat(const Status& status, Instant session_end) {
    const bool rebalancing = !status && status.error().code == ErrorCode::kRebalanceInProgress;
    if (status || rebalancing) state().owned_until = session_end;
    // During a join the generation may be stale, and the join's own answer tells all.
    if (joining_) return;
    if (status) return await_rebalance();
    if (rebalancing) return request_join("the group is rebalancing");
    if (!handle_eviction(status.error())) give_up(status.error());
  }

  void leave_stalled() {
    const std::string why = stall_message();
    drop_out(why);
    if (say_farewell(why)) member_id_.clear();
  }

  // Gives up for a reason of its own, and spares the other members the wait for its session to end.
  void resign(const Failure& failure) {
    give_up(failure);
    say_farewell("it could not work out an assignment");
  }

  // Tells whether it left: a static member's place is kept until its session ends.
  bool say_farewell(const std::string& why) {
    if (member_id_.empty() || options().group_instance_id) return false;
    farewell_ = send_leave(member_id_, why, deadline_after(options().session_timeout), [](const Status&) {});
    return true;
  }

  // Returns false if `failure` does not say that the group has gone on without this member.
  bool handle_eviction(const Failure& failure) {
    switch (failure.code) {
      case ErrorCode::kFencedInstanceId:
        give_up(failure);
        return true;
      case ErrorCode::kUnknownMemberId:
        member_id_.clear();
        [[fallthrough]];
      case ErrorCode::kIllegalGeneration:
        drop_out(explain(failure, generation_ != kNoGeneration));
        return true;
      default:
        return false;
    }
  }

  // Loses the partitions, and joins again at the next poll.
  void drop_out(const std::string& why) {
    declare_dropped_out(why, generation_ != kNoGeneration);
    forget_generation();
    request_join("it had dropped out");
  }

  void give_up(const Failure& failure) {
    declare_refused(failure);
    if (failure.code == ErrorCode::kFencedInstanceId) member_id_.clear();
    forget_generation();
    stop();
  }

  void forget_generation() {
    cancel_calls();
    generation_ = kNoGeneration;
    prepared_ = false;
    owned_.clear();
  }

  void stop() {
    stopped_ = true;
    heartbeat_timer_.cancel();
    cancel_calls();
  }

  void cancel_calls() {
    joining_ = false;
    rebalance_.cancel();
    heartbeat_.cancel();
    awaited_.cancel();
    leader_.reset();
  }

  std::vector<std::string> topics_;
  std::string member_id_;
  std::int32_t generation_ = kNoGeneration;
  // What the consumer will own once the queued moves are done. Sorted.
  std::vector<TopicPartition> owned_;
  StickyUserData last_assignment_;
  // Of the assignor that made it.
  bool cooperative_ = false;

  // Set while a join is due.
  std::optional<std::string> join_reason_;
  // Stage 1 has been queued.
  bool prepared_ = false;
  // Stage 2 is under way.
  bool joining_ = false;
  bool stopped_ = false;

  std::optional<GroupLeader> leader_;
  Pending rebalance_;
  Pending heartbeat_;
  Pending heartbeat_timer_;
  Pending awaited_;
  Node awaited_at_;
  Pending farewell_;
  Pending leaving_;
};

}  // namespace

std::unique_ptr<Membership> make_classic_membership(Context& context) {
  return std::make_unique<ClassicMembership>(context);
}

}  // namespace baton::client
