#pragma once

#include "proto/offsets_topic.h"

namespace baton::coordinator {

// Counts the rebalance that `record` ends, if it ends one.
void count_rebalance(const offsets_topic::Record& record);

}  // namespace baton::coordinator
