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
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "client/threads/progress.h"
#include "client/threads/scheduler.h"
#include "client/threads/sliding_window.h"

namespace baton::client {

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

  // For the polling thread. Partitions that are not open are ignored.

  void open(const TopicPartition& where, const Progress& earlier);
  // What does not fit its window waits here, and makes the partition full().
  void add(const Records& records);
  // Says that every record below `position` has been added.
  void reach(const TopicPartition& where, Offset position);
  std::map<TopicPartition, Progress> progress() const;
  // Starts no more records of `partitions`, waits until `deadline` for running ones and returns the progress.
  // A record that is still running keeps its place in the order, should its partition be opened again.
  std::map<TopicPartition, Progress> close(const std::vector<TopicPartition>& partitions, Instant deadline);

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
    std::deque<Record> backlog{};
    std::set<JobId> jobs{};
    bool is_closed = false;
  };
  using PartitionPtr = std::shared_ptr<Partition>;

  struct Job {
    PartitionPtr partition;
    Record record;
    bool is_running = false;
    std::int64_t failures = 0;
    std::string error{};
  };

  PartitionPtr make_partition(const TopicPartition& where, const Progress& earlier) const;
  PartitionPtr find_for_reading(const TopicPartition& where, Offset offset);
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
};

}  // namespace baton::client
