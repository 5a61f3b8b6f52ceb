#pragma once

#include <string>

#include "tools/cli/group_inspection.h"
#include "tools/cli/position.h"

namespace baton::cli {

// Where a group must start in each of `targets` to miss nothing that it has yet to commit in `from_topic`.
// Throws unless all of them are one topic or its views.
PartitionOffsets carry_offsets(Admin& admin, const Commits& commits, const std::string& from_topic,
                               const OffsetRanges& targets);

}  // namespace baton::cli
