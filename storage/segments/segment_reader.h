#pragma once

#include "storage/partition_log.h"
#include "storage/segments/segment.h"

namespace baton::storage {

// Serves a read from one segment, which must end above the request's offset. No byte from an earlier run is
// returned before its checksum has been verified.
Result<ReadResult> read_segment(Segment& segment, const ReadRequest& request);

}  // namespace baton::storage
