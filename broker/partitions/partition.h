#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "broker/partitions/follower_role.h"
#include "broker/partitions/leader_role.h"

namespace baton::broker {

// Unlike a TopicPartition, it tells a topic from an earlier one of the same name.
using PartitionId = std::pair<TopicId, PartitionIndex>;

// This node's copy of one partition. It picks a role from the metadata and the copy's health, guards that
// role with its mutex, and after each change commits what it can and tells whoever must know.
//
// Thread-safe. Only the calls that say so can wait for the disk. An `epoch` parameter is what the caller
// believes.
class Partition : public std::enable_shared_from_this<Partition> {
 public:
  enum class Duty : std::uint8_t { kNone, kLead, kFollow, kErase };

  struct Role {
    Duty duty = Duty::kNone;
    NodeId leader = kNoNode;
    LeaderEpoch epoch = kNoEpoch;

    friend bool operator==(const Role&, const Role&) = default;
  };

  // It must outlive the partition's log. It is called on any thread without the partition's mutex, and must
  // not block.
  class Observer {
   public:
    virtual void on_role_changed(Partition& partition) = 0;
    // Asks for a call to propose().
    virtual void on_proposal(Partition& partition) = 0;
    // On a follower: there is progress to report, or the copy is unusable.
    virtual void on_copy_changed(Partition& partition) = 0;
    // On a follower: the copy has all that the leader has said is committed.
    virtual void on_copy_committed(Partition& partition) = 0;
    // The log has damage, which may be new.
    virtual void on_damage(Partition& partition) = 0;

   protected:
    ~Observer() = default;
  };

  // What clients have written and read here since the node started.
  struct Traffic {
    std::atomic<std::uint64_t> records_in = 0;
    std::atomic<std::uint64_t> bytes_in = 0;
    std::atomic<std::uint64_t> bytes_out = 0;
  };

  static std::shared_ptr<Partition> create(const ReplicaNode& node, Observer& observer,
                                           std::shared_ptr<const TopicIdentity> topic, PartitionIndex index,
                                           std::shared_ptr<storage::PartitionLog> log);

  const TopicIdentity& topic() const { return *replica_.topic; }
  PartitionIndex index() const { return replica_.index; }
  PartitionId id() const { return {topic().id, index()}; }
  std::string name() const { return replica_.name(); }
  Traffic& traffic() { return traffic_; }
  const storage::PartitionLog& log() const { return *replica_.log; }
  void reconfigure(std::shared_ptr<const storage::LogConfig> config) {
    replica_.log->reconfigure(std::move(config));
  }
  void set_cleaning_limit(Offset limit) { replica_.log->set_cleaning_limit(limit); }

  void set_mirror_phase(MirrorLink::Phase phase);

  // Takes the state that the store has at `revision`. If the role changes, uncommitted appends fail.
  void assign(const PartitionState& state, Revision revision, std::int32_t min_in_sync_replicas);
  // A node that was chosen to lead has no duty while it cannot.
  Role role() const;
  // Stops leading if `latest` is a later epoch than this node knows, and returns whether it was.
  bool fence(LeaderEpoch latest);
  // From now on every call fails with `reason`, as do the appends that await their commit.
  void close(const Failure& reason);

  // The state that this node wants in place of `state`, which the store had at `seen`.
  std::optional<PartitionState> propose(const PartitionState& state, Revision seen, const Roster& roster,
                                        const Followers::MayAdmit& may_admit);
  // Call it now and then, and when the roster changes: it finds the followers that lag or are gone.
  void check(const Roster& roster);

  // Each calls a method of the role with the mutex held, and gives its outcome as a Result. It fails instead
  // if the node lacks that role in `epoch`. For a leader, kNoEpoch stands for any.
  template <typename Method, typename... Arguments>
  auto as_leader(LeaderEpoch epoch, Method method, Arguments&&... arguments) {
    Lock lock(mutex_);
    return call_role(lock, find_leader(epoch), method, std::forward<Arguments>(arguments)...);
  }
  template <typename Method, typename... Arguments>
  auto as_follower(LeaderEpoch epoch, Method method, Arguments&&... arguments) {
    Lock lock(mutex_);
    return call_role(lock, find_follower(epoch), method, std::forward<Arguments>(arguments)...);
  }

