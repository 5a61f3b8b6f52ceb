#pragma once

#include "storage/log/shared_log.h"

namespace baton::storage {

// See PartitionLog::repair(). Each damaged segment is copied to a swap file, with the fetched batches in the
// place of the damaged bytes. So a crash leaves either the old segment or the repaired one.
Result<RepairOutcome> repair_log(SharedLog& log, const RepairRequest& request);

}  // namespace baton::storage
