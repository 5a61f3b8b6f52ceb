#include "broker/planning/moves.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <tuple>

#include "base/text.h"
#include "broker/metadata/model.h"

namespace baton::broker::moves {
namespace {

void prefer(Replicas& replicas, NodeId leader) {
  std::iter_swap(replicas.begin(), std::ranges::find(replicas, leader));
}

enum class Role : std::uint8_t { kReplica, kLeader };

// How many partitions each open node has a role in: in all, and in the topic at hand.
class Loads {
 public:
  struct Load {
    NodeId node;
    std::int64_t in_topic = 0;
    std::int64_t total = 0;
    // What `total` is in an even cluster.
    std::int64_t share = 0;

    bool is_lighter_than(const Load& other) const {
      return std::tie(in_topic, total) < std::tie(other.in_topic, other.total);
    }
  };

  Loads(const Layout& layout, std::vector<NodeId> open, Role role) : role_(role) {
    std::ranges::sort(open);
    for (const NodeId node : open) loads_.push_back({node});
    for (const TopicLayout& topic : layout) count(topic, &Load::total);
    share_out();
  }

  void turn_to(const TopicLayout& topic) {
    for (Load& load : loads_) load.in_topic = 0;
    count(topic, &Load::in_topic);
  }

  const std::vector<Load>& all() const { return loads_; }

  // Null unless the node is open.
  Load* find(NodeId node) {
    const auto found = std::ranges::lower_bound(loads_, node, {}, &Load::node);
    return found != loads_.end() && found->node == node ? &*found : nullptr;
  }

  void add(NodeId node, int change) {
    Load* load = find(node);
    if (load == nullptr) return;
    load->in_topic += change;
    load->total += change;
  }

  // Of the nodes that are `fit`. Null if none is.
  template <typename Fit>
  const Load* lightest(const Fit& fit) const {
    const Load* best = nullptr;
    for (const Load& load : loads_) {
      if ((best == nullptr || load.is_lighter_than(*best)) && fit(load)) best = &load;
    }
    return best;
  }

  // Of the open ones among `nodes` that are `fit`.
  template <typename Fit>
  const Load* heaviest(const Replicas& nodes, const Fit& fit) {
    const Load* best = nullptr;
    for (const NodeId node : nodes) {
      const Load* load = find(node);
      if (load != nullptr && fit(*load) && (best == nullptr || !load->is_lighter_than(*best))) best = load;
    }
    return best;
  }

 private:
  void count(const TopicLayout& topic, std::int64_t Load::* counter) {
    for (const Replicas& replicas : topic.partitions) {
      for (const NodeId node : replicas) {
        if (Load* load = find(node)) ++(load->*counter);
        if (role_ == Role::kLeader) break;
      }
    }
  }

  // The remainder goes to the fullest, which then have less to give away.
  void share_out() {
    std::vector<Load*> fullest_first;
    std::int64_t left = 0;
    for (Load& load : loads_) {
      fullest_first.push_back(&load);
      left += load.total;
    }
    std::ranges::stable_sort(fullest_first, std::greater(), &Load::total);
    for (std::int64_t nodes = std::ssize(loads_); Load * load : fullest_first) {
      load->share = (left + nodes - 1) / nodes;
      left -= load->share;
      --nodes;
    }
  }

  Role role_;
  std::vector<Load> loads_;
};

using Load = Loads::Load;

bool is_over(const Load& load) { return load.total > load.share; }
bool is_under(const Load& load) { return load.total < load.share; }

// By how much a giver must have more of a topic than the taker. The first two leave the topic more even, and
// no less so.
constexpr std::int64_t kTopicGaps[] = {2, 1, std::numeric_limits<std::int64_t>::min()};

// Hands one role in one partition from a node over its share to one under it. False if there is no such pair.
bool hand_over(Replicas& replicas, Loads& loads, Role role, std::int64_t topic_gap, const Racks& racks) {
  const Load* giver =
      role == Role::kLeader ? loads.find(replicas.front()) : loads.heaviest(replicas, is_over);
  if (giver == nullptr || !is_over(*giver)) return false;
  const Load* taker = loads.lightest([&](const Load& load) {
    return is_under(load) && load.total + 1 < giver->total &&
           has_node(replicas, load.node) == (role == Role::kLeader) &&
           (role == Role::kLeader || !racks.is_worsened_by(replicas, giver->node, load.node));
  });
  if (taker == nullptr || giver->in_topic - taker->in_topic < topic_gap) return false;
  role == Role::kLeader ? prefer(replicas, taker->node)
                        : void(std::ranges::replace(replicas, giver->node, taker->node));
  loads.add(giver->node, -1);
  loads.add(taker->node, 1);
  return true;
}

// For replicas in one zone this always reaches every share: a node with more has a partition that one with
// fewer lacks.
void even_out(Layout& layout, const std::vector<NodeId>& open, Role role, const Racks& racks = {}) {
  Loads loads(layout, open, role);
  for (const std::int64_t topic_gap : kTopicGaps) {
    for (TopicLayout& topic : layout) {
      if (std::ranges::none_of(loads.all(), is_over)) return;
      loads.turn_to(topic);
      for (Replicas& replicas : topic.partitions) {
        while (hand_over(replicas, loads, role, topic_gap, racks)) {
        }
      }
    }
  }
}

// A busy leader may share no partition with an idle one. It can still pass one to a third node, which passes
// on another. Once no such chain is left, the leaders are as even as they can be.
class LeaderChains {
 public:
  LeaderChains(Layout& layout, const std::vector<NodeId>& open) {
    for (const NodeId node : open) leaders_[node];
    for (TopicLayout& topic : layout) {
      for (Replicas& replicas : topic.partitions) {
        if (leaders_.contains(replicas.front())) enter(replicas);
      }
    }
  }

