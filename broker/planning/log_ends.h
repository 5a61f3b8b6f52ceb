#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <tuple>

#include "base/ids.h"
#include "storage/partition_log.h"

// For choosing a leader when the metadata cannot say which replica is complete.
namespace baton::broker {

struct LogEnd {
  static LogEnd of(const storage::PartitionLog& log) {
    const Offset end = log.end_offset();
    return {end > log.start_offset() ? log.epoch_at(end - 1) : kNoEpoch, end, log.committed_offset()};
  }

  LeaderEpoch last_epoch = kNoEpoch;  // Of the last batch, if there is one.
  Offset offset = 0;
  Offset committed = 0;  // As far as this replica knows.
};

// Of one partition.
using LogEnds = std::map<NodeId, LogEnd>;

// The first of `candidates` whose log is the most complete. It must reach what any replica knows to be
// committed; then a later epoch counts, and then length. A node without an entry comes last.
inline NodeId most_complete(std::span<const NodeId> candidates, const LogEnds& ends) {
  std::int64_t committed = 0;
  for (const auto& [node, end] : ends) committed = std::max<std::int64_t>(committed, end.committed);
  const auto rank = [&](NodeId node) -> std::tuple<std::int64_t, std::int32_t, std::int64_t> {
    const auto found = ends.find(node);
    if (found == ends.end()) return {-1, 0, 0};
    const LogEnd& end = found->second;
    return {std::min<std::int64_t>(end.offset, committed), end.last_epoch, end.offset};
  };
  return *std::ranges::max_element(candidates, {}, rank);
}

}  // namespace baton::broker
