#pragma once

#include <baton/parallel_consumer.h>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "client/threads/progress.h"
#include "client/threads/scheduler.h"
#include "client/threads/sliding_window.h"

namespace baton::client {

// What there is to commit for a partition.
struct Checkpoint {
  OffsetAndMetadata commit;
  // Changes when the partition's log was cut or replaced, after which an equal commit says something else.
  std::uint64_t generation = 0;

  friend bool operator==(const Checkpoint&, const Checkpoint&) = default;
};
using Checkpoints = std::map<TopicPartition, Checkpoint>;

// Where a ParallelConsumer's polling thread leaves records and its workers pick them up. Thread-safe.
class WorkBoard {
 public:
  struct Attempt {
    JobId job;
    // Valid until the attempt is reported.
    const Record& record;
    // From 1.
    std::int64_t number;
  };

  // `wake_poller` is called, with the board locked, when full() has shrunk or is_done() has become true.
  WorkBoard(const ParallelConsumerOptions& options, std::function<void()> wake_poller)
      : options_(options), wake_poller_(std::move(wake_poller)) {}

  // For the polling thread. Only open() and close() take partitions that are not open.

  // Goes on from the group's commit, whose offset is kNoOffset if there is none.
  void open(const TopicPartition& where, const OffsetAndMetadata& commit);
  // Comes before each of the next four, with the offset that the consumer has come to. If that lies before
  // what was added, the log was cut or replaced. Returns where reading must go on instead, if unfinished
  // records lie further back still.
  std::optional<Offset> follow(const TopicPartition& where, Offset offset);
  // Whether records from `offset` on must wait for identify().
  bool needs_topic_id(const TopicPartition& where, Offset offset) const;
  // Names the topic that the records from `offset` on belong to. An empty id says that it is not known.
  void identify(const TopicPartition& where, Offset offset, const std::string& topic_id);
  // Says that every record below `position` has been added.
  void reach(const TopicPartition& where, Offset position);
  // Of one partition, in ascending order. What does not fit the window waits here, and makes it full().
  void add(std::span<const Record> records);

  std::uint64_t generation(const TopicPartition& where) const;
  Checkpoints checkpoints(const std::vector<TopicPartition>& partitions) const;
  // Starts no more records of `partitions`, waits until `deadline` for running ones and returns the progress.
  // A record that is still running keeps its place in the order, should its partition be opened again.
  Checkpoints close(const std::vector<TopicPartition>& partitions, Instant deadline);

  // For workers.

  // Waits for a record. Nothing after halt().
  std::optional<Attempt> take();
  void succeed(const Attempt& attempt);
  void fail(const Attempt& attempt, std::string error);

  // For anyone.

  // Starts no more records. Safe in a signal handler, and so leaves idle workers to dismiss_workers().
  void halt() noexcept { halted_ = true; }
  bool is_halted() const { return halted_; }
  // Halts, and waits for the running records.
  void dismiss_workers();
  // Whether it is halted and nothing runs.
  bool is_done() const;

  std::vector<TopicPartition> partitions() const;
  std::vector<TopicPartition> full() const;
  std::vector<BlockedRecord> blocked() const;

 private:
  struct Partition {
    TopicPartition where;
    SlidingWindow window;
    // Everything below has been added.
    Offset position;
    Lineage lineage;
    std::uint64_t generation;
    // Whether the id in `lineage` has been compared with that of arriving records.
    bool is_identified = false;
    std::deque<Record> backlog{};
    std::set<JobId> jobs{};
    bool is_closed = false;

    Checkpoint checkpoint() const;
  };
  using PartitionPtr = std::shared_ptr<Partition>;

  struct Job {
    PartitionPtr partition;
    Record record;
    bool is_running = false;
    std::int64_t failures = 0;
    std::string error{};
  };

  PartitionPtr make_partition(const TopicPartition& where, const Progress& earlier, Lineage lineage);
  void fill_window(const PartitionPtr& partition);
  void drop_waiting_records(Partition& partition);
  void remove(JobId id);
  Job& end_attempt(JobId id);

  const ParallelConsumerOptions& options_;
  std::function<void()> wake_poller_;
  std::atomic<bool> halted_ = false;

  mutable std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable attempt_ended_;
  std::map<TopicPartition, PartitionPtr> partitions_;
  // Those with a backlog.
  std::set<TopicPartition> full_;
  Scheduler scheduler_;
  std::unordered_map<JobId, Job> jobs_;
  std::size_t running_ = 0;
  std::uint64_t last_generation_ = 0;
};

}  // namespace baton::client
