#include "coordinator/incremental/incremental_group.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "proto/consumer_protocol.h"

namespace baton::coordinator {
namespace {

// The first few changes of a burst are planned at once. The rest wait for a lull, but not for long, and
// less while some partition has no owner.
constexpr int kPromptChanges = 3;
constexpr Millis kLongestBurst{2000};
constexpr Millis kLongestBurstWithOrphans{250};
// Loading records nothing, so that it works while the log refuses appends.
constexpr Millis kPlanDelayAfterLoad{100};

// librdkafka needs epochs below 2^24, so an empty group starts again well before that.
constexpr Generation kEpochToRestartAt = 1 << 22;

// The longer a burst has been, the more a plan in the middle of it would move in vain.
Millis lull_after(int changes) {
  constexpr Millis kShortest{50};
  constexpr Millis kPerChange{3};
  constexpr Millis kLongest{500};
  return std::min(kShortest + (changes * kPerChange), kLongest);
}

std::vector<TopicPartition> places_of(const GroupPartitions& partitions, const auto& is_wanted) {
  std::vector<TopicPartition> places;
  for (const GroupPartition* partition : partitions) {
    if (is_wanted(*partition)) places.push_back(partition->where);
  }
  return places;
}

}  // namespace

void IncrementalGroup::restore(offsets_topic::IncrementalGroupRecord record) {
  stored_ = *record.value;
  is_in_log_ = true;
}

void IncrementalGroup::restore(offsets_topic::ParticipantRecord record) {
  insert(std::move(record.member_id), std::move(*record.value));
}

void IncrementalGroup::restore(offsets_topic::GrantRecord record) {
  GroupPartition& partition = planner_.partition_at(record.where);
  partition.grant = std::move(*record.value);
  partition.is_in_log = true;
}

// Targets are not stored. Each partition's owner is its target until the next plan, which moves what must
// move.
void IncrementalGroup::resume(Step& step) {
  planner_.update_partitions();
  for (auto& [where, partition] : planner_.partitions()) {
    unsettled_.insert(&partition);
    const auto owner = members_.find(partition.grant.member_id);
    if (!partition.is_in_log) continue;
    stored_.epoch = std::max(stored_.epoch, partition.grant.epoch);
    if (owner == members_.end()) {
      unrecorded_partitions_.insert(&partition);
      continue;
    }
    Participant& member = owner->second;
    set_owner(partition, member, partition.grant);
    if (!partition.topic_id.is_nil() && !partition.grant.revoked) planner_.set_target(partition, &member);
    member.has_news = member.has_news || partition.grant.revoked || !member.knows_of(partition);
  }
  for (auto& [id, member] : members_) {
    sessions_.set(id, step.now + member.stored.profile.session_timeout);
    if (member.releasing_count > 0) releases_.set(id, step.now + member.stored.profile.rebalance_timeout);
  }
  if (!planner_.partitions().empty()) plan_at_ = step.now + kPlanDelayAfterLoad;
}

void IncrementalGroup::evacuate(Step& step) {
  erase(step);
  for (const auto& [where, partition] : planner_.partitions()) {
    if (partition.is_in_log) step.append(offsets_topic::GrantRecord{id_, where, std::nullopt});
  }
  for (auto& [id, member] : members_) {
    if (member.parked_watch) step.reply(member.parked_watch, rebalancing());
    step.append(offsets_topic::ParticipantRecord{id_, id, std::nullopt});
  }
}

void IncrementalGroup::erase(Step& step) {
  if (std::exchange(is_in_log_, false)) step.append(offsets_topic::IncrementalGroupRecord{id_, std::nullopt});
}

Result<Participant*> IncrementalGroup::identify(const std::string& member_id,
                                                const std::string& instance_id) {
  if (const auto holder = by_instance_id_.find(instance_id);
      holder != by_instance_id_.end() && holder->second->id != member_id) {
    return fail(ErrorCode::kFencedInstanceId, "instance id {} now belongs to member {} on {}",
                quote(instance_id), quote(holder->second->id),
                quote(holder->second->stored.profile.client_host));
  }
  const auto found = members_.find(member_id);
  if (found == members_.end()) return departures_.unknown_member(member_id);
  return &found->second;
}

Status IncrementalGroup::check_room(std::size_t taken) const {
  if (taken < host_.options.max_group_size) return {};
  return fail(ErrorCode::kGroupMaxSizeReached, "group {} is full: group.max.size is {}", quote(id_),
              host_.options.max_group_size);
}

Result<Participant*> IncrementalGroup::admit(std::string member_id, Stored stored, Step& step) {
  const auto holder = by_instance_id_.find(stored.profile.instance_id);
  if (holder == by_instance_id_.end()) {
    BATON_TRY(check_room(members_.size()));
    Participant& member = insert(std::move(member_id), std::move(stored));
    unrecorded_members_.insert(member.id);
    note_change(fmt::format("member {} joined", quote(member.id)), step);
    return &member;
  }

  // A classic member does not say when it stops, and a classic newcomer expects to fence its predecessor.
  Participant& old = *holder->second;
  const bool has_stopped = old.stored.parked || (old.stored.kind == Kind::kStream && !old.link);
  if (!has_stopped && old.stored.kind != Kind::kClassic && stored.kind != Kind::kClassic) {
    return fail(ErrorCode::kUnreleasedInstanceId, "instance id {} is in use by member {} on {}",
                quote(stored.profile.instance_id), quote(old.id), quote(old.stored.profile.client_host));
  }
  Participant& member = insert(std::move(member_id), std::move(stored));
  unrecorded_members_.insert(member.id);
  const std::string cause = fmt::format("member {} restarted as {}", quote(old.id), quote(member.id));
  const bool wants_the_same =
      member.subscription == old.subscription && member.stored.assignor == old.stored.assignor;
  wants_the_same ? note_cause(cause, step) : note_change(cause, step);
  planner_.inherit(member, old);
  // Its targets are right only once the new subscription has been planned for.
  if (!wants_the_same) plan_at_ = step.now;
  const TimestampMs stopped_at =
      old.last_heartbeat_time == kNoTimestamp ? step.wall_time : old.last_heartbeat_time;
  while (!old.owned.empty()) vacate(**old.owned.begin(), step, stopped_at);
  dismiss(old, {ErrorCode::kFencedInstanceId, "was replaced by another process with its instance id"}, step);
  return &member;
}

Participant& IncrementalGroup::insert(std::string member_id, Stored stored) {
  Participant& member =
      members_.try_emplace(member_id, Participant{member_id, std::move(stored)}).first->second;
  if (member.is_static()) by_instance_id_[member.stored.profile.instance_id] = &member;
  if (member.stored.kind == Kind::kClassic) ++classic_count_;
  planner_.add(member);
  return member;
}

void IncrementalGroup::revise(Participant& member, Stored stored, Step& step) {
  stored.profile.instance_id = member.stored.profile.instance_id;
  if (stored == member.stored) return;
  unrecorded_members_.insert(member.id);
  const Stored& old = member.stored;
  if (stored.topics == old.topics && stored.pattern == old.pattern && stored.assignor == old.assignor) {
    member.stored = std::move(stored);
    return;
  }
  const TopicNames before = member.subscription->topics;
  planner_.change(member, std::move(stored));
  note_change(fmt::format("member {} changed its subscription", quote(member.id)), step);
  // It must not be granted what it no longer wants.
  if (!std::ranges::includes(member.subscription->topics, before)) plan_at_ = step.now;
}

IncrementalGroup::Stored IncrementalGroup::with_requested(Stored stored, RequestedSubscription requested) {
  if (requested.topics) {
    stored.topics = std::move(*requested.topics);
    std::ranges::sort(stored.topics);
    stored.topics.erase(std::ranges::unique(stored.topics).begin(), stored.topics.end());
  }
  if (requested.pattern) stored.pattern = std::move(*requested.pattern);
  if (requested.assignor) stored.assignor = std::move(*requested.assignor);
  return stored;
}

void IncrementalGroup::part(Participant& member, Parting parting, const std::string& reason, Step& step) {
  if (parting == Parting::kLeave || !member.is_static()) {
    member.link.reset();
    return remove(member, reason.empty() ? "left" : "left: " + quote(reason), step);
  }
  member.stored.parked = true;
  member.link.reset();
  unrecorded_members_.insert(member.id);
  unsettled_.insert(member.owned.begin(), member.owned.end());
}

Outcomes IncrementalGroup::leave(const LeaveRequest& request, Step& step) {
  const auto leave_one = [&](const LeavingMember& leaving) -> Status {
    std::string member_id = leaving.member_id;
    if (promised_ids_.contains(member_id)) {
      promised_ids_.set(member_id, kNever);
      return {};
    }
    if (member_id.empty()) {
      const auto holder = by_instance_id_.find(leaving.instance_id);
      if (holder == by_instance_id_.end())
        return fail(ErrorCode::kUnknownMemberId, "no member has instance id {}", quote(leaving.instance_id));
      member_id = holder->second->id;
    }
    BATON_ASSIGN(Participant* const member, identify(member_id, leaving.instance_id));
    const std::string deed = request.eviction || leaving.member_id.empty() ? "was evicted" : "left";
    remove(*member, leaving.reason.empty() ? deed : deed + ": " + quote(leaving.reason), step);
    return {};
  };
  Outcomes outcomes;
  for (const LeavingMember& leaving : request.members) outcomes.push_back(leave_one(leaving));
  conclude(step);
  return outcomes;
}

void IncrementalGroup::remove(Participant& member, const std::string& why, Step& step,
                              std::optional<TimestampMs> stopped_at) {
  note_change(fmt::format("member {} {}", quote(member.id), why), step);
  while (!member.owned.empty()) vacate(**member.owned.begin(), step, stopped_at);
  dismiss(member, {ErrorCode::kUnknownMemberId, why}, step);
  if (members_.empty()) plan_at_ = step.now;
}

void IncrementalGroup::dismiss(Participant& member, const Failure& why, Step& step) {
  const auto failure = fail(why.code, "member {} {}", quote(member.id), why.message);
  if (member.parked_watch) step.reply(member.parked_watch, failure);
  if (member.link) {
    step.replies.emplace_back([link = std::move(member.link), failure](const Status& committed) {
      link->send(committed ? failure : std::unexpected(committed.error()));
    });
  }
  for (Deadlines* deadlines : {&sessions_, &reattachments_, &releases_}) deadlines->set(member.id, kNever);
  const auto holder = by_instance_id_.find(member.stored.profile.instance_id);
  if (holder != by_instance_id_.end() && holder->second == &member) by_instance_id_.erase(holder);
  if (member.stored.kind == Kind::kClassic) --classic_count_;
  notices_.erase(&member);
  awaiting_assignment_.erase(&member);
  planner_.remove(member);
  departures_.add(member.id, why.message);
  unrecorded_members_.insert(member.id);
  members_.erase(members_.find(member.id));
}

void IncrementalGroup::heard_from(Participant& member, const Step& step) {
  member.last_heartbeat_time = step.wall_time;
  sessions_.set(member.id, step.now + member.stored.profile.session_timeout);
}

Instant IncrementalGroup::next_deadline() const {
  return std::min(
      {sessions_.next(), reattachments_.next(), releases_.next(), promised_ids_.next(), plan_at_, weigh_at_});
}

void IncrementalGroup::expire(Step& step) {
  while (promised_ids_.take_due(step.now)) {
  }
  while (const std::optional<std::string> id = sessions_.take_due(step.now)) {
    Participant& member = members_.at(*id);
    const std::int64_t timeout_ms = member.stored.profile.session_timeout.count();
    remove(member, fmt::format("sent no heartbeat within its session timeout of {} ms", timeout_ms), step,
           step.wall_time - timeout_ms);
  }
  while (const std::optional<std::string> id = reattachments_.take_due(step.now)) {
    const std::int64_t grace_ms = host_.options.disconnect_grace.count();
    remove(
        members_.at(*id),
        fmt::format("lost its connection, and was not back within group.disconnect.grace.ms ({})", grace_ms),
        step, step.wall_time - grace_ms);
  }
  while (const std::optional<std::string> id = releases_.take_due(step.now)) {
    Participant& member = members_.at(*id);
    remove(member,
           fmt::format("did not release its partitions within its rebalance timeout of {} ms",
                       member.stored.profile.rebalance_timeout.count()),
           step);
  }
  conclude(step);
}

void IncrementalGroup::fail_parked(const Failure& why, Step& step) {
  for (auto& [id, member] : members_) {
    if (member.parked_watch) step.reply(member.parked_watch, std::unexpected(why));
    if (!member.link) continue;
    step.replies.emplace_back(
        [link = std::move(member.link), why](const Status&) { link->send(std::unexpected(why)); });
  }
}

void IncrementalGroup::pause(bool paused, Step& step) {
  if (std::exchange(stored_.paused, paused) == paused) return;
  is_record_stale_ = may_have_idle_ = true;
  note_cause(paused ? "the group was paused" : "the group was resumed", step);
  for (auto& [where, partition] : planner_.partitions()) unsettled_.insert(&partition);
  conclude(step);
}

void IncrementalGroup::topic_changed(const std::string& topic, Step& step) {
  const std::optional<CatalogTopic> now = host_.topics.find(topic);
  const GroupPartition* last = planner_.find({topic, now ? now->partition_count - 1 : 0});
  planner_.topic_changed(topic);
  const TopicId known = last != nullptr ? last->topic_id : TopicId{};
  if (known == (now ? now->id : TopicId{})) return;
  note_change(now ? fmt::format("topic {} has {} partitions", quote(topic), now->partition_count)
                  : fmt::format("topic {} was deleted", quote(topic)),
              step);
  planner_.update_partitions();
  conclude(step);
}

void IncrementalGroup::note_cause(const std::string& cause, Step& step) {
  step.events.push_back(fmt::format("group {}: {}", quote(id_), cause));
  host_.history.note_cause(GroupType::kIncremental, cause, step);
}

void IncrementalGroup::note_change(const std::string& cause, Step& step) {
  note_cause(cause, step);
  burst_length_ =
      step.now - std::exchange(changed_at_, step.now) < lull_after(burst_length_) ? burst_length_ + 1 : 1;
  plan_by_ = std::min(plan_by_, step.now + kLongestBurst);
  if (plan_at_ > step.now)
    plan_at_ =
        burst_length_ <= kPromptChanges ? step.now : std::min(step.now + lull_after(burst_length_), plan_by_);
}

void IncrementalGroup::conclude(Step& step) {
  if (plan_by_ != kNever && planner_.has_orphans()) {
    plan_by_ = std::min(plan_by_, step.now + kLongestBurstWithOrphans);
    plan_at_ = std::min(plan_at_, plan_by_);
  }
  if (plan_at_ <= step.now) {
    plan_at_ = plan_by_ = kNever;
    planner_.plan();
    may_have_idle_ = true;
  }
  unsettled_.merge(planner_.take_changed());
  while (!unsettled_.empty()) hand_over(**unsettled_.begin(), step);
  if (plan_at_ == kNever && std::exchange(may_have_idle_, false)) tell_the_idle();
  push_notices(step);
  write_records(step);
  ask_for_ends(step);
  has_raised_epoch_ = false;
  if (!host_.history.is_under_way() || plan_at_ != kNever || !in_transit_.empty()) return;
  host_.history.finish(members_.size(), step);
  step.events.push_back(fmt::format("group {} is stable: epoch {}, assignor {}, members {}", quote(id_),
                                    stored_.epoch, quote(planner_.assignor()), members_.size()));
}

// In this order, a prefix of the records never grants to a member that the log lacks.
void IncrementalGroup::write_records(Step& step) {
  const std::set<std::string> changed_members = std::exchange(unrecorded_members_, {});
  if (!changed_members.empty()) share_an_assignor_.reset();
  for (const std::string& id : changed_members) {
    const auto member = members_.find(id);
    if (member != members_.end())
      step.append(offsets_topic::ParticipantRecord{id_, id, member->second.stored});
  }
  for (GroupPartition* partition : std::exchange(unrecorded_partitions_, {})) {
    const bool was_in_log = std::exchange(partition->is_in_log, partition->owner != nullptr);
    if (partition->is_in_log || was_in_log) {
      step.append(offsets_topic::GrantRecord{
          id_, partition->where, partition->is_in_log ? std::optional(partition->grant) : std::nullopt});
    }
    planner_.erase_if_unused(*partition);
  }
  for (const std::string& id : changed_members) {
    if (!members_.contains(id)) step.append(offsets_topic::ParticipantRecord{id_, id, std::nullopt});
  }

  if (members_.empty() != (stored_.empty_since != kNoTimestamp)) {
    stored_.empty_since = members_.empty() ? step.wall_time : kNoTimestamp;
    if (members_.empty() && stored_.epoch >= kEpochToRestartAt) stored_.epoch = 0;
    is_record_stale_ = true;
  }
  if (!std::exchange(is_record_stale_, false)) return;
  step.append(offsets_topic::IncrementalGroupRecord{id_, stored_});
  is_in_log_ = true;
}

offsets_topic::StoredGroup IncrementalGroup::status() const {
  const bool is_moving = plan_by_ != kNever || !in_transit_.empty();
  return {.state = members_.empty() ? GroupState::kEmpty
                                    : (is_moving ? GroupState::kReconciling : GroupState::kStable),
          .state_time = stored_.empty_since,
          .generation = stored_.epoch,
          .protocol_type = std::string(kConsumerProtocolType),
          .protocol_name = std::string(planner_.assignor())};
}

GroupDescription IncrementalGroup::describe() const {
  offsets_topic::StoredGroup now = status();
  GroupDescription description{.group_id = id_,
                               .state = now.state,
                               .state_time = now.state_time,
                               .protocol_type = std::move(now.protocol_type),
                               .protocol_name = std::move(now.protocol_name),
                               .generation = now.generation,
                               .rebalance_reason = host_.history.first_cause(),
                               .type = GroupType::kIncremental,
                               .paused = stored_.paused};
  for (const auto& [id, member] : members_) description.members.push_back(describe(member));
  return description;
}

MemberDescription IncrementalGroup::describe(const Participant& member) const {
  const offsets_topic::StoredMember& profile = member.stored.profile;
  const auto any = [](const GroupPartition& /*partition*/) { return true; };
  const TopicNames& topics = member.subscription->topics;
  return {.member_id = member.id,
          .instance_id = profile.instance_id,
          .client_id = profile.client_id,
          .client_host = profile.client_host,
          .subscription = encode_subscription({.topics = {topics.begin(), topics.end()}}),
          .assignment = encode_assignment({group_by_topic(places_of(member.owned, any))}),
          .session_timeout = profile.session_timeout,
          .rebalance_timeout = profile.rebalance_timeout,
          .last_heartbeat_time = member.last_heartbeat_time,
          .last_commit_time = member.last_commit_time,
          .holds_up_rebalance = member.releasing_count > 0,
          .is_classic = member.stored.kind == Kind::kClassic,
          .epoch = member.stored.kind == Kind::kStream ? stored_.epoch : member.stored.epoch,
          .named_topics = member.stored.topics,
          .pattern = member.stored.pattern,
          .target = places_of(member.targeted, any),
          .releasing = places_of(member.owned,
                                 [](const GroupPartition& partition) { return partition.grant.revoked; })};
}

}  // namespace baton::coordinator
