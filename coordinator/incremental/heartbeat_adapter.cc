#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "base/text.h"
#include "coordinator/incremental/adapters.h"

namespace baton::coordinator {
namespace {

using Claims = std::set<std::pair<TopicId, PartitionIndex>>;

Claims claims_in(const std::vector<PartitionsOfTopic>& owned) {
  Claims claims;
  for (const PartitionsOfTopic& topic : owned) {
    for (const PartitionIndex index : topic.partitions) claims.emplace(topic.topic_id, index);
  }
  return claims;
}

auto unrevoked(const StoredState::Grants& grants) {
  return grants | std::views::filter([](const auto& entry) { return !entry.second.revoked; });
}

std::vector<PartitionsOfTopic> assignment_of(const StoredState::Grants& grants) {
  std::vector<PartitionsOfTopic> topics;
  for (const auto& [where, grant] : unrevoked(grants)) {
    if (topics.empty() || topics.back().topic_id != grant.topic_id) topics.push_back({grant.topic_id});
    topics.back().partitions.push_back(where.partition);
  }
  return topics;
}

bool claims_all(const Claims& claims, const StoredState::Grants& grants) {
  return std::ranges::all_of(unrevoked(grants), [&](const auto& entry) {
    return claims.contains({entry.second.topic_id, entry.first.partition});
  });
}

// The response that raised the member's epoch may have been lost. So its previous epoch is accepted too, if
// it claims only partitions that it owns.
bool has_good_epoch(const StoredState& state, const ConsumerHeartbeatRequest& request) {
  const StoredParticipant& member = state.member(request.member_id);
  if (request.epoch == member.epoch) return true;
  if (request.epoch != member.previous_epoch || !request.owned) return false;
  Claims claims = claims_in(*request.owned);
  for (const auto& [where, grant] : state.grants_of(request.member_id))
    claims.erase({grant.topic_id, where.partition});
  return claims.empty();
}

}  // namespace

Result<ConsumerHeartbeatReply> HeartbeatAdapter::heartbeat(ConsumerHeartbeatRequest request, Step& step) {
  // A client sends every field when it has lost track, and then needs its whole assignment.
  const bool is_full =
      request.epoch == kJoiningEpoch ||
      (request.rebalance_timeout && (request.requested.topics || request.requested.pattern) && request.owned);
  BATON_TRY(identify_or_admit(request, step));
  const std::string& id = request.member_id;
  ConsumerHeartbeatReply reply{.member_id = id, .epoch = request.epoch};
  if (request.epoch < kJoiningEpoch) {
    core_.part(id, request.epoch == kParkingEpoch ? Parting::kPark : Parting::kLeave, "", step);
    core_.conclude(step);
    return reply;
  }

  core_.member_table.note_heartbeat(id, step);
  const bool was_releasing = core_.state.is_releasing(id);
  if (request.requested != RequestedSubscription{} || request.rebalance_timeout) {
    StoredParticipant member = with_requested(core_.state.member(id), std::move(request.requested));
    member.profile.rebalance_timeout = request.rebalance_timeout.value_or(member.profile.rebalance_timeout);
    core_.revise(id, std::move(member), step);
  }
  if (request.owned) {
    const Claims claims = claims_in(*request.owned);
    core_.hand_offs.release_revoked(id, step, [&](const TopicPartition& where, const StoredGrant& grant) {
      return claims.contains({grant.topic_id, where.partition});
    });
    if (!claims_all(claims, core_.state.grants_of(id))) with_news_.insert(id);
  }
  core_.conclude(step);

  // What a member loses by its own change waits for its next heartbeat. A librdkafka consumer stays out of
  // its group for good if it unsubscribes and subscribes again while a revocation awaits its poll.
  const bool holds_back = !was_releasing && core_.state.is_releasing(id);
  const bool missed_response = request.epoch != core_.state.member(id).epoch;
  if ((with_news_.contains(id) && !holds_back) || is_full || missed_response) {
    with_news_.erase(id);
    core_.hand_offs.note_told(id, request.epoch, step);
    reply.assignment =
        request.epoch == kJoiningEpoch ? first_assignment_of(id) : assignment_of(core_.state.grants_of(id));
    core_.conclude(step);
  }
  reply.epoch = core_.state.member(id).epoch;
  reply.interval = interval_for(id);
  return reply;
}

Status HeartbeatAdapter::identify_or_admit(ConsumerHeartbeatRequest& request, Step& step) {
  const std::string& id = request.member_id;
  if (request.epoch == kJoiningEpoch && !core_.state.members().contains(id)) {
    const Millis session_timeout = core_.host.topics.settings_of(core_.id).session_timeout.value_or(
        core_.host.options.heartbeat_session_timeout);
    const StoredParticipant member{.kind = MemberKind::kHeartbeat,
                                   .profile = {request.instance_id, request.client_id, request.client_host,
                                               session_timeout, *request.rebalance_timeout}};
    return core_.admit(id, with_requested(member, std::exchange(request.requested, {})), step);
  }
  BATON_TRY(core_.member_table.identify(id, request.instance_id));
  const StoredParticipant& member = core_.state.member(id);
  if (member.kind != MemberKind::kHeartbeat)
    return fail(ErrorCode::kUnknownMemberId, "member {} joined by another protocol", quote(id));
  if (request.epoch == kJoiningEpoch) {
    // It has given everything up. What it gets again has a new epoch, which fences its earlier commits.
    core_.note_cause(about_member(id, "joined again"), step);
    core_.hand_offs.release_all(id, step);
    StoredParticipant rejoined = member;
    rejoined.parked = false;
    rejoined.epoch = kJoiningEpoch;
    core_.revise(id, std::move(rejoined), step);
  } else if (request.epoch > kJoiningEpoch && (member.parked || !has_good_epoch(core_.state, request))) {
    return fail(ErrorCode::kFencedMemberEpoch, "member {} is in epoch {}, not {}", quote(id), member.epoch,
                request.epoch);
  }
  return {};
}

// As on Kafka, a member hears first of the topics that it named. Those that its pattern matches follow when
// it reports what it owns.
std::vector<PartitionsOfTopic> HeartbeatAdapter::first_assignment_of(const std::string& member_id) const {
  StoredState::Grants named = core_.state.grants_of(member_id);
  std::erase_if(named, [&](const auto& entry) {
    return !std::ranges::binary_search(core_.state.member(member_id).topics, entry.first.topic);
  });
  return assignment_of(named.empty() ? core_.state.grants_of(member_id) : named);
}

// A member that is waiting for a partition, or for news, sends heartbeats more often.
Millis HeartbeatAdapter::interval_for(const std::string& member_id) const {
  const StoredState::Grants& grants = core_.state.grants_of(member_id);
  const bool awaits_plan = core_.plan_timer.has_changes() && grants.empty();
  const bool awaits_grant =
      !core_.state.group().paused &&
      !std::ranges::includes(std::views::keys(unrevoked(grants)), core_.planner.targets_of(member_id));
  const Options& options = core_.host.options;
  const bool waits = awaits_plan || awaits_grant || with_news_.contains(member_id);
  const Millis usual =
      core_.host.topics.settings_of(core_.id).heartbeat_interval.value_or(options.heartbeat_interval);
  return std::min(usual, waits ? options.waiting_heartbeat_interval : Millis::max());
}

}  // namespace baton::coordinator
