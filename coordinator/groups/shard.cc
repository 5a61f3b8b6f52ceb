#include "coordinator/groups/shard.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "coordinator/groups/request_checks.h"

namespace baton::coordinator {
namespace {

// Transactional clients take the errors of an incremental group for fatal, and abort after this one.
void speak_of_generations(Failure& failure) {
  if (failure.code == ErrorCode::kStaleMemberEpoch || failure.code == ErrorCode::kRebalanceInProgress)
    failure.code = ErrorCode::kIllegalGeneration;
}

}  // namespace

// Access to a group for one call. Afterwards it updates the group's deadline, and drops an empty group.
class Shard::GroupHandle {
 public:
  GroupHandle(Shard& shard, std::string group_id, Step& step)
      : shard_(shard), step_(step), group_id_(std::move(group_id)), group_(shard.find_or_add(group_id_)) {}
  GroupHandle(const GroupHandle&) = delete;
  GroupHandle& operator=(const GroupHandle&) = delete;

  ~GroupHandle() {
    group_.conclude(step_);
    shard_.deadlines_.set(group_id_, group_.next_deadline());
    if (group_.holds_nothing()) shard_.groups_.erase(group_id_);
    shard_.claim_.resize(shard_.groups_.size());
  }

  Group& operator*() const { return group_; }
  Group* operator->() const { return &group_; }

