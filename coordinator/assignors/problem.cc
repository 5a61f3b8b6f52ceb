#include "coordinator/assignors/problem.h"

namespace baton::assignors {

std::vector<std::size_t> topic_starts(const Problem& problem) {
  std::vector<std::size_t> starts{0};
  for (const std::uint32_t count : problem.partition_counts) starts.push_back(starts.back() + count);
  return starts;
}

Audience::Audience(const Problem& problem)
    : members_of_subscription(problem.subscriptions.size()),
      subscriptions_of_topic(problem.partition_counts.size()) {
  for (MemberIndex member = 0; member < problem.member_subscriptions.size(); ++member) {
    members_of_subscription[problem.member_subscriptions[member]].push_back(member);
  }
  for (SubscriptionIndex subscription = 0; subscription < problem.subscriptions.size(); ++subscription) {
    if (members_of_subscription[subscription].empty()) continue;
    for (const TopicIndex topic : problem.subscriptions[subscription]) {
      subscriptions_of_topic[topic].push_back(subscription);
    }
  }
}

}  // namespace baton::assignors
