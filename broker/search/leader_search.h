#pragma once

#include "broker/search/range_scanner.h"

namespace baton::broker {

// Searches the ranges of the request's cursor, which this node leads, until the page is full or `deadline`
// has passed. It takes at least one step. Blocks.
//
// The response has the records in the order of their ranks. Its cursor has what is left of each range, even
// if that is nothing, and counts only the offsets of the ranges that this call has looked up.
v1::SearchRecordsResponse search_as_leader(SourceTable& sources, const v1::SearchRecordsRequest& request,
                                           Instant deadline);

}  // namespace baton::broker
