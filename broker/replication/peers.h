#pragma once

#include <baton/types.h>

#include <memory>
#include <string>
#include <vector>

#include "broker/metadata/roster.h"

namespace grpc {
class Channel;
}  // namespace grpc

// How one node reaches another.
namespace baton::broker {

// Of the node's gRPC listener with that name. A failure's message follows the node's name.
Result<std::string> peer_address(const Roster& roster, NodeId node, const std::string& listener);

// A connection of its own. Does no I/O.
std::shared_ptr<grpc::Channel> open_peer_channel(const std::string& address);

// The high watermark of each partition, or kNoOffset where the node does not say. Blocks for up to a second.
std::vector<Offset> ask_peer_for_ends(const std::string& address,
                                      const std::vector<TopicPartition>& partitions);

}  // namespace baton::broker
