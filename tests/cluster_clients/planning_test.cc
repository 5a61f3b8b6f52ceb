// The pure planning of moves, on seeded random clusters.
#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "broker/planning/moves.h"
#include "tests/support/catch.h"

namespace baton::broker::moves {
namespace {

using Nodes = std::vector<NodeId>;
using Counts = std::map<NodeId, int>;

constexpr unsigned kSeeds = 500;

Nodes nodes_up_to(int last) {
  Nodes nodes(static_cast<std::size_t>(last));
  std::iota(nodes.begin(), nodes.end(), 1);
  return nodes;
}

// Its topics are on the first few nodes, as if the others had joined later, and some nodes are not open.
struct RandomCluster {
  explicit RandomCluster(unsigned seed, int most_topics = 6, int most_partitions = 12) : random(seed) {
    node_count = draw(7);
    for (const NodeId node : nodes_up_to(node_count)) {
      if (node == 1 || draw(6) > 1) open.push_back(node);
    }
    layout.resize(static_cast<std::size_t>(draw(most_topics)));
    for (TopicLayout& topic : layout) {
      Nodes used = nodes_up_to(draw(node_count));
      const int replicas = draw(std::min(3, static_cast<int>(used.size())));
      for (int left = draw(most_partitions); left > 0; --left) {
        std::ranges::shuffle(used, random);
        topic.partitions.emplace_back(used.begin(), used.begin() + replicas);
      }
    }
  }

  // From 1 to `most`.
  int draw(int most) { return std::uniform_int_distribution(1, most)(random); }

  std::mt19937 random;
  int node_count;
  Nodes open;
  Layout layout;
};

std::vector<Replicas> flatten(const Layout& layout) {
  std::vector<Replicas> all;
  for (const TopicLayout& topic : layout)
    all.insert(all.end(), topic.partitions.begin(), topic.partitions.end());
  return all;
}

bool has(const Nodes& nodes, NodeId node) { return std::ranges::count(nodes, node) > 0; }

// Of the first `depth` replicas of each partition, for each of `nodes`, sorted.
std::vector<int> loads(const Layout& layout, const Nodes& nodes, std::size_t depth = SIZE_MAX) {
  Counts counts;
  for (const Replicas& replicas : flatten(layout)) {
    for (std::size_t place = 0; place < std::min(depth, replicas.size()); ++place) ++counts[replicas[place]];
  }
  std::vector<int> sorted;
  for (const NodeId node : nodes) sorted.push_back(counts[node]);
  std::ranges::sort(sorted);
  return sorted;
}

int spread(const std::vector<int>& sorted) { return sorted.back() - sorted.front(); }

// Also requires that no partition has a node twice, and that copies go only to `open` nodes.
int count_copies(const Layout& before, const Layout& after, const Nodes& open) {
  const std::vector<Replicas> old = flatten(before);
  int copies = 0;
  bool valid = true;
  for (std::size_t index = 0; const Replicas& replicas : flatten(after)) {
    valid = valid && std::set(replicas.begin(), replicas.end()).size() == replicas.size();
    for (const NodeId node : replicas) {
      if (has(old[index], node)) continue;
      valid = valid && has(open, node);
      ++copies;
    }
    ++index;
  }
  REQUIRE(valid);
  return copies;
}

// The least sum of squared counts of leaders, by trying every choice from partition `first` on.
int best_leaders(const std::vector<Replicas>& partitions, std::size_t first, Counts& counts) {
  if (first == partitions.size()) return 0;
  int best = INT32_MAX;
  for (const NodeId node : partitions[first]) {
    const int added = (2 * counts[node]++) + 1;
    best = std::min(best, added + best_leaders(partitions, first + 1, counts));
    --counts[node];
  }
  return best;
}

TEST_CASE("Balancing evens out replicas with the fewest copies and then moves nothing") {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    const RandomCluster cluster(seed);
    Layout layout = cluster.layout;
    balance(layout, cluster.open);

    const std::vector<int> before = loads(cluster.layout, cluster.open);
    const std::vector<int> after = loads(layout, cluster.open);
    REQUIRE(spread(after) <= 1);
    REQUIRE(std::reduce(after.begin(), after.end()) == std::reduce(before.begin(), before.end()));
    int shortfall = 0;
    for (std::size_t rank = 0; rank < after.size(); ++rank)
      shortfall += std::max(0, after[rank] - before[rank]);
    REQUIRE(count_copies(cluster.layout, layout, cluster.open) == shortfall);

    Layout again = layout;
    balance(again, cluster.open);
    REQUIRE((again == layout));
  }
}

TEST_CASE("Balancing leaves preferred leaders as even as any order of the replicas would") {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    RandomCluster cluster(seed, 3, 3);
    const Nodes nodes = nodes_up_to(cluster.node_count);
    balance(cluster.layout, nodes);
    const std::vector<int> leaders = loads(cluster.layout, nodes, 1);
    Counts none;
    REQUIRE(std::inner_product(leaders.begin(), leaders.end(), leaders.begin(), 0) ==
            best_leaders(flatten(cluster.layout), 0, none));
  }
}

