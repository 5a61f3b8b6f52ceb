// A partition's role, and how changes to it and to the log take effect.
#include "broker/partitions/partition.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/server/log.h"
#include "broker/partitions/followers.h"

namespace baton::broker {
namespace {

// If every replica's disk is full, the leader would otherwise change with each write.
constexpr Millis kGivingWayInterval = std::chrono::seconds(10);

Partition::Duty duty_of(const Self& self, const PartitionState& state) {
  const NodeId node = self.replica.node;
  if (has_node(state.erasing, node)) return Partition::Duty::kErase;
  if (state.leader == node) {
    const bool was_chosen = state.leader_run == self.run && state.is_in_sync(self.replica);
    return was_chosen ? Partition::Duty::kLead : Partition::Duty::kNone;
  }
  return state.leader != kNoNode && state.is_held_by(node) ? Partition::Duty::kFollow
                                                           : Partition::Duty::kNone;
}

}  // namespace

Partition::Partition(Host& host, std::shared_ptr<const Topic> topic, PartitionIndex index,
                     std::shared_ptr<storage::PartitionLog> log)
    : host_(host),
      topic_(std::move(topic)),
      index_(index),
      log_(std::move(log)),
      high_watermark_(log_->committed_offset()) {
  log_->set_high_watermark(high_watermark_);
  log_->set_tombstone_limit(tombstone_limit_);
}

Partition::~Partition() = default;

std::shared_ptr<Partition> Partition::create(Host& host, std::shared_ptr<const Topic> topic,
                                             PartitionIndex index,
                                             std::shared_ptr<storage::PartitionLog> log) {
  std::shared_ptr<Partition> partition(new Partition(host, std::move(topic), index, std::move(log)));
  partition->log_->set_listener([weak = std::weak_ptr(partition)] {
    if (const auto alive = weak.lock()) alive->on_log_changed();
  });
  const std::scoped_lock lock(partition->mutex_);
  std::ignore = partition->note_log_health();
  return partition;
}

void Partition::assign(const PartitionState& state, Revision revision, std::int32_t min_in_sync_replicas) {
  const Role role{duty_of(host_.self(), state), state.leader, state.leader_epoch};
  const NodeId self = host_.self().replica.node;
  const bool is_alone = state.replicas.size() == 1 && state.replicas.front() == self && state.target.empty();
  const bool is_involved = state.is_held_by(self) && !is_alone;

  Lock lock(mutex_);
  replicated_ = is_involved
                    ? std::make_unique<const Replicated>(state, revision, state.quorum(min_in_sync_replicas))
                    : nullptr;
  if (is_alone != (tombstone_limit_ == storage::kNoLimit)) {
    tombstone_limit_ = is_alone ? storage::kNoLimit : 0;
    log_->set_tombstone_limit(tombstone_limit_);
  }
  if (damaged_since_ == kNoEpoch) damaged_since_ = role.epoch;
  is_shortened_ = is_shortened_ && state.is_in_sync(host_.self().replica);
  proposal_announced_ = false;
  if (std::exchange(assigned_, role) == role) {
    organise_followers();
    return finish_change(std::move(lock));
  }
  erased_ = erased_ && role.duty == Duty::kErase;
  finish_role_change(std::move(lock), {ErrorCode::kNotLeaderOrFollower, "the partition's leader changed"});
}

Partition::Role Partition::role() const {
  const std::scoped_lock lock(mutex_);
  Role role = assigned_;
  if (closed_ || (role.duty == Duty::kLead && !leads())) role.duty = Duty::kNone;
  return role;
}

void Partition::close(const Failure& reason) {
  Lock lock(mutex_);
  closed_ = std::make_unique<const Failure>(reason);
  finish_role_change(std::move(lock), reason);
}

std::optional<PartitionState> Partition::propose(const PartitionState& state, Revision seen,
                                                 const Roster& roster,
                                                 const std::function<bool(NodeId)>& may_admit) {
  const NodeId self = host_.self().replica.node;
  const std::scoped_lock lock(mutex_);
  if (closed_ || state.leader_epoch != assigned_.epoch) return std::nullopt;
  PartitionState next = state;
  if (erased_) {
    return std::erase(next.erasing, self) > 0 ? std::optional(std::move(next)) : std::nullopt;
  }

  const auto void_copy_on = [&next](NodeId node) {
    for (Replica& replica : next.in_sync) {
      if (replica.node == node) replica.incarnation = kVoid;
    }
    // The new epoch makes the leader forget what has been acknowledged.
    ++next.leader_epoch;
    if (next.leader == node) next.leader_run = kNoRun;
    return next;
  };
  if (leader_distrusted_in_ == assigned_.epoch && state.is_in_sync(host_.self().replica))
    return void_copy_on(state.leader);
  if (can_be_replaced(state, roster)) return void_copy_on(self);
  if (wants_new_epoch()) {
    next.leader_run = kNoRun;
    return next;
  }
  return followers_ ? followers_->propose(state, seen, roster, high_watermark_, may_admit) : std::nullopt;
}

// Whether this node should step back, and others could carry on if it did.
bool Partition::can_be_replaced(const PartitionState& state, const Roster& roster) const {
  const NodeId self = host_.self().replica.node;
  const auto is_serving_peer = [&](NodeId node) { return node != self && roster.is_serving(node); };
  const auto can_take_writes = [&](const Replica& replica) {
    return roster.is_intact(replica) && is_serving_peer(replica.node);
  };
  if (holds_up_writes() &&
      std::cmp_greater_equal(std::ranges::count_if(state.in_sync, can_take_writes), replicated_->quorum))
    return true;

  const bool has_successor = std::ranges::any_of(state.in_sync, [&](const Replica& replica) {
    // A sound copy is better than a peer that is down.
    return replica.node != self && roster.is_intact(replica) &&
           (is_unsound() || is_serving_peer(replica.node));
  });
  if (should_disown()) return has_successor;
  return has_successor && followers_ && followers_->is_isolated() &&
         std::cmp_greater_equal(std::ranges::count_if(state.replicas, is_serving_peer), replicated_->quorum);
}

void Partition::check(const Roster& roster) {
  Lock lock(mutex_);
  if (!replicated_ && !erased_) return;
  proposal_announced_ = false;
  std::ignore = note_log_health();
  if (followers_) {
    const Offset least_start = followers_->least_start();
    followers_->check(roster, leader_now());
    share_compaction();
    if (followers_->least_start() != least_start) notify_watchers();
  }
  finish_change(std::move(lock));
}

void Partition::watch(PartitionWatcher& watcher) {
  const std::scoped_lock lock(mutex_);
  watchers_.push_back(&watcher);
}

void Partition::unwatch(PartitionWatcher& watcher) {
  const std::scoped_lock lock(mutex_);
  std::erase(watchers_, &watcher);
}

void Partition::wake_watchers() {
  const std::scoped_lock lock(mutex_);
  notify_watchers();
}

void Partition::on_log_changed() {
  Lock lock(mutex_);
  const Status online = note_log_health();
  const bool follows = assigned_.duty == Duty::kFollow;
  if (online) {
    finish_change(std::move(lock));
  } else {
    finish_role_change(std::move(lock), online.error());
  }
  if (follows) host_.on_copy_changed(*this);
}

Status Partition::note_log_health() {
  Status online = log_->status();
  if (const bool was_offline = std::exchange(offline_, !online); offline_ && !was_offline) {
    durable_before_failure_ = log_->durable_offset();
  } else if (was_offline && !offline_ && replicated_ && log_->end_offset() < durable_before_failure_) {
    is_shortened_ = true;
  }
  if (!log_->first_damaged_offset()) {
    damaged_since_.reset();
  } else if (!damaged_since_) {
    damaged_since_ = assigned_.epoch;
  }
  return online;
}

void Partition::note_failed_write(const Failure& failure) {
  if (failure.code != ErrorCode::kKafkaStorageError) return;
  last_write_refused_ = true;
  if (unwritable_in_ == assigned_.epoch) return;
  if (assigned_.duty == Duty::kLead) {
    if (steady_now() < may_give_way_at_) return;
    may_give_way_at_ = steady_now() + kGivingWayInterval;
  }
  unwritable_in_ = assigned_.epoch;
  if (holds_up_writes()) {
    log::warn("leaving {}/{} to its other replicas, if they are enough: {}", topic_->name, index_,
              failure.message);
  }
}

void Partition::finish_change(Lock lock) {
  const bool advanced = advance_high_watermark();
  const bool copy_committed =
      advanced && assigned_.duty == Duty::kFollow && high_watermark_ >= leader_high_watermark_;
  const bool proposes = !proposal_announced_ && has_proposal();
  proposal_announced_ = proposal_announced_ || proposes;
  const auto rest = std::ranges::upper_bound(uncommitted_, high_watermark_, {}, &Uncommitted::end_offset);
  std::vector<Uncommitted> committed(std::move_iterator(uncommitted_.begin()), std::move_iterator(rest));
  uncommitted_.erase(uncommitted_.begin(), rest);
  lock.unlock();

  for (Uncommitted& append : committed) append.done(append.stored);
  if (proposes) host_.on_proposal(*this);
  if (copy_committed) host_.on_copy_committed(*this);
}

void Partition::finish_role_change(Lock lock, const Failure& reason) {
  std::vector<Uncommitted> failed = std::exchange(uncommitted_, {});
  if (followers_) std::exchange(followers_, nullptr)->wake_feeds();
  if (replicated_ && offline_) failed_in_ = assigned_.epoch;
  leader_high_watermark_ = 0;
  epoch_start_ = log_->end_offset();
  organise_followers();
  notify_watchers();
  finish_change(std::move(lock));

  for (Uncommitted& append : failed) append.done(std::unexpected(reason));
  host_.on_role_changed(*this);
}

bool Partition::leads() const {
  return assigned_.duty == Duty::kLead && !closed_ && !changing_copy_ && fenced_in_ != assigned_.epoch &&
         failed_in_ != assigned_.epoch;
}

Status Partition::check_leader(LeaderEpoch leader_epoch) const {
  if (closed_) return std::unexpected(*closed_);
  if (leader_epoch != kNoEpoch && leader_epoch != assigned_.epoch) {
    return fail(
        leader_epoch < assigned_.epoch ? ErrorCode::kFencedLeaderEpoch : ErrorCode::kUnknownLeaderEpoch,
        "the partition's leader epoch is {}, not {}", assigned_.epoch, leader_epoch);
  }
  if (!leads()) return fail(ErrorCode::kNotLeaderOrFollower, "this node does not lead the partition");
  return {};
}

bool Partition::advance_high_watermark() {
  Offset limit = kNoOffset;
  if (leads()) limit = followers_ ? followers_->commit_limit() : storage::kNoLimit;
  if (assigned_.duty == Duty::kFollow && !changing_copy_) limit = leader_high_watermark_;
  if (limit <= high_watermark_) return false;
  const Offset committed = std::min(limit, log_->durable_offset());
  if (committed <= high_watermark_) return false;
  high_watermark_ = committed;
  log_->set_high_watermark(committed);
  notify_watchers();
  return true;
}

bool Partition::has_proposal() const {
  return erased_ || leader_distrusted_in_ == assigned_.epoch || should_disown() || holds_up_writes() ||
         wants_new_epoch() || (followers_ && followers_->has_proposal(high_watermark_));
}

// Whether this node should say that its copy cannot be counted on.
bool Partition::should_disown() const {
  if (!replicated_ || (!offline_ && !is_unsound())) return false;
  // Within the epoch in which the damage was found, the leader may yet be admitting the copy.
  return replicated_->state.is_in_sync(host_.self().replica) || damaged_since_ == assigned_.epoch;
}

bool Partition::holds_up_writes() const {
  return replicated_ && last_write_refused_ && unwritable_in_ == assigned_.epoch &&
         replicated_->state.is_in_sync(host_.self().replica);
}

bool Partition::wants_new_epoch() const {
  return assigned_.duty == Duty::kLead && failed_in_ == assigned_.epoch && !offline_;
}

void Partition::notify_watchers() {
  for (PartitionWatcher* watcher : watchers_) watcher->on_partition_changed();
}

}  // namespace baton::broker
