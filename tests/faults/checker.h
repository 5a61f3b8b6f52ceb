#pragma once

#include <string>
#include <vector>

#include "tests/faults/history.h"

namespace baton::test {

// The promises that a run broke, as "RULE: first example (and N more)", one line for each rule:
//
//   unequal replicas   two nodes' logs of a partition are not the same bytes
//   damaged log        a batch is malformed, or the offsets have a gap
//   lost record        an acknowledged record is not at its acknowledged offset
//   repeated record    a record is stored twice
//   reordered record   a partition does not hold a producer's records in the order of sending
//   changed record     a consumer saw a record that is not at that offset any more
//   skipped record     the group never saw a stored record
//   lost commit        an acknowledged commit is not in the offsets topic, or the group fell back behind it
//   client error       a send or a poll failed
std::vector<std::string> find_violations(const History& history, const Aftermath& aftermath);

}  // namespace baton::test
