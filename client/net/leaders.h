#pragma once

#include <baton/metadata.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "client/net/cluster.h"

// Requests about many partitions, each part of which goes to its partition's leader.
namespace baton::client {

// Sends `node` one request about the partitions with these indexes, and reports a status for each.
using LeaderExchange = std::function<Pending(const Node& node, const std::vector<std::size_t>& indexes,
                                             Instant deadline, Callback<std::vector<Status>>)>;

// For a LeaderExchange: passes each part of a response to `keep`, with its index, and returns their statuses.
template <typename Parts, typename Keep>
Result<std::vector<Status>> read_parts(const Parts& parts, const std::vector<std::size_t>& indexes,
                                       Keep keep) {
  if (std::ssize(parts) != std::ssize(indexes)) {
    return fail(ErrorCode::kCorruptMessage, "the broker answered for {} of {} partitions", std::ssize(parts),
                indexes.size());
  }
  std::vector<Status> statuses;
  for (const auto& part : parts) {
    keep(indexes[statuses.size()], part);
    statuses.push_back(status_of(part));
  }
  return statuses;
}

// A caller that retries by itself wants one round, so that a partition without a leader holds up no other.
enum class Rounds : std::uint8_t { kUntilDeadline, kOne };

// Asks all leaders at once, refreshing and retrying for the partitions that need it, and then reports a
// status for each partition. One that fresh metadata does not list fails with kUnknownTopicOrPartition.
Pending ask_leaders(Cluster& cluster, std::vector<TopicPartition> partitions, Instant deadline,
                    LeaderExchange exchange, std::function<void(std::vector<Status>)> done,
                    Rounds rounds = Rounds::kUntilDeadline);

struct OffsetLookup {
  TopicPartition where;
  OffsetSpec spec;
  // Unless nil, a topic with another id fails with kUnknownTopicId.
  TopicId topic_id{};
};

// Reports one result for each look-up, in order.
Pending list_offsets(Cluster& cluster, std::vector<OffsetLookup> lookups, Instant deadline,
                     std::function<void(std::vector<Result<OffsetAndTimestamp>>)> done,
                     Rounds rounds = Rounds::kUntilDeadline);

}  // namespace baton::client
