#pragma once

#include "storage/log/log_handles.h"

namespace baton::storage {

// Runs one pass of key compaction if the log is due for one.
//
// A pass learns the last offset of each key in the part that is not yet clean, then rewrites the segments
// from the start without the records that those supersede, merging small segments as it goes. It gives up,
// with nothing lost, if it meets damage or check_may_go_on() fails.
Status compact_if_due(CleaningSession& log, const CleaningView& view);

}  // namespace baton::storage
