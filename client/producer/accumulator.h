#pragma once

#include <baton/producer.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/net/cluster.h"
#include "client/producer/outcome.h"
#include "proto/batch_builder.h"

namespace baton::client {

// Records for one partition that have not been sent yet.
struct OpenBatch {
  BatchBuilder records;
  OutcomePtr outcome;
  Instant begun;
};

// Gathers records into batches, and bounds the memory of all that are undelivered. The application's threads
// append; the sender takes batches at the last moment, and releases them when they are settled. Thread-safe.
class Accumulator {
 public:
  class Queue;

  struct Destination {
    std::string_view topic;
    std::optional<PartitionIndex> partition;
  };
  struct Appended {
    // Null for a record with a callback.
    OutcomePtr outcome;
    std::int32_t index = 0;
  };
  // How to wait for room. A send callback must not wait, since room is released only once it returns.
  struct Waiting {
    Millis at_most;
    bool overdraw_instead = false;
  };
  struct Oldest {
    Instant begun;
    // When it has lingered enough.
    Instant due;
  };

  // `stir` tells the sender to call take_stirred(). It is called without the lock.
  Accumulator(const ProducerOptions& options, std::function<void()> stir);
  ~Accumulator();

  // Nothing if the topic or the partition is not known yet; otherwise it takes `callback`, if that is set.
  // Throws kClosed, kBufferFull, or the refusal.
  std::optional<Appended> append(const Destination& destination, const NewRecord& record,
                                 SendCallback& callback, Waiting waiting);
  // Whether every batch begun before this call was released by `deadline`. Meanwhile nothing lingers.
  bool drain(Instant deadline);
  // While there is a refusal, append() throws it.
  void set_refusal(std::optional<Failure> refusal);
  // Refuses further records for good.
  void close();
  std::size_t used_bytes() const;

  // For the sender:

  void learn(TopicPtr topic);
  // The queues that have become worth a look since the last call.
  std::vector<Queue*> take_stirred();
  static const TopicPartition& partition_of(const Queue& queue);
  std::optional<Oldest> oldest(const Queue& queue) const;
  // The queue must not be empty.
  OpenBatch take_oldest(Queue& queue);
  // Keeps later batches of the queue's topic well below a size that the broker refused.
  void avoid_size(Queue& queue, std::size_t refused_bytes);
  void release(const Outcome& outcome);

 private:
  struct Topic;
  // What a batch holds from when it is begun until it is released.
  struct Claim {
    Queue* queue;
    std::size_t bytes;
  };

  Topic* find(std::string_view name);
  void await_room(std::unique_lock<std::mutex>& lock, std::size_t bytes, Waiting waiting);
  Queue& choose_queue(Topic& topic, std::optional<PartitionIndex> partition, const NewRecord& record);
  void begin_batch(Queue& queue, std::size_t record_bytes);
  void charge(Claim& claim, std::size_t bytes);
  void mark_stirred(Queue& queue);
  void stop_lingering(std::unique_lock<std::mutex>& lock);

  const Millis linger_;
  const std::size_t batch_bytes_;
  const std::size_t buffer_bytes_;
  const std::function<void()> stir_;

  mutable std::mutex mutex_;
  std::condition_variable released_;
  std::map<std::string, std::unique_ptr<Topic>, std::less<>> topics_;
  Topic* last_topic_ = nullptr;
  std::vector<Queue*> stirred_;
  // By batch number.
  std::map<std::uint64_t, Claim> claims_;
  std::uint64_t next_number_ = 0;
  std::size_t used_bytes_ = 0;
  // Threads that wait for a release.
  int waiters_ = 0;
  std::optional<Failure> refusal_;
  bool closed_ = false;
};

}  // namespace baton::client
