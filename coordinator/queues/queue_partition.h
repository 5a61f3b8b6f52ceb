#pragma once

#include <functional>
#include <limits>
#include <span>

#include "coordinator/queues/job_table.h"
#include "coordinator/queues/key_lines.h"
#include "coordinator/queues/policy.h"

namespace baton::coordinator {

// One partition of one queue: it decides who holds which job, and what becomes of a job that fails. It does
// no I/O and reads no clock.
//
// The partition's leader shows it the records, and stores its changes in order. The leader delivers a job, or
// confirms an acknowledgement, only once the changes up to then are stored. So a key's next job also waits
// until the acknowledgement before it is durable.
class QueuePartition {
 public:
  static constexpr TimestampMs kNoDeadline = std::numeric_limits<TimestampMs>::max();

  // A partition that the queue begins to read at `start`.
  QueuePartition(const QueuePolicy& policy, Offset start);
  // It hands out nothing until it has been shown the records of its unfinished jobs again.
  static Result<QueuePartition> restore(const QueuePolicy& policy, const StoredJobs& stored, TimestampMs now);

  StoredJobs take_changes();
  bool has_changes() const { return jobs_.has_changes() || progress_ != stored_progress_; }
  const queue_topic::Progress& progress() const { return progress_; }
  void set_policy(const QueuePolicy& policy);

  // The log.

  // Where it needs to be shown records from. That is wanted only while few jobs are ready and there is room.
  Offset scan_position() const { return scan_position_; }
  bool wants_scan() const;
  // `found` are all the records from scan_position() to before `next`. `epoch` is that of the last offset.
  void add_scanned(std::span<const ScannedJob> found, Offset next, LeaderEpoch epoch);
  // The log now begins at `start`, and lost about `unscanned` records that were never shown. Returns how many
  // unfinished jobs that makes in all. A held job can still be acknowledged.
  std::int64_t drop_before(Offset start, std::int64_t unscanned);
  // The log has lost its records from `end` on, whose offsets will be used again.
  void truncate(Offset end);
  // The job's record is gone: `has_expired`, or else replaced by compaction.
  void forget(Offset offset, bool has_expired);
  // Everything before `offset` is finished, other than redriven jobs, and the rest is new.
  void seek(Offset offset);

  // Workers.

  bool has_ready() const;
  // Whether the member holds a job that may have stopped its workers before.
  bool holds_suspect(std::string_view member) const;
  // Sorted by offset. It lowers `appetite` by what it gives. A job that has failed more than once goes alone,
  // and a suspect only if the member `takes_suspect`, so that such a job takes no other to the dead letters.
  std::vector<AcquiredJob> acquire(const Holder& holder, Appetite& appetite,
                                   const std::function<bool()>& takes_suspect, TimestampMs now);
  // It applies to those of the jobs that the member holds. If that is not all, it fails with
  // kInvalidRecordState.
  Status acknowledge(std::string_view member, const Acknowledgement& acknowledgement, TimestampMs now);
  void take_back(std::string_view member, Departure departure, TimestampMs now);
  TimestampMs next_deadline() const { return deadlines_.empty() ? kNoDeadline : deadlines_.begin()->first; }
  void expire(TimestampMs now);

  // Dead letters.

  // Jobs that await theirs: about `max_bytes` of records, or one redriven job. The leader writes the letters
  // only once the changes so far are stored, so that no later leader has one of these jobs accepted.
  std::vector<FailedJob> failed_jobs(std::size_t max_bytes) const;
  // Writing the letters from this job on has failed, though they may have been stored. Other jobs come first.
  void put_off_failed(Offset first);
  // The letters of these jobs are stored in `letters`. Without that, the queue keeps none.
  void finish_failed(std::span<const Offset> offsets, const std::optional<DeadLetterSpan>& letters);
  // Returns how many dead letters will become jobs again.
  std::int64_t begin_redrive();
  // The letters to read next, if there is room for them.
  std::optional<DeadLetterSpan> letters_to_redrive() const;
  // `found` are the partition's among those letters, up to before `next`.
  void add_redriven(std::span<const std::pair<Offset, queue_topic::Redriven>> found, Offset next);

  // Reports. They leave out what has not been scanned.

  JobCounts counts() const;
  // The first offset that is not finished.
  Offset start() const { return jobs_.first_record_from(0).value_or(progress_.end); }
  // Whether it can track no more jobs, and has none to hand out.
  bool is_stalled() const { return !has_room() && ready_count() == 0; }
  // Those with the most jobs waiting first.
  std::vector<BlockedKey> blocked_keys(std::size_t limit, TimestampMs now) const;

 private:
  using Iterator = JobTable::Iterator;
  using Offsets = absl::btree_set<std::int64_t>;
  using Text = std::shared_ptr<const std::string>;

  // How a delivery ended, if not by acceptance.
  struct Setback {
    Text reason;
    std::optional<Millis> delay{};
    bool is_unexplained = false;
    bool is_final = false;
  };

  bool is_rescanning() const { return scan_position_ < progress_.end; }
  bool is_in_line(const JobTable::Job& job) const { return has_lines_ && job.key_hash != 0; }
  bool has_room() const { return jobs_.all().size() - jobs_.count(JobState::kHeld) < policy_.max_waiting; }
  std::size_t ready_count() const { return ready_.size() + ready_alone_.size() + ready_suspects_.size(); }

  void add(Offset offset, const JobSummary& summary, const std::optional<DeadLetterSpan>& letter = {});
  Iterator remove(Iterator job);
  // Drops the jobs in a range whose records are gone, and returns how many.
  std::int64_t drop_missing(Offset first, Offset end);
  // Works out anew all that follows from the jobs.
  void rebuild();

  // These keep the indexes in step with a job's state.
  void move(Iterator job, JobState state, TimestampMs deadline = 0);
  void enter_state(Iterator job);
  void leave_state(Iterator job);
  // A job that is waiting becomes ready, if it is its key's turn.
  void offer(Iterator job);
  void offer_next_of(KeyLines::Hash key);
  void make_ready(Iterator job);
  void withdraw(Offset offset);

  void set_back(Iterator job, const Setback& setback, TimestampMs now);
  Millis pause_after(std::int16_t deliveries) const;

  QueuePolicy policy_;
  queue_topic::Progress progress_;
  std::optional<queue_topic::Progress> stored_progress_;
  Offset scan_position_ = 0;
  Offset log_start_ = 0;
  Offset next_failed_ = 0;
  // The dead-letter topic may have letters, after the last known span, whose write was never confirmed.
  bool may_have_stray_letters_ = true;
  JobTable jobs_;

  // These follow from the jobs.
  bool has_lines_ = false;
  KeyLines lines_;
  Offsets ready_;
  Offsets ready_alone_;
  Offsets ready_suspects_;
  Offsets held_suspects_;
  Offsets failed_;
  // Held since before a restore, but their records are gone, so their keys are unknown.
  Offsets held_without_key_;
  absl::btree_set<std::pair<TimestampMs, std::int64_t>> deadlines_;
};

}  // namespace baton::coordinator
