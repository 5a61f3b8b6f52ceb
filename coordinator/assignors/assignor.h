#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coordinator/assignors/problem.h"
#include "proto/consumer_protocol.h"

// Assignors as a classic group uses them: from the members' subscriptions to their assignments.
namespace baton::assignors {

struct Assignor {
  // As members offer it when they join.
  std::string_view name;
  Owners (*assign)(const Problem&);
  // Whether members keep consuming during a rebalance, so that a partition must be revoked before it moves.
  bool cooperative = false;
};

// Only a coordinator can measure what this one needs.
inline constexpr std::string_view kLoadAssignor = "load";

// Null for an unknown name. The result lives as long as the program.
const Assignor* find_assignor(std::string_view name);

// "range", "roundrobin", "sticky", sticky's cooperative forms "cooperative-sticky" and "uniform", and "load".
std::vector<std::string_view> assignor_names();

struct Member {
  std::string id;
  // Of a static member.
  std::optional<std::string> instance_id{};
  ConsumerSubscription subscription{};
};

// By topic name. A subscribed topic that is not listed does not exist.
using PartitionCounts = std::map<std::string, std::int32_t, std::less<>>;

// The leader's job: an assignment for each of `members`, in their order, which does not affect the result.
//
// A member claims the partitions that its subscription owns or, failing that, those in its sticky user data.
// Of several claims to one partition the highest generation wins. Ties are discarded, as are claims to what
// does not exist or is not subscribed, and user data that cannot be read.
//
// A cooperative assignor gives nobody a partition that another member still owns. That member finds it
// missing from its assignment, revokes it and rejoins, and the next round places it.
std::vector<ConsumerAssignment> assign_group(const Assignor& assignor, std::span<const Member> members,
                                             const PartitionCounts& topics);

// The user data that a member offering `assignor` puts in its subscription, as Kafka's Java client does.
std::optional<std::string> subscription_user_data(const Assignor& assignor,
                                                  const StickyUserData& last_assignment);

}  // namespace baton::assignors
