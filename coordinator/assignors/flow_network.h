#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace baton::assignors {

// Finds a maximum flow of least cost, by the primal-dual method: Dinic's algorithm fills the cheapest paths,
// then Dijkstra's finds the next price. Add nodes and arcs, call solve() once, then read the flows.
class FlowNetwork {
 public:
  using Node = std::uint32_t;
  using Arc = std::uint32_t;
  using Amount = std::uint32_t;

  static constexpr Node kSource = 0;
  static constexpr Node kSink = 1;
  static constexpr Amount kUnlimited = std::numeric_limits<Amount>::max();

  Node add_node() { return node_count_++; }
  // `cost` is per unit of flow, and not negative. Arcs that leave the source must be limited.
  Arc add_arc(Node from, Node to, Amount capacity, std::int32_t cost = 0);
  void widen(Arc arc, Amount extra) { arcs_[arc].capacity += extra; }

  void solve();

  Amount flow(Arc arc) const { return edges_[edges_[arcs_[arc].edge].opposite].room; }
  // Whether more could flow from the source to `node`, were there a way on to the sink.
  bool is_before_bottleneck(Node node) const { return distances_[node] != kUnreached; }

 private:
  using EdgeIndex = std::uint32_t;
  static constexpr std::int32_t kUnreached = std::numeric_limits<std::int32_t>::max();

  struct ArcEntry {
    Node from;
    Node to;
    Amount capacity;
    std::int32_t cost;
    EdgeIndex edge;
  };

  // An arc's forward or backward direction, with the room that is left in it.
  struct Edge {
    Node to;
    EdgeIndex opposite;
    Amount room;
    std::int32_t cost;
  };

  void lay_out_edges();
  bool layer_cheapest_paths();
  void fill_layered_paths();
  void push_along(std::vector<EdgeIndex>& path);
  bool raise_prices();

  std::int32_t surcharge(Node from, const Edge& edge) const {
    return edge.cost + prices_[from] - prices_[edge.to];
  }
  bool is_cheapest(Node from, const Edge& edge) const { return edge.room > 0 && surcharge(from, edge) == 0; }

  Node node_count_ = 2;
  std::vector<ArcEntry> arcs_;
  // Grouped by the node that they leave; `first_edges_` has where each group starts, and lastly the end.
  std::vector<Edge> edges_;
  std::vector<EdgeIndex> first_edges_;
  // By node. They keep the surcharge of every edge with room at zero or more.
  std::vector<std::int32_t> prices_;
  // By node, from the source, as the last search measured them: in edges or in surcharges.
  std::vector<std::int32_t> distances_;
};

}  // namespace baton::assignors
