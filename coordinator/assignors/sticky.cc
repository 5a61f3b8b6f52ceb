// Balance comes first: the tiers fix how many partitions each member may get. Then each tier keeps as many
// previous owners as those shares allow, by counting if its members subscribe alike and else by a flow.

#include <algorithm>
#include <deque>
#include <limits>
#include <span>
#include <utility>

#include "coordinator/assignors/flow_network.h"
#include "coordinator/assignors/problem.h"

namespace baton::assignors {
namespace {

constexpr TopicIndex kNoTopic = std::numeric_limits<TopicIndex>::max();

// Members that can be evenly loaded, and the topics that they must share for it.
//
// Unequal subscriptions can force some members to carry more than others. An assignment is as even as
// possible exactly if each tier's partitions go to that tier's members, with counts that differ by at most
// one. (Frank and Murota call the tiers the canonical partition, in "Decreasing minimization on M-convex
// sets".)
struct Tier {
  struct Topic {
    TopicIndex index = 0;
    // Those of the tier that include the topic.
    std::vector<SubscriptionIndex> subscriptions;
  };

  std::vector<Topic> topics;
  std::vector<SubscriptionIndex> subscriptions;
  std::uint32_t partition_count = 0;
  std::uint32_t member_count = 0;

  // Every member gets this many partitions...
  std::uint32_t base_share() const { return partition_count / member_count; }
  // ...and this many members get one more.
  std::uint32_t extra_shares() const { return partition_count % member_count; }
};

// One or more tiers. The fullest member of each has from `lowest_peak` to `highest_peak` partitions.
struct Candidate {
  Tier tier;
  std::uint32_t lowest_peak = 1;
  std::uint32_t highest_peak = std::numeric_limits<std::uint32_t>::max();
};

class TierSplitter {
 public:
  TierSplitter(const Problem& problem, const Audience& audience)
      : problem_(problem), audience_(audience), subscription_nodes_(problem.subscriptions.size()) {}

  // Every subscribed topic with partitions is in one tier. Every tier has members and partitions.
  std::vector<Tier> run() {
    std::vector<Tier> tiers;
    pending_.push_back({whole_group()});
    while (!pending_.empty()) {
      Candidate candidate = std::move(pending_.back());
      pending_.pop_back();
      if (candidate.tier.partition_count == 0) continue;
      if (candidate.lowest_peak == candidate.highest_peak || candidate.tier.subscriptions.size() == 1) {
        tiers.push_back(std::move(candidate.tier));
      } else {
        split(std::move(candidate));
      }
    }
    return tiers;
  }

 private:
  std::uint32_t member_count(SubscriptionIndex subscription) const {
    return static_cast<std::uint32_t>(audience_.members_of_subscription[subscription].size());
  }

  void add_subscription(Tier& tier, SubscriptionIndex subscription) const {
    tier.subscriptions.push_back(subscription);
    tier.member_count += member_count(subscription);
  }

  void add_topic(Tier& tier, Tier::Topic topic) const {
    tier.partition_count += problem_.partition_counts[topic.index];
    tier.topics.push_back(std::move(topic));
  }

  Tier whole_group() const {
    Tier all;
    for (SubscriptionIndex subscription = 0; subscription < problem_.subscriptions.size(); ++subscription) {
      if (member_count(subscription) > 0) add_subscription(all, subscription);
    }
    for (TopicIndex topic = 0; topic < problem_.partition_counts.size(); ++topic) {
      const std::vector<SubscriptionIndex>& subscriptions = audience_.subscriptions_of_topic[topic];
      if (problem_.partition_counts[topic] > 0 && !subscriptions.empty())
        add_topic(all, {topic, subscriptions});
    }
    return all;
  }

  // Pours the partitions into members that take at most `limit` each. Returns the topics' nodes.
  std::vector<FlowNetwork::Node> pour(const Tier& tier, std::uint32_t limit, FlowNetwork& network) {
    for (const SubscriptionIndex subscription : tier.subscriptions) {
      subscription_nodes_[subscription] = network.add_node();
      const std::uint64_t capacity = std::uint64_t{limit} * member_count(subscription);
      network.add_arc(subscription_nodes_[subscription], FlowNetwork::kSink,
                      static_cast<std::uint32_t>(std::min<std::uint64_t>(capacity, FlowNetwork::kUnlimited)));
    }
    std::vector<FlowNetwork::Node> topic_nodes;
    for (const Tier::Topic& topic : tier.topics) {
      topic_nodes.push_back(network.add_node());
      network.add_arc(FlowNetwork::kSource, topic_nodes.back(), problem_.partition_counts[topic.index]);
      for (const SubscriptionIndex subscription : topic.subscriptions) {
        network.add_arc(topic_nodes.back(), subscription_nodes_[subscription], FlowNetwork::kUnlimited);
      }
    }
    network.solve();
    return topic_nodes;
  }

