#include "client/consumer/classic_membership.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "client/consumer/group_leader.h"
#include "client/consumer/messages.h"
#include "proto/consumer_protocol.h"
#include "proto/support/text.h"

namespace baton::client {
namespace {

// One rebalance often follows another, as in a cooperative move. So heartbeats start this quickly after each,
// and slow down to heartbeat.interval.ms.
constexpr Millis kFirstHeartbeatDelay{40};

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
  explicit ClassicMembership(Context& context)
      : context_(context), options_(context.options), state_(context.state) {
    schedule_heartbeat(options_.heartbeat_interval);
  }

  void subscribe(std::vector<std::string> topics) override {
    if (topics == topics_) return;
    topics_ = std::move(topics);
    revoke(without(owned_, subscribed_among(owned_)));
    request_join("its subscription changed");
  }

  void advance() override {
    if (!join_reason_ || joining_ || stopped_) return;
    if (!std::exchange(prepared_, true)) revoke(cooperative_ ? std::vector<TopicPartition>() : owned_);
    if (state_.is_settled()) join();
  }

  void sign(v1::CommitOffsetsRequest& request) const override { identify(*request.mutable_member()); }

  bool on_commit_refused(const v1::CommitOffsetsRequest& request, const Failure& failure) override {
    if (failure.code == ErrorCode::kRebalanceInProgress) return true;
    const bool generation_is_changing = joining_ || request.member().generation() != generation_;
    if (failure.code == ErrorCode::kIllegalGeneration && generation_is_changing) return true;
    handle_eviction(failure);
    return false;
  }

  Pending leave(bool may_return, Instant deadline, Callback<void> done) override {
    stop();
    if (member_id_.empty() || (may_return && options_.group_instance_id)) {
      return context_.loop().soon([done = std::move(done)] { done({}); });
    }
    return send_leave(may_return ? "the consumer closed" : "the consumer unsubscribed", deadline,
                      std::move(done));
  }

 private:
  void identify(v1::Membership& member) const {
    member.set_member_id(member_id_);
    member.set_generation(generation_);
    if (options_.group_instance_id) member.set_instance_id(*options_.group_instance_id);
  }

  std::vector<TopicPartition> subscribed_among(std::vector<TopicPartition> partitions) const {
    std::erase_if(partitions,
                  [this](const auto& each) { return !std::ranges::binary_search(topics_, each.topic); });
    return partitions;
  }

  void revoke(std::vector<TopicPartition> partitions) {
    owned_ = without(owned_, partitions);
    state_.moves.push_back({Move::Kind::kRevoke, std::move(partitions)});
  }

  void request_join(std::string reason) {
    if (!join_reason_) join_reason_ = std::move(reason);
  }

  // The coordinator holds a join or a sync until the slowest member is there.
  Patience rebalance_patience() const {
    return {kNever, options_.max_poll_interval + options_.request_timeout};
  }

  void join() {
    joining_ = true;
    leader_.reset();
    v1::JoinGroupRequest request;
    request.set_group(options_.group);
    request.set_member_id(member_id_);
    if (options_.group_instance_id) request.set_instance_id(*options_.group_instance_id);
    request.set_client_id(options_.client_id);
    request.set_session_timeout_ms(static_cast<std::int32_t>(options_.session_timeout.count()));
    request.set_rebalance_timeout_ms(static_cast<std::int32_t>(options_.max_poll_interval.count()));
    request.set_protocol_type(std::string(kConsumerProtocolType));
    request.set_reason(*std::exchange(join_reason_, std::nullopt));
    if (const Status offered = offer_strategies(request); !offered) return resign(offered.error());
    auto on_answer = [this, reason = request.reason()](auto response) { on_joined(response, reason); };
    rebalance_ = context_.cluster.call_coordinator(rpc::kJoinGroup, std::move(request), rebalance_patience(),
                                                   context_.step(std::move(on_answer)));
  }

