#pragma once

#include <baton/record.h>

#include "client/consumer/shared_state.h"
#include "client/logger.h"

namespace baton::client {

// Takes up to max.poll.records prefetched records, from the partitions in turn, and moves their positions.
// Releases `lock` while it decodes. A partition's failure is thrown by a call that has nothing to return.
Records take_records(SharedState& state, Lock& lock, const Logger& log);

}  // namespace baton::client
