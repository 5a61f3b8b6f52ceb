// How an incremental group's partitions change hands, and whose commits count.
#include <utility>

#include "base/text.h"
#include "coordinator/incremental/incremental_group.h"

namespace baton::coordinator {

// Takes one partition as far towards its target as it can go now.
void IncrementalGroup::hand_over(GroupPartition& partition, Step& step) {
  Participant* const wanted = stored_.paused ? nullptr : partition.target;
  if (Participant* const owner = partition.owner) {
    const bool must_go = owner != wanted || partition.grant.revoked || partition.grant.superseded ||
                         partition.grant.topic_id != partition.topic_id;
    if (must_go && !owner->knows_of(partition)) {
      vacate(partition, step);
    } else if (must_go && !partition.grant.revoked) {
      revoke(partition, step);
    }
  }
  if (partition.owner == nullptr && wanted != nullptr) grant(partition, *wanted, step);
  // A partition without an owner or a topic is erased when it is next recorded.
  if (partition.owner == nullptr && partition.topic_id.is_nil()) unrecorded_partitions_.insert(&partition);
  note_progress(partition);
  unsettled_.erase(&partition);
}

void IncrementalGroup::grant(GroupPartition& partition, Participant& member, Step& step) {
  if (!std::exchange(has_raised_epoch_, true)) ++stored_.epoch;
  is_record_stale_ = true;
  set_owner(partition, member, {member.id, stored_.epoch, partition.topic_id});
  unrecorded_partitions_.insert(&partition);
  notices_[&member].grants.push_back(&partition);
  if (member.stored.kind == Kind::kStream) host_.history.note_arrival(partition.where, member.id, step);
}

void IncrementalGroup::revoke(GroupPartition& partition, Step& step) {
  Participant& owner = *partition.owner;
  partition.grant.revoked = true;
  if (owner.releasing_count++ == 0)
    releases_.set(owner.id, step.now + owner.stored.profile.rebalance_timeout);
  unrecorded_partitions_.insert(&partition);
  notices_[&owner].revocations.push_back({partition.where, partition.grant.epoch});
  host_.history.note_departure(partition.where, owner.id, step.wall_time);
}

void IncrementalGroup::vacate(GroupPartition& partition, const Step& step,
                              std::optional<TimestampMs> stopped_at) {
  Participant& owner = *std::exchange(partition.owner, nullptr);
  owner.owned.erase(&partition);
  if (partition.grant.revoked) {
    // One that is making progress gets its whole time for the rest.
    releases_.set(owner.id,
                  --owner.releasing_count > 0 ? step.now + owner.stored.profile.rebalance_timeout : kNever);
  }
  host_.history.note_departure(partition.where, owner.id, stopped_at.value_or(step.wall_time));
  unrecorded_partitions_.insert(&partition);
  unsettled_.insert(&partition);
}

void IncrementalGroup::set_owner(GroupPartition& partition, Participant& member,
                                 offsets_topic::StoredGrant grant) {
  partition.owner = &member;
  partition.grant = std::move(grant);
  member.owned.insert(&partition);
  if (partition.grant.revoked) ++member.releasing_count;
}

void IncrementalGroup::note_progress(GroupPartition& partition) {
  const Participant* owner = partition.owner;
  const bool is_pending =
      owner != nullptr && (partition.grant.revoked || (!owner->knows_of(partition) && !owner->stored.parked));
  if (is_pending) {
    in_transit_.insert(&partition);
  } else {
    in_transit_.erase(&partition);
  }
}

void IncrementalGroup::tell(Participant& member, Step& step) {
  member.has_news = false;
  const Generation before = member.stored.epoch;
  std::vector<GroupPartition*> untold;
  for (GroupPartition* partition : member.owned) {
    if (partition->grant.epoch > before) untold.push_back(partition);
  }
  if (untold.empty() && before != kJoiningEpoch) return;

  if (stored_.epoch == kJoiningEpoch) ++stored_.epoch;
  member.stored.epoch = stored_.epoch;
  member.stored.previous_epoch = before;
  unrecorded_members_.insert(member.id);
  is_record_stale_ = is_record_stale_ || before == kJoiningEpoch;
  for (GroupPartition* partition : untold) {
    host_.history.note_arrival(partition->where, member.id, step);
    note_progress(*partition);
  }
}

void IncrementalGroup::push_notices(Step& step) {
  for (auto& [member, told] : std::exchange(notices_, {})) {
    member->has_news = true;
    if (member->parked_watch) step.reply(member->parked_watch, rebalancing());
    if (!member->link) continue;

    std::vector<TopicPartition> places;
    for (const GroupPartition* partition : told.grants) places.push_back(partition->where);
    host_.offsets.begin_consuming(places, step);
    Notice notice{.revocations = std::move(told.revocations), .is_idle = told.is_idle};
    for (FetchedOffset& start : host_.offsets.fetch(places)) {
      const offsets_topic::StoredGrant& granted = told.grants[notice.grants.size()]->grant;
      notice.grants.push_back({std::move(start), granted.topic_id, granted.epoch});
    }
    step.replies.emplace_back(
        [link = member->link, notice = std::move(notice)](const Status& committed) mutable {
          link->send(committed ? Result<Notice>(std::move(notice)) : std::unexpected(committed.error()));
        });
  }
}

Result<Outcomes> IncrementalGroup::commit(CommitRequest request, Step& step) {
  const Caller& caller = request.caller;
  if (caller.generation < 0 && members_.empty()) return store(std::move(request.offsets), step);
  if (caller.generation < 0 && caller.member_id.empty()) {
    if (request.is_seek) return seek(std::move(request.offsets), step);
    return fail(ErrorCode::kUnknownMemberId, "group {} has members, and only they may commit its offsets",
                quote(id_));
  }

  BATON_ASSIGN(Participant* const member, identify(caller.member_id, caller.instance_id));
  const bool is_classic = member->stored.kind == Kind::kClassic;
  if (is_classic) BATON_TRY(authenticate_classic(caller));
  member->last_commit_time = step.wall_time;
  if (!member->stored.parked) sessions_.set(member->id, step.now + member->stored.profile.session_timeout);

  Outcomes outcomes;
  std::vector<PartitionCommit> accepted;
  std::vector<std::size_t> positions;
  for (PartitionCommit& commit : request.offsets) {
    const GroupPartition* partition = planner_.find(commit.where);
    if (!outcomes.emplace_back(
            check_holds(*member, is_classic ? member->stored.epoch : caller.generation, commit.where)))
      continue;
    // As if it had come just before the seek.
    if (partition != nullptr && partition->owner == member && partition->grant.superseded) continue;
    positions.push_back(outcomes.size() - 1);
    accepted.push_back(std::move(commit));
  }
  Outcomes stored = store(std::move(accepted), step);
  for (std::size_t i = 0; i < stored.size(); ++i) outcomes[positions[i]] = std::move(stored[i]);
  return outcomes;
}

Status IncrementalGroup::check_holds(const Participant& member, Generation epoch,
                                     const TopicPartition& where) {
  const GroupPartition* partition = planner_.find(where);
  // Nobody in the group consumes it, so there is no progress to undo.
  if (partition == nullptr && !planner_.subscriptions().has(where.topic)) return {};
  const ErrorCode code =
      member.stored.kind == Kind::kClassic ? ErrorCode::kRebalanceInProgress : ErrorCode::kStaleMemberEpoch;
  if (partition == nullptr || partition->owner != &member || member.stored.parked) {
    return fail(code, "member {} does not hold {}", quote(member.id), to_string(where));
  }
  if (epoch >= partition->grant.epoch) return {};
  return fail(code, "member {} got {} in epoch {}, after epoch {}", quote(member.id), to_string(where),
              partition->grant.epoch, epoch);
}

Outcomes IncrementalGroup::store(std::vector<PartitionCommit> commits, Step& step) {
  return host_.offsets.commit(std::move(commits), host_.options.max_offset_metadata_bytes, step);
}

// Each owner gives its partition up and gets it again, which is how any kind of client learns a new offset.
Outcomes IncrementalGroup::seek(std::vector<PartitionCommit> commits, Step& step) {
  std::vector<GroupPartition*> partitions;
  for (const PartitionCommit& commit : commits) partitions.push_back(planner_.find(commit.where));
  Outcomes outcomes = store(std::move(commits), step);
  note_cause("an administrator moved its offsets", step);
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    if (!outcomes[i] || partitions[i] == nullptr || partitions[i]->owner == nullptr) continue;
    partitions[i]->grant.superseded = true;
    unrecorded_partitions_.insert(partitions[i]);
    unsettled_.insert(partitions[i]);
  }
  conclude(step);
  return outcomes;
}

}  // namespace baton::coordinator
