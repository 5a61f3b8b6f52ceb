#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "proto/queue_topic.h"

// What goes into one partition of a queue, and what comes out.
namespace baton::coordinator {

using queue_topic::DeadLetterSpan;
using queue_topic::JobState;
using queue_topic::JobSummary;

struct ScannedJob {
  Offset offset = 0;
  JobSummary summary;
};

struct AcquiredJob {
  Offset offset = 0;
  std::int16_t deliveries = 0;
  std::optional<DeadLetterSpan> letter{};  // Where a redriven job is read from.
};

struct FailedJob : AcquiredJob {
  std::string reason;
};

struct Holder {
  std::string_view member;
  // Whether it takes its acknowledgements to a new leader. Kafka's clients drop them.
  bool follows_leader = false;
};

// What a worker still has room for.
struct Appetite {
  std::size_t jobs = 0;
  std::size_t bytes = 0;
  // It has been given nothing yet, so it takes a job of any size, or one that must go alone.
  bool is_empty = true;
};

enum class Verdict : std::uint8_t {
  kAccept,
  kRelease,
  kReject,
  kRenew,
  kUnused,  // The worker never began the job, so the delivery does not count.
};

// About the jobs from `first` to `last`.
struct Acknowledgement {
  static constexpr std::size_t kMaxReasonBytes = 1000;  // A longer one is cut.
  static constexpr Millis kMaxDelay = std::chrono::days(7);

  Offset first = 0;
  Offset last = 0;
  Verdict verdict = Verdict::kAccept;
  std::optional<Millis> delay{};  // In place of the queue's pause before a retry.
  std::string reason{};
  std::int32_t deliveries = 0;  // Unless 0, it is about that delivery alone.
};

enum class Departure : std::uint8_t { kClosed, kDisconnected };

// A key whose later jobs wait for its first.
struct BlockedKey {
  Offset offset = 0;  // Of that first job.
  JobState state = JobState::kHeld;
  std::int16_t deliveries = 0;
  std::int64_t waiting = 0;
  Millis time_left{};  // Of its lock or its pause.
  std::string holder{};
  std::string reason{};  // Of its last failure.
  std::optional<DeadLetterSpan> letter{};
  std::optional<std::string> key{};  // For the leader to fill in.
};

struct JobCounts {
  JobCounts& operator+=(const JobCounts& more) {
    waiting += more.waiting;
    held += more.held;
    retrying += more.retrying;
    failed += more.failed;
    dead += more.dead;
    accepted += more.accepted;
    removed += more.removed;
    if (more.oldest) oldest = std::min(*more.oldest, oldest.value_or(*more.oldest));
    return *this;
  }

  std::int64_t unfinished() const { return waiting + held + retrying + failed; }

  std::int64_t waiting = 0;
  std::int64_t held = 0;
  std::int64_t retrying = 0;
  std::int64_t failed = 0;
  std::int64_t dead = 0;  // Dead letters that have not been redriven.
  std::int64_t accepted = 0;
  std::int64_t removed = 0;
  std::optional<TimestampMs> oldest{};  // The timestamp of the first unfinished job.
};

// What is stored of one partition, or has changed there.
struct StoredJobs {
  std::string progress;
  queue_topic::Pages pages;
};

}  // namespace baton::coordinator