  // Separates the tiers that must exceed a limit near the average from the rest. Either side may be empty,
  // but both have a narrower range of peaks, so splitting ends.
  void split(Candidate candidate) {
    Tier& tier = candidate.tier;
    const std::uint32_t average = (tier.partition_count + tier.member_count - 1) / tier.member_count;
    const std::uint32_t limit = std::clamp(average, candidate.lowest_peak, candidate.highest_peak - 1);
    FlowNetwork network;
    const std::vector<FlowNetwork::Node> topic_nodes = pour(tier, limit, network);
    const auto is_heavy = [&](SubscriptionIndex subscription) {
      return network.is_before_bottleneck(subscription_nodes_[subscription]);
    };

    Candidate light{{}, candidate.lowest_peak, limit};
    Candidate heavy{{}, limit + 1, candidate.highest_peak};
    for (const SubscriptionIndex subscription : tier.subscriptions) {
      add_subscription(is_heavy(subscription) ? heavy.tier : light.tier, subscription);
    }
    for (std::size_t place = 0; place < tier.topics.size(); ++place) {
      Tier::Topic& topic = tier.topics[place];
      const bool overflows = network.is_before_bottleneck(topic_nodes[place]);
      if (!overflows) std::erase_if(topic.subscriptions, is_heavy);
      add_topic(overflows ? heavy.tier : light.tier, std::move(topic));
    }
    pending_.push_back(std::move(light));
    pending_.push_back(std::move(heavy));
  }

  const Problem& problem_;
  const Audience& audience_;
  std::vector<Candidate> pending_;
  // By subscription: its node in the latest network.
  std::vector<FlowNetwork::Node> subscription_nodes_;
};

class StickyAssignment {
 public:
  explicit StickyAssignment(const Problem& problem)
      : problem_(problem),
        audience_(problem),
        starts_(topic_starts(problem)),
        owners_(starts_.back(), kNobody),
        members_(problem.member_subscriptions.size()),
        pools_(problem.subscriptions.size()) {}

  Owners run() && {
    for (const Tier& tier : TierSplitter(problem_, audience_).run()) {
      restore_previous_owners(tier);
      if (tier.subscriptions.size() == 1) {
        settle_by_counting(tier);
      } else {
        settle_by_flow(tier);
      }
      for (const SubscriptionIndex subscription : tier.subscriptions) deal_pool(subscription);
    }
    return std::move(owners_);
  }

 private:
  struct MemberState {
    // How many of its previous partitions it could keep, and how many it must release.
    std::uint32_t held = 0;
    std::uint32_t surplus = 0;
    // Gains `surplus` for each held partition, and releases one for each `held` gained.
    std::uint32_t release_credit = 0;
    // How many partitions it takes from its subscription's pool.
    std::uint32_t wanted = 0;

    FlowNetwork::Node node = 0;
    FlowNetwork::Arc from_pool = 0;
    // What it keeps of one topic, the one being visited.
    TopicIndex keeping_topic = kNoTopic;
    FlowNetwork::Arc keeping_arc = 0;
    std::uint32_t left_to_keep = 0;
  };

  // The partitions that change hands within one subscription.
  struct Pool {
    std::vector<Slot> slots;
    // The latest topic visited that may feed it.
    TopicIndex open_to_topic = kNoTopic;
    FlowNetwork::Node node = 0;
  };

  std::span<const MemberIndex> members_of(SubscriptionIndex subscription) const {
    return audience_.members_of_subscription[subscription];
  }

  // Calls `visit(slot)`.
  template <typename Visit>
  void for_each_slot(const Tier::Topic& topic, Visit visit) const {
    for (Slot slot = starts_[topic.index]; slot < starts_[topic.index + 1]; ++slot) visit(slot);
  }

  // Only a subscriber in the topic's own tier can keep a partition.
  void restore_previous_owners(const Tier& tier) {
    if (problem_.previous_owners.empty()) return;
    for (const Tier::Topic& topic : tier.topics) {
      for (const SubscriptionIndex subscription : topic.subscriptions) {
        pools_[subscription].open_to_topic = topic.index;
      }
      for_each_slot(topic, [&](Slot slot) {
        const MemberIndex owner = problem_.previous_owners[slot];
        if (owner == kNobody || pools_[problem_.member_subscriptions[owner]].open_to_topic != topic.index)
          return;
        owners_[slot] = owner;
        ++members_[owner].held;
      });
    }
  }

  void settle_by_counting(const Tier& tier) {
    const SubscriptionIndex subscription = tier.subscriptions.front();
    choose_shares(tier, members_of(subscription));
    for (const Tier::Topic& topic : tier.topics) {
      for_each_slot(topic, [&](Slot slot) {
        if (owners_[slot] == kNobody || releases_next(members_[owners_[slot]])) {
          pools_[subscription].slots.push_back(slot);
        }
      });
    }
  }

  // The larger shares go first to members that can fill them with what they hold.
  void choose_shares(const Tier& tier, std::span<const MemberIndex> members) {
    const std::uint32_t base = tier.base_share();
    std::vector<MemberIndex> ranked(members.begin(), members.end());
    std::ranges::stable_partition(ranked, [&](MemberIndex member) { return members_[member].held > base; });
    for (std::uint32_t rank = 0; rank < ranked.size(); ++rank) {
      MemberState& member = members_[ranked[rank]];
      const std::uint32_t share = base + (rank < tier.extra_shares() ? 1 : 0);
      const std::uint32_t kept = std::min(share, member.held);
      member.surplus = member.held - kept;
      member.wanted = share - kept;
      // Staggered, so that members with like holdings release different topics.
      member.release_credit = member.surplus == 0 ? 0 : rank % member.held;
    }
  }

