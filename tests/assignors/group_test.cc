#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "coordinator/assignors/assignor.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

using assignors::Member;
using assignors::PartitionCounts;
using Shares = std::vector<std::string>;

std::vector<ConsumerAssignment> assign(std::string_view name, const std::vector<Member>& members,
                                       const PartitionCounts& topics) {
  const assignors::Assignor* assignor = assignors::find_assignor(name);
  REQUIRE(assignor != nullptr);
  return assignors::assign_group(*assignor, members, topics);
}

// Each member's partitions, as in "a0 a1 b0".
Shares shares(std::string_view name, const std::vector<Member>& members, const PartitionCounts& topics) {
  Shares result;
  for (const ConsumerAssignment& assignment : assign(name, members, topics)) {
    std::string& share = result.emplace_back();
    for (const auto& [topic, partition] : flatten(assignment.partitions)) {
      share += (share.empty() ? "" : " ") + topic + std::to_string(partition);
    }
  }
  return result;
}

Member member(std::string id, std::vector<std::string> topics, std::vector<TopicPartitions> owned = {},
              std::int32_t generation = kNoGeneration) {
  return {.id = std::move(id),
          .subscription = {.topics = std::move(topics), .owned = std::move(owned), .generation = generation}};
}

// Runs one round, after which each member owns its assignment. Returns how many partitions were taken away.
std::size_t rebalance(std::string_view name, std::vector<Member>& members, const PartitionCounts& topics) {
  const std::vector<ConsumerAssignment> assignments = assign(name, members, topics);
  std::size_t taken = 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const std::vector<TopicPartition> kept = flatten(assignments[i].partitions);
    for (const TopicPartition& partition : flatten(members[i].subscription.owned)) {
      if (!std::ranges::binary_search(kept, partition)) ++taken;
    }
    members[i].subscription.owned = assignments[i].partitions;
  }
  return taken;
}

std::vector<std::size_t> counts(const std::vector<Member>& members) {
  std::vector<std::size_t> result(members.size());
  std::ranges::transform(members, result.begin(),
                         [](const Member& each) { return flatten(each.subscription.owned).size(); });
  return result;
}

TEST_CASE("Assignors are found by name") {
  CHECK(assignors::assignor_names() == std::vector<std::string_view>{"range", "roundrobin", "sticky",
                                                                     "cooperative-sticky", "uniform",
                                                                     "load"});
  CHECK(assignors::find_assignor("Range") == nullptr);
  CHECK(assignors::find_assignor("cooperative-sticky")->cooperative);
  CHECK_FALSE(assignors::find_assignor("sticky")->cooperative);
}

TEST_CASE("Every assignor copes with no members and no partitions and odd subscriptions") {
  for (const std::string_view name : assignors::assignor_names()) {
    CAPTURE(name);
    CHECK(shares(name, {}, {{"a", 3}}).empty());
    CHECK(shares(name, {member("m", {"a"})}, {}) == Shares{""});
    CHECK(shares(name, {member("m", {"a", "gone", "empty", "a"}), member("n", {})},
                 {{"a", 2}, {"empty", 0}, {"unread", 4}}) == Shares{"a0 a1", ""});
  }
}

TEST_CASE("Range gives equal topics matching owners and the first members the longer runs") {
  const std::vector<Member> members{member("m1", {"a", "b"}), member("m2", {"b", "a"}),
                                    member("m3", {"a", "b", "c"})};
  CHECK(shares("range", members, {{"a", 5}, {"b", 5}, {"c", 1}}) ==
        Shares{"a0 a1 b0 b1", "a2 a3 b2 b3", "a4 b4 c0"});
}

TEST_CASE("Round robin deals across topics and skips members that do not subscribe") {
  CHECK(shares("roundrobin", {member("m1", {"a", "b"}), member("m2", {"a", "b"})}, {{"a", 3}, {"b", 3}}) ==
        Shares{"a0 a2 b1", "a1 b0 b2"});
  CHECK(shares("roundrobin", {member("m1", {"a"}), member("m2", {"a", "b"}), member("m3", {"a", "b", "c"})},
               {{"a", 1}, {"b", 2}, {"c", 3}}) == Shares{"a0", "b0", "b1 c0 c1 c2"});
}

