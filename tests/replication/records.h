#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>

#include "tests/replication/node.h"

// How clients get at a partition's records.
namespace baton::broker::simulation {

// The key of records that are only there to be compacted away.
inline constexpr std::string_view kFiller = "filler";

// Any node that believes it leads, or null.
Node* pick_leader(std::deque<Node>& nodes, PartitionIndex index, Events& events);

// By offset, as far as they can be read: the values in transactions, or those outside them.
std::map<Offset, std::string> read_values(const Partition& partition, storage::ReadRequest request,
                                          bool transactional);

}  // namespace baton::broker::simulation
