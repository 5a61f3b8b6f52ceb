#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "broker/queues/job_records.h"
#include "broker/queues/state_writer.h"
#include "coordinator/queues/queue_partition.h"

namespace baton::broker {

// Drives one partition of a queue for as long as this node leads it in one epoch. It loads the partition's
// jobs, shows it new records, wakes it at its deadlines, writes its dead letters, and holds each answer until
// what it rests on is stored.
//
// Use it only on the queue's strand, where its callbacks run too.
class LedJobs final : public std::enable_shared_from_this<LedJobs>, PartitionWatcher {
 public:
  // What the partitions of one queue share. It must outlive them until they are closed.
  struct Host {
    Strand& strand;
    StateWriter& writer;
    std::function<void(LedJobs&)> on_ready;
    // Another leader has loaded the partition, so this object is of no more use.
    Task on_fenced;
  };

  LedJobs(Host& host, JobRecords records, const QueueTopic& subscription);
  ~LedJobs();

  void load();
  // Fails whatever waits. No call but is_closed() may follow.
  void close();
  bool is_closed() const { return is_closed_; }
  bool is_loaded() const { return jobs_.has_value(); }
  const JobRecords& records() const { return records_; }
  const queue_topic::PartitionKey& key() const { return key_; }

  // The queue's settings have changed.
  void reconfigure(GroupPtr queue);
  // Call it now and then. It notices what retention has removed, and stores how far the log has been read.
  void review();

  bool has_ready() const { return jobs_ && !is_closed_ && jobs_->has_ready(); }
  bool holds_suspect(std::string_view member) const { return jobs_ && jobs_->holds_suspect(member); }
  // Pass what this gives to deliver().
  std::vector<coordinator::AcquiredJob> acquire(const coordinator::Holder& holder,
                                                coordinator::Appetite& appetite,
                                                const std::function<bool()>& takes_suspect);
  // The delivery lacks the jobs that could not be read or stored.
  void deliver(std::string member, std::vector<coordinator::AcquiredJob> jobs, Callback<Delivery> done);
  void acknowledge(std::string_view member, std::span<const Acknowledgement> acknowledgements,
                   Callback<Status> done);
  void take_back(std::string_view member, coordinator::Departure departure);

  // Carries out this partition's part of the question.
  void answer(const QueueQuestion& question, Callback<QueuePartitionReport> done);

  // It is in the queue's list of partitions that have jobs ready.
  bool is_listed_as_ready = false;

 private:
  // Work that is done in the background, one step at a time.
  struct Chore {
    bool is_busy = false;
    std::string problem{};
  };

  void on_partition_changed() override;
  // A callback for any thread, which runs `action` on the strand unless the partition has closed.
  template <typename Action>
  auto while_open(Action action);
  TimestampMs now() const;
  std::string name() const;
  std::unexpected<Failure> unavailable() const;

  void restore(const coordinator::StateWrite& stored);
  void begin_at_start();
  void fail_load(const Failure& why);

  // Starts whatever has become possible. Every event ends with it.
  void advance();
  void follow_log();
  void add_range(Offset from, const JobRange& range);
  void write_letters();
  void read_letters();
  void end_chore(Chore& chore, std::string_view deed, const Status& outcome);
  void wake_by(TimestampMs deadline);

  // Returns the number of the write that will hold the changes so far.
  std::int64_t store_soon();
  void when_stored(std::int64_t write, Callback<Status> done);
  void note_stored(std::int64_t write, const Status& outcome);

  void drop_unread(std::string_view member, const Result<PickedJobs>& picked,
                   std::vector<coordinator::AcquiredJob>& jobs);
  void forget(std::span<const Offset> missing);
  void note_removed(std::int64_t count) const;
  Status seek(Offset offset);
  QueuePartitionReport report() const;
  void name_blocked_keys(QueuePartitionReport report, Callback<QueuePartitionReport> done) const;

  Host& host_;
  JobRecords records_;
  const QueueTopic subscription_;
  const queue_topic::PartitionKey key_;
  // Times count on from these, so that a leap of the clock neither expires locks nor holds retries up.
  const TimestampMs began_at_;
  const Instant began_;

  std::optional<coordinator::QueuePartition> jobs_;
  bool is_closed_ = false;
  Chore loading_;
  Chore scanning_;
  Chore dead_lettering_;
  Chore redriving_;
  std::string delivery_problem_;
  std::atomic<bool> awaits_records_ = false;
  Scheduler::TimerId timer_ = Scheduler::TimerId::kNone;
  TimestampMs timer_deadline_ = coordinator::QueuePartition::kNoDeadline;

  queue_topic::Fence fence_;  // Of the last write that was begun.
  bool is_write_due_ = false;
  std::int64_t stored_write_ = 0;
  std::multimap<std::int64_t, Callback<Status>> awaiting_writes_;
};

}  // namespace baton::broker
