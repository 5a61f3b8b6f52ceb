#include "broker/partitions/followers.h"

#include <algorithm>
#include <utility>

namespace baton::broker {
namespace {

// Commits begin to wait for a follower once it is within this share of the lag that is allowed. Under a
// steady load it would otherwise never be seen level with the high watermark.
constexpr int kCloseBehindDivisor = 10;

void strike(PartitionState& state, NodeId node) {
  std::erase_if(state.in_sync, [node](const Replica& replica) { return replica.node == node; });
}

}  // namespace

void Followers::update(const PartitionState& state, Revision revision, std::size_t quorum,
                       const LeaderNow& now) {
  for (const Follower& follower : followers_) {
    if (!state.is_held_by(follower.node) && follower.feed != nullptr) follower.feed->on_partition_changed();
  }
  std::erase_if(followers_, [&](const Follower& follower) { return !state.is_held_by(follower.node); });
  for (const NodeId node : state.holders()) {
    if (node == leader_ || find(node) != nullptr) continue;
    followers_.push_back({.node = node, .goal = now.end, .goal_set_at = now.time});
  }

  for (Follower& follower : followers_) {
    const auto entry = std::ranges::find(state.in_sync, follower.node, &Replica::node);
    follower.recorded = entry == state.in_sync.end() ? std::nullopt : std::optional(entry->incarnation);
    follower.is_move_target = !has_node(state.replicas, follower.node);
    if (follower.is_in_sync()) {
      follower.entry = Entry::kNotUnderWay;
    } else if (follower.entry == Entry::kProposed && revision != revision_) {
      follower.entry = follower.feed != nullptr ? Entry::kAwaited : Entry::kNotUnderWay;
    }
  }
  in_sync_count_ = state.in_sync.size();
  quorum_ = quorum;
  revision_ = revision;
}

bool Followers::attach(const Self& follower, PartitionWatcher& feed, const CopyProgress& progress,
                       const LeaderNow& now) {
  Follower* known = find(follower.replica.node);
  if (known == nullptr || follower.run < known->attached.run) return false;
  if (known->feed != nullptr) known->feed->on_partition_changed();
  known->feed = &feed;
  known->attached = follower;
  known->absent = false;
  if (known->entry == Entry::kAwaited) known->entry = Entry::kNotUnderWay;
  // One that is in the set gains no time by connecting again.
  if (!known->is_in_sync()) {
    known->goal = now.end;
    known->goal_set_at = now.time;
  }
  acknowledge(feed, progress, now);
  return true;
}

void Followers::detach(const PartitionWatcher& feed) {
  const auto follower = std::ranges::find(followers_, &feed, &Follower::feed);
  if (follower == followers_.end()) return;
  follower->feed = nullptr;
  if (follower->entry == Entry::kAwaited) follower->entry = Entry::kNotUnderWay;
}

void Followers::acknowledge(const PartitionWatcher& feed, const CopyProgress& progress,
                            const LeaderNow& now) {
  const auto follower = std::ranges::find(followers_, &feed, &Follower::feed);
  if (follower == followers_.end()) return;
  follower->progress = progress;
  heard_at_ = now.time;
  is_isolated_ = false;
  note_progress(*follower, now);
}

void Followers::note_progress(Follower& follower, const LeaderNow& now) const {
  if (follower.progress.durable < follower.goal) return;
  const bool is_close = follower.progress.durable >= now.end ||
                        now.time - follower.goal_set_at <= limits_.follower / kCloseBehindDivisor;
  if (is_close && follower.feed != nullptr && !follower.is_in_sync() &&
      follower.entry == Entry::kNotUnderWay) {
    follower.entry = Entry::kAwaited;
  }
  follower.goal = now.end;
  follower.goal_set_at = now.time;
  follower.lagging = false;
}

void Followers::check(const Roster& roster, const LeaderNow& now) {
  for (Follower& follower : followers_) {
    note_progress(follower, now);
    const auto behind = now.time - follower.goal_set_at;
    follower.lagging = behind > limits_.follower;
    follower.absent =
        follower.recorded && (!roster.is_intact({follower.node, *follower.recorded}) ||
                              (follower.feed == nullptr && roster.node(follower.node) == nullptr));
    if (follower.entry != Entry::kAwaited) continue;
    if (behind > limits_.follower / kCloseBehindDivisor || !roster.is_serving(follower.node)) {
      follower.entry = Entry::kNotUnderWay;
    }
  }
  // Followers that have nothing to copy have nothing to say.
  if (has_quorum() && commit_limit() >= now.end) heard_at_ = now.time;
  is_isolated_ = !has_quorum() && now.time - heard_at_ > limits_.isolation;
}

void Followers::wake_feeds() const {
  for (const Follower& follower : followers_) {
    if (follower.feed != nullptr) follower.feed->on_partition_changed();
  }
}

Offset Followers::commit_limit() const {
  if (in_sync_count_ < quorum_) return kNoOffset;
  Offset limit = storage::kNoLimit;
  for (const Follower& follower : followers_) {
    if (follower.recorded && !follower.is_in_sync()) return kNoOffset;
    if (follower.recorded || follower.entry != Entry::kNotUnderWay) {
      limit = std::min(limit, follower.progress.durable);
    }
  }
  return limit;
}

bool Followers::has_quorum() const {
  return 1 + static_cast<std::size_t>(std::ranges::count_if(followers_, &Follower::is_healthy)) >= quorum_;
}

bool Followers::is_recorded(const Replica& replica) const {
  return std::ranges::any_of(followers_, [&](const Follower& follower) {
    return follower.node == replica.node && follower.recorded == replica.incarnation;
  });
}

bool Followers::is_awaited(const PartitionWatcher& feed) const {
  const Follower* follower = fed_by(feed);
  return follower != nullptr && (follower->is_in_sync() || follower->entry != Entry::kNotUnderWay);
}

bool Followers::is_moving(const PartitionWatcher& feed) const {
  const Follower* follower = fed_by(feed);
  return follower != nullptr && follower->is_move_target && !is_awaited(feed);
}

Offset Followers::least_compacted() const {
  Offset least = storage::kNoLimit;
  for (const Follower& follower : followers_) least = std::min(least, follower.progress.compacted);
  return least;
}

Offset Followers::least_start() const {
  Offset least = storage::kNoLimit;
  for (const Follower& follower : followers_) {
    if (follower.is_healthy()) least = std::min(least, follower.progress.start);
  }
  return least;
}

bool Followers::is_level(const Follower& follower, Offset high_watermark) const {
  // Records from before the epoch may have been committed by an earlier leader.
  return follower.entry != Entry::kNotUnderWay && follower.feed != nullptr &&
         follower.progress.durable >= std::max(high_watermark, epoch_start_);
}

bool Followers::has_proposal(Offset high_watermark) const {
  return is_isolated_ || std::ranges::any_of(followers_, [&](const Follower& follower) {
           return follower.entry == Entry::kProposed || is_level(follower, high_watermark) ||
                  (follower.recorded && follower.lagging && in_sync_count_ > quorum_);
         });
}

std::optional<PartitionState> Followers::propose(const PartitionState& state, Revision seen,
                                                 const Roster& roster, Offset high_watermark,
                                                 const MayAdmit& may_admit) {
  if (seen != revision_) return std::nullopt;
  PartitionState next = state;
  // Even an unchanged state is written over a proposal whose fate is unknown, since that settles it.
  bool is_unsettled = false;
  for (Follower& follower : followers_) {
    is_unsettled = is_unsettled || follower.entry == Entry::kProposed;
    if (!is_level(follower, high_watermark) || !roster.is_serving(follower.node)) continue;
    const Member* member = roster.member(follower.node);
    const bool is_current = member != nullptr && member->run == follower.attached.run;
    if (!is_current || !may_admit(follower.node)) continue;
    follower.entry = Entry::kProposed;
    strike(next, follower.node);
    next.in_sync.push_back(follower.attached.replica);
  }
  for (const Follower& follower : followers_) {
    const bool is_entering = follower.entry == Entry::kProposed;
    if (follower.lagging && !is_entering && next.in_sync.size() > quorum_) strike(next, follower.node);
  }
  return is_unsettled || next != state ? std::optional(std::move(next)) : std::nullopt;
}

Followers::Follower* Followers::find(NodeId node) {
  const auto found = std::ranges::find(followers_, node, &Follower::node);
  return found == followers_.end() ? nullptr : &*found;
}

const Followers::Follower* Followers::fed_by(const PartitionWatcher& feed) const {
  const auto found = std::ranges::find(followers_, &feed, &Follower::feed);
  return found == followers_.end() ? nullptr : &*found;
}

}  // namespace baton::broker
