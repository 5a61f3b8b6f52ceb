#pragma once

#include <baton/metadata.h>
#include <baton/metrics.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "client/consumer/assignment.h"

namespace baton::client {

// Why a member goes. A static one keeps its place when it closes.
enum class Parting : std::uint8_t { kNone, kUnsubscribe, kClose };

// Offsets on their way to the coordinator.
struct Commit {
  enum class Kind : std::uint8_t {
    kExplicit,
    kPeriodic,
    // The last word on revoked partitions. They are not handed over until it has its outcome, even if it is
    // empty, and so not before the commits ahead of it have theirs.
    kRelease,
  };

  struct Entry {
    TopicPartition where;
    OffsetAndMetadata value;
    // Nil if it is not known.
    TopicId topic_id{};
    // Null if it is not assigned.
    PartitionPtr partition{};
  };

  // Adds the partition's finished position, if it has one.
  void add_finished(const PartitionPtr& partition);

  Kind kind = Kind::kExplicit;
  Instant deadline{};
  std::vector<Entry> entries{};
  std::optional<Status> outcome{};

  // Of a release: the partitions, and whether the member goes with them.
  std::vector<TopicPartition> released{};
  Parting parting = Parting::kNone;
};

using CommitPtr = std::shared_ptr<Commit>;

// The commits that have no outcome yet, in the order in which they must take effect.
class CommitQueue {
 public:
  // Commits share requests, so this many wait only while the coordinator is away.
  static constexpr std::size_t kCapacity = 10'000;

  explicit CommitQueue(ConsumerMetrics& totals) : totals_(totals) {}

  const std::deque<CommitPtr>& waiting() const { return waiting_; }
  bool empty() const { return waiting_.empty(); }
  bool is_full() const { return waiting_.size() >= kCapacity; }
  bool holds_release() const { return releases_ > 0; }

  CommitPtr push(Commit commit);
  void settle_first(Status outcome);

  // Fails the commits that wait, and all further ones until accept().
  void refuse(const Failure& why);
  void accept() { refusal_.reset(); }

 private:
  ConsumerMetrics& totals_;
  std::deque<CommitPtr> waiting_;
  std::size_t releases_ = 0;
  std::optional<Failure> refusal_;
};

}  // namespace baton::client
