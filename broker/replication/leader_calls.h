#pragma once

#include <map>
#include <vector>

#include "broker/partitions/requests.h"
#include "broker/replication/peers.h"

// Questions about partitions wherever they are led. Each blocks, and leaves out those without an answer.
namespace baton::broker {

// `target` is kEarliest or kLatest.
std::map<TopicPartition, Offset> ask_for_offsets(const Peers& peers,
                                                 const std::vector<TopicPartition>& partitions,
                                                 OffsetQuery::Target target);

std::map<TopicPartition, RecordCount> ask_for_counts(const Peers& peers,
                                                     const std::vector<CountQuery>& queries);

}  // namespace baton::broker
