#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/server/executor.h"
#include "broker/metadata/model.h"
#include "broker/partitions/copies.h"
#include "broker/partitions/requests.h"

namespace baton::broker {

class Followers;
struct LeaderNow;
struct Roster;

// This node's copy of one partition: a log, the node's role for it, and how much of it is committed.
// Thread-safe. Only the calls that say so can wait for the disk.
//
// A `leader_epoch` parameter is what the caller believes; kNoEpoch skips the check.
class Partition : public std::enable_shared_from_this<Partition> {
 public:
  enum class Duty : std::uint8_t { kNone, kLead, kFollow, kErase };

  struct Role {
    Duty duty = Duty::kNone;
    NodeId leader = kNoNode;
    LeaderEpoch epoch = kNoEpoch;

    friend bool operator==(const Role&, const Role&) = default;
  };

  // The node, which must outlive its partitions' logs. It is called on any thread without the partition's
  // mutex, and must not block.
  class Host {
   public:
    virtual const Self& self() const = 0;
    virtual LagLimits lag_limits() const = 0;

    virtual void on_role_changed(Partition& partition) = 0;
    // Asks for a call to propose().
    virtual void on_proposal(Partition& partition) = 0;
    // On a follower: there is progress to report, or the copy is unusable.
    virtual void on_copy_changed(Partition& partition) = 0;
    // On a follower: the copy has all that the leader has said is committed.
    virtual void on_copy_committed(Partition& partition) = 0;

   protected:
    ~Host() = default;
  };

  struct Topic {
    std::string name;
    TopicId id;
  };

  // What clients have written and read here since the node started.
  struct Traffic {
    std::atomic<std::uint64_t> records_in = 0;
    std::atomic<std::uint64_t> bytes_in = 0;
    std::atomic<std::uint64_t> bytes_out = 0;
  };

  static std::shared_ptr<Partition> create(Host& host, std::shared_ptr<const Topic> topic,
                                           PartitionIndex index, std::shared_ptr<storage::PartitionLog> log);
  ~Partition();

  const Topic& topic() const { return *topic_; }
  PartitionIndex index() const { return index_; }
  Traffic& traffic() { return traffic_; }
  // For reads within bounds(), and for settings. Change its records through the partition.
  storage::PartitionLog& log() const { return *log_; }

  // Takes the state that the store has at `revision`. If the role changes, uncommitted appends fail.
  void assign(const PartitionState& state, Revision revision, std::int32_t min_in_sync_replicas);
  // A node that was chosen to lead has no duty while it cannot.
  Role role() const;
  // From now on every call fails with `reason`, as do the appends that await their commit.
  void close(const Failure& reason);

  // The state that this node wants in place of `state`, which the store had at `seen`.
  std::optional<PartitionState> propose(const PartitionState& state, Revision seen, const Roster& roster,
                                        const std::function<bool(NodeId)>& may_admit);
  // Call it now and then, and when the roster changes: it finds the followers that lag or are gone.
  void check(const Roster& roster);

  // Serving clients; see serving.cc.

  // Stores a batch that admit_batch() has passed. On success it takes `done` and calls it when `acks` are
  // met, or no longer can be. On failure nothing is stored, and `done` is left alone.
  Status append(std::string_view batch, LeaderEpoch leader_epoch, Acks acks, Callback<Result<Stored>>& done,
                storage::FirstSequence first_sequence = storage::FirstSequence::kZero);
  // Fails if too few replicas are healthy for an append to be committed.
  Status check_quorum() const;

  // Fails unless this node can serve the partition.
  Result<Bounds> bounds(LeaderEpoch leader_epoch) const;
  // Whatever the role.
  Result<Bounds> local_bounds() const;
  // As the log's, except that damage which another replica can make good is kNotLeaderOrFollower.
  Result<storage::ReadResult> read(const storage::ReadRequest& request);

  // Blocks if the query says that it may.
  Result<FoundOffset> find_offset(const OffsetQuery& query);
  Result<storage::EpochEnd> end_of_epoch(const EpochQuery& query) const;
  // Returns the new start. Blocks.
  Result<Offset> delete_before(Offset offset);
  // Blocks until the healthy followers in sync have deleted as much.
  Status await_start(Offset start, Instant deadline);

  // A watcher hears when the bounds or the role may have changed.
  void watch(PartitionWatcher& watcher);
  // Once this returns, `watcher` is not being called.
  void unwatch(PartitionWatcher& watcher);
  // For a change that the partition does not know of.
  void wake_watchers();

  // Feeding followers; see leading.cc.

  struct FeedBounds {
    LeaderBounds bounds;
    Offset end = 0;
    bool is_awaited = false;  // Commits wait for the follower.
    bool is_move = false;     // The move rate applies.
  };