  // Spreads a member's releases evenly over what it holds, so that each topic stays shared.
  static bool releases_next(MemberState& member) {
    member.release_credit += member.surplus;
    if (member.release_credit < member.held) return false;
    member.release_credit -= member.held;
    return true;
  }

  // A partition flows to its previous owner for nothing, or through a pool to any subscriber at a cost of
  // one.
  void settle_by_flow(const Tier& tier) {
    FlowNetwork network;
    add_members(tier, network);
    std::vector<TopicArcs> arcs;
    arcs.reserve(tier.topics.size());
    for (const Tier::Topic& topic : tier.topics) arcs.push_back(add_topic(topic, network));
    network.solve();

    for (std::size_t place = 0; place < tier.topics.size(); ++place) {
      release_to_pools(tier.topics[place], arcs[place], network);
    }
    for (const SubscriptionIndex subscription : tier.subscriptions) {
      for (const MemberIndex member : members_of(subscription)) {
        members_[member].wanted = network.flow(members_[member].from_pool);
      }
    }
  }

  // The arcs into the sink add up to the tier's partitions, so a maximum flow fills every share.
  void add_members(const Tier& tier, FlowNetwork& network) {
    const FlowNetwork::Node extra_shares = network.add_node();
    network.add_arc(extra_shares, FlowNetwork::kSink, tier.extra_shares());
    for (const SubscriptionIndex subscription : tier.subscriptions) {
      pools_[subscription].node = network.add_node();
      for (const MemberIndex index : members_of(subscription)) {
        MemberState& member = members_[index];
        member.node = network.add_node();
        network.add_arc(member.node, FlowNetwork::kSink, tier.base_share());
        network.add_arc(member.node, extra_shares, 1);
        member.from_pool = network.add_arc(pools_[subscription].node, member.node, FlowNetwork::kUnlimited);
      }
    }
  }

  struct TopicArcs {
    std::vector<std::pair<MemberIndex, FlowNetwork::Arc>> to_owners;
    // In the order of the topic's subscriptions.
    std::vector<FlowNetwork::Arc> to_pools;
  };

  TopicArcs add_topic(const Tier::Topic& topic, FlowNetwork& network) {
    TopicArcs arcs;
    const FlowNetwork::Node node = network.add_node();
    network.add_arc(FlowNetwork::kSource, node, problem_.partition_counts[topic.index]);
    for_each_slot(topic, [&](Slot slot) {
      if (owners_[slot] == kNobody) return;
      MemberState& owner = members_[owners_[slot]];
      if (owner.keeping_topic != topic.index) {
        owner.keeping_topic = topic.index;
        owner.keeping_arc = network.add_arc(node, owner.node, 0);
        arcs.to_owners.emplace_back(owners_[slot], owner.keeping_arc);
      }
      network.widen(owner.keeping_arc, 1);
    });
    for (const SubscriptionIndex subscription : topic.subscriptions) {
      arcs.to_pools.push_back(network.add_arc(node, pools_[subscription].node, FlowNetwork::kUnlimited, 1));
    }
    return arcs;
  }

  void release_to_pools(const Tier::Topic& topic, const TopicArcs& arcs, const FlowNetwork& network) {
    for (const auto& [owner, arc] : arcs.to_owners) members_[owner].left_to_keep = network.flow(arc);
    std::vector<Slot> released;
    for_each_slot(topic, [&](Slot slot) {
      if (owners_[slot] != kNobody && members_[owners_[slot]].left_to_keep > 0) {
        --members_[owners_[slot]].left_to_keep;
      } else {
        released.push_back(slot);
      }
    });
    auto next = released.begin();
    for (std::size_t place = 0; place < arcs.to_pools.size(); ++place) {
      std::vector<Slot>& pool = pools_[topic.subscriptions[place]].slots;
      const auto end = next + network.flow(arcs.to_pools[place]);
      pool.insert(pool.end(), next, end);
      next = end;
    }
  }

  // In turns, so that each topic is shared by many members.
  void deal_pool(SubscriptionIndex subscription) {
    std::deque<MemberIndex> waiting;
    for (const MemberIndex member : members_of(subscription)) {
      if (members_[member].wanted > 0) waiting.push_back(member);
    }
    for (const Slot slot : pools_[subscription].slots) {
      const MemberIndex member = waiting.front();
      waiting.pop_front();
      owners_[slot] = member;
      if (--members_[member].wanted > 0) waiting.push_back(member);
    }
  }

  const Problem& problem_;
  const Audience audience_;
  const std::vector<Slot> starts_;
  Owners owners_;
  std::vector<MemberState> members_;
  // By subscription.
  std::vector<Pool> pools_;
};

}  // namespace

Owners assign_sticky(const Problem& problem) { return StickyAssignment(problem).run(); }

}  // namespace baton::assignors
