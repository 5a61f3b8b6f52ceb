#pragma once

#include <baton/metadata.h>

#include <cstdint>
#include <string>
#include <vector>

#include "client/net/cluster.h"
#include "proto/ids.h"

namespace baton::client {

struct StoredOffset {
  // Its offset is kNoOffset if the group has no commit.
  OffsetAndMetadata value;
  // Nil if the coordinator does not know it.
  TopicId topic_id;
  // There is no commit, and the partition was added after the group began consuming its topic.
  bool added_later = false;
};

// Why commits are fetched. A group remembers how large a topic was when it first came to consume it.
enum class Purpose : std::uint8_t { kInspect, kConsume };

// Reports the group's commit in each of `partitions`, in order. There must be at least one. A coordinator
// that is still loading is retried, and never taken to have no commits.
Pending fetch_commits(Cluster& cluster, const std::string& group,
                      const std::vector<TopicPartition>& partitions, Purpose purpose, Instant deadline,
                      Callback<std::vector<StoredOffset>> done);

}  // namespace baton::client
