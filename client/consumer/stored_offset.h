#pragma once

#include <baton/metadata.h>

#include "base/ids.h"

namespace baton::client {

// Where a group stands in one partition.
struct StoredOffset {
  // Its offset is kNoOffset if the group has no commit.
  OffsetAndMetadata value;
  // Nil if the coordinator does not know it.
  TopicId topic_id;
  // There is no commit, and the partition was added after the group began consuming its topic.
  bool added_later = false;
};

}  // namespace baton::client