 private:
  Shard& shard_;
  Step& step_;
  std::string group_id_;
  Group& group_;
};

Status Shard::restore(std::string_view key, std::string_view value) {
  BATON_ASSIGN(offsets_topic::Record record, offsets_topic::decode(key, value));
  if (const auto* pending = std::get_if<offsets_topic::PendingOffsetRecord>(&record))
    producers_.note_pending(pending->producer_id, pending->group_id);
  const auto take = [&](const auto& kind) {
    if constexpr (requires { kind.group_id; }) {
      find_or_add(kind.group_id).restore(std::move(record));
    } else {
      producers_.restore(kind);
    }
  };
  std::visit(take, record);
  return {};
}

void Shard::resume(Step& step) {
  for (const std::string& id : group_ids()) GroupHandle(*this, id, step)->resume(step);
}

void Shard::handle(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done,
                   Step& step) {
  Status valid = check_join(request, options_);
  if (valid) valid = check_room(request.group_id);
  if (!valid) return step.reply(done, std::unexpected(valid.error()));
  const GroupHandle group(*this, request.group_id, step);
  if (const Status ready = group->prepare_for(request, step); !ready) {
    return step.reply(done, std::unexpected(ready.error()));
  }
  group->members().join(std::move(request), std::move(new_member_id), std::move(done), step);
}

void Shard::handle(SyncRequest request, Callback<Result<SyncReply>> done, Step& step) {
  if (const Status valid = check_sync(request); !valid)
    return step.reply(done, std::unexpected(valid.error()));
  const GroupHandle group(*this, request.group_id, step);
  group->members().sync(std::move(request), std::move(done), step);
}

Result<HeartbeatReply> Shard::handle(const HeartbeatRequest& request, Step& step) {
  const GroupHandle group(*this, request.group_id, step);
  group->follow_settings(step);
  return group->members().heartbeat(request.caller, step);
}

Status Shard::handle(const EndHoldRequest& request, Step& step) {
  GroupHandle(*this, request.group_id, step)->members().end_hold(request, step);
  return {};
}

void Shard::handle(const AwaitRebalanceRequest& request, Callback<Status> done, Step& step) {
  GroupHandle(*this, request.group_id, step)
      ->members()
      .await_rebalance(request.caller, std::move(done), step);
}

Result<Outcomes> Shard::handle(MemberReport report, Step& step) {
  BATON_TRY(check_report(report, options_));
  BATON_TRY(check_room(report.group_id));
  const GroupHandle group(*this, report.group_id, step);
  const bool joins = report.attachment && !report.attachment->has_joined;
  BATON_ASSIGN(IncrementalGroup* const members, group->incremental_for(report.member_id, joins, step));
  return members->streams.report(std::move(report), step);
}

void Shard::detach(const std::string& group_id, const std::string& member_id, const MemberLink& link,
                   Step& step) {
  const GroupHandle group(*this, group_id, step);
  if (IncrementalGroup* members = group->incremental()) members->streams.detach(member_id, link, step);
}

void Shard::note_connection(const ConnectionNews& news, Step& step) {
  GroupHandle(*this, news.group_id, step)->note_connection(news, step);
}

Result<ConsumerHeartbeatReply> Shard::handle(ConsumerHeartbeatRequest request, Step& step) {
  BATON_TRY(check_heartbeat(request));
  BATON_TRY(check_room(request.group_id));
  const GroupHandle group(*this, request.group_id, step);
  BATON_ASSIGN(IncrementalGroup* const members,
               group->incremental_for(request.member_id, request.epoch == kJoiningEpoch, step));
  return members->heartbeats.heartbeat(std::move(request), step);
}

Outcomes Shard::handle(const LeaveRequest& request, Step& step) {
  return GroupHandle(*this, request.group_id, step)->members().leave(request, step);
}

Result<Outcomes> Shard::handle(CommitRequest request, Step& step) {
  BATON_TRY(check_room(request.group_id));
  const ProducerId producer = request.transaction.producer_id;
  if (producer == kNoProducer)
    return GroupHandle(*this, std::move(request.group_id), step)->commit(std::move(request), step);

  // The marker has overtaken the commit. A retry learns from the transaction's coordinator what has happened.
  if (producers_.has_ended(request.transaction))
    return fail(ErrorCode::kCoordinatorLoadInProgress, "the transaction has just ended");
  producers_.note_pending(producer, request.group_id);
  Result<Outcomes> outcomes =
      GroupHandle(*this, std::move(request.group_id), step)->commit(std::move(request), step);
  if (!outcomes) {
    speak_of_generations(outcomes.error());
    return outcomes;
  }
  for (Status& outcome : *outcomes) {
    if (!outcome) speak_of_generations(outcome.error());
  }
  return outcomes;
}

void Shard::end_transaction(const Marker& marker, Step& step) {
  if (producers_.has_ended({marker.producer_id, marker.number})) return;
  for (const std::string& id : producers_.take_groups(marker.producer_id))
    GroupHandle(*this, id, step)->offsets.end_transaction(marker, step);
  producers_.note_end(marker, step);
}

FetchedOffsets Shard::handle(const FetchOffsetsRequest& request, Step& step) {
  const bool may_store = check_room(request.group_id).has_value();
  const GroupHandle group(*this, request.group_id, step);
  if (request.partitions && may_store) {
    std::vector<TopicPartition> unseen = group->offsets.in_unseen_topics(*request.partitions);
    // Kafka's clients do not say why they ask, but a member asks before it consumes.
    if (!request.consuming && !unseen.empty()) {
      const TopicNames subscribed = group->members().subscribed_topics().value_or(TopicNames());
      std::erase_if(unseen, [&](const TopicPartition& where) { return !subscribed.contains(where.topic); });
    }
    group->offsets.begin_consuming(unseen, step);
  }
  FetchedOffsets fetched = group->offsets.fetch(request.partitions);
  if (request.with_pending) group->offsets.add_only_pending(fetched);
  return fetched;
}

Result<Outcomes> Shard::handle(const DeleteOffsetsRequest& request, Step& step) {
  BATON_TRY(find(request.group_id));
  const GroupHandle group(*this, request.group_id, step);
  const std::optional<TopicNames> subscribed = group->members().subscribed_topics();
  if (!subscribed) {
    return fail(ErrorCode::kNonEmptyGroup, "group {} has members whose subscriptions cannot be read",
                quote(request.group_id));
  }
  Outcomes outcomes;
  for (const TopicPartition& where : request.partitions) {
    if (subscribed->contains(where.topic)) {
      outcomes.emplace_back(fail(ErrorCode::kGroupSubscribedToTopic, "group {} is subscribed to topic {}",
                                 quote(request.group_id), quote(where.topic)));
    } else {
      outcomes.push_back(group->offsets.erase(where, step));
    }
  }
  return outcomes;
}

Result<GroupDescription> Shard::handle(const DescribeGroupRequest& request, Step& /*step*/) {
  BATON_ASSIGN(const Group* group, find(request.group_id));
  return group->describe();
}

Result<std::vector<std::string>> Shard::handle(const SubscribedTopicsRequest& request, Step& /*step*/) {
  BATON_ASSIGN(const Group* group, find(request.group_id));
  const TopicNames topics = group->members().subscribed_topics().value_or(TopicNames());
  return std::vector(topics.begin(), topics.end());
}

Result<std::vector<Rebalance>> Shard::handle(const HistoryRequest& request, Step& /*step*/) {
  BATON_ASSIGN(const Group* group, find(request.group_id));
  return group->history.entries();
}

Status Shard::handle(const PauseRequest& request, Step& step) {
  BATON_TRY(find(request.group_id));
  return GroupHandle(*this, request.group_id, step)->pause(request.paused, step);
}

Status Shard::handle(const DeleteGroupRequest& request, Step& step) {
  BATON_ASSIGN(Group* const group, find(request.group_id));
  if (const std::size_t count = group->members().member_count(); count > 0) {
    return fail(ErrorCode::kNonEmptyGroup, "group {} still has {} member{}", quote(request.group_id), count,
                count == 1 ? "" : "s");
  }
  group->offsets.pending.drop_all(step);
  group->offsets.erase_if([](const auto&...) { return true; }, step);
  group->erase(step);
  groups_.erase(request.group_id);
  claim_.resize(groups_.size());
  deadlines_.set(request.group_id, kNever);
  return {};
}

GroupSummaries Shard::list_groups(const ListGroupsRequest& request) const {
  GroupSummaries summaries;
  for (const auto& [id, group] : groups_) {
    const offsets_topic::StoredGroup status = group.members().status();
    if (request.states.empty() || std::ranges::count(request.states, status.state) > 0) {
      summaries.push_back(
          {id, status.state, status.protocol_type, group.members().member_count(), group.type()});
    }
  }
  return summaries;
}

void Shard::expire(Step& step) {
  while (std::optional<std::string> id = deadlines_.take_due(step.now)) {
    GroupHandle(*this, std::move(*id), step)->expire(step);
  }
}

void Shard::note_end_offsets(const std::string& group_id, const PartitionEnds& ends, Step& step) {
  const GroupHandle group(*this, group_id, step);
  if (IncrementalGroup* members = group->incremental()) members->note_end_offsets(ends, step);
}

std::vector<std::string> Shard::ids_of_subscribers(
    const std::function<bool(const Subscriptions&)>& is_wanted) {
  std::vector<std::string> ids;
  for (auto& [id, group] : groups_) {
    const IncrementalGroup* members = group.incremental();
    if (members != nullptr && is_wanted(members->core.planner.subscriptions())) ids.push_back(id);
  }
  return ids;
}

void Shard::topic_changed(const std::string& name, Step& step) {
  const auto is_concerned = [&](const Subscriptions& all) { return all.is_concerned_with(name); };
  for (const std::string& id : ids_of_subscribers(is_concerned))
    GroupHandle(*this, id, step)->incremental()->topic_changed(name, step);
}

void Shard::rules_changed(Step& step) {
  for (const std::string& id : ids_of_subscribers(&Subscriptions::depends_on_rules))
    GroupHandle(*this, id, step)->incremental()->rules_changed(step);
}

void Shard::topic_deleted(const std::string& name, TopicId id, Step& step) {
  for (auto next = groups_.begin(); next != groups_.end();) {
    Group& group = next->second;
    group.offsets.erase_topic(name, id, step);
    next = group.holds_nothing() ? groups_.erase(next) : std::next(next);
  }
  claim_.resize(groups_.size());
  topic_changed(name, step);
}

void Shard::sweep(TimestampMs expiry_time, Step& step) {
  producers_.sweep(expiry_time, step);
  for (const std::string& id : group_ids()) {
    const GroupHandle group(*this, id, step);
    group->record_emptying(step);
    group->offsets.erase_deleted_topics(step);
    expire_offsets(*group, expiry_time, step);
    group->offsets.note_committed_topics(step);

    // A group that has only just emptied stays a while, to tell its last members why they were removed.
    const offsets_topic::StoredGroup status = group->members().status();
    const bool long_empty = status.state == GroupState::kEmpty &&
                            Millis(expiry_time - status.state_time) >=
                                std::min(options_.retention_check_interval, options_.offsets_retention);
    if (long_empty && group->offsets.empty() && !group->members().is_expecting_members()) group->erase(step);
  }
}

// An offset ages from its commit or from when its group emptied, whichever is later, and never expires
// while a member might want it.
void Shard::expire_offsets(Group& group, TimestampMs expiry_time, Step& step) const {
  const offsets_topic::StoredGroup status = group.members().status();
  const TimestampMs cutoff = expiry_time - options_.offsets_retention.count();
  const bool long_empty = status.state == GroupState::kEmpty && status.state_time <= cutoff;
  if (!long_empty && status.state != GroupState::kStable) return;
  if (!group.offsets.has_any_from(cutoff)) return;  // Reading every subscription costs far more.
  const std::optional<TopicNames> subscribed = group.members().subscribed_topics();
  if (!subscribed) return;
  group.offsets.erase_if([&](const std::string& topic,
                             TimestampMs time) { return time <= cutoff && !subscribed->contains(topic); },
                         step);
}

void Shard::fail_parked(const Failure& why, Step& step) {
  for (auto& [id, group] : groups_) group.members().fail_parked(why, step);
}

Status Shard::check_room(const std::string& group_id) const {
  if (groups_.contains(group_id)) return {};
  if (topics_.is_queue(group_id)) {
    return fail(ErrorCode::kInconsistentGroupProtocol,
                "{} is a queue (a share group), so a consumer group needs another name", quote(group_id));
  }
  if (!room_->is_spent()) return {};
  return fail(ErrorCode::kGroupMaxSizeReached,
              "group {} cannot be created: max.groups is {}; delete unused groups", quote(group_id),
              room_->limit());
}

Group& Shard::find_or_add(const std::string& group_id) {
  return groups_.try_emplace(group_id, group_id, options_, topics_, ask_for_ends_).first->second;
}

Result<Group*> Shard::find(const std::string& group_id) {
  const auto found = groups_.find(group_id);
  if (found == groups_.end())
    return fail(ErrorCode::kGroupIdNotFound, "there is no group {}", quote(group_id));
  return &found->second;
}

std::vector<std::string> Shard::group_ids() const {
  const auto ids = std::views::keys(groups_);
  return {ids.begin(), ids.end()};
}

}  // namespace baton::coordinator
