#pragma once

#include <cstddef>
#include <optional>

#include "base/clock.h"
#include "broker/metadata/roster.h"

namespace baton::broker {

// Decides whether this node's copy of a partition can be counted on, and what to change in the metadata if it
// cannot. Events and the time go in, and a proposal comes out. It has no I/O, clock or lock.
class ReplicaHealth {
 public:
  // If every replica's disk is full, the leader would otherwise change with each write.
  static constexpr Millis kStepDownInterval = std::chrono::seconds(10);

  // What the metadata says of this node's copy.
  struct Standing {
    LeaderEpoch epoch = kNoEpoch;
    bool is_replicated = false;  // Other nodes hold the partition too.
    bool is_in_sync = false;
    bool is_chosen_to_lead = false;
    std::size_t quorum = 1;
  };

  struct LogCondition {
    bool is_online = true;
    // At or above the high watermark, where no other replica need have the records.
    bool has_damaged_tail = false;
    Offset durable = 0;
    Offset end = 0;
  };

  void note_standing(const Standing& standing);
  void note_log(const LogCondition& log);
  // The node takes its role anew. If its log is offline then, it does not lead in this epoch.
  void note_role_change();
  void note_write() { last_write_refused_ = false; }
  // The disk has refused records, as a full one does. Returns whether the copy now asks to be replaced.
  bool note_refused_write(Instant now);
  // The copy's own disk keeps it from being repaired, so readers need another leader.
  void note_failed_repair() { epoch_.cannot_repair = true; }
  // A follower has seen a later epoch.
  void note_fenced() { epoch_.is_fenced = true; }
  void note_leader_lacks_committed_records() { epoch_.distrusts_leader = true; }

  bool may_lead() const { return !epoch_.is_fenced && !epoch_.log_failed; }
  // Whether the copy may lack committed records, or as the leader's may keep followers from catching up.
  // Other damage is repaired in place, and changes nothing here.
  bool is_unsound() const { return is_shortened_ || (has_damaged_tail_ && standing_.is_chosen_to_lead); }

  // Whether propose() is likely to give a state.
  bool has_proposal() const;
  // The state that the node wants in place of `state`. `is_isolated` is as in Followers.
  std::optional<PartitionState> propose(const Replica& self, const PartitionState& state,
                                        const Roster& roster, bool is_isolated) const;

 private:
  // What holds only until the next leader epoch.
  struct EpochFacts {
    bool is_fenced = false;
    bool log_failed = false;  // The log may have dropped records that followers have.
    bool distrusts_leader = false;
    bool is_unwritable = false;
    bool cannot_repair = false;
  };

  bool must_leave_in_sync_set() const;
  bool holds_up_writes() const;
  bool holds_up_reads() const {
    return standing_.is_chosen_to_lead && standing_.is_replicated && epoch_.cannot_repair;
  }
  bool wants_new_epoch() const;
  bool should_step_down(NodeId self, const PartitionState& state, const Roster& roster,
                        bool is_isolated) const;

  Standing standing_;
  EpochFacts epoch_;
  bool is_offline_ = false;
  bool has_damaged_tail_ = false;
  bool last_write_refused_ = false;
  // Under durability=os a failed sync can take records that were acknowledged.
  bool is_shortened_ = false;
  Offset durable_before_failure_ = 0;
  Instant may_step_down_at_;
};

}  // namespace baton::broker
