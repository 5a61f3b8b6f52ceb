#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "coordinator/api.h"
#include "coordinator/runtime/step.h"

namespace baton::coordinator {

using offsets_topic::StoredGrant;
using offsets_topic::StoredIncrementalGroup;
using offsets_topic::StoredParticipant;
using MemberKind = StoredParticipant::Kind;

// What the log holds of one incremental group: its own record, its members and their grants. Only apply()
// changes it, both at recovery and for a live change, so no change can be left out of the log.
class StoredState {
 public:
  using Members = std::map<std::string, StoredParticipant>;
  using Grants = std::map<TopicPartition, StoredGrant>;

  explicit StoredState(std::string group_id) : group_id_(std::move(group_id)) {}

  // Records with different keys may come in any order. A grant may name a member that is missing.
  void apply(const offsets_topic::IncrementalGroupRecord& record) { group_ = record.value; }
  void apply(offsets_topic::ParticipantRecord record);
  void apply(const offsets_topic::GrantRecord& record);

  // Each applies a record and stages it for flush(). No value is a tombstone.
  void write_group(std::optional<StoredIncrementalGroup> value);
  void write_member(const std::string& member_id, std::optional<StoredParticipant> value);
  void write_grant(const TopicPartition& where, std::optional<StoredGrant> value);
  void write_tombstones();
  // Emits the latest record of each staged key.
  void flush(Step& step);

  bool has_group_record() const { return group_.has_value(); }
  StoredIncrementalGroup group() const { return group_.value_or(StoredIncrementalGroup{}); }
  const Members& members() const { return members_; }
  const StoredParticipant& member(const std::string& member_id) const { return members_.at(member_id); }
  const Grants& grants() const { return grants_; }
  const Grants& grants_of(const std::string& member_id) const { return owned_by(member_id).grants; }
  std::optional<StoredGrant> find_grant(const TopicPartition& where) const;
  // Nothing unless the member owns the partition.
  std::optional<StoredGrant> find_grant(const TopicPartition& where, const std::string& member_id) const;
  bool is_releasing(const std::string& member_id) const { return owned_by(member_id).revoked_count > 0; }
  // The member's partitions whose grants satisfy `is_wanted`, in order.
  std::vector<TopicPartition> partitions_of(const std::string& member_id, const auto& is_wanted) const {
    std::vector<TopicPartition> partitions;
    for (const auto& [where, grant] : grants_of(member_id)) {
      if (std::invoke(is_wanted, grant)) partitions.push_back(where);
    }
    return partitions;
  }

 private:
  struct Owned {
    Grants grants;
    std::size_t revoked_count = 0;
  };

  const Owned& owned_by(const std::string& member_id) const;

  const std::string group_id_;
  std::optional<StoredIncrementalGroup> group_;
  Members members_;
  Grants grants_;
  std::unordered_map<std::string, Owned> by_owner_;

  bool is_group_staged_ = false;
  std::set<std::string> staged_members_;
  std::map<TopicPartition, std::optional<StoredGrant>> staged_grants_;  // With what the log has for each.
};

}  // namespace baton::coordinator
