// Joins and leaves, with heartbeats far enough apart to be held.
#include "tests/interop/churn.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "tests/interop/driver.h"
#include "tests/interop/site.h"
#include "tests/support/catch.h"
#include "tests/support/skip.h"

namespace baton::test::interop {
namespace {

void come_and_go(const std::string& client, const std::string& assignor) {
  Driver driver = prepare_driver(client);
  SKIP_UNLESS(driver.lacks.empty(), driver.lacks);
  Churn churn(4);
  driver.command.insert(
      driver.command.begin(),
      {"env", "DRIVER_KEEPS_JOINS=1", fmt::format("DRIVER_HEARTBEAT_MS={}", churn.is_long() ? 3000 : 600)});
  Site site;
  std::list<Member> members;
  auto oldest = members.end();
  std::vector<const Member*> all;
  std::vector<const Member*> running;
  std::int32_t generation = 0;

  // The group has two or three members, but for its beginning.
  while (churn.next()) {
    const bool joins = running.size() < 3;
    if (joins) {
      members.emplace_back(
          driver.with({"consume", site.address_for(driver), kTopic, kGroup, assignor, "member"}));
      if (running.empty()) oldest = members.begin();
      all.push_back(&members.back());
      running.push_back(&members.back());
    } else {
      (oldest++)->stop();
      running.erase(running.begin());
    }
    const std::int32_t before = std::exchange(generation, site.write_until_shared_by(running).generation);
    const bool has_second_round = joins && before > 0 && assignor == "cooperative-sticky";
    CAPTURE(churn.changes(), site.admin().consumer_group_history(kGroup).back().causes);
    CHECK(generation - before == (has_second_round ? 2 : 1));

    // The next change comes at another point in the members' heartbeats.
    const auto heard_after = [&](TimestampMs time) {
      return std::ranges::all_of(
          site.admin().describe_consumer_group(kGroup).members,
          [&](const MemberDescription& member) { return member.last_heartbeat > time; });
    };
    const TimestampMs rest_ends = wall_now() + (churn.is_long() ? churn.changes() * 1700 % 7000 : 0);
    REQUIRE(eventually([&] { return heard_after(rest_ends); }));
    site.write(1);
    // kcat commits the record that it has in hand when it is told to stop, without having printed it.
    if (client == "kcat") site.expect_read_by(all);
  }
  const std::size_t repeats = site.expect_read_by(all).size();
  fmt::print("{} changes, {} repeated records\n", churn.changes(), repeats);
}

TEST_CASE("eager kcat members come and go") { come_and_go("kcat", "range"); }
TEST_CASE("eager confluent-kafka members come and go") { come_and_go("confluent-kafka", "range"); }
TEST_CASE("cooperative confluent-kafka members come and go") {
  come_and_go("confluent-kafka", "cooperative-sticky");
}
TEST_CASE("eager kafka-python members come and go") { come_and_go("kafka-python", "range"); }
TEST_CASE("cooperative kafka-python members come and go") {
  come_and_go("kafka-python", "cooperative-sticky");
}
TEST_CASE("eager java members come and go") { come_and_go("java", "range"); }
TEST_CASE("cooperative java members come and go") { come_and_go("java", "cooperative-sticky"); }
TEST_CASE("cooperative franz-go members come and go") { come_and_go("franz-go", "cooperative-sticky"); }
TEST_CASE("eager sarama members come and go") { come_and_go("sarama", "range"); }
TEST_CASE("eager kafka-go members come and go") { come_and_go("kafka-go", "range"); }
TEST_CASE("eager kafkajs members come and go") { come_and_go("kafkajs", "RoundRobinAssigner"); }

}  // namespace
}  // namespace baton::test::interop
