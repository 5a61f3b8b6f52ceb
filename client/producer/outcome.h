#pragma once

#include <baton/producer.h>

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "client/logger.h"

namespace baton::client {

// Where a broker put a batch.
struct Placement {
  Offset first_offset = kNoOffset;
  TimestampMs append_time = kNoTimestamp;
};

// What became of the records of one batch. All their futures share it, so a record costs no allocation.
//
// It passes through three hands in turn: the accumulator adds callbacks, the sender settles the records and
// publishes them, and then any thread may read it.
class Outcome {
 public:
  struct Listener {
    std::int32_t index;
    TimestampMs timestamp;
    SendCallback callback;
  };

  Outcome(TopicPartition where, std::uint64_t number) : where_(std::move(where)), number_(number) {}

  // Batches are numbered in the order in which they were begun.
  std::uint64_t number() const { return number_; }

  void add(Listener listener) { listeners_.push_back(std::move(listener)); }
  bool has_callbacks() const { return !listeners_.empty(); }

  // Settles the next `count` records. A batch that had to be split is settled in several runs.
  void settle(std::int32_t count, Result<Placement> result);
  void publish();
  bool has_failures() const { return !unseen_.empty(); }

  // Of the records that have been settled.
  std::int32_t record_count() const { return runs_.empty() ? 0 : runs_.back().end; }
  std::int32_t failure_count() const;
  // Null if none has failed.
  const Failure* first_failure() const;

  // Whether it was published by `deadline`.
  bool wait_until(Instant deadline) const;
  // Waits, and throws the record's failure, which then counts as seen.
  RecordMetadata get(std::int32_t index, TimestampMs timestamp);
  // Runs and drops the callbacks.
  void run_callbacks(const Logger& log);

  // Failed records that neither a callback nor get() has reported.
  struct Unseen {
    std::size_t count = 0;
    std::optional<Failure> first;
  };
  void add_unseen_to(Unseen& total) const;

 private:
  struct Run {
    std::int32_t begin;
    std::int32_t end;
    Result<Placement> result;
  };

  const Run& run_of(std::int32_t index) const;
  static void locate(const Run& run, std::int32_t index, TimestampMs timestamp, RecordMetadata& record);

  TopicPartition where_;
  std::uint64_t number_;
  std::vector<Listener> listeners_;
  std::vector<Run> runs_;

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  bool published_ = false;
  // By record. Empty if none failed.
  std::vector<bool> unseen_;
};

using OutcomePtr = std::shared_ptr<Outcome>;

// Remembers failures until flush() or close() reports those that nobody has looked at. Thread-safe.
class FailureLedger {
 public:
  void add(OutcomePtr failed);
  // Fails with the first unseen failure and their number, and forgets them.
  Status report();

 private:
  static constexpr std::size_t kFirstFold = 256;

  std::mutex mutex_;
  std::vector<OutcomePtr> failed_;
  // Outcomes whose futures have all gone are folded into a count, which keeps the list bounded.
  Outcome::Unseen folded_;
  std::size_t next_fold_ = kFirstFold;
};

}  // namespace baton::client
