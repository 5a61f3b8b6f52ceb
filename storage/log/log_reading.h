#pragma once

#include "storage/log/shared_log.h"

namespace baton::storage {

// See PartitionLog::read().
Result<ReadResult> read_log(SharedLog& log, const ReadRequest& request);

}  // namespace baton::storage
