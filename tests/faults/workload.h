#pragma once

#include <baton/consumer.h>
#include <baton/producer.h>

#include <mutex>
#include <stop_token>
#include <thread>

#include "base/clock.h"
#include "tests/faults/history.h"

namespace baton::test {

inline constexpr PartitionIndex kPartitions = 6;

struct WorkloadOptions {
  std::vector<std::string> brokers;
  int producers = 2;
  // Members of the group. The first leaves and joins again every few seconds.
  int consumers = 2;
  Acks acks = Acks::kAll;
  // Each producer sends a record to every partition, and then pauses this long.
  Millis send_interval{20};
};

// SDK clients that keep kTopic busy on threads of their own, and write down what they are told.
class Workload {
 public:
  explicit Workload(WorkloadOptions options);
  ~Workload();

  // Whether the partition, or every partition, has acknowledged a record that was sent after `time`.
  bool has_written_since(Instant time, PartitionIndex partition) const;
  bool has_written_since(Instant time) const;
  bool has_committed_since(Instant time) const;
  // Whether the group has read each partition up to that offset.
  bool has_read(const std::map<PartitionIndex, Offset>& ends) const;
  // The longest time from a send to its acknowledgement since the last call.
  Millis take_longest_wait();
  History history() const;

  // Returns once every send has its outcome.
  void stop_producing();
  void stop_consuming();

 private:
  struct Progress {
    // When the last record to be acknowledged was sent.
    Instant written;
    Offset read = 0;
    Offset committed = 0;
  };

  // For partitions that a member has been given but not read yet: their highest acknowledged commits then.
  using Grants = std::map<PartitionIndex, Offset>;

  void produce(const std::stop_token& stop, const std::string& name);
  void send(Producer& producer, PartitionIndex partition, const std::string& value);
  void consume(const std::stop_token& stop, const std::string& name, Instant until);
  Offsets deliver(const Records& records, Grants& grants);
  void commit(Consumer& consumer, const Offsets& offsets);
  // Calls `work` again and again on a new thread, until that is told to stop.
  std::jthread repeat(std::function<void(const std::stop_token&)> work);

  const WorkloadOptions options_;

  mutable std::mutex mutex_;
  History history_;
  std::vector<Progress> progress_;
  Instant last_commit_;
  Millis longest_wait_{};

  std::vector<std::jthread> consumers_;
  std::vector<std::jthread> producers_;
};

}  // namespace baton::test
