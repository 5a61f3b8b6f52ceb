#pragma once

#include <baton/consumer_options.h>
#include <baton/consumer_pool.h>
#include <baton/error.h>
#include <baton/record.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

namespace client {
class ParallelCore;
}

// Which records of a partition are handled one after another, in the order of their offsets.
enum class Ordering : std::uint8_t {
  kKey,        // Those with equal keys. Records without a key wait for nothing.
  kPartition,  // All.
  kUnordered,  // None.
};

// Comments begin with the name that set() takes. It takes the names of ConsumerOptions too.
struct ParallelConsumerOptions {
  // Needs a group. Progress is committed every auto.commit.interval.ms.
  ConsumerOptions consumer{};
  // parallel.workers: the threads that run the handler.
  int workers = 16;
  // parallel.ordering: key, partition or unordered.
  Ordering ordering = Ordering::kKey;
  // parallel.window.records and parallel.window.bytes: how far work on a partition may run ahead of its
  // lowest unfinished record. The window is also full at about 4,000 unfinished records, which is all that a
  // commit can describe. A full window pauses its partition.
  std::size_t window_records = 10'000;
  std::size_t window_bytes = std::size_t{16} << 20;
  // parallel.max.attempts: how often a record is tried before it is dead-lettered or reported as blocked.
  int max_attempts = 5;
  // parallel.retry.backoff.ms and parallel.retry.backoff.max.ms: the pause after a failure doubles from the
  // first up to the second.
  std::chrono::milliseconds retry_backoff{100};
  std::chrono::milliseconds retry_backoff_max = std::chrono::seconds(10);
  // parallel.dead.letter.topic: takes the records that are out of attempts. Without one they are retried for
  // ever.
  std::optional<std::string> dead_letter_topic{};
  // parallel.revoke.timeout.ms: how long a rebalance waits for running handlers. The next owner repeats a
  // record that takes longer. By default 10 s, or half of max.poll.interval.ms if that is less.
  std::optional<std::chrono::milliseconds> revoke_timeout{};

  void set(std::string_view name, std::string_view value);
};

// A record that is out of attempts and has not been dead-lettered. It is still being retried.
struct BlockedRecord {
  TopicPartition partition;
  Offset offset = kNoOffset;
  std::optional<std::string> key;
  std::int64_t attempts = 0;
  // Of the last attempt.
  std::string error;
};

// One member of a group that feeds many workers, so that a slow handler is not limited by the partition
// count.
//
//   baton::ParallelConsumer consumer({.consumer = {.group = "billing"}, .workers = 64}, {"orders"}, bill);
//   consumer.wait();
//
// It commits each partition's lowest unfinished offset, and notes in the commit's metadata which later ones
// are finished, so that neither a restart nor a rebalance repeats them. A thread of its own polls, so a
// handler may take any time. A record whose handler throws is retried, and holds up only the records that are
// ordered after it.
class ParallelConsumer {
 public:
  // Subscribes and starts. Throws kInvalidConfig, also without a group or for enable.auto.commit=false.
  ParallelConsumer(ParallelConsumerOptions options, std::vector<std::string> topics, RecordHandler handler);
  // Calls close(), and logs what that would throw.
  ~ParallelConsumer();
  ParallelConsumer(const ParallelConsumer&) = delete;
  ParallelConsumer& operator=(const ParallelConsumer&) = delete;

  // Asks it to start no more records, let the running ones end, commit and leave the group. Does not wait.
  // Safe from any thread, from the handler and from a signal handler.
  void stop() noexcept;
  // Returns once it has ended, after stop() or a failure. Throws, once, what Consumer::poll() or the last
  // commit threw. Not for the handler (kIllegalState).
  void wait();
  // stop(), then wait().
  void close();

  // These three are sorted, and safe from any thread.

  std::vector<TopicPartition> assignment() const;
  // The partitions whose windows are full.
  std::vector<TopicPartition> paused() const;
  std::vector<BlockedRecord> blocked() const;

 private:
  std::unique_ptr<client::ParallelCore> core_;
};

}  // namespace baton
