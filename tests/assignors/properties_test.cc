#include <rapidcheck.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <sstream>
#include <utility>
#include <vector>

#include "coordinator/assignors/assignor.h"
#include "tests/support/catch.h"

namespace baton::assignors {
namespace {

// Fails with the shrunk counterexample.
void check_property(int runs, void (*property)()) {
  rc::detail::TestParams params;
  params.seed = 1;
  params.maxSuccess = runs;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata{}, params);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  INFO(report.str());
  CHECK(result.is<rc::detail::SuccessResult>());
}

// From 0 to `most`.
std::uint32_t draw(std::size_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, static_cast<std::uint32_t>(most) + 1));
}

struct Limits {
  std::uint32_t topics;
  std::uint32_t partitions_per_topic;
  std::uint32_t members;
};

// Previous owners are arbitrary, so some no longer subscribe.
Problem draw_problem(Limits most) {
  Problem problem;
  problem.partition_counts.resize(1 + draw(most.topics - 1));
  for (std::uint32_t& count : problem.partition_counts) count = draw(most.partitions_per_topic);
  const std::uint32_t members = 1 + draw(most.members - 1);
  problem.subscriptions.resize(1 + draw(members));
  const std::uint32_t density = 1 + draw(2);
  for (std::vector<TopicIndex>& subscription : problem.subscriptions) {
    for (TopicIndex topic = 0; topic < problem.partition_counts.size(); ++topic) {
      if (draw(3) < density) subscription.push_back(topic);
    }
  }
  problem.member_subscriptions.resize(members);
  for (SubscriptionIndex& index : problem.member_subscriptions)
    index = draw(problem.subscriptions.size() - 1);
  problem.previous_owners.resize(topic_starts(problem).back());
  const std::uint32_t previous_members = draw(members);
  for (MemberIndex& owner : problem.previous_owners) {
    const std::uint32_t drawn = draw(previous_members);
    owner = drawn == previous_members ? kNobody : drawn;
  }
  return problem;
}

using Members = std::vector<MemberIndex>;

// By partition, in the order of Owners.
std::vector<Members> subscribers(const Problem& problem) {
  std::vector<Members> result;
  for (TopicIndex topic = 0; topic < problem.partition_counts.size(); ++topic) {
    Members members;
    for (MemberIndex member = 0; member < problem.member_subscriptions.size(); ++member) {
      const std::vector<TopicIndex>& topics = problem.subscriptions[problem.member_subscriptions[member]];
      if (std::ranges::binary_search(topics, topic)) members.push_back(member);
    }
    result.insert(result.end(), problem.partition_counts[topic], members);
  }
  return result;
}

bool is_valid(const Problem& problem, const Owners& owners) {
  return std::ranges::equal(subscribers(problem), owners, [](const Members& allowed, MemberIndex owner) {
    return allowed.empty() ? owner == kNobody : std::ranges::binary_search(allowed, owner);
  });
}

std::vector<std::size_t> loads(const Problem& problem, const Owners& owners) {
  std::vector<std::size_t> counts(problem.member_subscriptions.size());
  for (const MemberIndex owner : owners) {
    if (owner != kNobody) ++counts[owner];
  }
  return counts;
}

std::size_t moves(const Problem& problem, const Owners& owners) {
  std::size_t moved = 0;
  for (std::size_t slot = 0; slot < owners.size(); ++slot) {
    if (problem.previous_owners[slot] != kNobody && problem.previous_owners[slot] != owners[slot]) ++moved;
  }
  return moved;
}

// What sticky minimises: the sum of squared loads, then the moves.
using Cost = std::pair<std::size_t, std::size_t>;

Cost cost(const Problem& problem, const Owners& owners) {
  const std::vector<std::size_t> counts = loads(problem, owners);
  return {std::inner_product(counts.begin(), counts.end(), counts.begin(), std::size_t{0}),
          moves(problem, owners)};
}

