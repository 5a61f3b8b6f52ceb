#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "broker/metadata/roster.h"
#include "broker/partitions/copies.h"

namespace baton::broker {

// The leader's clock, and where its log ends.
struct LeaderNow {
  Instant time;
  Offset end = 0;
};

// What a leader knows of a partition's other replicas during one epoch: how far they have got, what that lets
// it commit, and who should enter or leave the in-sync set. It has no I/O, clock or lock.
//
// The recorded set can change before the leader hears of it. So commits wait for a follower from before it is
// proposed until it is seen to be out, and whoever the set names has every committed record.
class Followers {
 public:
  // Says whether a change may admit this node. Asked only about those that are ready.
  using MayAdmit = std::function<bool(NodeId)>;

  // The epoch begins at `now.end`.
  Followers(NodeId leader, const LagLimits& limits, const LeaderNow& now)
      : leader_(leader), limits_(limits), epoch_start_(now.end), heard_at_(now.time) {}

  // Takes the recorded state, which the store has at `revision`.
  void update(const PartitionState& state, Revision revision, std::size_t quorum, const LeaderNow& now);

  // From now on `feed` hears of appends and speaks for the follower. False if that holds no replica, or
  // a later run of it has been attached.
  bool attach(const Self& follower, PartitionWatcher& feed, const CopyProgress& progress,
              const LeaderNow& now);
  void detach(const PartitionWatcher& feed);
  bool is_attached(const PartitionWatcher& feed) const { return fed_by(feed) != nullptr; }
  void acknowledge(const PartitionWatcher& feed, const CopyProgress& progress, const LeaderNow& now);
  // Call it now and then, and when the roster changes.
  void check(const Roster& roster, const LeaderNow& now);
  void wake_feeds() const;

  // No record at or above it is committed, whatever the leader has synced.
  Offset commit_limit() const;
  // Whether enough replicas are healthy for a write to be committed soon.
  bool has_quorum() const;
  // Whether it cannot commit and no follower has been heard for long, so that the fault may be its own.
  bool is_isolated() const { return is_isolated_; }
  bool is_awaited(const PartitionWatcher& feed) const;
  bool is_recorded(const Replica& replica) const;
  // Whether the follower is a move's new copy, and still far behind.
  bool is_moving(const PartitionWatcher& feed) const;
  Offset least_compacted() const;
  // Of the healthy followers in the set.
  Offset least_start() const;

  // Whether propose() is likely to have something to write.
  bool has_proposal(Offset high_watermark) const;
  // The state to swap for `state`, whose revision is `seen`.
  std::optional<PartitionState> propose(const PartitionState& state, Revision seen, const Roster& roster,
                                        Offset high_watermark, const MayAdmit& may_admit);

 private:
  enum class Entry : std::uint8_t {
    kNotUnderWay,
    kAwaited,   // It is close behind, and commits wait for it so that it can draw level.
    kProposed,  // A swap that admits it may land at any time, until the recorded state changes.
  };

  struct Follower {
    bool is_in_sync() const { return recorded == attached.replica.incarnation && recorded != kUntrusted; }
    bool is_healthy() const { return recorded && !lagging && !absent && (feed == nullptr || is_in_sync()); }

    NodeId node = kNoNode;
    bool is_move_target = false;
    std::optional<Incarnation> recorded{};  // In the in-sync set.
    Entry entry = Entry::kNotUnderWay;

    PartitionWatcher* feed = nullptr;
    Self attached{};  // Who `progress` came from.
    CopyProgress progress{};

    // It lags once it has taken too long to reach what was the log's end.
    Offset goal = 0;
    Instant goal_set_at{};
    bool lagging = false;
    bool absent = false;
  };

  Follower* find(NodeId node);
  const Follower* fed_by(const PartitionWatcher& feed) const;
  void note_progress(Follower& follower, const LeaderNow& now) const;
  bool is_level(const Follower& follower, Offset high_watermark) const;

  const NodeId leader_;
  const LagLimits limits_;
  const Offset epoch_start_;
  Instant heard_at_;  // From any follower.
  bool is_isolated_ = false;
  std::vector<Follower> followers_;
  std::size_t in_sync_count_ = 0;
  std::size_t quorum_ = 1;
  Revision revision_ = kAbsent;
};

}  // namespace baton::broker
