#pragma once

#include <baton/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What Admin takes and gives about queues.
namespace baton {

struct NewQueue {
  std::string name;
  // Topics or views, which must exist.
  std::vector<std::string> topics{};
  // Group settings, such as share.order.
  std::map<std::string, std::string> configs{};
};

// Where an unfinished job stands. One that has failed is finished once its dead letter is stored.
enum class JobState : std::uint8_t { kWaiting, kHeld, kRetrying, kFailed };

// "waiting", "held", "retrying" or "failed".
std::string_view to_string(JobState state);

struct JobCounts {
  // Beyond the first few thousand in a partition, this counts offsets, or in a view estimates.
  std::int64_t waiting = 0;
  std::int64_t held = 0;
  std::int64_t retrying = 0;
  std::int64_t failed = 0;
  // Dead letters that have not been redriven.
  std::int64_t dead = 0;
  // These two count from the queue's creation. A removed job's record was deleted before the job was
  // finished.
  std::int64_t accepted = 0;
  std::int64_t removed = 0;
  // The timestamp of the first unfinished job.
  std::optional<TimestampMs> oldest{};

  std::int64_t unfinished() const { return waiting + held + retrying + failed; }
};

// A key whose later jobs wait for its first, which the other members describe.
struct BlockedKey {
  // Its first 256 bytes. Absent, like the reason, unless the caller may read the topic.
  std::optional<std::string> key{};
  std::int64_t waiting = 0;
  Offset offset = kNoOffset;
  JobState state = JobState::kHeld;
  int delivery_count = 0;
  // Until its lock expires or it is retried.
  std::chrono::milliseconds time_left{};
  std::string worker{};
  std::string reason{};
};

struct QueuePartition {
  TopicPartition where;
  // Without an answer from its leader, only `problem` is known.
  bool is_known = true;
  // Of the first unfinished job, and after the last.
  Offset start_offset = kNoOffset;
  Offset end_offset = kNoOffset;
  JobCounts jobs{};
  // It has no job to hand out among share.partition.max.waiting.records, and looks no further.
  bool stalled = false;
  // What keeps it from reading jobs or storing dead letters.
  std::string problem{};
  // Up to 10, those with the most jobs waiting first.
  std::vector<BlockedKey> blocked_keys{};
};

struct QueueWorker {
  std::string id;
  std::string client_id;
  std::string host;
};

struct QueueListing {
  std::string name;
  std::vector<std::string> topics{};
  bool key_order = false;
  bool paused = false;
  // Empty if it keeps no dead letters.
  std::string dead_letter_topic{};
  JobCounts jobs{};
  int worker_count = 0;
  // Those that have a problem or are stalled.
  int troubled_partitions = 0;
};

struct QueueDescription : QueueListing {
  std::vector<QueuePartition> partitions;
  std::vector<QueueWorker> workers;
};

}  // namespace baton
