#include "coordinator/incremental/incremental_group.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "proto/consumer_protocol.h"

namespace baton::coordinator {

IncrementalGroup::IncrementalGroup(std::string id, const GroupHost& host)
    : core_(std::move(id), host, [this](MemberKind kind) -> MemberAdapter& { return adapter_for(kind); }) {}

MemberAdapter& IncrementalGroup::adapter_for(MemberKind kind) {
  if (kind == MemberKind::kStream) return streams_;
  if (kind == MemberKind::kHeartbeat) return heartbeats_;
  return classic_;
}

// Only classic members offer protocols, so all members are classic if all offer the same one.
bool IncrementalGroup::could_be_classic() const {
  if (member_count() == 0 || is_expecting_members() || core_.planner.uses_load()) return false;
  return std::ranges::any_of(
      state().members().begin()->second.profile.protocols,
      [this](const GroupProtocol& offer) { return core_.member_table.all_offer(offer.name); });
}

Result<Outcomes> IncrementalGroup::commit(CommitRequest request, Step& step) {
  const Caller& caller = request.caller;
  BATON_TRY(core_.member_table.identify(caller.member_id, caller.instance_id));
  const StoredParticipant& member = state().member(caller.member_id);
  if (member.kind == MemberKind::kClassic) BATON_TRY(classic_.authenticate(caller));
  core_.member_table.note_commit(caller.member_id, step);
  if (!member.parked) core_.member_table.renew_session(caller.member_id, step);

  Outcomes outcomes;
  std::vector<PartitionCommit> accepted;
  std::vector<std::size_t> positions;
  for (PartitionCommit& commit : request.offsets) {
    const auto grant = state().grants().find(commit.where);
    outcomes.push_back(check_holds(caller, commit.where));
    // After a seek, the owner's commit succeeds but is dropped, as if the seek had overwritten it.
    if (!outcomes.back() || (grant != state().grants().end() && grant->second.superseded)) continue;
    positions.push_back(outcomes.size() - 1);
    accepted.push_back(std::move(commit));
  }
  Outcomes stored = core_.store(std::move(accepted), step);
  for (std::size_t i = 0; i < stored.size(); ++i) outcomes[positions[i]] = std::move(stored[i]);
  return outcomes;
}

Status IncrementalGroup::check_holds(const Caller& caller, const TopicPartition& where) const {
  const std::optional<StoredGrant> grant = state().find_grant(where);
  const bool is_consumed =
      grant || core_.planner.subscriptions().has(where.topic) || !core_.planner.topic_id_of(where).is_nil();
  if (!is_consumed) return {};  // There is no other member whose progress the commit could undo.

  // A classic member sends no epoch, and does not understand kStaleMemberEpoch.
  const StoredParticipant& member = state().member(caller.member_id);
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
  Outcomes outcomes = core_.store(commits, step);
  core_.note_cause("an administrator moved its offsets", step);
  for (std::size_t i = 0; i < commits.size(); ++i) {
    if (outcomes[i]) core_.hand_offs.supersede(commits[i].where);
  }
  core_.conclude(step);
  return outcomes;
}

void IncrementalGroup::topic_changed(const std::string& topic, Step& step) {
  const std::optional<CatalogTopic> now = core_.host.topics.find(topic);
  core_.planner.topic_changed(topic);
  const TopicId known = core_.planner.topic_id_of({topic, now ? now->partition_count - 1 : 0});
  if (known == (now ? now->id : TopicId{})) return;
  core_.note_change(now ? fmt::format("topic {} has {} partitions", quote(topic), now->partition_count)
                        : fmt::format("topic {} was deleted", quote(topic)),
                    step);
  core_.planner.update_partitions();
  core_.conclude(step);
}

void IncrementalGroup::weigh(const PartitionEnds& ends, Step& step) {
  if (!core_.load_meter.measure(ends, core_.host.offsets, core_.planner, step.now)) return;
  if (!core_.planner.uses_load() || state().group().paused || core_.plan_timer.is_set()) return;
  const std::size_t moved = core_.planner.relieve(step.now, core_.host.options.load_cool_down);
  if (moved == 0) return;
  core_.note_cause(
      fmt::format("the load assignor moved {} congested partition{}", moved, moved == 1 ? "" : "s"), step);
  core_.conclude(step);
}

Outcomes IncrementalGroup::leave(const LeaveRequest& request, Step& step) {
  Outcomes outcomes = core_.member_table.leave(request, step, std::bind_front(&GroupCore::remove, &core_));
  core_.conclude(step);
  return outcomes;
}

Instant IncrementalGroup::next_deadline() const {
  return std::min({core_.member_table.next_deadline(), streams_.next_deadline(),
                   core_.hand_offs.next_deadline(), core_.plan_timer.due(),
                   core_.load_meter.next_deadline()});
}

void IncrementalGroup::expire(Step& step) {
  core_.member_table.expire(step, std::bind_front(&GroupCore::remove, &core_));
  streams_.expire(step);
  while (const std::optional<std::string> id = core_.hand_offs.take_overdue(step.now)) {
    core_.remove(*id, missed_rebalance_timeout("release its partitions", state().member(*id).profile), step);
  }
  core_.conclude(step);
}

void IncrementalGroup::fail_parked(const Failure& why, Step& step) {
  core_.member_table.fail_watches(why, step);
  streams_.close_all(why, step);
}

void IncrementalGroup::erase(Step& step) {
  core_.member_table.fail_watches(classic_.rebalancing().error(), step);
  core_.state.write_tombstones();
  core_.state.flush(step);
}

bool IncrementalGroup::is_expecting_members() const {
  return core_.member_table.promised_ids().size() > 0 || state().group().paused;
}

std::optional<TopicNames> IncrementalGroup::subscribed_topics() const {
  return core_.planner.subscriptions().topics();
}

offsets_topic::StoredGroup IncrementalGroup::status() const {
  const bool is_moving = core_.plan_timer.has_changes() || core_.hand_offs.are_under_way();
  return {.state = member_count() == 0 ? GroupState::kEmpty
                                       : (is_moving ? GroupState::kReconciling : GroupState::kStable),
          .state_time = state().group().empty_since,
          .generation = state().group().epoch,
          .protocol_type = std::string(kConsumerProtocolType),
          .protocol_name = std::string(core_.planner.assignor())};
}

GroupDescription IncrementalGroup::describe() const {
  GroupDescription description = describe_status(core_.id, core_.host.history.first_cause());
  description.type = GroupType::kIncremental;
  description.paused = state().group().paused;
  for (const auto& [id, member] : state().members()) description.members.push_back(describe(id, member));
  return description;
}

MemberDescription IncrementalGroup::describe(const std::string& member_id,
                                             const StoredParticipant& member) const {
  const TopicNames& topics = core_.planner.subscriptions().topics_of(member_id);
  const PartitionSet& targets = core_.planner.targets_of(member_id);
  const auto owned = std::views::keys(state().grants_of(member_id));
  MemberDescription description = core_.member_table.describe(member_id, member.profile);
  description.subscription = encode_subscription({.topics = {topics.begin(), topics.end()}});
  description.assignment = encode_assignment({group_by_topic({owned.begin(), owned.end()})});
  description.holds_up_rebalance = state().is_releasing(member_id);
  description.is_classic = member.kind == MemberKind::kClassic;
  description.epoch = member.kind == MemberKind::kStream ? state().group().epoch : member.epoch;
  description.named_topics = member.topics;
  description.pattern = member.pattern;
  description.target = {targets.begin(), targets.end()};
  description.releasing = state().partitions_of(member_id, &StoredGrant::revoked);
  return description;
}

}  // namespace baton::coordinator