  void even_out() {
    for (bool changed = true; changed;) {
      changed = false;
      for (const auto& [node, leader] : leaders_) changed = relieve(node) || changed;
    }
  }

 private:
  struct Leader {
    std::int64_t count = 0;
    // Its partitions, by each other node that could lead them. Those that it has lost are dropped when met.
    std::map<NodeId, std::vector<Replicas*>> offers;
  };

  void enter(Replicas& replicas) {
    Leader& leader = leaders_.at(replicas.front());
    ++leader.count;
    for (const NodeId node : replicas) {
      if (node != replicas.front() && leaders_.contains(node)) leader.offers[node].push_back(&replicas);
    }
  }

  Replicas* find_offer(NodeId from, NodeId to) {
    std::vector<Replicas*>& offers = leaders_.at(from).offers.at(to);
    while (!offers.empty() && offers.back()->front() != from) offers.pop_back();
    return offers.empty() ? nullptr : offers.back();
  }

  bool is_much_busier(NodeId one, NodeId other) const {
    return leaders_.at(one).count > leaders_.at(other).count + 1;
  }

  // The shortest chain from a much idler node back to `busy`; empty if there is none.
  std::vector<NodeId> find_chain(NodeId busy) {
    std::map<NodeId, NodeId> reached_from{{busy, busy}};
    for (std::deque<NodeId> queue{busy}; !queue.empty(); queue.pop_front()) {
      const NodeId from = queue.front();
      if (is_much_busier(busy, from)) {
        std::vector<NodeId> chain{from};
        while (chain.back() != busy) chain.push_back(reached_from.at(chain.back()));
        return chain;
      }
      for (const auto& [to, offers] : leaders_.at(from).offers) {
        if (find_offer(from, to) != nullptr && reached_from.emplace(to, from).second) queue.push_back(to);
      }
    }
    return {};
  }

  // False, with nothing changed, if a link has no partition left.
  bool pass_along(const std::vector<NodeId>& chain) {
    std::vector<Replicas*> passed;
    for (std::size_t link = 1; link < chain.size(); ++link) {
      if (passed.emplace_back(find_offer(chain[link], chain[link - 1])) == nullptr) return false;
    }
    for (std::size_t link = 0; link < passed.size(); ++link) {
      --leaders_.at(passed[link]->front()).count;
      prefer(*passed[link], chain[link]);
      enter(*passed[link]);
    }
    return true;
  }

  bool relieve(NodeId busy) {
    const std::vector<NodeId> chain = find_chain(busy);
    if (chain.empty()) return false;
    while (is_much_busier(busy, chain.front()) && pass_along(chain)) {
    }
    return true;
  }

