#pragma once

#include <baton/consumer_options.h>
#include <baton/metadata.h>
#include <baton/types.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"
#include "client/consumer/chunk.h"

namespace baton::client {

// What must happen before a partition can be fetched.
enum class Need : std::uint8_t {
  kCommit,      // Look up the group's commit.
  kEarliest,    // Look up the first offset.
  kLatest,      // Look up the end.
  kFirstEnd,    // Look up the end, as the place where the group begins.
  kValidation,  // Ask a new leader whether its log still reaches the position.
  kNothing,
};

// Where a group stands in one partition.
struct StoredOffset {
  // Its offset is kNoOffset if the group has no commit.
  OffsetAndMetadata value;
  // Nil if the coordinator does not know it.
  TopicId topic_id;
  // There is no commit, and the partition was added after the group began consuming its topic.
  bool added_later = false;
};

// What a reader of a view has yet to read. Offsets do not tell, since they are the source's.
struct ViewBacklog {
  std::int64_t fetched = 0;
  std::int64_t unfetched = 0;  // The broker's estimate.
};

// The record at which the application's loop last threw.
struct FailingRecord {
  Offset offset = kNoOffset;
  int attempts = 0;
  Millis backoff{0};
};

// A partition for as long as it is assigned. One that is revoked and assigned again is a new object, so
// nothing that was under way for the old one can touch it. Assignment's methods keep the fields consistent.
struct Partition {
  TopicPartition where;
  bool assigned = true;
  bool paused = false;
  // The consumer's own pause, before it returns `failing` again.
  bool is_backing_off = false;
  FailingRecord failing{};
  // Nil until the topic has been seen.
  TopicId topic_id{};
  // The id that the topic had when poll() last returned records of this partition; nil before that.
  TopicId delivered_from{};
  // Of the leader that the position and the chunks were last checked against.
  LeaderEpoch leader_epoch = kNoEpoch;
  // The follower in the consumer's zone that the leader has just named. It is tried once.
  NodeId nearer_replica = kNoNode;

  Need need = Need::kCommit;
  // The group's commit, if it came with the partition. It meets the first Need::kCommit.
  std::optional<StoredOffset> granted{};
  // Rises with each change that voids the answer to an earlier fetch or look-up.
  std::uint64_t version = 0;

  // After what poll() has returned.
  Position position{};
  // Of the last few epochs that poll() has returned records of since a seek.
  EpochStarts epoch_starts{};
  // After what the application is done with; what an automatic commit may store.
  std::optional<Position> finished{};
  // While a loop over an earlier poll still runs: the record that it has in hand.
  std::optional<Position> finished_limit{};
  // The application's own commits that have no outcome yet.
  std::size_t explicit_commits = 0;
  // What the coordinator is known to hold.
  Offset committed = kNoOffset;
  // The end of what isolation.level lets the consumer see.
  Offset end_offset = kNoOffset;
  std::optional<ViewBacklog> backlog{};

  // Fetched, and not yet returned by poll().
  std::list<std::shared_ptr<Chunk>> chunks{};
  // How often they have been discarded.
  std::uint64_t discards = 0;
  // Why nothing follows the chunks.
  std::optional<Failure> failure{};

  // Whether it is in Assignment's list of that name.
  bool in_changed = false;
  bool in_ready = false;
  bool in_moved = false;

  bool has_position() const { return need == Need::kNothing || need == Need::kValidation; }
  bool is_stopped() const { return paused || is_backing_off; }
  // How far the application is done, once it polls again. Only if has_position().
  Position finishable() const {
    return finished_limit && finished_limit->offset < position.offset ? *finished_limit : position;
  }
  // Whether records were read and finished that the coordinator is not known to have a commit for.
  bool has_uncommitted_records() const {
    return !delivered_from.is_nil() && delivered_from == topic_id && finished &&
           finished->offset != committed;
  }
  // As of the last fetch.
  std::optional<std::int64_t> lag() const {
    if (!has_position() || end_offset == kNoOffset) return std::nullopt;
    if (backlog) return backlog->fetched + backlog->unfetched;
    return std::max<std::int64_t>(0, end_offset - position.offset);
  }
  Offset fetch_offset() const { return chunks.empty() ? position.offset : chunks.back()->end_offset(); }
};

using PartitionPtr = std::shared_ptr<Partition>;

// The assigned partitions, with their positions and prefetched records. No I/O. The cost of a poll or a
// fetch follows the partitions that it touches, not the number that are assigned.
class Assignment {
 public:
  // What lets a poll's records of one partition be returned again without another fetch.
  struct Replay {
    std::vector<std::shared_ptr<Chunk>> chunks;
    // The partition's `discards` before the poll, and the offset of its position afterwards.
    std::uint64_t discards = 0;
    Offset end = kNoOffset;
  };

