#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"
#include "base/result.h"

// The records of __queue_state; docs/storage-format.md has their layouts.
//
// Each partition of a queue has a header, and a page for each span of offsets that has unfinished jobs. An
// offset below the header's `end` that no page lists is finished.
namespace baton::queue_topic {

inline constexpr std::int64_t kPageOffsets = 512;

// One partition of one topic, as one queue reads it.
struct PartitionKey {
  Uuid subscription;  // New each time that a topic is added to a queue.
  TopicId topic_id;
  PartitionIndex partition = 0;

  friend auto operator<=>(const PartitionKey&, const PartitionKey&) = default;
};

// Where an unfinished job stands. The numbers are stored.
enum class JobState : std::uint8_t {
  kWaiting = 0,
  kHeld = 1,
  kRetrying = 2,
  kFailed = 3,  // For good. It is finished once its dead letter is stored.
};

// Consecutive offsets of a dead-letter topic.
struct DeadLetterSpan {
  TopicId topic_id;
  PartitionIndex partition = 0;
  Offset first = 0;
  Offset end = 0;
  std::int64_t count = 0;  // Of the records there that belong to one partition of one queue.

  friend bool operator==(const DeadLetterSpan&, const DeadLetterSpan&) = default;
};

// What a queue needs to know of a record in order to hand it out.
struct JobSummary {
  std::uint64_t key_hash = 0;  // 0 without a key.
  TimestampMs timestamp = kNoTimestamp;
  std::uint32_t size_bytes = 0;

  friend bool operator==(const JobSummary&, const JobSummary&) = default;
};

// A redriven job is read from its dead letter, since its record may have expired.
struct Redriven {
  DeadLetterSpan letter;
  JobSummary summary;

  friend bool operator==(const Redriven&, const Redriven&) = default;
};

// What has happened to a job so far.
struct Attempts {
  JobState state = JobState::kWaiting;
  std::int16_t deliveries = 0;
  bool is_suspect = false;      // Its last worker went silent or away, so the job may be what stopped it.
  TimestampMs retry_time = 0;   // Only while it is retrying.
  std::string holder{};         // Only while it is held.
  std::string reason{};         // Only once it has failed.
  bool holder_follows = false;  // It would take its acknowledgement to a new leader.

  friend bool operator==(const Attempts&, const Attempts&) = default;
};

// Consecutive jobs to which the same has happened.
struct Run {
  Offset first = 0;
  std::int32_t count = 1;
  Attempts attempts{};
  std::optional<Redriven> redriven{};

  friend bool operator==(const Run&, const Run&) = default;
};

struct Progress {
  Offset end = 0;                    // No record from here on has been looked at.
  LeaderEpoch end_epoch = kNoEpoch;  // Of the offset before `end`, to tell if the log is truncated.
  std::int64_t accepted = 0;
  std::int64_t removed = 0;  // By retention, before they were finished.
  std::vector<DeadLetterSpan> dead{};
  std::vector<DeadLetterSpan> redriving{};  // Dead letters that have yet to become jobs again.

  friend bool operator==(const Progress&, const Progress&) = default;
};

// Tells a partition's present leader from earlier ones, and its latest write from a delayed one.
struct Fence {
  LeaderEpoch leader_epoch = kNoEpoch;
  std::int64_t session = 0;  // Rises each time that a leader loads the partition.
  std::int64_t write = 0;    // Rises with each write of a session.

  friend bool operator==(const Fence&, const Fence&) = default;
};

struct Header {
  std::string queue;
  Fence fence{};
  std::string progress{};  // An encoded Progress. Empty until a leader has written.
};

// Encoded pages, by their first offset. Among changes, an empty one is deleted.
using Pages = std::map<Offset, std::string>;

struct Key {
  PartitionKey partition;
  std::optional<Offset> page{};  // Nothing for the header.
};

std::string encode_key(const Key& key);
std::string encode_header(const Header& header);
std::string encode_progress(const Progress& progress);
// The runs are sorted, and lie within the page that begins at `first`. Empty if there are none.
std::string encode_page(Offset first, const std::vector<Run>& runs);

// These fail with kUnsupportedVersion for an unknown version, and otherwise with kCorruptMessage.
Result<Key> decode_key(std::string_view bytes);
Result<Header> decode_header(std::string_view bytes);
Result<Progress> decode_progress(std::string_view bytes);
Result<std::vector<Run>> decode_page(Offset first, std::string_view bytes);

// One printable line for people.
Result<std::string> describe(std::string_view key, std::optional<std::string_view> value);

// "waiting", "held", "retrying" or "failed".
std::string_view to_string(JobState state);

}  // namespace baton::queue_topic