  // If the copy is accepted, `feed` stands for the follower, and hears of appends, until it is detached.
  Result<CopyVerdict> attach(const Self& follower, LeaderEpoch leader_epoch, const CopyEnd& copy,
                             PartitionWatcher& feed);
  // Once this returns, `feed` is not being called.
  void detach(const PartitionWatcher& feed);
  void acknowledge(const PartitionWatcher& feed, const CopyProgress& progress);
  // Fails once the feed has lost its place. If it succeeds after a read, what was read is the epoch's.
  Result<FeedBounds> feed_bounds(const PartitionWatcher& feed) const;
  // Stops leading if `latest` is a later epoch than this node knows, and returns whether it was.
  bool fence(LeaderEpoch latest);

  // Keeping a copy; see following.cc. Those with an epoch fail unless this node follows in it.

  // Fails if the copy is offline or damaged.
  Result<CopyEnd> copy_end(LeaderEpoch epoch) const;
  Result<CopyProgress> copy_progress(LeaderEpoch epoch) const;
  // Appends to a copy that ends at `end`, and returns its new end. May block.
  Result<Offset> extend_copy(LeaderEpoch epoch, Offset end, std::string_view batches);
  // Cuts a copy that ends at `end`. If that would drop committed records, it has the leader deposed. Blocks.
  Status cut_copy(LeaderEpoch epoch, Offset end, const CopyVerdict& verdict);
  // Returns the offset before which the copy can now be deleted, if the leader has deleted more.
  std::optional<Offset> adopt(LeaderEpoch epoch, const LeaderBounds& bounds);
  // Erases a copy that has moved away, or cuts the damage off one that nobody counts on any longer. Blocks.
  Status tidy_copy();
  bool needs_tidying() const;

 private:
  struct Uncommitted {
    Offset end_offset = kNoOffset;
    Stored stored;
    Callback<Result<Stored>> done;
  };
  // What the metadata says of a partition that has other replicas.
  struct Replicated {
    PartitionState state;
    Revision revision = kAbsent;
    std::size_t quorum = 1;
  };
  using Lock = std::unique_lock<std::mutex>;

  Partition(Host& host, std::shared_ptr<const Topic> topic, PartitionIndex index,
            std::shared_ptr<storage::PartitionLog> log);

  void on_log_changed();

  // Each change ends with one of these, which releases the mutex and then tells whoever must know.
  void finish_change(Lock lock);
  void finish_role_change(Lock lock, const Failure& reason);
  // Runs `change` without the mutex. Meanwhile nothing else changes the copy, and the node does not lead.
  Status change_copy(Lock lock, const std::function<Status()>& change);

  // Call these with the mutex held.
  bool leads() const;
  Status check_leader(LeaderEpoch leader_epoch) const;
  Status check_follower(LeaderEpoch epoch) const;
  Bounds current_bounds() const;
  CopyProgress current_progress() const;
  storage::EpochEnd epoch_end(LeaderEpoch epoch, storage::GapOwner gap_owner) const;
  CopyVerdict judge(const CopyEnd& copy) const;
  LeaderNow leader_now() const;
  Status note_log_health();
  void note_failed_write(const Failure& failure);
  void organise_followers();
  void share_compaction();
  bool advance_high_watermark();
  bool advance_tombstone_limit(Offset limit);
  bool has_proposal() const;
  bool is_unsound() const { return damaged_since_ || is_shortened_; }
  bool should_disown() const;
  bool holds_up_writes() const;
  bool can_be_replaced(const PartitionState& state, const Roster& roster) const;
  bool wants_new_epoch() const;
  bool can_repair() const;
  bool must_erase() const;
  void notify_watchers();

  Host& host_;
  const std::shared_ptr<const Topic> topic_;
  const PartitionIndex index_;
  const std::shared_ptr<storage::PartitionLog> log_;

  mutable std::mutex mutex_;
  Role assigned_;
  std::unique_ptr<const Replicated> replicated_;
  std::unique_ptr<Followers> followers_;  // While it leads others.
  std::unique_ptr<const Failure> closed_;

  bool changing_copy_ = false;
  bool erased_ = false;
  bool offline_ = false;
  bool proposal_announced_ = false;
  bool last_write_refused_ = false;
  LeaderEpoch fenced_in_ = kNoEpoch;             // A follower has seen a later epoch.
  LeaderEpoch failed_in_ = kNoEpoch;             // The log may have dropped records that followers have.
  LeaderEpoch leader_distrusted_in_ = kNoEpoch;  // The leader lacks committed records.
  LeaderEpoch unwritable_in_ = kNoEpoch;         // The disk has refused records, as a full one does.
  Instant may_give_way_at_;
  std::optional<LeaderEpoch> damaged_since_;
  // Under durability=os a failure can take records that were acknowledged.
  Offset durable_before_failure_ = 0;
  bool is_shortened_ = false;

  Offset high_watermark_;
  Offset epoch_start_ = 0;            // On a leader.
  Offset leader_high_watermark_ = 0;  // On a follower.
  Offset tombstone_limit_ = 0;
  std::vector<Uncommitted> uncommitted_;  // Sorted by end offset.
  std::vector<PartitionWatcher*> watchers_;

  Traffic traffic_;
};

}  // namespace baton::broker
