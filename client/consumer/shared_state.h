#pragma once

#include <baton/consumer_options.h>
#include <baton/metrics.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/consumer/assignment.h"
#include "client/consumer/commit_queue.h"
#include "client/consumer/monitor.h"
#include "client/consumer/open_polls.h"
#include "client/consumer/strategy.h"
#include "client/net/loop.h"

namespace baton::client {

// A change of ownership, which the group has decided and poll() carries out.
struct Move {
  enum class Kind : std::uint8_t { kAssign, kRevoke, kLoseAll };

  Kind kind;
  std::vector<TopicPartition> partitions{};
  // Of the partitions to assign, if the coordinator has sent them along.
  std::map<TopicPartition, StoredOffset> starts{};
};

// All that a consumer's two sides have in common, guarded by `monitor`. The application's thread
// (ConsumerCore) changes it and then nudges the I/O loop; the loop (Background) changes it and notifies.
// Each side then works out from the state what there is to do.
struct SharedState {
  explicit SharedState(ConsumerOptions checked_options) : options(std::move(checked_options)) {}

  // Whether every move has been carried out, and what was revoked has been committed.
  bool is_settled() const { return moves.empty() && !moving && !commits.holds_release(); }

  const ConsumerOptions options;
  const std::vector<StrategyPtr> strategies = strategies_of(options);
  Monitor monitor;
  // Only the totals are kept up to date.
  ConsumerMetrics totals;
  Assignment assignment{options};
  OpenPolls open_polls{assignment};
  CommitQueue commits{totals};
  // The topics that were named, or that matched the pattern. Sorted.
  std::vector<std::string> subscription;

  std::deque<Move> moves;
  // The application's thread is carrying out a move, or leaving the group.
  bool moving = false;
  // When the last poll() returned; nothing during one.
  std::optional<Instant> last_poll;
  // After this the group may have given the partitions away, so poll() holds their records back.
  Instant owned_until = kNever;
  // Why the member cannot be in the group at all.
  std::optional<Failure> group_failure;

  // The fetcher has stopped until the assignment has room.
  bool fetcher_needs_room = false;
  // What the application's thread is waiting for, if it is. Most of the loop's work need not wake it.
  const std::function<bool()>* awaited = nullptr;
  // A nudge is on its way to the loop.
  bool nudged = false;
};

}  // namespace baton::client