  Status offer_strategies(v1::JoinGroupRequest& request) const {
    for (const StrategyPtr& strategy : state_.strategies) {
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
    const auto chosen = std::ranges::find(state_.strategies, response->protocol_name(), &Strategy::name);
    if (chosen == state_.strategies.end()) {
      return give_up({ErrorCode::kInconsistentGroupProtocol,
                      "it chose the unknown assignor " + quote(response->protocol_name())});
    }
    const Strategy& strategy = **chosen;
    if (response->leader_id() != member_id_) return sync(strategy, {});
    leader_.emplace(
        context_, *chosen, *response,
        GroupLeader::Handlers{.on_assigned =
                                  [this, &strategy](Result<GroupLeader::Assignments> assignments) {
                                    if (!assignments) return resign(assignments.error());
                                    sync(strategy, *assignments);
                                  },
                              .on_outdated = [this](std::string why) { request_join(std::move(why)); }});
  }

  void sync(const Strategy& strategy, const GroupLeader::Assignments& assignments) {
    v1::SyncGroupRequest request;
    request.set_group(options_.group);
    identify(*request.mutable_member());
    request.mutable_assignments()->insert(assignments.begin(), assignments.end());
    rebalance_ = context_.cluster.call_coordinator(
        rpc::kSyncGroup, std::move(request), rebalance_patience(),
        context_.step([this, &strategy](auto response) { on_synced(strategy, response); }));
  }

  void on_synced(const Strategy& strategy, const Result<v1::SyncGroupResponse>& response) {
    if (const Status status = outcome_of(response); !status) return on_rebalance_failed(status.error());
    const Result<ConsumerAssignment> assignment = decode_assignment(response->assignment());
    if (!assignment) return give_up(assignment.error());
    if (const Status told = strategy.on_assignment(*assignment); !told) return resign(told.error());

    ++state_.totals.rebalances_total;
    joining_ = false;
    prepared_ = false;
    cooperative_ = strategy.is_cooperative();
    heartbeat_.cancel();
    schedule_heartbeat(kFirstHeartbeatDelay);
    state_.owned_until = deadline_after(options_.session_timeout);
    // Another client's leader need not have sorted them.
    last_assignment_ = {group_by_topic(flatten(assignment->partitions)), generation_};
    take_over(subscribed_among(flatten(last_assignment_.partitions)));
    context_.log().info("joined generation {} of group {} with {} partitions", generation_,
                        quote(options_.group), owned_.size());
  }

  void take_over(std::vector<TopicPartition> partitions) {
    if (std::vector<TopicPartition> gone = without(owned_, partitions); !gone.empty()) {
      revoke(std::move(gone));
      request_join("it released partitions");
    }
    state_.moves.push_back({Move::Kind::kAssign, without(partitions, owned_)});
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

  void schedule_heartbeat(Millis delay) {
    delay = std::min(delay, options_.heartbeat_interval);
    heartbeat_timer_ = context_.loop().after(delay, context_.step([this, delay] {
      schedule_heartbeat(2 * delay);
      if (is_stalled()) return leave_stalled();
      if (generation_ != kNoGeneration && !heartbeat_.is_active()) send_heartbeat();
    }));
  }

  void send_heartbeat() {
    v1::HeartbeatRequest request;
    request.set_group(options_.group);
    identify(*request.mutable_member());
    // The session runs from some time after this, however late the answer is seen.
    const Instant session_end = deadline_after(options_.session_timeout);
    const Patience patience(kNever, std::min(options_.request_timeout, options_.session_timeout / 2));
    heartbeat_ = context_.cluster.call_coordinator(rpc::kHeartbeat, std::move(request), patience,
                                                   context_.step([this, session_end](auto response) {
                                                     on_heartbeat(outcome_of(response), session_end);
                                                   }));
  }

  void on_heartbeat(const Status& status, Instant session_end) {
    const bool rebalancing = !status && status.error().code == ErrorCode::kRebalanceInProgress;
    if (status || rebalancing) state_.owned_until = session_end;
    // During a join the generation may be stale, and the join's own answer tells all.
    if (status || joining_) return;
    if (rebalancing) return request_join("the group is rebalancing");
    if (!handle_eviction(status.error())) give_up(status.error());
  }

  bool is_stalled() const {
    const bool takes_part = joining_ || generation_ != kNoGeneration;
    return takes_part && state_.last_poll && steady_now() - *state_.last_poll > options_.max_poll_interval;
  }

  void leave_stalled() {
    const std::string why = fmt::format(
        "poll() was not called within max.poll.interval.ms ({}); raise that, or lower max.poll.records",
        options_.max_poll_interval.count());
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
    if (member_id_.empty() || options_.group_instance_id) return false;
    farewell_ = send_leave(why, deadline_after(options_.session_timeout), [](const Status&) {});
    return true;
  }

  Pending send_leave(const std::string& reason, Instant deadline, Callback<void> done) {
    v1::LeaveGroupRequest request;
    request.set_group(options_.group);
    v1::LeavingMember& member = *request.add_members();
    member.set_member_id(member_id_);
    member.set_reason(reason);
    if (options_.group_instance_id) member.set_instance_id(*options_.group_instance_id);
    return context_.cluster.call_coordinator(
        rpc::kLeaveGroup, std::move(request), deadline,
        [done = std::move(done)](Result<v1::LeaveGroupResponse> response) { done(outcome_of(response)); });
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
        drop_out(failure.message + advice_on(failure));
        return true;
      default:
        return false;
    }
  }

  // The coordinator knows the timeouts by other names than the application, and forgets in a restart why a
  // member went.
  std::string advice_on(const Failure& eviction) const {
    if (eviction.message.contains("rebalance timeout")) {
      return fmt::format(
          "; raise max.poll.interval.ms ({}), or spend less time between polls and in the listener",
          options_.max_poll_interval.count());
    }
    const bool was_silent = generation_ != kNoGeneration && steady_now() >= state_.owned_until;
    if (!was_silent && !eviction.message.contains("session timeout")) return "";
    return fmt::format(
        "; session.timeout.ms ({}) ran out: raise it if the process or the network can pause that long",
        options_.session_timeout.count());
  }

  // Loses the partitions, and joins again at the next poll.
  void drop_out(const std::string& why) {
    const std::string message = fmt::format("no longer a member of group {}: {}", quote(options_.group), why);
    if (generation_ != kNoGeneration) context_.log().warn("{}", message);
    lose_partitions({ErrorCode::kCommitFailed, message});
    request_join("it had dropped out");
  }

  void give_up(const Failure& failure) {
    state_.group_failure = {failure.code,
                            fmt::format("cannot be in group {}: {}", quote(options_.group), failure.message)};
    if (failure.code == ErrorCode::kFencedInstanceId) member_id_.clear();
    lose_partitions(*state_.group_failure);
    stop();
  }

  void lose_partitions(const Failure& why) {
    cancel_calls();
    generation_ = kNoGeneration;
    prepared_ = false;
    owned_.clear();
    state_.moves = {{Move::Kind::kLoseAll}};
    state_.commits.refuse(why);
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
    leader_.reset();
  }

  Context& context_;
  const ConsumerOptions& options_;
  SharedState& state_;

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
  Pending farewell_;
};

}  // namespace

std::unique_ptr<Membership> make_classic_membership(Context& context) {
  return std::make_unique<ClassicMembership>(context);
}

}  // namespace baton::client
