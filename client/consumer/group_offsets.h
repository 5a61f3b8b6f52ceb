#pragma once

#include <baton/metadata.h>

#include <cstdint>
#include <string>
#include <vector>

#include "client/consumer/assignment.h"
#include "client/consumer/commit_queue.h"
#include "client/net/cluster.h"

namespace baton::client {

// Throws kInvalidArgument or kInvalidTopicException for offsets that cannot be committed.
void check_offsets(const Offsets& offsets);

StoredOffset read_stored(const v1::GroupOffset& stored);
void write_commit(const Commit::Entry& entry, v1::GroupOffset& offset);

// Why commits are fetched. A group remembers how large a topic was when it first came to consume it.
enum class Purpose : std::uint8_t { kInspect, kConsume };

// Reports the group's commit in each of `partitions`, in order. There must be at least one. A coordinator
// that is still loading is retried, and never taken to have no commits.
Pending fetch_commits(Cluster& cluster, const std::string& group,
                      const std::vector<TopicPartition>& partitions, Purpose purpose, Instant deadline,
                      Callback<std::vector<StoredOffset>> done);

}  // namespace baton::client
