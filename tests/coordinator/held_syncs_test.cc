// The second round of a cooperative rebalance, in which members that give nothing up take no part.
#include "proto/consumer_protocol.h"
#include "tests/coordinator/simulated_node.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

using Share = std::vector<PartitionIndex>;

struct Cooperator {
  coordinator::Caller self;
  Share owned;
  bool is_recognised = true;
  bool heartbeats_at_once = false;
  Pending<coordinator::JoinReply> join;
  Pending<coordinator::SyncReply> sync;

  bool is_waiting() const { return !sync->has_value(); }
  Share given() const {
    Share share;
    for (const TopicPartition& where :
         flatten(ok(decode_assignment(ok(sync->value()).assignment)).partitions))
      share.push_back(where.partition);
    return share;
  }
};

// Ann has partition 0, and Bob has 1 to 3. Cy has just joined, and Ann leads that generation, the second.
class CooperativeGroup : public SimulatedNode {
 public:
  explicit CooperativeGroup(Cooperator newcomer = {}) : cy(std::move(newcomer)) {
    topics.create("orders", 4);
    start();
    join(ann);
    join(bob);
    advance(options.initial_rebalance_delay);
    sync(ann, {{&ann, {0}}, {&bob, {1, 2, 3}}});
    sync(bob);
    ann.owned = ann.given();
    bob.owned = bob.given();
    for (Cooperator* member : {&cy, &ann, &bob}) join(*member);
  }

  void join(Cooperator& member) {
    coordinator::JoinRequest request = consumer_join("billing", "client");
    request.member_id = member.self.member_id;
    request.protocols = {{std::string(kCooperativeAssignor),
                          encode_subscription({.topics = {"orders"}, .owned = {{"orders", member.owned}}})}};
    request.may_hold_sync = member.is_recognised;
    request.heartbeats_at_once = member.heartbeats_at_once;
    member.join = send(request);
    settle();
  }

  void sync(Cooperator& member, const std::vector<std::pair<Cooperator*, Share>>& shares = {}) {
    member.self = {ok(member.join->value()).member_id, "", ok(member.join->value()).generation};
    coordinator::SyncRequest request{"billing", member.self};
    for (const auto& [to, share] : shares)
      request.assignments.push_back(
          {ok(to->join->value()).member_id, encode_assignment({{{"orders", share}}})});
    member.sync = send(request);
    settle();
  }

  void assign_first_round() { sync(ann, {{&ann, {0}}, {&bob, {1, 2}}}); }
  void sync_first_round() {
    assign_first_round();
    sync(bob);
    sync(cy);
  }
  void rejoin_bob() {
    bob.owned = bob.given();
    join(bob);
  }
  void assign_second_round() { sync(bob, {{&ann, {0}}, {&bob, {1, 2}}, {&cy, {3}}}); }

  ErrorCode commit(const coordinator::Caller& caller, PartitionIndex partition) {
    return code_of(call(coordinator::CommitRequest{"billing", caller, {{{"orders", partition}, {}, 1}}}));
  }
  ErrorCode beat(const Cooperator& member) {
    return code_of(call(coordinator::HeartbeatRequest{"billing", member.self}));
  }
  coordinator::GroupDescription describe() { return ok(call(coordinator::DescribeGroupRequest{"billing"})); }

  Cooperator ann, bob, cy;
};

TEST_CASE_METHOD(CooperativeGroup, "Only the member that gives a partition up joins the second round") {
  sync_first_round();
  CHECK((ann.is_waiting() && cy.is_waiting()));
  const coordinator::Caller earlier_bob = bob.self;
  CHECK(commit(bob.self, 3) == ErrorCode::kNone);
  rejoin_bob();
  CHECK(ok(bob.join->value()).members.size() == 3);
  CHECK(commit(ann.self, 0) == ErrorCode::kNone);
  assign_second_round();
  CHECK(ann.given() == Share{0});
  CHECK(cy.given() == Share{3});

  if (GENERATE(false, true)) restart();
  if (GENERATE(false, true)) topics.settings.assignor = "sticky";
  CHECK(cy.self.generation + 1 == bob.self.generation);
  for (const Cooperator* member : {&ann, &bob, &cy}) CHECK(beat(*member) == ErrorCode::kNone);
  CHECK(commit(cy.self, 3) == ErrorCode::kNone);
  CHECK(commit(earlier_bob, 3) == ErrorCode::kIllegalGeneration);
}

TEST_CASE_METHOD(CooperativeGroup, "A kept generation ends with the member's next round") {
  sync_first_round();
  rejoin_bob();
  assign_second_round();
  cy.owned = cy.given();
  for (Cooperator* member : {&cy, &ann, &bob}) join(*member);
  if (GENERATE(false, true)) restart();
  CHECK(beat(cy) == ErrorCode::kIllegalGeneration);
}

TEST_CASE_METHOD(CooperativeGroup,
                 "A sync that arrives after the second round gets that round's assignment") {
  assign_first_round();
  sync(bob);
  rejoin_bob();
  assign_second_round();
  sync(cy);
  CHECK(cy.given() == Share{3});
}

