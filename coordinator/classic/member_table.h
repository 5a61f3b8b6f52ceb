#pragma once

#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/server/executor.h"
#include "coordinator/groups/departures.h"
#include "coordinator/groups/group_members.h"

namespace baton::coordinator {

// A member of a classic group.
struct Member {
  // Its metadata for `protocol`, or else for its first choice.
  const std::string& metadata_for(std::string_view protocol) const;
  // The topics in that metadata, read as a consumer's. Nothing if it is malformed.
  std::optional<TopicNames> topics_for(std::string_view protocol) const;

  std::string id;
  offsets_topic::StoredMember stored;  // Change `instance_id` and `protocols` only through the MemberTable.
  bool in_log = false;                 // It has a record...
  bool changed = true;                 // ...which may be out of date.
  bool owes_sync = false;
  Callback<Result<JoinReply>> parked_join;
  Callback<Result<SyncReply>> parked_sync;
  Callback<Status> parked_watch;
  TimestampMs last_heartbeat_time = kNoTimestamp;
  TimestampMs last_commit_time = kNoTimestamp;
};

// Who is in a classic group, which protocols they share, and why the latest to go went.
class MemberTable {
 public:
  using Members = std::map<std::string, Member, std::less<>>;

  bool empty() const { return members_.empty(); }
  std::size_t size() const { return members_.size(); }
  // In order of member id.
  auto all() { return std::views::values(members_); }
  auto all() const { return std::views::values(members_); }

  Member* find(std::string_view member_id);
  Member* find_static(const std::string& instance_id);
  // The member that a request comes from. Fails with kUnknownMemberId or kFencedInstanceId.
  Result<Member*> identify(const std::string& member_id, const std::string& instance_id);

  // The member id and the instance id must be new.
  Member& add(std::string member_id, offsets_topic::StoredMember stored);
  // Returns the member. `why` continues the sentence "member X ...".
  Member remove(const Member& member, std::string why);
  void set_protocols(Member& member, std::vector<GroupProtocol> protocols);

  // Whether every member other than `except`, which may be null, offers one and the same of `protocols`.
  bool shares_any(const std::vector<GroupProtocol>& protocols, const Member* except) const;
  // Each member votes for its favourite among the protocols that all offer; `leader` breaks ties.
  std::string vote(const Member& leader) const;

 private:
  void count_offers(const Member& member, int change);
  std::size_t offers_of(const std::string& protocol) const;

  Members members_;
  std::unordered_map<std::string, Member*> by_instance_id_;
  std::unordered_map<std::string, std::size_t> offers_;  // How many members offer each protocol.
  Departures departures_;
};

}  // namespace baton::coordinator
