#include "coordinator/assignors/problem.h"

#include <algorithm>
#include <random>

#include "tests/support/catch.h"

namespace baton::assignors {
namespace {

// One topic, to which all subscribe.
Problem weighed(std::size_t members, Owners owners, std::vector<double> weights) {
  return {.partition_counts = {static_cast<std::uint32_t>(owners.size())},
          .subscriptions = {{0}},
          .member_subscriptions = std::vector<SubscriptionIndex>(members),
          .previous_owners = std::move(owners),
          .weights = std::move(weights)};
}

Congestion congested(std::vector<bool> partitions) {
  return {partitions, std::vector<bool>(partitions.size())};
}

TEST_CASE("Load keeps owners and gives a leaver's heaviest partition to the lightest member") {
  CHECK(assign_load(weighed(2, {0, 1, 1, kNobody, kNobody}, {50, 1, 1, 1, 40})) == Owners{0, 1, 1, 1, 1});
}

TEST_CASE("Load gives a newcomer weight rather than a count and is sticky before it has weights") {
  CHECK(std::ranges::count(assign_load(weighed(2, {0, 0, 0, 0}, {30, 10, 10, 10})), 1) == 1);
  const Problem unweighed = weighed(3, {0, 0, 0, 1, 1, 1}, {});
  CHECK(assign_load(unweighed) == assign_sticky(unweighed));
}

TEST_CASE("Congestion moves nothing that would not clearly help") {
  const Problem uneven = weighed(2, {0, 0, 1}, {100, 100, 1});
  CHECK(relieve_congestion(uneven, congested({true, true, false})) == Owners{0, 1, 1});
  SECTION("nothing is congested") {
    CHECK(relieve_congestion(uneven, congested({false, false, false})) == uneven.previous_owners);
  }
  SECTION("nobody has room") {
    CHECK(relieve_congestion(uneven, congested({true, true, true})) == uneven.previous_owners);
  }
  SECTION("the partitions are cooling down") {
    CHECK(relieve_congestion(uneven, {{true, true, false}, {true, true, false}}) == uneven.previous_owners);
  }
  SECTION("the gain is below the threshold") {
    const Problem close = weighed(2, {0, 0, 1}, {100, 100, 80});
    CHECK(relieve_congestion(close, congested({true, true, false})) == close.previous_owners);
  }
  SECTION("the member with room does not subscribe") {
    Problem apart = uneven;
    apart.partition_counts = {2, 1};
    apart.subscriptions = {{0}, {1}};
    apart.member_subscriptions = {0, 1};
    CHECK(relieve_congestion(apart, congested({true, true, false})) == apart.previous_owners);
  }
}

TEST_CASE("Under steady traffic with noise partitions do not flap however long members are congested") {
  const unsigned seed = GENERATE(range(0U, 100U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const std::size_t members = 2 + (random() % 6);
  std::vector<double> rates(members + (random() % 30));
  Owners owners(rates.size());
  for (double& rate : rates)
    rate = static_cast<double>(random() % 4 == 0 ? 500 + (random() % 500) : random() % 50);
  for (MemberIndex& owner : owners) owner = random() % members;

  // Each member in turn is the congested one.
  std::size_t moves = 0;
  for (std::size_t round = 0; round < 300; ++round) {
    Problem problem = weighed(members, owners, rates);
    for (double& weight : problem.weights) weight *= 0.95 + (static_cast<double>(random() % 100) / 1000);
    std::vector<bool> is_congested;
    for (const MemberIndex owner : owners) is_congested.push_back(owner == round % members);
    owners = relieve_congestion(problem, congested(is_congested));
    for (std::size_t slot = 0; slot < owners.size(); ++slot)
      moves += owners[slot] != problem.previous_owners[slot];
  }
  CHECK(moves <= 2 * owners.size());
}

}  // namespace
}  // namespace baton::assignors
