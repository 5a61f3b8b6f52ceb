#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"

namespace baton::broker {

// Each node's zone, which Kafka calls its rack. Nodes without one count as being in the same zone.
struct Racks {
  std::string_view of(NodeId node) const {
    const auto found = by_node.find(node);
    return found == by_node.end() ? std::string_view() : found->second;
  }

  // How many of `replicas` are in the zone of `node`, leaving out the one on `except`.
  std::ptrdiff_t crowding(const std::vector<NodeId>& replicas, NodeId node, NodeId except = kNoNode) const {
    if (by_node.empty()) return 0;
    return std::ranges::count_if(replicas,
                                 [&](NodeId other) { return other != except && of(other) == of(node); });
  }

  // Whether the replicas would be spread more evenly with the one on `from` moved to `to`, or less so.
  bool is_improved_by(const std::vector<NodeId>& replicas, NodeId from, NodeId to) const {
    return crowding(replicas, to, from) < crowding(replicas, from, from);
  }
  bool is_worsened_by(const std::vector<NodeId>& replicas, NodeId from, NodeId to) const {
    return crowding(replicas, to, from) > crowding(replicas, from, from);
  }

  // Whether moving one of the replicas to one of the nodes `open` would spread them more evenly.
  bool could_be_spread(const std::vector<NodeId>& replicas, const std::vector<NodeId>& open) const {
    return std::ranges::any_of(replicas, [&](NodeId from) {
      return crowding(replicas, from, from) > 0 && std::ranges::any_of(open, [&](NodeId to) {
               return std::ranges::count(replicas, to) == 0 && is_improved_by(replicas, from, to);
             });
    });
  }

  std::map<NodeId, std::string> by_node{};  // Only those that have one.
};

}  // namespace baton::broker
