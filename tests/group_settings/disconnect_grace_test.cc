#include "proto/kafka/consumer_group_messages.h"
#include "tests/group_settings/classic_member.h"

namespace baton::test::configured {
namespace {

const Settings kShortGrace{{"consumer.disconnect.grace.ms", "50"}};

// Returns once a member that disconnects after this call, in a group with a short grace, has been removed.
void outlast_grace(Office& office) {
  office.admin.configure_group("clock", {.set = {{"consumer.disconnect.grace.ms", "200"}}});
  std::optional<ClassicMember> member(office);
  member->group = "clock";
  REQUIRE(member->join() == kNone);
  member.reset();
  REQUIRE(eventually([&] { return office.admin.describe_consumer_group("clock").members.empty(); }));
}

TEST_CASE("A member that closes its connection is removed after the grace") {
  Office office(kShortGrace);
  if (GENERATE(false, true))
    office.admin.configure_group("billing", {.set = {{"consumer.assignor", "sticky"}}});
  REQUIRE(ClassicMember(office).join() == kNone);
  REQUIRE(eventually([&] { return office.describe().members.empty(); }));
  CHECK(office.broker.process().wait_for_err("was not back within consumer.disconnect.grace.ms"));
}

TEST_CASE("The grace applies to a member of the incremental protocol too") {
  Office office(kShortGrace);
  std::optional<RawClient> client(office.broker.kafka_address());
  const auto joined =
      client->call(kafka::ConsumerGroupHeartbeatRequest{.group_id = "billing",
                                                        .member_id = "m",
                                                        .rebalance_timeout_ms = 600'000,
                                                        .subscribed_topic_names = {{"orders"}}});
  REQUIRE(
      client->call(kafka::ConsumerGroupHeartbeatRequest{"billing", "m", joined.member_epoch}).error_code ==
      kNone);
  client.reset();
  CHECK(office.broker.process().wait_for_err("'m' closed its connection"));
}

TEST_CASE("A closed connection leaves a member alone unless it was its last sign of life") {
  Office office(kShortGrace);
  std::optional<ClassicMember> member(office);
  SECTION("by default") {
    office.admin.configure_group("billing", {.reset = {"consumer.disconnect.grace.ms"}});
    REQUIRE(member->join() == kNone);
    member.reset();
  }
  SECTION("a static member") {
    member->instance_id = "host-1";
    REQUIRE(member->join() == kNone);
    member.reset();
  }
  SECTION("it has another connection") {
    REQUIRE(member->join() == kNone);
    const RawClient old = std::exchange(member->client, RawClient(office.broker.kafka_address()));
    REQUIRE(member->beat() == kNone);
  }
  SECTION("the node has closed it") {
    REQUIRE(member->join() == kNone);
    member->client.send_bytes(size_field(-1));
    REQUIRE_FALSE(member->client.receive_frame());
  }
  outlast_grace(office);
  CHECK(office.describe().members.size() == 1);
}

}  // namespace
}  // namespace baton::test::configured