TEST_CASE("Members are ordered by instance id before member id as Java orders strings") {
  std::vector<Member> members{member("\uff21", {"a"}), member("\U0001f600", {"a"}), member("m9", {"a"}),
                              member("m10", {"a"}),    member("x", {"a"}),          member("y", {"a"})};
  members[4].instance_id = "second";
  members[5].instance_id = "first";
  for (const auto* name : {"range", "roundrobin"}) {
    CHECK(shares(name, members, {{"a", 6}}) == Shares{"a5", "a4", "a3", "a2", "a1", "a0"});
  }
}

TEST_CASE("Shuffled members and static members with new ids get identical results") {
  const PartitionCounts topics{{"a", 11}, {"b", 7}, {"c", 5}};
  std::minstd_rand random(1);
  for (const std::string_view name : assignors::assignor_names()) {
    std::vector<Member> members;
    for (int i = 0; i < 8; ++i) {
      members.push_back(member("m" + std::to_string(i), {"a", i % 3 == 0 ? "b" : "c"}));
      if (i % 2 == 0) members.back().instance_id = "host" + std::to_string(i);
    }
    rebalance(name, members, topics);
    for (int round = 0; round < 20; ++round) {
      std::ranges::shuffle(members, random);
      std::vector<Member> restarted = members;
      for (Member& each : restarted) {
        each.subscription.owned.clear();
        if (each.instance_id) each.id = std::to_string(random());
      }
      rebalance(name, restarted, topics);
      CHECK(std::ranges::equal(restarted, members, {}, &Member::subscription, &Member::subscription));
    }
  }
}

TEST_CASE("With three topics of two partitions a third member leaves each with two and only two move") {
  const PartitionCounts topics{{"a", 2}, {"b", 2}, {"c", 2}};
  std::vector<Member> members{member("m1", {"a", "b", "c"}), member("m2", {"a", "b", "c"})};
  rebalance("sticky", members, topics);
  members.push_back(member("m3", {"a", "b", "c"}));
  CHECK(rebalance("sticky", members, topics) == 2);
  CHECK(counts(members) == std::vector<std::size_t>{2, 2, 2});
}

TEST_CASE("Members added singly to twelve partitions take only their own share") {
  const PartitionCounts topics{{"a", 12}};
  std::vector<Member> members{member("first", {"a"})};
  rebalance("sticky", members, topics);
  for (std::size_t size = 2; size <= 14; ++size) {
    CAPTURE(size);
    members.push_back(member(std::to_string(size), {"a"}));
    // From three members to four: exactly three move, and the newcomer has three.
    CHECK(rebalance("sticky", members, topics) == 12 / size);
    const std::vector<std::size_t> sizes = counts(members);
    CHECK(sizes.back() == 12 / size);
    CHECK(std::ranges::max(sizes) - std::ranges::min(sizes) <= 1);
    CHECK(rebalance("sticky", members, topics) == 0);
  }
}

TEST_CASE("Sticky shares each topic rather than handing over whole topics") {
  const PartitionCounts topics{{"a", 4}, {"b", 4}};
  std::vector<Member> members{member("m1", {"a", "b"}), member("m2", {"a", "b"})};
  CHECK(shares("sticky", members, topics) == Shares{"a0 a2 b0 b2", "a1 a3 b1 b3"});
  members[0].subscription.owned = {{"a", {0, 1, 2, 3}}, {"b", {0, 1, 2, 3}}};
  CHECK(shares("sticky", members, topics) == Shares{"a0 a2 b0 b2", "a1 a3 b1 b3"});
}

TEST_CASE("Sticky passes partitions along a chain of subscriptions to reach balance") {
  std::vector<Member> members{member("m1", {"a"}, {{"a", {0, 1, 2}}}),
                              member("m2", {"a", "b"}, {{"b", {0, 1}}}),
                              member("m3", {"b", "c"}, {{"c", {0}}})};
  CHECK(rebalance("sticky", members, {{"a", 3}, {"b", 2}, {"c", 1}}) == 2);
  CHECK(counts(members) == std::vector<std::size_t>{2, 2, 2});
}

