#pragma once

#include <vector>

#include "storage/log/shared_log.h"

// Learning about transactions again from the batches themselves. Both block.
namespace baton::storage {

// Builds the log's TransactionIndex anew, if that is in doubt and the log has no known damage. After a
// failure it stays in doubt. Hold the log's maintenance lock.
Status reindex_if_in_doubt(SharedLog& log);

// The aborted transactions that have batches and their markers in `range`, in the order of their markers.
Result<std::vector<AbortedTransaction>> scan_for_aborted(SharedLog& log, OffsetSpan range);

}  // namespace baton::storage
