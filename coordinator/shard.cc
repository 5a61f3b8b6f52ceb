#include "coordinator/shard.h"

#include <algorithm>

#include "coordinator/request_checks.h"
#include "proto/support/text.h"

namespace baton::coordinator {

class Shard::Loan {
 public:
  Loan(Shard& shard, std::string group_id)
      : shard_(shard), group_id_(std::move(group_id)), group_(shard.find_or_add(group_id_)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  ~Loan() {
    shard_.deadlines_.set(group_id_, group_.members.next_deadline());
    if (group_.holds_nothing()) shard_.groups_.erase(group_id_);
  }

  Group& operator*() const { return group_; }
  Group* operator->() const { return &group_; }

 private:
  Shard& shard_;
  std::string group_id_;
  Group& group_;
};

void Shard::restore(offsets_topic::Record record) {
  if (const auto* offset = std::get_if<offsets_topic::OffsetRecord>(&record)) {
    find_or_add(offset->group_id).offsets.apply(*offset);
  } else if (const auto* topic = std::get_if<offsets_topic::TopicRecord>(&record)) {
    find_or_add(topic->group_id).offsets.apply(*topic);
  } else if (auto* group = std::get_if<offsets_topic::GroupRecord>(&record)) {
    find_or_add(group->group_id).members.restore(std::move(*group->value));
  } else if (auto* member = std::get_if<offsets_topic::MemberRecord>(&record)) {
    find_or_add(member->group_id).members.restore(std::move(member->member_id), std::move(*member->value));
  }
}

void Shard::resume(Step& step) {
  for (const std::string& id : group_ids()) Loan(*this, id)->members.resume(step);
}

void Shard::join(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done,
                 Step& step) {
  if (const Status valid = check_join(request, options_); !valid) {
    return step.reply(done, std::unexpected(valid.error()));
  }
  const Loan group(*this, request.group_id);
  group->members.join(std::move(request), std::move(new_member_id), std::move(done), step);
}

void Shard::sync(SyncRequest request, Callback<Result<SyncReply>> done, Step& step) {
  if (const Status valid = check_sync(request); !valid)
    return step.reply(done, std::unexpected(valid.error()));
  const Loan group(*this, request.group_id);
  group->members.sync(std::move(request), std::move(done), step);
}

Status Shard::heartbeat(const HeartbeatRequest& request, Step& step) {
  return Loan(*this, request.group_id)->members.heartbeat(request.caller, step);
}

Outcomes Shard::leave(const LeaveRequest& request, Step& step) {
  return Loan(*this, request.group_id)->members.leave(request, step);
}

Result<Outcomes> Shard::commit(CommitRequest request, Step& step) {
  const Loan group(*this, std::move(request.group_id));
  BATON_TRY(group->members.admit_commit(request.caller, step));
  return group->offsets.commit(std::move(request.offsets), options_.max_offset_metadata_bytes, step);
}

FetchedOffsets Shard::fetch_offsets(const FetchOffsetsRequest& request, Step& step) {
  const Loan group(*this, request.group_id);
  if (request.consuming && request.partitions) group->offsets.begin_consuming(*request.partitions, step);
  return group->offsets.fetch(request.partitions);
}

Result<Outcomes> Shard::delete_offsets(const DeleteOffsetsRequest& request, Step& step) {
  BATON_TRY(find(request.group_id));
  const Loan group(*this, request.group_id);
  const std::optional<TopicNames> subscribed = group->members.subscribed_topics();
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

Result<GroupDescription> Shard::describe_group(const DescribeGroupRequest& request, Step& /*step*/) {
  BATON_ASSIGN(const Group* group, find(request.group_id));
  return group->members.describe();
}

Status Shard::delete_group(const DeleteGroupRequest& request, Step& step) {
  BATON_ASSIGN(Group* const group, find(request.group_id));
  if (const std::size_t count = group->members.member_count(); count > 0) {
    return fail(ErrorCode::kNonEmptyGroup, "group {} still has {} member{}", quote(request.group_id), count,
                count == 1 ? "" : "s");
  }
  group->offsets.erase_if([](const auto&...) { return true; }, step);
  group->members.erase(step);
  groups_.erase(request.group_id);
  deadlines_.set(request.group_id, kNever);
  return {};
}

GroupSummaries Shard::list_groups(const ListGroupsRequest& request) const {
  GroupSummaries summaries;
  for (const auto& [id, group] : groups_) {
    const offsets_topic::StoredGroup& status = group.members.status();
    if (request.states.empty() || std::ranges::count(request.states, status.state) > 0) {
      summaries.push_back({id, status.state, status.protocol_type, group.members.member_count()});
    }
  }
  return summaries;
}

void Shard::expire(Step& step) {
  while (std::optional<std::string> id = deadlines_.take_due(step.now)) {
    Loan(*this, std::move(*id))->members.expire(step);
  }
}

void Shard::topic_deleted(const std::string& name, TopicId id, Step& step) {
  for (auto next = groups_.begin(); next != groups_.end();) {
    Group& group = next->second;
    group.offsets.erase_topic(name, id, step);
    next = group.holds_nothing() ? groups_.erase(next) : std::next(next);
  }
}

void Shard::sweep(Step& step) {
  for (const std::string& id : group_ids()) {
    const Loan group(*this, id);
    group->members.record_emptying(step);
    group->offsets.erase_deleted_topics(step);
    expire_offsets(*group, step);

    // A group that has only just emptied stays a while, to tell its last members why they were removed.
    const offsets_topic::StoredGroup& status = group->members.status();
    const bool long_empty = status.state == GroupState::kEmpty &&
                            Millis(step.wall_time - status.state_time) >=
                                std::min(options_.retention_check_interval, options_.offsets_retention);
    if (long_empty && group->offsets.empty() && !group->members.is_expecting_members())
      group->members.erase(step);
  }
}

// An offset ages from its commit or from when its group emptied, whichever is later, and never expires
// while a member might want it.
void Shard::expire_offsets(Group& group, Step& step) const {
  const offsets_topic::StoredGroup& status = group.members.status();
  const TimestampMs cutoff = step.wall_time - options_.offsets_retention.count();
  const bool long_empty = status.state == GroupState::kEmpty && status.state_time <= cutoff;
  if (!long_empty && status.state != GroupState::kStable) return;
  if (!group.offsets.has_any_from(cutoff)) return;  // Reading every subscription costs far more.
  const std::optional<TopicNames> subscribed = group.members.subscribed_topics();
  if (!subscribed) return;
  group.offsets.erase_if([&](const std::string& topic,
                             TimestampMs time) { return time <= cutoff && !subscribed->contains(topic); },
                         step);
}

void Shard::fail_parked(const Failure& why, Step& step) {
  for (auto& [id, group] : groups_) group.members.fail_parked(why, step);
}

Shard::Group& Shard::find_or_add(const std::string& group_id) {
  return groups_.try_emplace(group_id, group_id, options_, topics_).first->second;
}

Result<Shard::Group*> Shard::find(const std::string& group_id) {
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
