#include "coordinator/incremental/group_core.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace baton::coordinator {
namespace {

// Loading records nothing, so that it works while the log refuses appends.
constexpr Millis kPlanDelayAfterLoad{100};
// librdkafka needs epochs below 2^24, so an empty group starts again well before that.
constexpr Generation kEpochToRestartAt = 1 << 22;

bool subscribe_alike(const StoredParticipant& left, const StoredParticipant& right) {
  return left.topics == right.topics && left.pattern == right.pattern &&
         left.pattern_user == right.pattern_user &&
         (left.pattern_user.empty() || left.profile.client_host == right.profile.client_host) &&
         left.assignor == right.assignor;
}

}  // namespace

StoredParticipant with_requested(StoredParticipant member, RequestedSubscription requested) {
  if (requested.topics) {
    member.topics = std::move(*requested.topics);
    std::ranges::sort(member.topics);
    member.topics.erase(std::ranges::unique(member.topics).begin(), member.topics.end());
  }
  if (requested.pattern) {
    member.pattern = std::move(*requested.pattern);
    member.pattern_user = std::move(requested.pattern_user);
  }
  if (requested.assignor) member.assignor = std::move(*requested.assignor);
  return member;
}

GroupCore::GroupCore(std::string group_id, const GroupHost& group_host, Adapters adapters)
    : id(std::move(group_id)),
      host(group_host),
      state(id),
      member_table(id, GroupType::kIncremental, host.options),
      planner(host.topics),
      load_meter(id, host.options.load_interval, host.ask_for_ends),
      hand_offs(state, planner, host.offsets.pending, host.history),
      adapters_(std::move(adapters)) {
  planner.impose(host.topics.settings_of(id).assignor);
}

// Targets are not stored. Each partition's owner is its target until the next plan.
void GroupCore::resume(Step& step) {
  for (const auto& [member_id, member] : state.members()) {
    member_table.put(member_id, member.profile);
    member_table.renew_session(member_id, step);
    planner.put(member_id, member);
  }
  planner.update_partitions();
  if (!planner.partitions().empty() || !state.grants().empty())
    plan_timer.plan_at(step.now + kPlanDelayAfterLoad);
  hand_offs.resume(step);
  for (const auto& [where, grant] : state.grants()) {
    if (!grant.revoked) planner.set_target(where, grant.member_id);
    if (grant.revoked || !knows_of(state.member(grant.member_id), grant))
      adapter_of(grant.member_id).notify(grant.member_id, {}, step);
  }
}

void GroupCore::insert(const std::string& member_id, StoredParticipant member) {
  BATON_CHECK(!state.members().contains(member_id));
  member_table.put(member_id, member.profile);
  planner.put(member_id, member);
  state.write_member(member_id, std::move(member));
}

Status GroupCore::admit(const std::string& member_id, StoredParticipant member, Step& step) {
  // A member that chooses its own id can take one that was meant for a classic member.
  if (state.members().contains(member_id))
    return fail(ErrorCode::kUnknownMemberId, "member id {} is already in use", quote(member_id));
  const std::optional<std::string> old_id = member_table.holder_of(member.profile.instance_id);
  if (!old_id) {
    BATON_TRY(member_table.check_room(state.members().size()));
    insert(member_id, std::move(member));
    note_change(about_member(member_id, "joined"), step);
    return {};
  }

  // A classic newcomer expects to fence its predecessor, as it would in a classic group.
  const StoredParticipant& old = state.member(*old_id);
  if (member.kind != MemberKind::kClassic && !old.parked && adapter_of(*old_id).is_running(*old_id)) {
    return fail(ErrorCode::kUnreleasedInstanceId, "instance id {} is in use by member {} on {}",
                quote(member.profile.instance_id), quote(*old_id), quote(old.profile.client_host));
  }
  const std::string cause = about_member(*old_id, "restarted as " + quote(member_id));
  if (subscribe_alike(member, old)) {
    note_cause(cause, step);
  } else {
    note_change(cause, step);
    plan_timer.plan_at(step.now);  // It must not be granted inherited targets that it does not want.
  }
  insert(member_id, std::move(member));
  planner.remove(*old_id, member_id);
  hand_offs.release_all(*old_id, step, member_table.last_heartbeat(*old_id));
  dismiss(*old_id, ErrorCode::kFencedInstanceId, kReplaced, step);
  return {};
}

