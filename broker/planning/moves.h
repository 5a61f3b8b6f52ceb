#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/result.h"
#include "broker/metadata/racks.h"

// Decides where replicas should be. Pure, and about linear in the replicas times the nodes.
//
// `open` lists the nodes that can take a replica now. Replicas on any other node stay where they are, unless
// that node is drained or their topic shrinks. After a failure the layout is of no use. Zones come before
// load: each choice of a node is among those that leave the partition spread as evenly as it can be.
namespace baton::broker::moves {

// A partition's nodes, the preferred leader first.
using Replicas = std::vector<NodeId>;

struct TopicLayout {
  std::string name;
  std::vector<Replicas> partitions;

  friend bool operator==(const TopicLayout&, const TopicLayout&) = default;
};

using Layout = std::vector<TopicLayout>;

// Gives each replica on `node` to the open node that has least of its topic, and then least in all.
Status drain(Layout& layout, NodeId node, std::vector<NodeId> open, const Racks& racks = {});

// Adds replicas by the same rule, or removes those on nodes that are not open and then those on the fullest,
// until each partition of the `topics`, which are indexes, has `count`.
Status resize(Layout& layout, const std::vector<std::size_t>& topics, std::int32_t count,
              const std::vector<NodeId>& open, const Racks& racks = {});

// Spreads each partition over the zones. As far as that allows, it makes the open nodes' counts of replicas
// differ by at most one, with the fewest copies that can, chosen so as to spread each topic. Then evens out
// the preferred leaders as far as reordering can. Doing it again changes nothing.
void balance(Layout& layout, const std::vector<NodeId>& open, const Racks& racks = {});

}  // namespace baton::broker::moves
