#include <algorithm>

#include "tests/interop/driver.h"
#include "tests/interop/site.h"
#include "tests/support/catch.h"
#include "tests/support/skip.h"

namespace baton::test::interop {
namespace {

const std::vector<std::string> kClients{"kcat",     "confluent-kafka", "kafka-python", "java",
                                        "franz-go", "sarama",          "kafka-go",     "kafkajs"};

std::string eager_assignor_of(const Driver& driver) {
  return driver.client == "kafkajs" ? "RoundRobinAssigner" : "range";
}

TEST_CASE("the coordinator assigns to the eager members of any client for as long as it is told to") {
  const Driver driver = prepare_driver(GENERATE(from_range(kClients)));
  SKIP_UNLESS(driver.lacks.empty(), driver.lacks);
  INFO(driver.client);
  const std::string assignor = eager_assignor_of(driver);
  Site site;
  Member first = site.join(driver, assignor, "first");
  site.write_until_shared_by({&first});
  site.expect_read_once_by({&first});

  site.admin().configure_group(kGroup, {.set = {{"consumer.assignor", "sticky"}}});
  Member second = site.join(driver, assignor, "second");
  Member third = site.join(driver, assignor, "third");
  CHECK(site.write_until_shared_by({&first, &second, &third}).protocol == GroupProtocol::kIncremental);
  site.expect_read_once_by({&first, &second, &third});

  // A fourth member takes one partition of six, so two of the others keep their shares.
  const std::vector<const Member*> members{&first, &second, &third};
  std::vector<std::size_t> revocations;
  for (const Member* member : members) revocations.push_back(member->revocation_count());
  Member fourth = site.join(driver, assignor, "fourth");
  REQUIRE(eventually([&] {
    return fourth.owned().size() == 1 &&
           first.owned().size() + second.owned().size() + third.owned().size() == 5;
  }));
  std::size_t undisturbed = 0;
  for (std::size_t i = 0; i < members.size(); ++i)
    undisturbed += members[i]->revocation_count() == revocations[i] ? 1 : 0;
  CHECK(undisturbed == 2);
  site.write(5);
  site.expect_read_once_by({&first, &second, &third, &fourth});
  fourth.stop();

  site.admin().configure_group(kGroup, {.reset = {"consumer.assignor"}});
  REQUIRE(eventually(
      [&] { return site.admin().describe_consumer_group(kGroup).protocol == GroupProtocol::kClassic; }));
  CHECK(site.write_until_shared_by({&first, &second, &third}).assignor == assignor);
  site.expect_read_once_by({&first, &second, &third, &fourth});
}

TEST_CASE("a seek reaches the eager member of any client although the assignor is reset at once") {
  const Driver driver = prepare_driver(GENERATE(from_range(kClients)));
  SKIP_UNLESS(driver.lacks.empty(), driver.lacks);
  INFO(driver.client);
  Site site;
  site.admin().configure_group(kGroup, {.set = {{"consumer.assignor", "sticky"}}});
  const Member member = site.join(driver, eager_assignor_of(driver), "only");
  site.write_until_shared_by({&member});
  site.expect_read_once_by({&member});
  site.admin().alter_consumer_group_offsets(kGroup, {{{kTopic, 0}, {0}}});
  site.admin().configure_group(kGroup, {.reset = {"consumer.assignor"}});
  CHECK(eventually([&] {
    return std::ranges::count_if(member.records(),
                                 [](const std::string& line) { return line.starts_with("0 0 "); }) > 1;
  }));
}

TEST_CASE("a killed member of any client is removed once its grace has passed") {
  const Driver driver = prepare_driver(GENERATE(from_range(kClients)));
  SKIP_UNLESS(driver.lacks.empty(), driver.lacks);
  INFO(driver.client);
  const std::string assignor = eager_assignor_of(driver);
  Site site;
  site.admin().configure_group(kGroup, {.set = {{"consumer.disconnect.grace.ms", "2000"}}});
  Member survivor = site.join(driver, assignor, "survivor");
  Member victim = site.join(driver, assignor, "victim");
  site.write_until_shared_by({&survivor, &victim});
  victim.kill();
  site.write_until_shared_by({&survivor});
  const std::string cause = site.admin().consumer_group_history(kGroup).back().causes.at(0);
  CAPTURE(cause);
  CHECK((contains(cause, "victim") && contains(cause, "consumer.disconnect.grace.ms")));
}

}  // namespace
}  // namespace baton::test::interop
