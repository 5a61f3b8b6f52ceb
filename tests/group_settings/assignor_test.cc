#include "tests/group_settings/classic_member.h"
#include "tests/support/programs.h"

namespace baton::test::configured {
namespace {

const Settings kSticky{{"consumer.assignor", "sticky"}};

TEST_CASE("Setting the assignor takes a running group over without a rebalance and it outlasts a restart") {
  Office office;
  ClassicMember member(office);
  member.assignor = GENERATE("range", "homemade");
  REQUIRE(member.join() == kNone);
  office.admin.configure_group("billing", {.set = kSticky});
  CHECK(member.beat() == kNone);
  CHECK(
      (office.describe().protocol == GroupProtocol::kIncremental && office.describe().assignor == "sticky"));

  office.broker.kill();
  office.broker.start();
  CHECK(office.describe().protocol == GroupProtocol::kIncremental);
  member.client = RawClient(office.broker.kafka_address());
  CHECK(member.beat() == kNone);

  office.admin.configure_group("billing", {.set = {{"consumer.assignor", "load"}}});
  member.follow();
  CHECK(office.describe().assignor == "load");
  office.admin.configure_group("billing", {.set = {{"consumer.assignor", "none"}}});
  REQUIRE(eventually([&] { return member.follow() == 4 && office.describe().leader_id == member.id; }));
  CHECK((office.describe().protocol == GroupProtocol::kClassic &&
         office.describe().assignor == member.assignor));
}

TEST_CASE("A member whose group becomes classic between its join and its sync is told to join again") {
  Office office(kSticky);
  ClassicMember member(office);
  REQUIRE(member.join() == kNone);
  office.admin.configure_group("billing", {.reset = {"consumer.assignor"}});
  CHECK(member.join() == kRebalanceInProgress);
}

TEST_CASE("An assignor that is set during a rebalance fails no join and applies afterwards") {
  Office office;
  ClassicMember first(office);
  REQUIRE(first.join() == kNone);
  ClassicMember second(office);
  kafka::JoinGroupRequest parked = second.join_request();
  parked.member_id = second.client.call(parked).member_id;
  second.client.send(parked);
  REQUIRE(eventually([&] { return first.beat() == kRebalanceInProgress; }));
  office.admin.configure_group("billing", {.set = kSticky});
  first.follow();
  CHECK(second.client.receive<kafka::JoinGroupRequest>().error_code == kNone);
  first.follow();
  CHECK(office.describe().protocol == GroupProtocol::kIncremental);
}

TEST_CASE("Classic members under an assignor can be paused and moved and have their hand-offs timed") {
  Office office(kSticky);
  ClassicMember first(office);
  ClassicMember second(office);
  const auto await_shares = [&](std::size_t share) {
    REQUIRE(eventually([&] {
      first.follow();
      return second.follow() == share && first.share == share;
    }));
  };
  REQUIRE(first.join() == kNone);
  REQUIRE(eventually([&] { return first.follow() == 4; }));
  REQUIRE(second.join() == kNone);
  await_shares(2);
  const Rebalance last = office.admin.consumer_group_history("billing").back();
  CHECK((last.hand_off_count == 2 && last.hand_offs.at(0).from == first.id &&
         last.hand_offs[0].to == second.id));

  office.admin.alter_consumer_group_offsets("billing", {{{"orders", 0}, {0}}});
  CHECK((first.beat() == kRebalanceInProgress) != (second.beat() == kRebalanceInProgress));
  office.admin.pause_consumer_group("billing");
  await_shares(0);
  office.admin.resume_consumer_group("billing");
  await_shares(2);
}

TEST_CASE("A group that assigns by itself refuses the setting and is left alone if it was set before") {
  const bool is_set_before = GENERATE(false, true);
  Office office(is_set_before ? kSticky : Settings());
  ClassicMember member(office);
  if (GENERATE(false, true)) {
    member.protocol_type = "connect";
  } else {
    member.assignor = "stream";
    member.user_data = "tasks";
  }
  REQUIRE(member.join() == kNone);
  CHECK(contains(
      sdk::refusal(kInvalidConfig, [&] { office.admin.configure_group("billing", {.set = kSticky}); }),
      "their own assignor"));
  CHECK(member.beat() == kNone);
  CHECK((office.describe().protocol == GroupProtocol::kClassic && office.describe().assigns_itself));
}

TEST_CASE("A member that assigns by itself cannot join those for whom the coordinator does") {
  const Office office(kSticky);
  ClassicMember admitted(office);
  admitted.assignor = "homemade";
  REQUIRE(admitted.join() == kNone);
  admitted.user_data = "what it had before";
  CHECK(admitted.join() == kNone);
  ClassicMember stranger(office);
  stranger.assignor = "stream";
  stranger.user_data = "tasks";
  CHECK(stranger.join() == kInconsistentGroupProtocol);
}

TEST_CASE("Describe suggests an assignor once a rebalance has stopped partitions that stayed") {
  Office office;
  const auto description = [&] {
    return run_program({baton_path(), "-b", office.broker.address(), "group", "describe", "billing"}).out;
  };
  ClassicMember first(office);
  REQUIRE(first.join() == kNone);
  CHECK_FALSE(contains(description(), "consumer.assignor"));

  const Process second({baton_path(), "-b", office.broker.address(), "consume", "orders", "-g", "billing",
                        "-X", "group.protocol=classic", "-X", "partition.assignment.strategy=range"});
  REQUIRE(eventually([&] {
    first.follow();
    const ConsumerGroupDescription group = office.describe();
    return group.state == GroupState::kStable && group.members.size() == 2;
  }));
  CHECK(contains(description(), "baton group configure billing -c consumer.assignor=sticky"));
  office.admin.configure_group("billing", {.set = kSticky});
  first.follow();
  CHECK_FALSE(contains(description(), "consumer.assignor"));
}

}  // namespace
}  // namespace baton::test::configured
