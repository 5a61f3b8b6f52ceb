#pragma once

#include <set>
#include <span>
#include <string>

#include "coordinator/runtime/deadlines.h"

namespace baton::coordinator {

// Which members of a classic group wait in their syncs, so as to skip a round of a cooperative rebalance.
//
// Such a rebalance has two rounds: the first takes partitions away, and the second hands them on. Only the
// members that must give something up are *awaited*: they get the first round's assignment, and rejoin. The
// others are *held*, so their joins are still true, and count for the second round too. One of those that
// rejoin leads it, and the held syncs are answered with its assignment. Their members never hear of the new
// generation, and keep the one that they joined.
class HeldSyncs {
 public:
  // One member, when an assignment has arrived.
  struct Member {
    const std::string& id;
    bool is_syncing = false;  // Its sync has yet to arrive or to be answered.
    bool must_give_up_partitions = false;
    bool may_be_held = false;
    // It is a newcomer whose first heartbeat follows its sync, so it would hear of the second round at once.
    bool heartbeats_at_once = false;
    Millis session_timeout{};
  };

  // Decides for every member of the group. A hold that goes on keeps its deadline.
  void plan(std::span<const Member> members, Instant now, Millis max_hold);

  // A held sync may have yet to arrive.
  bool is_held(const std::string& member_id) const { return holds_.contains(member_id); }
  std::size_t size() const { return holds_.size(); }
  Instant next_deadline() const { return holds_.next(); }
  // The member whose hold ends first. There must be one.
  std::string earliest() const { return holds_.earliest(); }
  void end_hold(const std::string& member_id) { holds_.set(member_id, kNever); }

  // Returns whether it was awaited.
  bool stop_awaiting(const std::string& member_id) { return awaited_.erase(member_id) > 0; }
  void stop_awaiting_all() { awaited_.clear(); }

 private:
  Deadlines holds_;
  std::set<std::string> awaited_;  // Until their syncs of the first round are answered.
};

}  // namespace baton::coordinator