  explicit Assignment(const ConsumerOptions& options) : options_(options) {}

  const std::map<TopicPartition, PartitionPtr>& all() const { return partitions_; }
  std::vector<TopicPartition> names() const;
  // Null if it is not assigned.
  PartitionPtr find(const TopicPartition& where) const;

  // Does nothing if it is assigned already.
  void add(const TopicPartition& where);
  // Says where the group stands in a partition that has just been added.
  void grant(const TopicPartition& where, StoredOffset start);
  void remove(const PartitionPtr& partition);

  // These four discard what was prefetched, and any failure.
  void seek(const PartitionPtr& partition, Position position);
  void look_up(const PartitionPtr& partition, Need need);
  // Applies auto.offset.reset. Under `none` the partition fails with `why`.
  void reset(const PartitionPtr& partition, Failure why);
  // Forgets all that was known: for a new partition, or a new topic of the same name.
  void start_over(const PartitionPtr& partition);

  // Moves back to a record that poll() has returned.
  void rewind(const PartitionPtr& partition, Position position, const Replay& replay);
  // Stops the partition as a pause does, until end_backoffs() is called with that time.
  void back_off(const PartitionPtr& partition, Instant until);
  void end_backoffs(Instant now);
  Instant next_backoff_end() const { return backoffs_.empty() ? Instant::max() : backoffs_.begin()->first; }

  // Notes the epoch of the leader that is about to be read from. A new leader may have another log.
  void follow_leader(const PartitionPtr& partition, LeaderEpoch epoch);
  void set_paused(const PartitionPtr& partition, bool paused);
  // Stops fetching. poll() reports `failure` once it has returned what was prefetched.
  void fail(const PartitionPtr& partition, Failure failure);

  // The partitions whose fetching must be reconsidered.
  void mark_changed(const PartitionPtr& partition);
  bool has_changes() const { return !changed_.empty(); }
  std::vector<PartitionPtr> take_changed();

  void append(const PartitionPtr& partition, std::shared_ptr<Chunk> chunk);
  // Whether to fetch more. What paused partitions hold does not count.
  bool has_room() const { return has_room_after(0); }
  bool has_room_after(std::size_t coming_bytes) const {
    return unpaused_bytes_ + coming_bytes < options_.fetch_max_bytes;
  }

  // The partition whose turn it is to deliver a chunk or a failure; null if there is none.
  PartitionPtr next_ready();
  // Sends that partition to the back of the line.
  void end_turn();
  // Notes that the first chunk has given `records` and been read up to `position`, through the epochs
  // `entered`.
  void advance(const PartitionPtr& partition, std::size_t records, Position position, EpochStarts entered);
  void discard_chunks(Partition& partition, std::size_t keep = 0);

  // Declares everything before the positions finished, up to each partition's limit.
  void finish();
  void limit_finished(const PartitionPtr& partition, std::optional<Position> limit);
  bool has_unfinished() const { return !moved_.empty(); }

 private:
  // `reason` is one of the two fields that stop a partition.
  void set_stopped(const PartitionPtr& partition, bool Partition::* reason, bool stopped);
  void mark_ready(const PartitionPtr& partition);
  void move_to(const PartitionPtr& partition, Position position);

  const ConsumerOptions& options_;
  std::map<TopicPartition, PartitionPtr> partitions_;
  std::vector<PartitionPtr> changed_;
  std::deque<PartitionPtr> ready_;
  // Those whose position has moved since finish().
  std::vector<PartitionPtr> moved_;
  std::multimap<Instant, PartitionPtr> backoffs_;
  std::size_t unpaused_bytes_ = 0;
};

}  // namespace baton::client
