#include "broker/kafka/apis.h"
#include "broker/kafka/groups.h"
#include "proto/consumer_protocol.h"
#include "proto/kafka/group_messages.h"

namespace baton::broker::kafka_door {
namespace {

constexpr kafka::Version kFirstJoinWithMemberIdRequired = 4;
constexpr kafka::Version kFirstJoinWithSkipAssignment = 9;
constexpr kafka::Version kFirstBatchedLeave = 3;

template <typename Request>
coordinator::Caller decode_caller(const Request& request) {
  return {request.member_id, request.group_instance_id.value_or(""), request.generation_id};
}

kafka::JoinGroupResponse refuse_join(ErrorCode code, std::string member_id) {
  return {.error_code = code, .protocol_name = std::nullopt, .member_id = std::move(member_id)};
}

kafka::JoinGroupResponse encode_joined(coordinator::JoinReply joined) {
  if (joined.member_id_required)
    return refuse_join(ErrorCode::kMemberIdRequired, std::move(joined.member_id));
  kafka::JoinGroupResponse response{.generation_id = joined.generation,
                                    .protocol_type = std::move(joined.protocol_type),
                                    .protocol_name = std::move(joined.protocol_name),
                                    .leader = std::move(joined.leader_id),
                                    .skip_assignment = joined.skip_assignment,
                                    .member_id = std::move(joined.member_id)};
  for (coordinator::JoinedMember& member : joined.members) {
    response.members.push_back({std::move(member.member_id), null_if_empty(std::move(member.instance_id)),
                                std::move(member.metadata)});
  }
  return response;
}

void join_group(const Api& api, kafka::JoinGroupRequest& request, Reply<kafka::JoinGroupResponse> reply) {
  const Context& context = reply.context();
  note_member(reply.call(), request.group_id, request.member_id);
  Sessions& sessions = reply.call().sessions();
  sessions.sync_may_be_held = sessions.client.takes_held_syncs && request.protocols.size() == 1 &&
                              request.protocols.front().name == kCooperativeAssignor;
  coordinator::JoinRequest decoded{
      .group_id = std::move(request.group_id),
      .member_id = request.member_id,
      .instance_id = request.group_instance_id.value_or(""),
      .client_id = std::string(context.client_id),
      .client_host = std::string(context.peer_host),
      .session_timeout = Millis(request.session_timeout_ms),
      .rebalance_timeout = Millis(request.rebalance_timeout_ms),
      .protocol_type = std::move(request.protocol_type),
      .reason = request.reason.value_or(""),
      .supports_member_id_required = context.version >= kFirstJoinWithMemberIdRequired,
      .supports_skip_assignment = context.version >= kFirstJoinWithSkipAssignment,
      .may_hold_sync = sessions.sync_may_be_held,
      .heartbeats_at_once = sessions.client.heartbeats_at_once};
  for (kafka::JoinGroupRequestProtocol& protocol : request.protocols) {
    decoded.protocols.push_back({std::move(protocol.name), std::move(protocol.metadata)});
  }
  api.groups().submit(std::move(decoded),
                      [reply, member_id = request.member_id](Result<coordinator::JoinReply> joined) {
                        if (!joined) return reply(refuse_join(joined.error().code, member_id));
                        reply(encode_joined(std::move(*joined)));
                      });
}

void end_hold(const Api& api, const std::string& group, const std::string& member, Release why) {
  api.groups().submit(coordinator::EndHoldRequest{group, member, why == Release::kHangUp},
                      [](const Status& /*ignored*/) {});
}

void sync_group(const Api& api, kafka::SyncGroupRequest& request, Reply<kafka::SyncGroupResponse> reply) {
  note_member(reply.call(), request.group_id, request.member_id);
  if (reply.call().sessions().sync_may_be_held)
    reply.call().hold({.release = std::bind_front(end_hold, api, request.group_id, request.member_id)});
  coordinator::SyncRequest decoded{.group_id = std::move(request.group_id),
                                   .caller = decode_caller(request),
                                   .protocol_type = request.protocol_type.value_or(""),
                                   .protocol_name = request.protocol_name.value_or("")};
  for (kafka::SyncGroupRequestAssignment& share : request.assignments) {
    decoded.assignments.push_back({std::move(share.member_id), std::move(share.assignment)});
  }
  api.groups().submit(std::move(decoded), [reply](Result<coordinator::SyncReply> synced) {
    if (!synced) return reply({.error_code = synced.error().code});
    reply({.protocol_type = std::move(synced->protocol_type),
           .protocol_name = std::move(synced->protocol_name),
           .assignment = std::move(synced->assignment)});
  });
}

// A heartbeat that the coordinator has accepted, and whose answer waits for a rebalance to begin. It is used
// only on the connection's loop, whose timer answers it on time even if the coordinator's log stalls.
class HeldHeartbeat : public std::enable_shared_from_this<HeldHeartbeat> {
 public:
  HeldHeartbeat(Api api, Reply<kafka::HeartbeatResponse> reply)
      : api_(std::move(api)),
        pace_(reply.call().sessions().pace),
        loop_(reply.call().loop()),
        reply_(std::move(reply)) {}

