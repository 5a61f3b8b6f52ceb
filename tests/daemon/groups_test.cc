#include <future>

#include "proto/consumer_protocol.h"
#include "tests/daemon/node.h"

namespace baton::test {
namespace {

const Settings kNoInitialDelay{{"group.initial.rebalance.delay.ms", "0"}};
const std::string kBilling = "group: 'billing' ";

v1::JoinGroupRequest join_request(const std::string& more, const std::string& topic = "orders") {
  auto request = from_text<v1::JoinGroupRequest>(kBilling + more + R"(
      session_timeout_ms: 600000 rebalance_timeout_ms: 500000
      protocol_type: 'consumer' protocols { name: 'range' })");
  request.mutable_protocols(0)->set_metadata(encode_subscription({.topics = {topic}}));
  return request;
}

std::string as_member(const v1::JoinGroupResponse& joined) {
  return fmt::format("{} member {{ member_id: '{}' generation: {} }} ", kBilling, joined.member_id(),
                     joined.generation());
}

// Makes a stable group of one member, which owns `topic`/0.
v1::JoinGroupResponse join_alone(Api& api, const std::string& topic = "orders") {
  v1::JoinGroupRequest request = join_request("client_id: 'alice'", topic);
  const v1::JoinGroupResponse turned_back = api.join(request);
  REQUIRE(error_of(turned_back) == ErrorCode::kMemberIdRequired);
  request.set_member_id(turned_back.member_id());
  const v1::JoinGroupResponse joined = api.join(request);
  REQUIRE(error_of(joined) == ErrorCode::kNone);

  auto sync = from_text<v1::SyncGroupRequest>(as_member(joined));
  const std::string assignment = encode_assignment({.partitions = {{topic, {0}}}});
  (*sync.mutable_assignments())[joined.member_id()] = assignment;
  REQUIRE(api.sync(sync).assignment() == assignment);
  return joined;
}

TEST_CASE("A member joins and commits and outlives a crash and leaves") {
  Node node(kNoInitialDelay);
  node.create("orders");
  CHECK(node.api().find_coordinator(kBilling).node().address() == node.process().address());
  const v1::JoinGroupResponse joined = join_alone(node.api());
  CHECK(joined.leader_id() == joined.member_id());
  CHECK(joined.protocol_name() == "range");
  CHECK(joined.members(0).metadata() == encode_subscription({.topics = {"orders"}}));

  const auto committed = node.api().commit(as_member(joined) + R"(
      offsets { topic: 'orders' offset: 42 leader_epoch: 0 metadata: 'note' } offsets { topic: 'missing' })");
  CHECK(error_of(committed.offsets(0)) == ErrorCode::kNone);
  CHECK(error_of(committed.offsets(1)) == ErrorCode::kUnknownTopicOrPartition);

  const v1::DescribeGroupResponse group = node.api().describe_group(kBilling);
  CHECK(group.state() == v1::GROUP_STATE_STABLE);
  const v1::GroupMember& member = group.members().at(0);
  CHECK(member.client_id() == "alice");
  CHECK(member.host() == "127.0.0.1");
  CHECK(member.topics(0) == "orders");
  CHECK(member.partitions(0).topic() == "orders");
  CHECK(member.session_timeout_ms() == 600'000);
  CHECK(member.rebalance_timeout_ms() == 500'000);
  CHECK(member.has_last_heartbeat_ms());
  CHECK(member.has_last_commit_ms());
  CHECK(!member.has_instance_id());

  node.crash_and_restart();
  CHECK(error_of(node.api().heartbeat(as_member(joined))) == ErrorCode::kNone);
  const v1::GroupOffset offset = node.api().fetch_offsets(kBilling).offsets().at(0);
  CHECK(offset.offset() == 42);
  CHECK(offset.has_leader_epoch());
  CHECK(offset.metadata() == "note");
  CHECK(node.api().list_groups().ShortDebugString() ==
        R"(groups { group: "billing" state: GROUP_STATE_STABLE protocol_type: "consumer" member_count: 1 })");
  CHECK(error_of(node.api().delete_group(kBilling)) == ErrorCode::kNonEmptyGroup);

  const auto left = node.api().leave(fmt::format(
      "{} members {{ member_id: '{}' }} members {{ member_id: 'nobody' }}", kBilling, joined.member_id()));
  CHECK(error_of(left.members(0)) == ErrorCode::kNone);
  CHECK(error_of(left.members(1)) == ErrorCode::kUnknownMemberId);
  CHECK(error_of(node.api().heartbeat(as_member(joined))) == ErrorCode::kUnknownMemberId);
}

TEST_CASE("A join waits for the member that holds up the rebalance") {
  Node node(kNoInitialDelay);
  const v1::JoinGroupResponse alice = join_alone(node.api());
  auto bob =
      std::async(std::launch::async, [&] { return node.api().join(join_request("instance_id: 'bob'")); });
  REQUIRE(eventually(
      [&] { return error_of(node.api().heartbeat(as_member(alice))) == ErrorCode::kRebalanceInProgress; }));

  const v1::DescribeGroupResponse group = node.api().describe_group(kBilling);
  CHECK(group.state() == v1::GROUP_STATE_PREPARING_REBALANCE);
  for (const v1::GroupMember& member : group.members()) {
    CHECK(member.holds_up_rebalance() == (member.instance_id() != "bob"));
  }
  const auto rejoined = node.api().join(join_request(fmt::format("member_id: '{}'", alice.member_id())));
  CHECK(rejoined.members_size() == 2);
  CHECK(bob.get().generation() == alice.generation() + 1);
}

TEST_CASE("Offsets are committed and deleted without a member") {
  Node node;
  node.create("orders", 2);
  node.api().commit(kBilling +
                    "offsets { topic: 'orders' offset: 5 } offsets { topic: 'orders' partition: 1 }");
  const auto deleted = node.api().delete_offsets(kBilling + "partitions { topic: 'orders' partition: 1 }");
  CHECK(error_of(deleted.partitions(0)) == ErrorCode::kNone);

  const auto fetched = node.api().fetch_offsets(
      kBilling + "partitions { topic: 'orders' partition: 1 } partitions { topic: 'orders' }");
  CHECK(fetched.offsets(0).offset() == -1);
  CHECK(fetched.offsets(1).offset() == 5);
  CHECK(!fetched.offsets(1).has_leader_epoch());

  CHECK(error_of(node.api().delete_group(kBilling)) == ErrorCode::kNone);
  CHECK(error_of(node.api().describe_group(kBilling)) == ErrorCode::kGroupIdNotFound);
  CHECK(error_of(node.api().commit("offsets { topic: 'orders' }")) == ErrorCode::kInvalidGroupId);
}

TEST_CASE("A subscription that is not UTF-8 does not break the description of its group") {
  Node node(kNoInitialDelay);
  join_alone(node.api(), "caf\xe9");
  const v1::GroupMember member = node.api().describe_group(kBilling).members().at(0);
  CHECK(member.topics(0) == "caf\\xe9");
  CHECK(member.partitions(0).topic() == "caf\\xe9");
}

TEST_CASE("A stop signal ends batond cleanly with open streams and a parked join") {
  Node node(Settings{{"group.initial.rebalance.delay.ms", "500000"}});
  node.create("orders");
  const auto producer = node.api().open_produce();
  producer->ask("records { topic: 'orders' value: 'kept' }");
  const auto reader = node.api().open_fetch();
  reader->ask("seek { topic: 'orders' }");
  reader->send("max_wait_ms: 600000");
  auto parked = std::async(std::launch::async, [&] { node.api().join(join_request("instance_id: 'bob'")); });
  REQUIRE(eventually([&] { return node.api().describe_group(kBilling).members_size() == 1; }));

  node.process().process().signal(GENERATE(SIGTERM, SIGINT));
  CHECK(node.process().wait_for_exit() == 0);
  CHECK_THROWS(parked.get());
  CHECK_THROWS(reader->receive());
}

const std::string kAttachment =
    "attachment { group: 'billing' member_id: 'm' session_timeout_ms: 600000 rebalance_timeout_ms: 500000 } ";

TEST_CASE("A client in any language takes part in a group over one stream") {
  Node node;
  node.create("orders");
  const auto stream = node.api().participate();
  const v1::Grant grant = stream->ask("token: 1 subscription { pattern: 'ord.*' } " + kAttachment).grants(0);
  CHECK(grant.start().topic() == "orders");
  CHECK(grant.start().offset() == -1);
  CHECK(stream->receive().token() == 1);
  CHECK(stream->ask("token: 2").token() == 2);
  stream->send(
      fmt::format("token: 3 parting: PARTING_LEAVE releases {{ tenure {{ topic: 'orders' epoch: {} }} commit "
                  "{{ offset: 8 }} }}",
                  grant.epoch()));
  CHECK(error_of(stream->drain().at(0).releases(0)) == ErrorCode::kNone);
  CHECK(node.api().fetch_offsets(kBilling).offsets(0).offset() == 8);
  CHECK(node.api().describe_group(kBilling).members().empty());
}

TEST_CASE("A bad request ends a member's stream with its cause") {
  Node node;
  const auto refusal_of = [&](const std::vector<std::string>& requests) {
    const auto stream = node.api().participate();
    for (const std::string& request : requests) stream->send(request);
    return stream->drain().back().error().message();
  };
  CHECK(contains(refusal_of({"token: 1"}), "attachment"));
  CHECK(contains(refusal_of({kAttachment}), "token"));
  CHECK(contains(refusal_of({"token: 1 attachment { group: 'billing' }"}), "member id is empty"));
  CHECK(contains(refusal_of({"token: 1 attachment { group: 'billing' member_id: 'm' }"}), "session timeout"));
  CHECK(contains(refusal_of({"token: 1 subscription { assignor: 'mine' } " + kAttachment}),
                 "no assignor 'mine'"));
  CHECK(node.api().list_groups().groups().empty());
  CHECK(contains(refusal_of({"token: 1 " + kAttachment, "token: 2 " + kAttachment}), "the first alone"));
}

}  // namespace
}  // namespace baton::test
