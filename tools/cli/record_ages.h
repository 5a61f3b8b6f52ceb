#pragma once

#include <map>
#include <string>
#include <vector>

#include "proto/support/clock.h"
#include "tools/cli/position.h"

namespace baton::cli {

// How long ago the first record in each range was stamped; zero if compaction has left none. It reads one
// batch of each, and leaves out those that it cannot read within a few seconds.
std::map<TopicPartition, Millis> ages_of_first_records(const std::vector<std::string>& brokers,
                                                       OffsetRanges ranges);

}  // namespace baton::cli