TEST_CASE("A member learns what to give up although another has begun the second round") {
  CooperativeGroup group({.is_recognised = GENERATE(false, true)});
  group.sync(group.ann, {{&group.bob, {1, 2}}});
  group.ann.owned = group.ann.given();
  group.join(group.ann);
  group.sync(group.bob);
  CHECK(group.bob.given() == Share{1, 2});
}

TEST_CASE_METHOD(CooperativeGroup, "Syncs are held for at most a second and do not lengthen a session") {
  sync_first_round();
  advance(Millis(999));
  CHECK(ann.is_waiting());
  advance(Millis(1));
  CHECK(ann.given() == Share{0});
  CHECK(cy.given().empty());
  advance(describe().members.front().session_timeout - Millis(1000));
  CHECK(describe().members.empty());
}

TEST_CASE_METHOD(CooperativeGroup, "A member that cannot wait in its sync is answered at once") {
  sync_first_round();
  ok(call(coordinator::EndHoldRequest{"billing", ann.self.member_id}));
  CHECK(ann.given() == Share{0});
  CHECK(cy.is_waiting());
  rejoin_bob();
  CHECK(beat(ann) == ErrorCode::kRebalanceInProgress);
  join(ann);
  sync(ann, {{&ann, {0}}, {&bob, {1, 2}}, {&cy, {3}}});
  CHECK(cy.given() == Share{3});
}

TEST_CASE_METHOD(CooperativeGroup, "Held members join again if nobody is left to lead or a stranger might") {
  sync_first_round();
  Cooperator stranger{.is_recognised = false};
  SECTION("nobody") { ok(call(coordinator::LeaveRequest{"billing", {{bob.self.member_id}}})); }
  SECTION("a stranger") { join(stranger); }
  CHECK(code_of(ann.sync->value()) == ErrorCode::kRebalanceInProgress);
  CHECK(code_of(cy.sync->value()) == ErrorCode::kRebalanceInProgress);
}

TEST_CASE_METHOD(CooperativeGroup,
                 "A client that is not recognised does not lead members of two generations") {
  sync_first_round();
  rejoin_bob();
  assign_second_round();
  bob.is_recognised = false;
  cy.owned = cy.given();
  for (Cooperator* member : {&cy, &ann, &bob}) join(*member);
  CHECK(ok(bob.join->value()).leader_id != bob.self.member_id);
}

TEST_CASE_METHOD(CooperativeGroup,
                 "A hold that ends while the second round is assigned costs no third round") {
  sync_first_round();
  rejoin_bob();
  advance(Millis(1000));
  assign_second_round();
  CHECK(cy.given() == Share{3});
  CHECK(beat(cy) == ErrorCode::kNone);
}

TEST_CASE_METHOD(CooperativeGroup,
                 "A held heartbeat tells of no rebalance when a stable group becomes incremental") {
  sync(ann, {{&ann, {0}}, {&bob, {1, 2, 3}}});
  sync(bob);
  const auto news = send(coordinator::AwaitRebalanceRequest{"billing", bob.self});
  settle();
  topics.settings.assignor = "sticky";
  CHECK(beat(ann) == ErrorCode::kNone);
  CHECK(code_of(news->value()) == ErrorCode::kNone);
}

TEST_CASE_METHOD(CooperativeGroup,
                 "A cooperative member that closes between its join and its sync can still commit") {
  bob.self.generation = ok(bob.join->value()).generation;
  CHECK(describe().state == GroupState::kCompletingRebalance);
  CHECK(commit(bob.self, 3) == ErrorCode::kNone);
}

TEST_CASE("A newcomer that heartbeats at once is held only together with an older member") {
  CooperativeGroup group({.heartbeats_at_once = true});
  const bool spares_ann = GENERATE(false, true);
  group.sync(group.ann, {{&group.ann, spares_ann ? Share{0} : Share{}}, {&group.bob, {1, 2}}});
  group.sync(group.bob);
  group.rejoin_bob();
  group.sync(group.cy);
  CHECK(group.cy.is_waiting() == spares_ann);
  if (!spares_ann) CHECK(group.cy.given().empty());
}

TEST_CASE("No sync is held in a group with a client that is not recognised") {
  CooperativeGroup group({.is_recognised = false});
  group.sync_first_round();
  CHECK(group.ann.given() == Share{0});
}

TEST_CASE_METHOD(CooperativeGroup, "No sync is held if nobody has anything to give up") {
  sync(ann, {{&ann, {0}}, {&bob, {1, 2, 3}}});
  CHECK(ann.given() == Share{0});
}

TEST_CASE_METHOD(CooperativeGroup, "Nothing is held for a member that has hung up on a held answer") {
  sync(ann, {{&ann, {0}}});
  const auto may_be_held = [&] {
    return ok(call(coordinator::HeartbeatRequest{"billing", ann.self})).may_be_held;
  };
  CHECK(may_be_held());
  ok(call(coordinator::EndHoldRequest{"billing", ann.self.member_id, /*hung_up=*/true}));
  CHECK_FALSE(may_be_held());
}

}  // namespace
}  // namespace baton::test
