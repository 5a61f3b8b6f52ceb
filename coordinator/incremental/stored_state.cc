#include "coordinator/incremental/stored_state.h"

#include <utility>

namespace baton::coordinator {

using offsets_topic::GrantRecord;
using offsets_topic::IncrementalGroupRecord;
using offsets_topic::ParticipantRecord;

void StoredState::apply(ParticipantRecord record) {
  if (record.value) {
    members_.insert_or_assign(std::move(record.member_id), std::move(*record.value));
  } else {
    members_.erase(record.member_id);
  }
}

void StoredState::apply(const GrantRecord& record) {
  if (const auto former = grants_.extract(record.where)) {
    Owned& owned = by_owner_.at(former.mapped().member_id);
    owned.grants.erase(record.where);
    if (former.mapped().revoked) --owned.revoked_count;
    if (owned.grants.empty()) by_owner_.erase(former.mapped().member_id);
  }
  if (!record.value) return;
  grants_.emplace(record.where, *record.value);
  Owned& owned = by_owner_[record.value->member_id];
  owned.grants.emplace(record.where, *record.value);
  if (record.value->revoked) ++owned.revoked_count;
}

void StoredState::write_group(std::optional<StoredIncrementalGroup> value) {
  is_group_staged_ = true;
  apply(IncrementalGroupRecord{group_id_, value});
}

void StoredState::write_member(const std::string& member_id, std::optional<StoredParticipant> value) {
  BATON_CHECK(value || grants_of(member_id).empty());
  staged_members_.insert(member_id);
  apply(ParticipantRecord{group_id_, member_id, std::move(value)});
}

void StoredState::write_grant(const TopicPartition& where, std::optional<StoredGrant> value) {
  const std::optional<StoredGrant> current = find_grant(where);
  const std::optional<StoredGrant>& logged = staged_grants_.try_emplace(where, current).first->second;
  if (value && current) {
    // A partition is released before it is granted again, and a revocation is never cancelled.
    BATON_CHECK(value->member_id == current->member_id && value->epoch == current->epoch);
    BATON_CHECK(value->revoked || !current->revoked);
  } else if (value) {
    BATON_CHECK(members_.contains(value->member_id));
    BATON_CHECK(value->epoch == group().epoch && (!logged || value->epoch > logged->epoch));
  }
  apply(GrantRecord{group_id_, where, std::move(value)});
}

void StoredState::write_tombstones() {
  if (group_) write_group(std::nullopt);
  while (!grants_.empty()) write_grant(grants_.begin()->first, std::nullopt);
  while (!members_.empty()) write_member(members_.begin()->first, std::nullopt);
}

// The log may keep only a prefix of these records. In this order, no prefix has a grant without its member,
// and the group's own record is written last and deleted first, as Group::resume() needs.
void StoredState::flush(Step& step) {
  if (is_group_staged_ && !group_) step.append(IncrementalGroupRecord{group_id_, std::nullopt});
  for (const std::string& id : staged_members_) {
    if (members_.contains(id)) step.append(ParticipantRecord{group_id_, id, member(id)});
  }
  for (const auto& [where, logged] : staged_grants_) {
    std::optional<StoredGrant> grant = find_grant(where);
    if (grant || logged) step.append(GrantRecord{group_id_, where, std::move(grant)});
  }
  for (const std::string& id : staged_members_) {
    if (!members_.contains(id)) step.append(ParticipantRecord{group_id_, id, std::nullopt});
  }
  if (is_group_staged_ && group_) step.append(IncrementalGroupRecord{group_id_, group_});
  is_group_staged_ = false;
  staged_members_.clear();
  staged_grants_.clear();
}

std::optional<StoredGrant> StoredState::find_grant(const TopicPartition& where) const {
  const auto found = grants_.find(where);
  return found == grants_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<StoredGrant> StoredState::find_grant(const TopicPartition& where,
                                                   const std::string& member_id) const {
  const std::optional<StoredGrant> grant = find_grant(where);
  return grant && grant->member_id == member_id ? grant : std::nullopt;
}

const StoredState::Owned& StoredState::owned_by(const std::string& member_id) const {
  static const Owned nothing;
  const auto found = by_owner_.find(member_id);
  return found == by_owner_.end() ? nothing : found->second;
}

}  // namespace baton::coordinator