void GroupCore::revise(const std::string& member_id, StoredParticipant member, Step& step) {
  const StoredParticipant& old = state.member(member_id);
  member.profile.instance_id = old.profile.instance_id;
  if (member == old) return;
  if (!subscribe_alike(member, old)) {
    const TopicNames before = planner.subscriptions().topics_of(member_id);
    planner.put(member_id, member);
    note_change(about_member(member_id, "changed its subscription"), step);
    // It must not be granted what it no longer wants.
    if (!std::ranges::includes(planner.subscriptions().topics_of(member_id), before))
      plan_timer.plan_at(step.now);
  }
  member_table.put(member_id, member.profile);
  state.write_member(member_id, std::move(member));
}

void GroupCore::part(const std::string& member_id, Parting parting, const std::string& reason, Step& step) {
  StoredParticipant member = state.member(member_id);
  if (parting == Parting::kLeave || member.profile.instance_id.empty())
    return remove(member_id, with_reason("left", reason), step);
  member.parked = true;
  state.write_member(member_id, std::move(member));
  for (const auto& [where, grant] : state.grants_of(member_id)) hand_offs.review(where);
}

void GroupCore::remove(const std::string& member_id, const std::string& why, Step& step,
                       std::optional<TimestampMs> stopped_at) {
  note_change(about_member(member_id, why), step);
  planner.remove(member_id, std::nullopt);
  hand_offs.release_all(member_id, step, stopped_at);
  dismiss(member_id, ErrorCode::kUnknownMemberId, why, step);
  if (state.members().empty()) plan_timer.plan_at(step.now);
}

void GroupCore::dismiss(const std::string& member_id, ErrorCode code, std::string_view why, Step& step) {
  const std::unexpected<Failure> failure = member_table.remove(member_id, code, why, step);
  adapter_of(member_id).dismiss(member_id, failure.error(), step);
  hand_offs.forget(member_id);
  maybe_idle_.erase(member_id);
  state.write_member(member_id, std::nullopt);
}

void GroupCore::note_cause(const std::string& cause, Step& step) {
  step.events.push_back(fmt::format("group {}: {}", quote(id), cause));
  host.history.note_cause(GroupType::kIncremental, cause, step);
}

void GroupCore::note_change(const std::string& cause, Step& step) {
  note_cause(cause, step);
  plan_timer.note_change(step.now);
}

void GroupCore::conclude(Step& step) {
  if (planner.has_untargeted()) plan_timer.hurry(step.now);
  if (plan_timer.due() <= step.now) {
    plan_timer.note_plan();
    planner.plan([this](const std::string& member_id, const TopicPartition& where) {
      return state.grants_of(member_id).contains(where);
    });
    must_find_idle_ = true;
  }
  hand_offs.advance(planner.take_changed(), step);
  if (must_find_idle_ && !plan_timer.is_set()) find_idle_members();
  for (auto& [member_id, news] : hand_offs.take_news())
    adapter_of(member_id).notify(member_id, std::move(news), step);
  flush(step);
  load_meter.ask_if_due(planner, step.now);

  if (!host.history.is_under_way() || plan_timer.is_set() || hand_offs.are_under_way()) return;
  host.history.finish(state.members().size(), step);
  step.events.push_back(fmt::format("group {} is stable: epoch {}, assignor {}, members {}", quote(id),
                                    state.group().epoch, quote(planner.assignor()), state.members().size()));
}

void GroupCore::report_if_idle(const std::string& member_id) {
  maybe_idle_.insert(member_id);
  must_find_idle_ = true;
}

void GroupCore::find_idle_members() {
  must_find_idle_ = false;
  std::erase_if(maybe_idle_, [this](const std::string& member_id) {
    if (!state.grants_of(member_id).empty()) return true;
    if (!planner.targets_of(member_id).empty() && !state.group().paused) return false;
    hand_offs.news_for(member_id).is_idle = true;
    return true;
  });
}

void GroupCore::impose_assignor(std::string_view assignor, Step& step) {
  const std::string_view before = planner.assignor();
  planner.impose(assignor);
  if (planner.assignor() == before || state.members().empty()) return;
  note_change(fmt::format("consumer.assignor has changed its assignor to {}", planner.assignor()), step);
  conclude(step);
}

void GroupCore::set_paused(bool paused, Step& step) {
  StoredIncrementalGroup group = state.group();
  if (group.paused == paused) return;
  group.paused = paused;
  state.write_group(group);
  note_cause(paused ? "the group was paused" : "the group was resumed", step);
  hand_offs.review_all();
  must_find_idle_ = true;
  conclude(step);
}

void GroupCore::flush(Step& step) {
  StoredIncrementalGroup group = state.group();
  const bool is_empty = state.members().empty();
  if (is_empty != (group.empty_since != kNoTimestamp)) {
    group.empty_since = is_empty ? step.wall_time : kNoTimestamp;
    if (is_empty && group.epoch >= kEpochToRestartAt) group.epoch = 0;
    state.write_group(group);
  }
  state.flush(step);
}

}  // namespace baton::coordinator
