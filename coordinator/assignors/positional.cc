// The assignors that go by the members' order alone, and ignore previous owners.

#include <algorithm>
#include <span>

#include "coordinator/assignors/problem.h"

namespace baton::assignors {
namespace {

using Subscribers = std::span<const MemberIndex>;

// Calls `assign_topic(subscribers in order, the topic's part of the result)` for each subscribed topic.
template <typename AssignTopic>
Owners assign_by_topic(const Problem& problem, AssignTopic assign_topic) {
  const std::vector<std::size_t> starts = topic_starts(problem);
  const Audience audience(problem);
  Owners owners(starts.back(), kNobody);
  std::vector<MemberIndex> subscribers;
  for (TopicIndex topic = 0; topic < problem.partition_counts.size(); ++topic) {
    const std::vector<SubscriptionIndex>& subscriptions = audience.subscriptions_of_topic[topic];
    if (topic == 0 || subscriptions != audience.subscriptions_of_topic[topic - 1]) {
      subscribers.clear();
      for (const SubscriptionIndex subscription : subscriptions) {
        const std::vector<MemberIndex>& members = audience.members_of_subscription[subscription];
        subscribers.insert(subscribers.end(), members.begin(), members.end());
      }
      std::ranges::sort(subscribers);
    }
    if (subscribers.empty()) continue;
    assign_topic(subscribers, std::span(owners).subspan(starts[topic], problem.partition_counts[topic]));
  }
  return owners;
}

}  // namespace

Owners assign_range(const Problem& problem) {
  return assign_by_topic(problem, [](Subscribers subscribers, std::span<MemberIndex> owners) {
    const std::size_t short_run = owners.size() / subscribers.size();
    const std::size_t long_runs = owners.size() % subscribers.size();
    for (std::size_t place = 0; !owners.empty(); ++place) {
      const std::size_t run = short_run + (place < long_runs ? 1 : 0);
      std::ranges::fill(owners.first(run), subscribers[place]);
      owners = owners.subspan(run);
    }
  });
}

Owners assign_round_robin(const Problem& problem) {
  MemberIndex next_in_turn = 0;
  return assign_by_topic(problem, [&next_in_turn](Subscribers subscribers, std::span<MemberIndex> owners) {
    auto subscriber = std::ranges::lower_bound(subscribers, next_in_turn);
    for (MemberIndex& owner : owners) {
      if (subscriber == subscribers.end()) subscriber = subscribers.begin();
      owner = *subscriber++;
      next_in_turn = owner + 1;
    }
  });
}

}  // namespace baton::assignors