// Tries every owner for every partition, remembering only the fewest moves that reach each set of loads.
Cost least_cost(const Problem& problem) {
  constexpr std::size_t kBitsPerLoad = 8;
  std::map<std::uint64_t, std::size_t> fewest_moves{{0, 0}};
  std::size_t forced_moves = 0;
  auto previous = problem.previous_owners.begin();
  for (const Members& allowed : subscribers(problem)) {
    const MemberIndex owner = *previous++;
    if (allowed.empty()) {
      forced_moves += owner == kNobody ? 0 : 1;
      continue;
    }
    for (const auto& [packed_loads, moved] : std::exchange(fewest_moves, {})) {
      for (const MemberIndex member : allowed) {
        const std::size_t total = moved + (owner == kNobody || owner == member ? 0 : 1);
        const std::uint64_t next_loads = packed_loads + (std::uint64_t{1} << (member * kBitsPerLoad));
        std::size_t& best = fewest_moves.try_emplace(next_loads, total).first->second;
        best = std::min(best, total);
      }
    }
  }
  Cost least{SIZE_MAX, 0};
  for (const auto& [packed_loads, moved] : fewest_moves) {
    std::size_t squares = 0;
    for (std::uint64_t rest = packed_loads; rest != 0; rest >>= kBitsPerLoad)
      squares += (rest & 0xff) * (rest & 0xff);
    least = std::min(least, {squares, moved + forced_moves});
  }
  return least;
}

// Whether no chain of hand-overs leads from a member to one with at least two partitions fewer.
bool is_balanced(const Problem& problem, const Owners& owners) {
  const std::vector<std::size_t> counts = loads(problem, owners);
  const std::vector<Members> allowed = subscribers(problem);
  std::vector<std::size_t> lightest_reachable = counts;
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t slot = 0; slot < owners.size(); ++slot) {
      for (const MemberIndex taker : allowed[slot]) {
        if (lightest_reachable[taker] >= lightest_reachable[owners[slot]]) continue;
        lightest_reachable[owners[slot]] = lightest_reachable[taker];
        changed = true;
      }
    }
  }
  return std::ranges::equal(counts, lightest_reachable,
                            [](std::size_t own, std::size_t lightest) { return own <= lightest + 1; });
}

TEST_CASE("Every assignor gives each subscribed partition to one subscriber") {
  check_property(300, [] {
    const Problem problem = draw_problem({.topics = 8, .partitions_per_topic = 12, .members = 12});
    RC_ASSERT(is_valid(problem, assign_range(problem)));
    RC_ASSERT(is_valid(problem, assign_round_robin(problem)));
    RC_ASSERT(is_valid(problem, assign_sticky(problem)));
  });
}

TEST_CASE("Round robin equals dealing around the table one seat at a time") {
  check_property(300, [] {
    const Problem problem = draw_problem({.topics = 6, .partitions_per_topic = 6, .members = 8});
    Owners dealt;
    std::size_t turn = 0;
    const auto next_seat = [&] {
      return static_cast<MemberIndex>(turn++ % problem.member_subscriptions.size());
    };
    for (const Members& allowed : subscribers(problem)) {
      MemberIndex owner = kNobody;
      while (!allowed.empty() && !std::ranges::binary_search(allowed, owner)) owner = next_seat();
      dealt.push_back(owner);
    }
    RC_ASSERT(assign_round_robin(problem) == dealt);
  });
}

TEST_CASE("Sticky matches an exhaustive search in balance and then in moves") {
  check_property(2000, [] {
    const Problem problem = draw_problem({.topics = 5, .partitions_per_topic = 4, .members = 5});
    const Owners owners = assign_sticky(problem);
    RC_ASSERT(is_valid(problem, owners));
    RC_ASSERT(cost(problem, owners) == least_cost(problem));
  });
}

TEST_CASE("Sticky leaves no chain that would improve balance and keeps its own result") {
  check_property(200, [] {
    Problem problem = draw_problem({.topics = 8, .partitions_per_topic = 40, .members = 30});
    problem.previous_owners = assign_sticky(problem);
    RC_ASSERT(is_balanced(problem, problem.previous_owners));
    RC_ASSERT(assign_sticky(problem) == problem.previous_owners);
  });
}

// The same group by name, owning its previous partitions. Names sort as their numbers do.
struct NamedGroup {
  explicit NamedGroup(const Problem& problem) {
    for (const SubscriptionIndex subscription : problem.member_subscriptions) {
      Member& member = members.emplace_back(Member{.id = name(members.size())});
      for (const TopicIndex topic : problem.subscriptions[subscription])
        member.subscription.topics.push_back(name(topic));
    }
    auto owner = problem.previous_owners.begin();
    for (const std::uint32_t count : problem.partition_counts) {
      const std::string topic = name(topics.size());
      topics[topic] = static_cast<std::int32_t>(count);
      for (PartitionIndex partition = 0; partition < topics[topic]; ++partition, ++owner) {
        if (*owner != kNobody) members[*owner].subscription.owned.push_back({topic, {partition}});
      }
    }
    starts = topic_starts(problem);
  }

