#include "coordinator/assignors/flow_network.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

namespace baton::assignors {

FlowNetwork::Arc FlowNetwork::add_arc(Node from, Node to, Amount capacity, std::int32_t cost) {
  arcs_.push_back({from, to, capacity, cost, 0});
  return static_cast<Arc>(arcs_.size() - 1);
}

void FlowNetwork::solve() {
  lay_out_edges();
  prices_.assign(node_count_, 0);
  do {
    while (layer_cheapest_paths()) fill_layered_paths();
  } while (raise_prices());
}

void FlowNetwork::lay_out_edges() {
  first_edges_.assign(node_count_ + 1, 0);
  for (const ArcEntry& arc : arcs_) {
    ++first_edges_[arc.from + 1];
    ++first_edges_[arc.to + 1];
  }
  std::partial_sum(first_edges_.begin(), first_edges_.end(), first_edges_.begin());

  edges_.resize(arcs_.size() * 2);
  std::vector<EdgeIndex> next_free = first_edges_;
  for (ArcEntry& arc : arcs_) {
    arc.edge = next_free[arc.from]++;
    const EdgeIndex backward = next_free[arc.to]++;
    edges_[arc.edge] = {arc.to, backward, arc.capacity, arc.cost};
    edges_[backward] = {arc.from, arc.edge, 0, -arc.cost};
  }
}

// Counts edges from the source along cheapest paths. Returns whether one reaches the sink.
// The search goes on past the sink's own layer, so that one pass can fill paths of many lengths.
bool FlowNetwork::layer_cheapest_paths() {
  distances_.assign(node_count_, kUnreached);
  distances_[kSource] = 0;
  std::vector<Node> queue{kSource};
  for (std::size_t head = 0; head < queue.size(); ++head) {
    const Node node = queue[head];
    for (EdgeIndex index = first_edges_[node]; index < first_edges_[node + 1]; ++index) {
      const Edge& edge = edges_[index];
      if (!is_cheapest(node, edge) || distances_[edge.to] != kUnreached) continue;
      distances_[edge.to] = distances_[node] + 1;
      if (edge.to != kSink) queue.push_back(edge.to);
    }
  }
  return distances_[kSink] != kUnreached;
}

// A depth-first search without recursion, since a path can visit every member.
void FlowNetwork::fill_layered_paths() {
  std::vector<EdgeIndex> untried = first_edges_;
  std::vector<EdgeIndex> path;
  while (true) {
    const Node node = path.empty() ? kSource : edges_[path.back()].to;
    if (node == kSink) {
      push_along(path);
      continue;
    }
    const auto leads_on = [&](const Edge& edge) {
      return is_cheapest(node, edge) && (edge.to == kSink || distances_[edge.to] == distances_[node] + 1);
    };
    EdgeIndex& index = untried[node];
    while (index < first_edges_[node + 1] && !leads_on(edges_[index])) ++index;
    if (index < first_edges_[node + 1]) {
      path.push_back(index);
      continue;
    }
    if (path.empty()) return;
    distances_[node] = kUnreached;
    path.pop_back();
  }
}

// Sends as much as fits, then cuts `path` back to before its first full edge.
void FlowNetwork::push_along(std::vector<EdgeIndex>& path) {
  const auto narrowest = std::ranges::min_element(path, {}, [this](EdgeIndex at) { return edges_[at].room; });
  const Amount amount = edges_[*narrowest].room;
  for (const EdgeIndex index : path) {
    edges_[index].room -= amount;
    edges_[edges_[index].opposite].room += amount;
  }
  path.erase(narrowest, path.end());
}

// Makes the next cheapest paths free of surcharge. Returns false if no path to the sink has room.
bool FlowNetwork::raise_prices() {
  using Entry = std::pair<std::int32_t, Node>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> nearest;
  distances_.assign(node_count_, kUnreached);
  distances_[kSource] = 0;
  nearest.emplace(0, kSource);
  while (!nearest.empty() && nearest.top().first < distances_[kSink]) {
    const auto [distance, node] = nearest.top();
    nearest.pop();
    if (distance > distances_[node]) continue;
    for (EdgeIndex index = first_edges_[node]; index < first_edges_[node + 1]; ++index) {
      const Edge& edge = edges_[index];
      if (edge.room == 0 || distance + surcharge(node, edge) >= distances_[edge.to]) continue;
      distances_[edge.to] = distance + surcharge(node, edge);
      nearest.emplace(distances_[edge.to], edge.to);
    }
  }
  if (distances_[kSink] == kUnreached) return false;
  for (Node node = 0; node < node_count_; ++node)
    prices_[node] += std::min(distances_[node], distances_[kSink]);
  return true;
}

}  // namespace baton::assignors
