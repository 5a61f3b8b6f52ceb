#include "coordinator/assignors/tiers.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "coordinator/assignors/flow_network.h"

namespace baton::assignors {
namespace {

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

}  // namespace

std::vector<Tier> split_into_tiers(const Problem& problem, const Audience& audience) {
  return TierSplitter(problem, audience).run();
}

}  // namespace baton::assignors