  static std::string name(std::size_t number) { return {static_cast<char>('a' + number)}; }

  Owners rebalance_cooperatively() {
    const std::vector<ConsumerAssignment> given =
        assign_group(*find_assignor("cooperative-sticky"), members, topics);
    Owners owners(starts.back(), kNobody);
    for (MemberIndex member = 0; member < members.size(); ++member) {
      members[member].subscription.owned = given[member].partitions;
      for (const auto& [topic, partition] : flatten(given[member].partitions)) {
        RC_ASSERT(std::exchange(owners[starts[topic[0] - 'a'] + partition], member) == kNobody);
      }
    }
    return owners;
  }

  std::vector<Member> members;
  PartitionCounts topics;
  std::vector<std::size_t> starts;
};

bool never_changes_hands(const Owners& before, const Owners& after) {
  return std::ranges::equal(before, after, [](MemberIndex from, MemberIndex to) {
    return from == kNobody || to == kNobody || from == to;
  });
}

TEST_CASE("A cooperative group never has two owners and reaches the best assignment in two rounds") {
  check_property(300, [] {
    Problem problem = draw_problem({.topics = 6, .partitions_per_topic = 10, .members = 10});
    NamedGroup group(problem);
    const Owners first = group.rebalance_cooperatively();
    const Owners second = group.rebalance_cooperatively();
    RC_ASSERT(never_changes_hands(problem.previous_owners, first));
    RC_ASSERT(is_valid(problem, second));
    RC_ASSERT(cost(problem, second) == cost(problem, assign_sticky(problem)));
    problem.previous_owners = first;
    RC_ASSERT(moves(problem, second) == 0U);
  });
}

// Assigns without the last member, and then with it.
Owners join_last_member(Problem& problem) {
  const SubscriptionIndex joiner = problem.member_subscriptions.back();
  problem.member_subscriptions.pop_back();
  problem.previous_owners = assign_sticky(problem);
  problem.member_subscriptions.push_back(joiner);
  return assign_sticky(problem);
}

TEST_CASE("One joiner among ten thousand members moves ten of a hundred thousand partitions") {
  Problem problem{.partition_counts = std::vector<std::uint32_t>(100, 1000),
                  .subscriptions = {std::vector<TopicIndex>(100)},
                  .member_subscriptions = std::vector<SubscriptionIndex>(10'000, 0)};
  std::iota(problem.subscriptions[0].begin(), problem.subscriptions[0].end(), 0);
  const Owners owners = join_last_member(problem);
  CHECK(moves(problem, owners) == 10);
  CHECK(std::ranges::count(loads(problem, owners), 10) == 10'000);
}

TEST_CASE("Sticky balances a thousand unequal subscriptions over ten thousand partitions") {
  std::minstd_rand random(5);
  Problem problem{.partition_counts = std::vector<std::uint32_t>(200, 50)};
  for (SubscriptionIndex member = 0; member < 1000; ++member) {
    std::vector<TopicIndex>& topics = problem.subscriptions.emplace_back();
    // Later topics have ever fewer subscribers, so loads must differ.
    for (TopicIndex topic = 0; topic < 200; ++topic) {
      if (random() % (2 + (topic * topic / 50)) == 0) topics.push_back(topic);
    }
    problem.member_subscriptions.push_back(member);
  }
  const Owners owners = join_last_member(problem);
  REQUIRE(is_valid(problem, owners));
  CHECK(is_balanced(problem, owners));
}

TEST_CASE("Sticky shifts partitions along a chain of ten thousand members") {
  constexpr std::uint32_t kMembers = 10'000;
  Problem problem{.partition_counts = std::vector<std::uint32_t>(kMembers, 1)};
  for (MemberIndex member = 0; member < kMembers; ++member) {
    problem.subscriptions.push_back({member});
    if (member + 1 < kMembers) problem.subscriptions.back().push_back(member + 1);
    problem.member_subscriptions.push_back(member);
    problem.previous_owners.push_back(member == 0 ? 0 : member - 1);
  }
  const Owners owners = assign_sticky(problem);
  CHECK(std::ranges::count(loads(problem, owners), 1) == kMembers);
  CHECK(moves(problem, owners) == kMembers - 1);
}

}  // namespace
}  // namespace baton::assignors