TEST_CASE("Of two claims to a partition the higher generation wins") {
  for (const auto* name : {"sticky", "cooperative-sticky"}) {
    const auto with_generations = [name](std::int32_t first, std::int32_t second) {
      return shares(name,
                    {member("m1", {"a"}, {{"a", {0}}}, first), member("m2", {"a"}, {{"a", {0}}}, second)},
                    {{"a", 2}});
    };
    CHECK(with_generations(4, 5) == Shares{"a1", "a0"});
    CHECK(with_generations(5, 4) == Shares{"a0", "a1"});
  }
}

TEST_CASE("Tied claims are discarded and a cooperative group revokes the partition from both") {
  std::vector<Member> members{member("m1", {"a"}, {{"a", {2}}}, 5), member("m2", {"a"}, {{"a", {2}}}, 5),
                              member("m3", {"a"})};
  CHECK(shares("sticky", members, {{"a", 3}}) == Shares{"a0", "a1", "a2"});
  CHECK(shares("cooperative-sticky", members, {{"a", 3}}) == Shares{"a0", "a1", ""});
  members.pop_back();
  CHECK(rebalance("cooperative-sticky", members, {{"a", 3}}) == 2);
  CHECK(rebalance("cooperative-sticky", members, {{"a", 3}}) == 0);
  CHECK(counts(members) == std::vector<std::size_t>{2, 1});
}

TEST_CASE("Impossible claims are discarded and a repeated one is no tie") {
  const std::vector<Member> members{
      member("m1", {"a", "deleted"}, {{"deleted", {0}}, {"a", {-1, 1, 1, 2}}, {"b", {0}}}, 9),
      member("m2", {"a", "b"}, {{"a", {0}}}, 1)};
  const PartitionCounts topics{{"a", 2}, {"b", 1}};
  CHECK(shares("sticky", members, topics) == Shares{"a1", "a0 b0"});
  // m1 no longer subscribes to b, but is still consuming it.
  CHECK(shares("cooperative-sticky", members, topics) == Shares{"a1", "a0"});
}

TEST_CASE("A cooperative move revokes in one round and assigns in the next") {
  const PartitionCounts topics{{"a", 6}};
  std::vector<Member> members{member("m1", {"a"}, {{"a", {0, 1, 2, 3}}}, 1), member("m2", {"a"})};
  CHECK(rebalance("cooperative-sticky", members, topics) == 1);
  CHECK(counts(members) == std::vector<std::size_t>{3, 2});
  CHECK(rebalance("cooperative-sticky", members, topics) == 0);
  CHECK(counts(members) == std::vector<std::size_t>{3, 3});
}

TEST_CASE("Eager sticky members claim through their user data") {
  const assignors::Assignor& sticky = *assignors::find_assignor("sticky");
  CHECK_FALSE(assignors::subscription_user_data(sticky, {}).has_value());
  CHECK_FALSE(assignors::subscription_user_data(*assignors::find_assignor("range"), {{}, 3}).has_value());

  std::vector<Member> members{member("m1", {"a"}), member("m2", {"a"}), member("m3", {"a"})};
  members[0].subscription.user_data = assignors::subscription_user_data(sticky, {{{"a", {0, 2}}}, 3});
  members[1].subscription.user_data = assignors::subscription_user_data(sticky, {{{"a", {0}}}, 4});
  members[2].subscription.user_data = "unreadable";
  CHECK(shares("sticky", members, {{"a", 3}}) == Shares{"a2", "a0", "a1"});
}

TEST_CASE("Older cooperative members state their generation in either kind of user data") {
  const assignors::Assignor& cooperative = *assignors::find_assignor("cooperative-sticky");
  for (const std::string& user_data : {assignors::subscription_user_data(cooperative, {{}, 6}).value(),
                                       encode_sticky_user_data({{{"a", {0}}}, 6})}) {
    std::vector<Member> members{member("m1", {"a"}, {{"a", {0}}}, 5), member("m2", {"a"}, {{"a", {0}}})};
    members[1].subscription.user_data = user_data;
    CHECK(shares("cooperative-sticky", members, {{"a", 2}}) == Shares{"a1", "a0"});
  }
}

}  // namespace
}  // namespace baton::test
