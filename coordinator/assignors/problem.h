#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

// The assignors themselves: pure functions over numbers. assignor.h offers them by name, over names.
namespace baton::assignors {

using MemberIndex = std::uint32_t;
using TopicIndex = std::uint32_t;
using SubscriptionIndex = std::uint32_t;

inline constexpr MemberIndex kNobody = std::numeric_limits<MemberIndex>::max();

// A member or kNobody for every partition: first those of topic 0 in order, then those of topic 1, and so on.
using Owners = std::vector<MemberIndex>;
// A partition's place in Owners.
using Slot = std::size_t;

// To get Kafka's results, number topics by name, and members by instance id and then by member id.
struct Problem {
  // By topic.
  std::vector<std::uint32_t> partition_counts{};
  // Each holds topics without repeats. Members with equal subscriptions should share one: it is much faster.
  std::vector<std::vector<TopicIndex>> subscriptions{};
  // By member.
  std::vector<SubscriptionIndex> member_subscriptions{};
  // Who had each partition last. May be empty. An owner that no longer subscribes is ignored.
  Owners previous_owners{};
  // How much work each partition is, in the order of Owners and in any unit. May be empty.
  std::vector<double> weights{};
};

// Each of these gives every partition to a subscriber of its topic, if there is one.

// Cuts each topic into consecutive runs, one for each subscriber; the first runs are one longer.
Owners assign_range(const Problem& problem);

// Deals all partitions around the members, skipping those that do not subscribe.
Owners assign_round_robin(const Problem& problem);

// The most even assignment that the subscriptions allow (the least sum of squared counts), and among those
// one that takes the fewest partitions from their previous owners.
Owners assign_sticky(const Problem& problem);

// Keeps the previous owners, and gives each other partition to the subscriber that carries the least weight.
// If a member had none, it also evens the weights out, to within kLoadThreshold; or as assign_sticky() does,
// if nothing has been weighed.
Owners assign_load(const Problem& problem);

// A partition moves only if its owner carries this many times what the other member would carry with it.
// Without that margin, noise in the weights would send it back and forth.
inline constexpr double kLoadThreshold = 1.2;

// Both in the order of Owners.
struct Congestion {
  std::vector<bool> is_congested;
  std::vector<bool> is_cooling_down;
};

// What the `load` assignor does while the members stay the same: moves congested partitions that are not
// cooling down to members that have no congested one, the heaviest first. All others stay where they were.
Owners relieve_congestion(const Problem& problem, const Congestion& congestion);

// Where each topic starts in Owners, and lastly the number of partitions.
std::vector<std::size_t> topic_starts(const Problem& problem);

// A Problem's subscriptions, looked up from the other side. All lists ascend.
struct Audience {
  explicit Audience(const Problem& problem);

  std::vector<std::vector<MemberIndex>> members_of_subscription;
  // Leaves out subscriptions that no member has.
  std::vector<std::vector<SubscriptionIndex>> subscriptions_of_topic;
};

}  // namespace baton::assignors