  // Stores a batch that admit_batch() has passed. On success it takes `done` and calls it when `acks` are
  // met, or no longer can be. On failure nothing is stored, and `done` is left alone.
  Status append(std::string_view batch, LeaderEpoch epoch, Acks acks, Callback<Result<Stored>>& done,
                const storage::AppendRules& rules = {});
  // These two work in any role. Damage that awaits its repair is kNotLeaderOrFollower.
  Result<Bounds> local_bounds() const;
  Result<storage::ReadResult> read(const storage::ReadRequest& request) const;

  // The damaged ranges of which no other replica has a sound copy either.
  storage::DamageList lost() const;
  // The one of those at which a read from `offset` has failed, if it is one.
  std::optional<storage::OffsetSpan> loss_met_from(Offset offset) const;
  // The other nodes that hold the partition.
  std::vector<NodeId> other_holders() const;

  // A watcher hears when the bounds or the role may have changed.
  void watch(PartitionWatcher& watcher);
  // Once this returns, `watcher` is not being called.
  void unwatch(PartitionWatcher& watcher);
  // For a change that the partition does not know of.
  void wake_watchers();

  // The rest may block.

  // Returns the new start.
  Result<Offset> delete_before(Offset offset) { return replica_.log->delete_before(offset); }
  // Appends to a follower's copy that ends at `end`, and returns its new end.
  Result<Offset> extend_copy(LeaderEpoch epoch, Offset end, std::string_view batches);
  // Appends batches with offsets of their own to a mirrored topic's leader, whose log ends at `end`. They
  // must have `epoch`.
  Status extend_mirror(LeaderEpoch epoch, Offset end, std::string_view batches);
  // Does what the leader's verdict asks of a copy that ends at `end`.
  Status cut_copy(LeaderEpoch epoch, Offset end, const CopyVerdict& verdict);
  // See PartitionLog::repair(). It works in any role.
  Result<storage::RepairOutcome> repair(const storage::RepairRequest& request);
  // Erases a copy that has moved away.
  Status tidy_copy();
  bool needs_tidying() const;

 private:
  struct IdleRole {};
  // The partition has moved away. Once the copy is gone, the node proposes to record that.
  struct ErasingRole {
    bool is_erased = false;
  };

  using Lock = std::unique_lock<std::mutex>;

  Partition(LocalReplica replica, Observer& observer) : observer_(observer), replica_(std::move(replica)) {}

  template <typename T>
  struct AsResult : std::type_identity<Result<T>> {};
  template <typename T>
  struct AsResult<Result<T>> : std::type_identity<Result<T>> {};

  template <typename AnyRole, typename Method, typename... Arguments,
            typename Returned = std::invoke_result_t<Method, AnyRole&, Arguments...>>
  typename AsResult<Returned>::type call_role(Lock& lock, const Result<AnyRole*>& role, Method method,
                                              Arguments&&... arguments) {
    BATON_TRY(role);
    const auto call = [&] { return std::invoke(method, **role, std::forward<Arguments>(arguments)...); };
    if constexpr (std::is_invocable_v<Method, const AnyRole&, Arguments...>) {
      return call();
    } else if constexpr (std::is_void_v<Returned>) {
      call();
      finish_change(std::move(lock));
      return {};
    } else {
      Returned outcome = call();
      finish_change(std::move(lock));
      return outcome;
    }
  }

  void on_log_changed();

  // Each change ends with one of these, which releases the mutex and then tells whoever must know.
  void finish_change(Lock lock);
  void take_role(Lock lock, const Failure& reason);
  // Runs `change` without the mutex. Meanwhile nothing else changes the copy, and the node does not lead.
  Status change_copy(Lock lock, const std::function<Status()>& change);

  Status append_copy_at(Offset end, std::string_view batches);

  // Call these with the mutex held.
  Status check_not_mirrored() const;
  Result<LeaderRole*> find_leader(LeaderEpoch epoch);
  Result<FollowerRole*> find_follower(LeaderEpoch epoch);
  Followers* followers() const;
  bool must_erase() const { return std::holds_alternative<ErasingRole>(role_) && !is_erased(); }
  bool is_erased() const;

  Observer& observer_;
  Traffic traffic_;

  mutable std::mutex mutex_;
  LocalReplica replica_;
  Role assigned_;
  std::variant<IdleRole, LeaderRole, FollowerRole, ErasingRole> role_;
  std::unique_ptr<const Failure> closed_;
  bool has_asked_to_propose_ = false;
  std::uint64_t reindex_count_ = 0;  // The log's, when it last changed.
};

}  // namespace baton::broker
