#pragma once

#include <map>

#include "storage/log/shared_log.h"

namespace baton::storage {

// The markers to write in a range of offsets that is given up, by offset. Without them a transaction whose
// marker was lost would share the outcome of its producer's next one, in any index that is built from the
// batches. A transaction whose outcome the log never saw is aborted. Blocks, and may read the whole log.
Result<std::map<Offset, Marker>> replace_lost_markers(SharedLog& log, OffsetSpan range);

}  // namespace baton::storage
