#include "coordinator/incremental/incremental_group.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "proto/consumer_protocol.h"

namespace baton::coordinator {

IncrementalGroup::IncrementalGroup(std::string id, const GroupHost& host)
    : core(std::move(id), host, [this](MemberKind kind) -> MemberAdapter& {
        if (kind == MemberKind::kStream) return streams;
        if (kind == MemberKind::kHeartbeat) return heartbeats;
        return classic;
      }) {}

// Only classic members offer protocols, so all members are classic if all offer the same one.
bool IncrementalGroup::could_be_classic() const {
  if (member_count() == 0 || is_expecting_members() || core.planner.uses_load() || core.planner.is_imposed())
    return false;
  // A classic group would let the owner's commit undo a seek.
  const auto is_moved = [](const auto& grant) { return grant.second.superseded; };
  return std::ranges::any_of(
             core.state.members().begin()->second.profile.protocols,
             [this](const GroupProtocol& offer) { return core.member_table.all_offer(offer.name); }) &&
         std::ranges::none_of(core.state.grants(), is_moved);
}

Result<Outcomes> IncrementalGroup::commit(CommitRequest request, Step& step) {
  const Caller& caller = request.caller;
  BATON_TRY(core.member_table.identify(caller.member_id, caller.instance_id));
  const StoredParticipant& member = core.state.member(caller.member_id);
  if (member.kind == MemberKind::kClassic) BATON_TRY(classic.authenticate(caller));
  core.member_table.note_commit(caller.member_id, step);
  if (!member.parked) core.member_table.renew_session(caller.member_id, step);

  Outcomes outcomes;
  std::vector<PartitionCommit> accepted;
  std::vector<std::size_t> positions;
  for (PartitionCommit& commit : request.offsets) {
    const auto grant = core.state.grants().find(commit.where);
    outcomes.push_back(check_holds(caller, commit.where));
    // After a seek, the owner's commit succeeds but is dropped, as if the seek had overwritten it.
    if (!outcomes.back() || (grant != core.state.grants().end() && grant->second.superseded)) continue;
    positions.push_back(outcomes.size() - 1);
    accepted.push_back(std::move(commit));
  }
  Outcomes stored = core.host.offsets.commit(std::move(accepted), step, request.transaction.producer_id);
  for (std::size_t i = 0; i < stored.size(); ++i) outcomes[positions[i]] = std::move(stored[i]);
  return outcomes;
}

Status IncrementalGroup::check_holds(const Caller& caller, const TopicPartition& where) const {
  const std::optional<StoredGrant> grant = core.state.find_grant(where);
  const bool is_consumed =
      grant || core.planner.subscriptions().has(where.topic) || !core.planner.topic_id_of(where).is_nil();
  if (!is_consumed) return {};  // There is no other member whose progress the commit could undo.

  // A classic member sends no epoch, and does not understand kStaleMemberEpoch.
  const StoredParticipant& member = core.state.member(caller.member_id);
  const bool is_classic = member.kind == MemberKind::kClassic;
  const Generation epoch = is_classic ? member.epoch : caller.generation;
  const ErrorCode code = is_classic ? ErrorCode::kRebalanceInProgress : ErrorCode::kStaleMemberEpoch;
  if (!grant || grant->member_id != caller.member_id || member.parked)
    return fail(code, "member {} does not hold {}", quote(caller.member_id), to_string(where));
  if (epoch >= grant->epoch) return {};
  return fail(code, "member {} got {} in epoch {}, after epoch {}", quote(caller.member_id), to_string(where),
              grant->epoch, epoch);
}

// Each owner gives its partition up and gets it again, which is how any kind of client learns a new offset.
Outcomes IncrementalGroup::seek(const std::vector<PartitionCommit>& commits, Step& step) {
  Outcomes outcomes = core.host.offsets.commit(commits, step);
  core.note_cause("an administrator moved its offsets", step);
  for (std::size_t i = 0; i < commits.size(); ++i) {
    if (outcomes[i]) core.hand_offs.supersede(commits[i].where);
  }
  core.conclude(step);
  return outcomes;
}

void IncrementalGroup::offsets_settled(const std::vector<TopicPartition>& partitions, Step& step) {
  for (const TopicPartition& where : partitions) core.hand_offs.review(where);
  core.conclude(step);
}

void IncrementalGroup::topic_changed(const std::string& topic, Step& step) {
  const std::optional<CatalogTopic> now = core.host.topics.find(topic);
  const bool is_matched_anew = core.planner.topic_changed(topic);
  const TopicId known = core.planner.topic_id_of({topic, now ? now->partition_count - 1 : 0});
  if (known == (now ? now->id : TopicId{}) && !(now && is_matched_anew)) return;
  core.note_change(now ? fmt::format("topic {} has {} partitions", quote(topic), now->partition_count)
                       : fmt::format("topic {} was deleted", quote(topic)),
                   step);
  core.planner.update_partitions();
  core.conclude(step);
}

void IncrementalGroup::rules_changed(Step& step) {
  if (!core.planner.rules_changed()) return;
  core.note_change("the access rules changed what a pattern matches", step);
  core.planner.update_partitions();
  core.conclude(step);
}

void IncrementalGroup::note_end_offsets(const PartitionEnds& ends, Step& step) {
  if (!core.load_meter.measure(ends, core.host.offsets, core.planner, step.now)) return;
  if (!core.planner.uses_load() || core.state.group().paused || core.plan_timer.is_set()) return;
  const std::size_t moved = core.planner.relieve(step.now, core.host.options.load_cool_down);
  if (moved == 0) return;
  core.note_cause(
      fmt::format("the load assignor moved {} congested partition{}", moved, moved == 1 ? "" : "s"), step);
  core.conclude(step);
}

Outcomes IncrementalGroup::leave(const LeaveRequest& request, Step& step) {
  Outcomes outcomes = core.member_table.leave(request, step, std::bind_front(&GroupCore::remove, &core));
  core.conclude(step);
  return outcomes;
}

Instant IncrementalGroup::next_deadline() const {
  return std::min({core.member_table.next_deadline(), streams.next_deadline(), core.hand_offs.next_deadline(),
                   core.plan_timer.due(), core.load_meter.next_deadline()});
}

void IncrementalGroup::expire(Step& step) {
  core.member_table.expire(step, std::bind_front(&GroupCore::remove, &core));
  streams.expire(step);
  while (const std::optional<std::string> id = core.hand_offs.take_overdue(step.now)) {
    core.remove(*id, missed_rebalance_timeout("release its partitions", core.state.member(*id).profile),
                step);
  }
  core.conclude(step);
}

void IncrementalGroup::fail_parked(const Failure& why, Step& step) {
  core.member_table.fail_watches(why, step);
  streams.close_all(why, step);
}

void IncrementalGroup::erase(Step& step) {
  core.member_table.fail_watches(classic.rebalancing().error(), step);
  core.state.write_tombstones();
  core.state.flush(step);
}

bool IncrementalGroup::is_expecting_members() const {
  return core.member_table.promised_ids().size() > 0 || core.state.group().paused;
}

std::optional<TopicNames> IncrementalGroup::subscribed_topics() const {
  return core.planner.subscriptions().topics();
}

offsets_topic::StoredGroup IncrementalGroup::status() const {
  const bool is_moving = core.plan_timer.has_changes() || core.hand_offs.are_under_way();
  return {.state = member_count() == 0 ? GroupState::kEmpty
                                       : (is_moving ? GroupState::kReconciling : GroupState::kStable),
          .state_time = core.state.group().empty_since,
          .generation = core.state.group().epoch,
          .protocol_type = std::string(kConsumerProtocolType),
          .protocol_name = std::string(core.planner.assignor())};
}

GroupDescription IncrementalGroup::describe() const {
  GroupDescription description = describe_status(core.id, core.host.history.first_cause());
  description.type = GroupType::kIncremental;
  description.paused = core.state.group().paused;
  for (const auto& [id, member] : core.state.members()) description.members.push_back(describe(id, member));
  return description;
}

MemberDescription IncrementalGroup::describe(const std::string& member_id,
                                             const StoredParticipant& member) const {
  const TopicNames& topics = core.planner.subscriptions().topics_of(member_id);
  const PartitionSet& targets = core.planner.targets_of(member_id);
  const auto owned = std::views::keys(core.state.grants_of(member_id));
  MemberDescription description = core.member_table.describe(member_id, member.profile);
  description.subscription = encode_subscription({.topics = {topics.begin(), topics.end()}});
  description.assignment = encode_assignment({group_by_topic({owned.begin(), owned.end()})});
  description.holds_up_rebalance = core.state.is_releasing(member_id);
  description.is_classic = member.kind == MemberKind::kClassic;
  description.epoch = member.kind == MemberKind::kStream ? core.state.group().epoch : member.epoch;
  description.named_topics = member.topics;
  description.pattern = member.pattern;
  description.target = {targets.begin(), targets.end()};
  description.releasing = core.state.partitions_of(member_id, &StoredGrant::revoked);
  return description;
}

}  // namespace baton::coordinator
