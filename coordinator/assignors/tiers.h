#pragma once

#include <cstdint>
#include <vector>

#include "coordinator/assignors/problem.h"

namespace baton::assignors {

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

// Every subscribed topic with partitions is in one tier. Every tier has members and partitions.
std::vector<Tier> split_into_tiers(const Problem& problem, const Audience& audience);

}  // namespace baton::assignors
