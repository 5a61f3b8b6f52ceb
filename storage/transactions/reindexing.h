#pragma once

#include <functional>
#include <vector>

#include "storage/log/shared_log.h"

// Learning about transactions again from the batches themselves. Every call blocks.
namespace baton::storage {

// Visits the first batches of `range`, and returns where the rest begins.
Result<Offset> visit_some(SharedLog& log, OffsetSpan range, const std::function<void(BatchView)>& visit);

// Builds the log's TransactionIndex anew, if that is in doubt and the log has no known damage. After a
// failure it stays in doubt. Hold the log's maintenance lock.
Status reindex_if_in_doubt(SharedLog& log);

// The aborted transactions that have batches and their markers in `range`, in the order of their markers.
Result<std::vector<AbortedTransaction>> scan_for_aborted(SharedLog& log, OffsetSpan range);

}  // namespace baton::storage
