#include "broker/partitions/partition.h"

#include <algorithm>
#include <tuple>

#include "base/server/log.h"
#include "proto/record_batch.h"

namespace baton::broker {
namespace {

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

Failure leader_changed() { return {ErrorCode::kNotLeaderOrFollower, "the partition's leader changed"}; }

}  // namespace

std::shared_ptr<Partition> Partition::create(const ReplicaNode& node, Observer& observer,
                                             std::shared_ptr<const TopicIdentity> topic, PartitionIndex index,
                                             std::shared_ptr<storage::PartitionLog> log) {
  std::shared_ptr<Partition> partition(
      new Partition({node, std::move(topic), index, std::move(log)}, observer));
  LocalReplica& replica = partition->replica_;
  const std::scoped_lock lock(partition->mutex_);
  replica.log->set_high_watermark(replica.commits.high_watermark());
  replica.set_tombstone_limit(0);
  replica.log->set_listener([weak = std::weak_ptr(partition)] {
    if (const auto alive = weak.lock()) alive->on_log_changed();
  });
  std::ignore = replica.observe_log();
  return partition;
}

void Partition::assign(const PartitionState& state, Revision revision, std::int32_t min_in_sync_replicas) {
  const Self& self = replica_.node.self;
  const Role role{duty_of(self, state), state.leader, state.leader_epoch};
  const bool is_alone =
      state.replicas.size() == 1 && state.replicas.front() == self.replica.node && state.target.empty();
  const ReplicaHealth::Standing standing{.epoch = role.epoch,
                                         .is_replicated = state.is_held_by(self.replica.node) && !is_alone,
                                         .is_in_sync = state.is_in_sync(self.replica),
                                         .is_chosen_to_lead = role.duty == Duty::kLead,
                                         .quorum = state.quorum(min_in_sync_replicas)};

  Lock lock(mutex_);
  replica_.assignment = standing.is_replicated ? std::make_unique<const LocalReplica::Assignment>(
                                                     state, revision, standing.quorum)
                                               : nullptr;
  if (is_alone != (replica_.tombstone_limit == storage::kNoLimit))
    replica_.set_tombstone_limit(is_alone ? storage::kNoLimit : Offset{0});
  replica_.health.note_standing(standing);
  has_asked_to_propose_ = false;
  if (role != assigned_) {
    assigned_ = role;
    return take_role(std::move(lock), leader_changed());
  }
  if (auto* leader = std::get_if<LeaderRole>(&role_)) leader->note_assignment();
  finish_change(std::move(lock));
}

void Partition::set_mirror_phase(MirrorLink::Phase phase) {
  const std::scoped_lock lock(mutex_);
  replica_.mirror_phase = phase;
}

Status Partition::check_not_mirrored() const {
  if (replica_.mirror_phase == MirrorLink::Phase::kPromoted) return {};
  // Other nodes may show the topic as promoted already.
  if (replica_.mirror_phase == MirrorLink::Phase::kSealing)
    return fail(ErrorCode::kNotLeaderOrFollower, "the topic is being promoted");
  return mirrored_failure(topic().name, ErrorCode::kInvalidTopicException);
}

Partition::Role Partition::role() const {
  const std::scoped_lock lock(mutex_);
  Role role = assigned_;
  if (std::holds_alternative<IdleRole>(role_)) role.duty = Duty::kNone;
  return role;
}

bool Partition::fence(LeaderEpoch latest) {
  Lock lock(mutex_);
  if (latest <= assigned_.epoch) return false;
  if (!std::holds_alternative<LeaderRole>(role_)) return true;
  replica_.health.note_fenced();
  take_role(std::move(lock), {ErrorCode::kNotLeaderOrFollower, "the partition has a new leader"});
  return true;
}

void Partition::close(const Failure& reason) {
  Lock lock(mutex_);
  closed_ = std::make_unique<const Failure>(reason);
  take_role(std::move(lock), reason);
}

std::optional<PartitionState> Partition::propose(const PartitionState& state, Revision seen,
                                                 const Roster& roster, const Followers::MayAdmit& may_admit) {
  const Replica& self = replica_.node.self.replica;
  const std::scoped_lock lock(mutex_);
  if (closed_ || state.leader_epoch != assigned_.epoch) return std::nullopt;
  if (is_erased()) {
    PartitionState next = state;
    return std::erase(next.erasing, self.node) > 0 ? std::optional(std::move(next)) : std::nullopt;
  }
  Followers* const led = followers();
  if (auto next = replica_.health.propose(self, state, roster, led != nullptr && led->is_isolated()))
    return next;
  return led != nullptr ? led->propose(state, seen, roster, replica_.commits.high_watermark(), may_admit)
                        : std::nullopt;
}

void Partition::check(const Roster& roster) {
  Lock lock(mutex_);
  if (!replica_.assignment && !is_erased()) return;
  has_asked_to_propose_ = false;
  std::ignore = replica_.observe_log();
  if (auto* leader = std::get_if<LeaderRole>(&role_)) leader->check_followers(roster);
  finish_change(std::move(lock));
}

Status Partition::append(std::string_view batch, LeaderEpoch epoch, Acks acks, Callback<Result<Stored>>& done,
                         const storage::AppendRules& rules) {
  // The mutex spans the append and the wait's registration. Otherwise a failed sync could drop the batch in
  // between, and other records at its offsets would then pass for its commit.
  Lock lock(mutex_);
  BATON_ASSIGN(LeaderRole* const leader, find_leader(epoch));
  if (Status writable = check_not_mirrored(); !writable) {
    if (!BatchView::trusted(batch).is_control() || rules.is_forced) return writable;
    // A transaction of this cluster has no records here, and must be able to end all the same.
    lock.unlock();
    done(Stored{.partition = index()});
    return {};
  }
  BATON_ASSIGN(CommitQueue::Waiter appended, leader->append(batch, rules));
  if (const BatchView view = BatchView::trusted(batch); !view.is_control())
    traffic_.records_in += static_cast<std::uint64_t>(view.record_count());
  traffic_.bytes_in += batch.size();
  if (acks == Acks::kAll && appended.end_offset > replica_.commits.high_watermark()) {
    appended.done = std::move(done);
    replica_.commits.add(std::move(appended));
    return {};
  }
  lock.unlock();
  done(appended.stored);
  return {};
}

Result<Bounds> Partition::local_bounds() const {
  const std::scoped_lock lock(mutex_);
  BATON_TRY(replica_.log->status());
  return replica_.bounds();
}

Result<storage::ReadResult> Partition::read(const storage::ReadRequest& request) const {
  Result<storage::ReadResult> read = replica_.log->read(request);
  if (read || read.error().code != ErrorCode::kCorruptMessage) return read;
  if (loss_met_from(request.offset)) return read;
  return fail(ErrorCode::kNotLeaderOrFollower, "{} is being repaired at offset {}", name(), request.offset);
}

storage::DamageList Partition::lost() const {
  const std::scoped_lock lock(mutex_);
  return replica_.assignment ? replica_.lost : replica_.log->damage();
}

std::optional<storage::OffsetSpan> Partition::loss_met_from(Offset offset) const {
  const auto damaged = replica_.log->damage().first_from(offset);
  return damaged ? lost().within(*damaged).range_at(std::max(offset, damaged->first)) : std::nullopt;
}

std::vector<NodeId> Partition::other_holders() const {
  const std::scoped_lock lock(mutex_);
  std::vector<NodeId> nodes =
      replica_.assignment ? replica_.assignment->state.holders() : std::vector<NodeId>();
  std::erase(nodes, replica_.node.self.replica.node);
  return nodes;
}

Result<storage::RepairOutcome> Partition::repair(const storage::RepairRequest& request) {
  Result<storage::RepairOutcome> outcome = replica_.log->repair(request);
  Lock lock(mutex_);
  if (outcome) replica_.lost = outcome->lost;
  if (!outcome && outcome.error().code == ErrorCode::kKafkaStorageError) replica_.health.note_failed_repair();
  finish_change(std::move(lock));
  return outcome;
}

void Partition::watch(PartitionWatcher& watcher) {
  const std::scoped_lock lock(mutex_);
  replica_.watchers.push_back(&watcher);
}

void Partition::unwatch(PartitionWatcher& watcher) {
  const std::scoped_lock lock(mutex_);
  std::erase(replica_.watchers, &watcher);
}

void Partition::wake_watchers() {
  const std::scoped_lock lock(mutex_);
  replica_.notify_watchers();
}

Result<Offset> Partition::extend_copy(LeaderEpoch epoch, Offset end, std::string_view batches) {
  storage::PartitionLog& copy = *replica_.log;
  const auto extend = [&]() -> Status {
    BATON_TRY(append_copy_at(end, batches));
    end = copy.end_offset();
    return {};
  };
  Lock lock(mutex_);
  BATON_TRY(find_follower(epoch));
  BATON_TRY(change_copy(std::move(lock), extend));
  // Under durability=os no sync will say so.
  if (copy.durable_offset() >= end) observer_.on_copy_changed(*this);
  return end;
}

Status Partition::extend_mirror(LeaderEpoch epoch, Offset end, std::string_view batches) {
  Lock lock(mutex_);
  BATON_ASSIGN(const LeaderRole* const leader, find_leader(epoch));
  BATON_TRY(leader->check_quorum());
  if (!MirrorLink{.phase = replica_.mirror_phase}.is_fetched() || replica_.is_being_changed)
    return fail(ErrorCode::kNotLeaderOrFollower, "the partition takes no copies now");
  // The append may wait for the disk, so it does without the mutex, as a follower's does.
  replica_.is_being_changed = true;
  lock.unlock();
  Status appended = append_copy_at(end, batches);
  lock.lock();
  replica_.is_being_changed = false;
  replica_.note_write(appended);
  if (appended) traffic_.bytes_in += batches.size();
  auto* const still_leader = std::get_if<LeaderRole>(&role_);
  if (still_leader != nullptr) still_leader->note_growth();
  still_leader == nullptr&& assigned_.duty == Duty::kLead ? take_role(std::move(lock), leader_changed())
                                                          : finish_change(std::move(lock));
  return appended;
}

Status Partition::append_copy_at(Offset end, std::string_view batches) {
  // After a failed sync, records that were appended before are gone.
  if (replica_.log->end_offset() != end)
    return fail(ErrorCode::kOffsetOutOfRange, "the copy no longer ends at {}", end);
  return replica_.log->append_copy(batches);
}

Status Partition::cut_copy(LeaderEpoch epoch, Offset end, const CopyVerdict& verdict) {
  BATON_CHECK(!verdict.is_accepted());
  Lock lock(mutex_);
  BATON_ASSIGN(FollowerRole* const follower, find_follower(epoch));
  BATON_ASSIGN(const CopyEnd copy, follower->copy_end());
  if (copy.offset != end) return fail(ErrorCode::kNotLeaderOrFollower, "the copy no longer ends at {}", end);
  if (verdict.restart_at)
    return change_copy(std::move(lock), [&] { return replica_.log->restart_at(*verdict.restart_at); });

  const Result<Offset> cut = follower->find_cut(*verdict.shared_until);
  const bool is_in_sync = replica_.assignment->state.is_in_sync(replica_.node.self.replica);
  const auto truncate = [&]() -> Status {
    // A cut inside damage would take all of that, and with it committed records. So the repair comes first.
    const auto last_kept = replica_.log->read({.offset = *cut - 1, .limit = *cut, .max_bytes = 1});
    if (is_in_sync && !last_kept && last_kept.error().code == ErrorCode::kCorruptMessage)
      return std::unexpected(last_kept.error());
    return replica_.log->truncate_to(*cut);
  };
  if (cut) return change_copy(std::move(lock), truncate);
  finish_change(std::move(lock));
  return std::unexpected(cut.error());
}

Status Partition::tidy_copy() {
  Lock lock(mutex_);
  if (!must_erase()) return {};
  BATON_TRY(change_copy(std::move(lock), [this] { return replica_.log->restart_at(0); }));
  lock = Lock(mutex_);
  if (auto* erasing = std::get_if<ErasingRole>(&role_)) erasing->is_erased = true;
  replica_.set_tombstone_limit(0);
  finish_change(std::move(lock));
  return {};
}

bool Partition::needs_tidying() const {
  const std::scoped_lock lock(mutex_);
  return must_erase();
}

void Partition::on_log_changed() {
  Lock lock(mutex_);
  const Status online = replica_.observe_log();
  const bool follows = assigned_.duty == Duty::kFollow;
  // The last stable offset also moves when the log has indexed its transactions anew.
  if (std::exchange(reindex_count_, replica_.log->reindex_count()) != replica_.log->reindex_count())
    replica_.notify_watchers();
  online ? finish_change(std::move(lock)) : take_role(std::move(lock), online.error());
  if (follows) observer_.on_copy_changed(*this);
  if (!replica_.log->damage().empty()) observer_.on_damage(*this);
}

void Partition::finish_change(Lock lock) {
  bool is_copy_committed = false;
  std::vector<Task> answers;
  if (auto* leader = std::get_if<LeaderRole>(&role_)) {
    replica_.commit_up_to(leader->commit_limit());
    answers = leader->take_finished_deletions();
  } else if (const auto* follower = std::get_if<FollowerRole>(&role_)) {
    const Offset limit = follower->commit_limit();
    is_copy_committed = replica_.commit_up_to(limit) && replica_.commits.high_watermark() == limit;
  }
  const Followers* const led = followers();
  const bool proposes =
      !has_asked_to_propose_ && (is_erased() || replica_.health.has_proposal() ||
                                 (led != nullptr && led->has_proposal(replica_.commits.high_watermark())));
  if (proposes) has_asked_to_propose_ = true;
  std::vector<CommitQueue::Waiter> committed = replica_.commits.take_committed();
  lock.unlock();

  for (CommitQueue::Waiter& append : committed) append.done(append.stored);
  for (Task& answer : answers) answer();
  if (proposes) observer_.on_proposal(*this);
  if (is_copy_committed) observer_.on_copy_committed(*this);
}

// A leader starts afresh even if it goes on leading, and fails what waits with `reason`.
void Partition::take_role(Lock lock, const Failure& reason) {
  std::vector<Task> answers;
  if (auto* leader = std::get_if<LeaderRole>(&role_)) answers = leader->resign(reason);
  replica_.health.note_role_change();

  const Duty duty = closed_ ? Duty::kNone : assigned_.duty;
  if (duty == Duty::kLead && !replica_.is_being_changed && replica_.health.may_lead()) {
    role_.emplace<LeaderRole>(replica_, assigned_.epoch);
  } else if (duty == Duty::kFollow) {
    BATON_CHECK(replica_.assignment != nullptr);
    role_.emplace<FollowerRole>(replica_);
  } else if (duty == Duty::kErase) {
    role_.emplace<ErasingRole>(is_erased());
  } else {
    role_.emplace<IdleRole>();
  }
  replica_.notify_watchers();
  finish_change(std::move(lock));

  for (Task& answer : answers) answer();
  observer_.on_role_changed(*this);
}

Status Partition::change_copy(Lock lock, const std::function<Status()>& change) {
  BATON_CHECK(!std::holds_alternative<LeaderRole>(role_));
  if (replica_.is_being_changed) return fail(ErrorCode::kNotLeaderOrFollower, "the copy is being changed");
  replica_.is_being_changed = true;
  lock.unlock();
  Status changed = change();
  lock.lock();
  replica_.is_being_changed = false;
  replica_.note_write(changed);

  replica_.lost.forget_from(replica_.log->end_offset());
  replica_.commits.fit_into(replica_.log->start_offset(), replica_.log->end_offset());
  replica_.log->set_high_watermark(replica_.commits.high_watermark());
  std::ignore = replica_.observe_log();
  // The node may have been elected meanwhile.
  assigned_.duty == Duty::kLead ? take_role(std::move(lock), leader_changed())
                                : finish_change(std::move(lock));
  return changed;
}

Result<LeaderRole*> Partition::find_leader(LeaderEpoch epoch) {
  if (closed_) return std::unexpected(*closed_);
  if (epoch != kNoEpoch && epoch != assigned_.epoch) {
    return fail(epoch < assigned_.epoch ? ErrorCode::kFencedLeaderEpoch : ErrorCode::kUnknownLeaderEpoch,
                "the partition's leader epoch is {}, not {}", assigned_.epoch, epoch);
  }
  if (auto* leader = std::get_if<LeaderRole>(&role_)) return leader;
  return fail(ErrorCode::kNotLeaderOrFollower, "this node does not lead the partition");
}

Result<FollowerRole*> Partition::find_follower(LeaderEpoch epoch) {
  if (closed_) return std::unexpected(*closed_);
  auto* follower = std::get_if<FollowerRole>(&role_);
  if (follower == nullptr || epoch != assigned_.epoch) return std::unexpected(leader_changed());
  BATON_TRY(replica_.log->status());
  return follower;
}

Followers* Partition::followers() const {
  const auto* leader = std::get_if<LeaderRole>(&role_);
  return leader != nullptr ? leader->followers() : nullptr;
}

bool Partition::is_erased() const {
  const auto* erasing = std::get_if<ErasingRole>(&role_);
  return erasing != nullptr && erasing->is_erased;
}

}  // namespace baton::broker
