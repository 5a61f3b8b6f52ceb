#include "coordinator/incremental/hand_offs.h"

#include <algorithm>

namespace baton::coordinator {
namespace {

// Other members learn of a grant only when they next ask.
bool is_told_at_once(const StoredParticipant& member) { return member.kind == MemberKind::kStream; }

void write_epoch(StoredState& state, Generation epoch) {
  StoredIncrementalGroup group = state.group();
  group.epoch = epoch;
  state.write_group(group);
}

}  // namespace

bool knows_of(const StoredParticipant& member, const StoredGrant& grant) {
  return !member.parked && (is_told_at_once(member) || grant.epoch <= member.epoch);
}

void HandOffs::resume(const Step& step) {
  review_all();
  for (const auto& [where, grant] : StoredState::Grants(state_.grants())) {
    if (grant.epoch > state_.group().epoch) write_epoch(state_, grant.epoch);
    if (!state_.members().contains(grant.member_id)) state_.write_grant(where, std::nullopt);
  }
  for (const auto& [id, member] : state_.members()) restart_deadline(id, step);
}

bool HandOffs::adopt(const TopicPartition& where, const std::string& member_id) {
  if (state_.grants().contains(where)) return false;
  state_.write_grant(where, StoredGrant{member_id, state_.group().epoch, planner_.topic_id_of(where)});
  review(where);
  return true;
}

void HandOffs::review_all() {
  for (const TopicPartition& where : planner_.partitions()) review(where);
  for (const auto& [where, grant] : state_.grants()) review(where);
}

void HandOffs::advance(PartitionSet retargeted, const Step& step) {
  to_review_.merge(retargeted);
  const Generation next_epoch = state_.group().epoch + 1;  // Shared by all the grants of this call.
  for (; !to_review_.empty(); to_review_.erase(to_review_.begin())) {
    const TopicPartition& where = *to_review_.begin();
    const std::optional<std::string> target =
        state_.group().paused ? std::nullopt : planner_.target_of(where);
    if (const std::optional<StoredGrant> held = state_.find_grant(where)) {
      const bool must_go = held->member_id != target || held->revoked || held->superseded ||
                           held->topic_id != planner_.topic_id_of(where);
      if (must_go && !knows_of(state_.member(held->member_id), *held)) {
        release(where, step);
      } else if (must_go && !held->revoked) {
        revoke(where, step);
      }
    }
    const bool is_free = target && !state_.grants().contains(where);
    if (is_free && pending_.producer_of(where) != kNoProducer) {
      in_transit_.insert(where);
      continue;
    }
    if (is_free) grant(where, *target, next_epoch, step);
    update_in_transit(where);
  }
}

void HandOffs::grant(const TopicPartition& where, const std::string& member_id, Generation epoch,
                     const Step& step) {
  write_epoch(state_, epoch);
  state_.write_grant(where, StoredGrant{member_id, epoch, planner_.topic_id_of(where)});
  news_[member_id].grants.push_back(where);
  if (is_told_at_once(state_.member(member_id))) history_.note_arrival(where, member_id, step);
}

void HandOffs::revoke(const TopicPartition& where, const Step& step) {
  StoredGrant grant = state_.grants().at(where);
  BATON_CHECK(!grant.revoked);
  const bool was_releasing = state_.is_releasing(grant.member_id);
  grant.revoked = true;
  state_.write_grant(where, grant);
  if (!was_releasing) restart_deadline(grant.member_id, step);
  news_[grant.member_id].revocations.push_back({where, grant.epoch});
  history_.note_departure(where, grant.member_id, step.wall_time);
}

void HandOffs::supersede(const TopicPartition& where) {
  std::optional<StoredGrant> grant = state_.find_grant(where);
  if (!grant) return;
  grant->superseded = true;
  state_.write_grant(where, std::move(grant));
  review(where);
}

void HandOffs::release(const TopicPartition& where, const Step& step, std::optional<TimestampMs> stopped_at) {
  const StoredGrant grant = state_.grants().at(where);
  state_.write_grant(where, std::nullopt);
  // A member that is making progress gets its whole rebalance timeout for the remaining partitions.
  if (grant.revoked) restart_deadline(grant.member_id, step);
  history_.note_departure(where, grant.member_id, stopped_at.value_or(step.wall_time));
  review(where);
}

void HandOffs::release_all(const std::string& member_id, const Step& step,
                           std::optional<TimestampMs> stopped_at) {
  for (const auto& [where, grant] : StoredState::Grants(state_.grants_of(member_id)))
    release(where, step, stopped_at);
}

void HandOffs::release_revoked(
    const std::string& member_id, const Step& step,
    const std::function<bool(const TopicPartition&, const StoredGrant&)>& still_holds) {
  for (const TopicPartition& where : state_.partitions_of(member_id, &StoredGrant::revoked)) {
    if (!still_holds(where, state_.grants().at(where))) release(where, step);
  }
}

void HandOffs::note_told(const std::string& member_id, Generation known_epoch, const Step& step) {
  const Generation before = state_.member(member_id).epoch;
  const std::vector<TopicPartition> untold =
      state_.partitions_of(member_id, [before](const StoredGrant& grant) { return grant.epoch > before; });
  if (untold.empty() && before != kJoiningEpoch) return;

  // A member that was given kJoiningEpoch would seem to join again with its next heartbeat.
  if (before == kJoiningEpoch) write_epoch(state_, std::max(state_.group().epoch, kJoiningEpoch + 1));
  StoredParticipant member = state_.member(member_id);
  member.epoch = state_.group().epoch;
  member.previous_epoch = known_epoch;
  state_.write_member(member_id, std::move(member));
  for (const TopicPartition& where : untold) {
    history_.note_arrival(where, member_id, step);
    update_in_transit(where);
  }
}

void HandOffs::restart_deadline(const std::string& member_id, const Step& step) {
  const Millis timeout = state_.member(member_id).profile.rebalance_timeout;
  release_deadlines_.set(member_id, state_.is_releasing(member_id) ? step.now + timeout : kNever);
}

void HandOffs::forget(const std::string& member_id) {
  BATON_CHECK(!release_deadlines_.contains(member_id));
  news_.erase(member_id);
}

void HandOffs::update_in_transit(const TopicPartition& where) {
  in_transit_.erase(where);
  const std::optional<StoredGrant> grant = state_.find_grant(where);
  if (!grant) return;
  const StoredParticipant& owner = state_.member(grant->member_id);
  if (grant->revoked || (!knows_of(owner, *grant) && !owner.parked)) in_transit_.insert(where);
}

}  // namespace baton::coordinator
