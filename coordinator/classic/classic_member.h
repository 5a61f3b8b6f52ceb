#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "coordinator/api.h"
#include "coordinator/groups/group_members.h"
#include "coordinator/groups/member_table.h"

namespace baton::coordinator {

// One member of a classic group: what is recorded about it, and how far it has got in a rebalance.
struct ClassicMember {
  // Its metadata for `protocol`, or else for its first choice.
  const std::string& metadata_for(std::string_view protocol) const;
  // The topics in that metadata, read as a consumer's. Nothing if it is malformed.
  std::optional<TopicNames> topics_for(std::string_view protocol) const;
  bool is_syncing() const { return owes_sync || parked_sync; }
  // Takes the offers and the timeouts with which it has joined again.
  void revise(offsets_topic::StoredMember asked);

  std::string id;
  offsets_topic::StoredMember stored;
  bool in_log = false;
  bool changed = true;  // Since it was last recorded.
  bool owes_sync = false;
  bool may_hold_sync = false;
  bool heartbeats_at_once = false;  // Until its first heartbeat.
  Callback<Result<JoinReply>> parked_join{};
  Callback<Result<SyncReply>> parked_sync{};
};

using ClassicMembersById = std::map<std::string, ClassicMember>;

// Chooses among those that have joined, of which there must be one. The present leader stays if it is as fit.
std::string choose_leader(const ClassicMembersById& members, const std::string& leader_id);

// Each member votes for its favourite among the protocols that all offer. The leader breaks ties.
std::string choose_protocol(const ClassicMembersById& members, const std::string& leader_id,
                            const MemberTable& offers);

}  // namespace baton::coordinator
