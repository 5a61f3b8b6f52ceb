#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/groups/history.h"
#include "coordinator/groups/pending_offsets.h"
#include "coordinator/incremental/api.h"
#include "coordinator/incremental/planner.h"
#include "coordinator/incremental/stored_state.h"
#include "coordinator/runtime/deadlines.h"

namespace baton::coordinator {

// Whether the member may have begun to consume a partition that it owns.
bool knows_of(const StoredParticipant& member, const StoredGrant& grant);

// What has changed for one member.
struct News {
  std::vector<TopicPartition> grants;
  std::vector<Tenure> revocations;
  bool is_idle = false;  // As in Notice.
};

// Moves each partition to the Planner's target for it, independently of all others:
//
//   granted to A  ->  revoked, and still A's  ->  released  ->  granted to B
//
// A revocation is never cancelled, so it is always clear which one a release answers. A released partition
// waits while a transaction has an offset for it, since only the outcome says where B must start.
class HandOffs {
 public:
  // Each must outlive it.
  HandOffs(StoredState& state, const Planner& planner, const PendingOffsets& pending, History& history)
      : state_(state), planner_(planner), pending_(pending), history_(history) {}

  // Follows recovery. It restarts the release deadlines, and repairs what a log that was cut short lacks.
  void resume(const Step& step);
  // Grants a partition that the member had in a classic group, without telling it. Returns false, and does
  // nothing, if the partition has an owner.
  bool adopt(const TopicPartition& where, const std::string& member_id);
  void revoke(const TopicPartition& where, const Step& step);
  // Drops the owner's further commits, and has it release the partition and get it again.
  void supersede(const TopicPartition& where);

  // The owner has stopped consuming the partition, at `stopped_at` or else now.
  void release(const TopicPartition& where, const Step& step, std::optional<TimestampMs> stopped_at = {});
  void release_all(const std::string& member_id, const Step& step,
                   std::optional<TimestampMs> stopped_at = {});
  // Releases the member's revoked partitions, other than those that it still holds.
  void release_revoked(const std::string& member_id, const Step& step,
                       const std::function<bool(const TopicPartition&, const StoredGrant&)>& still_holds);
  // A member that polls is being sent its assignment. Raises its epoch to cover all its grants. In case
  // the reply is lost, `known_epoch`, the one that the member has now, becomes its previous epoch.
  void note_told(const std::string& member_id, Generation known_epoch, const Step& step);
  // Drops the news of a member that is being removed.
  void forget(const std::string& member_id);

  // Has the next advance() look at a partition, or at all of them.
  void review(const TopicPartition& where) { to_review_.insert(where); }
  void review_all();
  // Takes those partitions, and the `retargeted` ones, as far towards their targets as they can go now.
  void advance(PartitionSet retargeted, const Step& step);

  News& news_for(const std::string& member_id) { return news_[member_id]; }
  std::map<std::string, News> take_news() { return std::exchange(news_, {}); }
  bool are_under_way() const { return !in_transit_.empty(); }
  Instant next_deadline() const { return release_deadlines_.next(); }
  // A member that has not released its partitions in time.
  std::optional<std::string> take_overdue(Instant now) { return release_deadlines_.take_due(now); }

 private:
  void grant(const TopicPartition& where, const std::string& member_id, Generation epoch, const Step& step);
  void restart_deadline(const std::string& member_id, const Step& step);
  void update_in_transit(const TopicPartition& where);

  StoredState& state_;
  const Planner& planner_;
  const PendingOffsets& pending_;
  History& history_;
  PartitionSet to_review_;
  PartitionSet in_transit_;  // Revoked, waiting, or granted to a member that has not been told yet.
  Deadlines release_deadlines_;
  std::map<std::string, News> news_;
};

}  // namespace baton::coordinator