  std::map<NodeId, Leader> leaders_;
};

// In place of the replica on `leaver`, if there is one. Null if every open node has the partition.
const Load* best_newcomer(const Replicas& replicas, const Loads& loads, const Racks& racks,
                          NodeId leaver = kNoNode) {
  const Load* best = nullptr;
  for (std::ptrdiff_t most = 0; best == nullptr && most <= std::ssize(replicas); ++most) {
    best = loads.lightest([&](const Load& load) {
      return !has_node(replicas, load.node) && racks.crowding(replicas, load.node, leaver) <= most;
    });
  }
  return best;
}

// The heaviest of the open ones in the most crowded zone. Of equals it is the last, so that the preferred
// leader stays. Null if none is open.
const Load* best_leaver(const Replicas& replicas, Loads& loads, const Racks& racks) {
  const Load* best = nullptr;
  for (std::ptrdiff_t least = std::ssize(replicas); best == nullptr && least >= 0; --least)
    best = loads.heaviest(replicas,
                          [&](const Load& load) { return racks.crowding(replicas, load.node) >= least; });
  return best;
}

void remove_one(Replicas& replicas, Loads& loads, const Racks& racks) {
  const auto closed =
      std::ranges::find_if(replicas, [&](NodeId node) { return loads.find(node) == nullptr; });
  const NodeId leaver = closed != replicas.end() ? *closed : best_leaver(replicas, loads, racks)->node;
  std::erase(replicas, leaver);
  loads.add(leaver, -1);
}

void spread_over_zones(Layout& layout, const std::vector<NodeId>& open, const Racks& racks) {
  Loads loads(layout, open, Role::kReplica);
  for (TopicLayout& topic : layout) {
    loads.turn_to(topic);
    for (Replicas& replicas : topic.partitions) {
      while (const Load* giver = best_leaver(replicas, loads, racks)) {
        const Load* taker = best_newcomer(replicas, loads, racks, giver->node);
        if (taker == nullptr || !racks.is_improved_by(replicas, giver->node, taker->node)) break;
        std::ranges::replace(replicas, giver->node, taker->node);
        loads.add(giver->node, -1);
        loads.add(taker->node, 1);
      }
    }
  }
}

// Zones of different sizes keep the cluster from being even, but the nodes of each zone can be.
void even_out_each_zone(Layout& layout, const std::vector<NodeId>& open, const Racks& racks) {
  std::map<std::string_view, std::vector<NodeId>> zones;
  for (const NodeId node : open) zones[racks.of(node)].push_back(node);
  for (const auto& [zone, nodes] : zones) even_out(layout, nodes, Role::kReplica);
}

}  // namespace

Status drain(Layout& layout, NodeId node, std::vector<NodeId> open, const Racks& racks) {
  std::erase(open, node);
  Loads loads(layout, open, Role::kReplica);
  Loads leaders(layout, open, Role::kLeader);
  for (TopicLayout& topic : layout) {
    loads.turn_to(topic);
    leaders.turn_to(topic);
    for (std::size_t index = 0; index < topic.partitions.size(); ++index) {
      Replicas& replicas = topic.partitions[index];
      if (!has_node(replicas, node)) continue;
      const Load* taker = best_newcomer(replicas, loads, racks, node);
      if (taker == nullptr) {
        return fail(
            ErrorCode::kInvalidReplicationFactor,
            "cannot drain node {}: partition {} of topic {} has nowhere to go, since no other node is "
            "serving, undrained and without a copy; add a node first",
            node, index, quote(topic.name));
      }
      const bool led = replicas.front() == node;
      std::ranges::replace(replicas, node, taker->node);
      loads.add(taker->node, 1);
      if (!led) continue;
      prefer(replicas,
             leaders.lightest([&](const Load& load) { return has_node(replicas, load.node); })->node);
      leaders.add(replicas.front(), 1);
    }
  }
  return {};
}

Status resize(Layout& layout, const std::vector<std::size_t>& topics, std::int32_t count,
              const std::vector<NodeId>& open, const Racks& racks) {
  if (count < 1) {
    return fail(ErrorCode::kInvalidReplicationFactor, "a partition needs at least 1 replica, not {}", count);
  }
  Loads loads(layout, open, Role::kReplica);
  for (const std::size_t index : topics) {
    TopicLayout& topic = layout[index];
    loads.turn_to(topic);
    for (Replicas& replicas : topic.partitions) {
      while (std::ssize(replicas) > count) remove_one(replicas, loads, racks);
      while (std::ssize(replicas) < count) {
        const Load* taker = best_newcomer(replicas, loads, racks);
        if (taker == nullptr) {
          return fail(
              ErrorCode::kInvalidReplicationFactor,
              "cannot keep {} replicas of topic {}: the nodes that are serving and undrained number {}",
              count, quote(topic.name), open.size());
        }
        replicas.push_back(taker->node);
        loads.add(taker->node, 1);
      }
    }
  }
  return {};
}

void balance(Layout& layout, const std::vector<NodeId>& open, const Racks& racks) {
  const bool has_zones = !racks.by_node.empty();
  if (has_zones) spread_over_zones(layout, open, racks);
  even_out(layout, open, Role::kReplica, racks);
  if (has_zones) even_out_each_zone(layout, open, racks);
  even_out(layout, open, Role::kLeader);
  LeaderChains(layout, open).even_out();
}

}  // namespace baton::broker::moves
