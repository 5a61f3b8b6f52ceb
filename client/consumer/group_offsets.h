#pragma once

#include <baton/metadata.h>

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
};

// Reports the group's commit in each of `partitions`, in order. There must be at least one. A coordinator
// that is still loading is retried, and never taken to have no commits.
Pending fetch_commits(Cluster& cluster, const std::string& group,
                      const std::vector<TopicPartition>& partitions, Instant deadline,
                      Callback<std::vector<StoredOffset>> done);

}  // namespace baton::client