TEST_CASE("Draining copies exactly the node's replicas or fails if one has nowhere to go") {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    RandomCluster cluster(seed);
    const NodeId node = cluster.draw(cluster.node_count);
    const bool is_stuck = std::ranges::any_of(flatten(cluster.layout), [&](const Replicas& replicas) {
      return has(replicas, node) &&
             std::ranges::all_of(cluster.open, [&](NodeId each) { return has(replicas, each); });
    });
    Layout layout = cluster.layout;
    const Status drained = drain(layout, node, cluster.open);
    REQUIRE(test::code_of(drained) == (is_stuck ? ErrorCode::kInvalidReplicationFactor : ErrorCode::kNone));
    if (is_stuck) continue;
    REQUIRE(loads(layout, {node}).front() == 0);
    REQUIRE(count_copies(cluster.layout, layout, cluster.open) == loads(cluster.layout, {node}).front());
  }
}

TEST_CASE("Changing a count of replicas copies only what is added and leaves other topics alone") {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    RandomCluster cluster(seed);
    const int count = cluster.draw(static_cast<int>(cluster.open.size()));
    Layout layout = cluster.layout;
    test::ok(resize(layout, {0}, count, cluster.open));

    const std::vector<Replicas>& before = cluster.layout[0].partitions;
    const std::ptrdiff_t added = std::max<std::ptrdiff_t>(0, count - std::ssize(before[0]));
    REQUIRE(std::ranges::all_of(layout[0].partitions,
                                [&](const Replicas& each) { return std::ssize(each) == count; }));
    REQUIRE(count_copies(cluster.layout, layout, cluster.open) == added * std::ssize(before));
    REQUIRE(std::equal(layout.begin() + 1, layout.end(), cluster.layout.begin() + 1));
    REQUIRE(test::code_of(resize(layout, {0}, cluster.node_count + 1, cluster.open)) ==
            ErrorCode::kInvalidReplicationFactor);
  }
}

TEST_CASE("New nodes get a share of every topic of a cluster with 200000 partitions") {
  Layout layout(1001);
  for (std::size_t index = 0; TopicLayout & topic : layout) {
    topic.partitions.assign(index++ == 0 ? 100'000 : 100, {1, 2, 3});
  }
  const Nodes nodes = nodes_up_to(5);
  const auto widest_spread = [&](const Nodes& among, std::size_t depth) {
    int widest = 0;
    for (const TopicLayout& topic : layout) widest = std::max(widest, spread(loads({topic}, among, depth)));
    return widest;
  };
  balance(layout, nodes);
  CHECK(widest_spread(nodes, SIZE_MAX) <= 2);
  CHECK(spread(loads(layout, nodes, 1)) == 0);

  test::ok(drain(layout, 5, nodes));
  CHECK(loads(layout, {5}).front() == 0);
}

}  // namespace
}  // namespace baton::broker::moves