  void begin(coordinator::HeartbeatRequest request) {
    api_.groups().submit(request, [self = shared_from_this(),
                                   request](Result<coordinator::HeartbeatReply> accepted) {
      self->loop_->post([self, request, accepted = std::move(accepted)] { self->hold(request, accepted); });
    });
  }

 private:
  void hold(const coordinator::HeartbeatRequest& request,
            const Result<coordinator::HeartbeatReply>& accepted) {
    if (!accepted || !accepted->may_be_held) return answer(error_code_of(accepted));
    const Instant until = pace_->hold_until(accepted->session_timeout);
    if (until <= steady_now()) return answer(ErrorCode::kNone);
    const auto self = shared_from_this();
    reply_->call().hold({until, [self, request](Release why) {
                           if (why == Release::kHangUp)
                             end_hold(self->api_, request.group_id, request.caller.member_id, why);
                           self->answer(ErrorCode::kNone, why == Release::kTimeIsUp);
                         }});
    // The coordinator keeps the watch until the member's next, so it must not keep the call.
    api_.groups().submit(coordinator::AwaitRebalanceRequest{request.group_id, request.caller},
                         [weak = weak_from_this(), loop = loop_](const Status& news) {
                           if (weak.expired()) return;
                           loop->post([weak, code = error_code_of(news)] {
                             if (const auto held = weak.lock()) held->answer(code);
                           });
                         });
  }

  void answer(ErrorCode code, bool time_was_up = false) {
    if (!reply_) return;
    pace_->note_answer(time_was_up, steady_now());
    (*std::exchange(reply_, std::nullopt))({.error_code = code});
  }

  const Api api_;
  const std::shared_ptr<HeartbeatPace> pace_;
  const std::shared_ptr<Executor> loop_;
  std::optional<Reply<kafka::HeartbeatResponse>> reply_;  // Until it is answered.
};

void heartbeat(const Api& api, kafka::HeartbeatRequest& request, Reply<kafka::HeartbeatResponse> reply) {
  note_member(reply.call(), request.group_id, request.member_id);
  coordinator::HeartbeatRequest decoded{request.group_id, decode_caller(request)};
  if (reply.call().sessions().pace)
    return std::make_shared<HeldHeartbeat>(api, std::move(reply))->begin(std::move(decoded));
  api.groups().submit(std::move(decoded), [reply](const Result<coordinator::HeartbeatReply>& outcome) {
    reply({.error_code = error_code_of(outcome)});
  });
}

void leave_group(const Api& api, kafka::LeaveGroupRequest& request, Reply<kafka::LeaveGroupResponse> reply) {
  const bool batched = reply.context().version >= kFirstBatchedLeave;
  if (!batched) request.members = {{.member_id = request.member_id}};
  coordinator::LeaveRequest decoded{.group_id = std::move(request.group_id)};
  kafka::LeaveGroupResponse response;
  for (const kafka::MemberIdentity& member : request.members) {
    decoded.members.push_back(
        {member.member_id, member.group_instance_id.value_or(""), member.reason.value_or("")});
    response.members.push_back({member.member_id, member.group_instance_id});
  }
  auto answer = [reply, batched,
                 response = std::move(response)](const Result<coordinator::Outcomes>& outcomes) mutable {
    if (!outcomes) return reply({.error_code = outcomes.error().code});
    if (!batched) return reply({.error_code = error_code_of(outcomes->front())});
    for (std::size_t i = 0; i < outcomes->size(); ++i) {
      response.members[i].error_code = error_code_of((*outcomes)[i]);
    }
    reply(response);
  };
  api.groups().submit(std::move(decoded), std::move(answer));
}

}  // namespace

void add_classic_member_apis(Routes& routes) {
  routes.add(join_group);
  routes.add(sync_group);
  routes.add(heartbeat);
  routes.add(leave_group);
}

}  // namespace baton::broker::kafka_door
