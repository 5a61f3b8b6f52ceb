// The incremental protocol's rules, one at a time. tests/simulator has them all at once.
#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "tests/coordinator/simulated_node.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

using coordinator::ConsumerHeartbeatReply;
using coordinator::ConsumerHeartbeatRequest;
using coordinator::Coordinator;
using coordinator::MemberReport;
using coordinator::Parting;
using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;
using Indexes = std::set<PartitionIndex>;
using enum ErrorCode;

constexpr Millis kSession = std::chrono::minutes(30);
constexpr Millis kReleaseTimeout = 30s;
// Long enough that two changes are not one burst.
constexpr Millis kAWhile = 100ms;

// A member on a stream that consumes "orders", and releases nothing until it is told to.
class Streamer {
 public:
  Streamer(SimulatedNode& node, std::string id, std::string assignor = "", std::string instance_id = "")
      : node_(node), id_(std::move(id)), instance_id_(std::move(instance_id)) {
    joined = code_of(attach({.requested = {{{"orders"}}, "", std::move(assignor)}}));
  }

  Result<coordinator::Outcomes> attach(MemberReport report = {}) {
    link_ = std::make_shared<Link>(seen_);
    report.attachment = {.instance_id = instance_id_,
                         .session_timeout = kSession,
                         .rebalance_timeout = kReleaseTimeout,
                         .has_joined = !seen_->held.empty()};
    for (const auto& [index, grant] : seen_->held)
      report.attachment->held.push_back({grant.start.where, grant.epoch});
    return send(std::move(report));
  }

  Result<coordinator::Outcomes> send(MemberReport report) { return begin(std::move(report))->value(); }

  Pending<coordinator::Outcomes> begin(MemberReport report) {
    report.group_id = "billing";
    report.member_id = id_;
    report.link = link_;
    auto answer = node_.send(std::move(report));
    node_.settle();
    return answer;
  }

  void release(std::optional<Offset> last = std::nullopt) {
    MemberReport report;
    for (const PartitionIndex index : std::exchange(seen_->revoked, {})) {
      const coordinator::Grant grant = seen_->held.extract(index).mapped();
      report.releases.push_back({{grant.start.where, grant.epoch}});
      if (last) report.releases.back().commit = coordinator::PartitionCommit{.offset = *last};
    }
    if (!report.releases.empty()) ok(send(std::move(report)));
  }

  void hang_up() {
    node_.coordinator().detach("billing", id_, link_);
    node_.settle();
  }

  ErrorCode commit(PartitionIndex index, Offset offset, coordinator::Generation epoch) {
    const auto outcomes = node_.call(
        coordinator::CommitRequest{"billing", {id_, instance_id_, epoch}, {{{"orders", index}, {}, offset}}});
    return outcomes ? code_of(outcomes->front()) : code_of(outcomes);
  }

  Indexes held() const {
    Indexes indexes;
    for (const auto& [index, grant] : seen_->held) indexes.insert(index);
    return indexes;
  }
  const Indexes& revoked() const { return seen_->revoked; }
  const coordinator::Grant& grant(PartitionIndex index) const { return seen_->held.at(index); }
  int notices() const { return seen_->notices; }
  const Failure& ending() const { return seen_->ending; }

  ErrorCode joined = kNone;

 private:
  struct Seen {
    std::map<PartitionIndex, coordinator::Grant> held;
    Indexes revoked;
    int notices = 0;
    Failure ending{kNone, ""};
  };

  struct Link final : coordinator::MemberLink {
    explicit Link(std::shared_ptr<Seen> shared) : seen(std::move(shared)) {}

    void send(Result<coordinator::Notice> notice) override {
      if (!notice) seen->ending = notice.error();
      if (!notice) return;
      ++seen->notices;
      for (const coordinator::Grant& grant : notice->grants) seen->held[grant.start.where.partition] = grant;
      for (const coordinator::Tenure& tenure : notice->revocations)
        seen->revoked.insert(tenure.where.partition);
    }

    std::shared_ptr<Seen> seen;
  };

  SimulatedNode& node_;
  std::string id_;
  std::string instance_id_;
  std::shared_ptr<Seen> seen_ = std::make_shared<Seen>();
  std::shared_ptr<Link> link_;
};

struct Billing : SimulatedNode {
  explicit Billing(std::int32_t partitions = 2) : orders(topics.create("orders", partitions)) { start(); }

  Streamer join(const std::string& id, const std::string& assignor = "",
                const std::string& instance_id = "") {
    advance(kAWhile);
    return {*this, id, assignor, instance_id};
  }

  // Makes a settled group of `count` members.
  std::deque<Streamer> crowd(int count, const std::string& assignor = "") {
    std::deque<Streamer> members;
    for (int index = 0; index < count; ++index)
      members.emplace_back(*this, fmt::format("m{}", index), assignor);
    advance(1s);
    for (Streamer& member : members) member.release();
    REQUIRE(group().state == GroupState::kStable);
    return members;
  }

  coordinator::GroupDescription group() { return ok(call(coordinator::DescribeGroupRequest{"billing"})); }
  std::vector<coordinator::Rebalance> history() { return ok(call(coordinator::HistoryRequest{"billing"})); }
  Offset committed(PartitionIndex index) {
    return ok(call(coordinator::FetchOffsetsRequest{"billing", {{{"orders", index}}}}))
        .at(0)
        .committed.offset;
  }

  ConsumerHeartbeatRequest joining(const std::string& id) const {
    return {.group_id = "billing",
            .member_id = id,
            .rebalance_timeout = kReleaseTimeout,
            .requested = {{{"orders"}}},
            .owned = {{}}};
  }
  ConsumerHeartbeatRequest owning(const std::string& id, coordinator::Generation epoch,
                                  std::vector<PartitionIndex> owned) const {
    return {.group_id = "billing", .member_id = id, .epoch = epoch, .owned = {{{orders, std::move(owned)}}}};
  }
  Result<ConsumerHeartbeatReply> beat(ConsumerHeartbeatRequest request) {
    advance(kAWhile);
    return call(std::move(request));
  }

  TopicId orders;
};

std::vector<PartitionIndex> assignment_in(const ConsumerHeartbeatReply& reply) {
  return reply.assignment.value().empty() ? std::vector<PartitionIndex>()
                                          : reply.assignment->front().partitions;
}

TEST_CASE("A partition is granted with its last offset only once its release is committed") {
  Billing node;
  Streamer alice = node.join("alice");
  const Streamer bob = node.join("bob");
  REQUIRE(alice.revoked() == Indexes{1});
  CHECK(node.group().state == GroupState::kReconciling);
  CHECK(node.group().members.at(0).releasing == std::vector<TopicPartition>{{"orders", 1}});

  node.advance(7ms);
  node.log.hold();
  const coordinator::PartitionCommit last{.offset = 42, .leader_epoch = 3, .metadata = "note"};
  const auto answer = alice.begin({.releases = {{{{"orders", 1}, alice.grant(1).epoch}, last}}});
  CHECK_FALSE(answer->has_value());
  CHECK(bob.held().empty());
  node.log.commit_held();
  node.settle();
  const coordinator::CommittedOffset& start = bob.grant(1).start.committed;
  CHECK(std::tie(start.offset, start.leader_epoch, start.metadata) == std::tuple(42, 3, "note"));
  CHECK(node.history().back().moves ==
        std::vector<offsets_topic::PartitionMove>{{{"orders", 1}, "alice", "bob", 7ms}});
}

TEST_CASE("A commit from an earlier grant is refused even when the member has the partition again") {
  Billing node;
  Streamer alice = node.join("alice");
  const coordinator::Generation first = alice.grant(1).epoch;
  Streamer bob = node.join("bob");
  alice.release(10);
  CHECK(alice.commit(1, 10, first) == kStaleMemberEpoch);
  CHECK(alice.commit(0, 10, first) == kNone);
  CHECK(bob.commit(1, 50, bob.grant(1).epoch) == kNone);
  node.advance(kAWhile);
  ok(bob.send({.parting = Parting::kLeave}));

  CHECK(alice.grant(1).start.committed.offset == 50);
  CHECK(alice.commit(1, 10, first) == kStaleMemberEpoch);
  CHECK(node.committed(1) == 50);
  CHECK(alice.commit(1, 60, alice.grant(1).epoch) == kNone);
}

TEST_CASE(
    "A partition that is retargeted while it is being released waits for its owner and holds up no other") {
  Billing node;
  Streamer alice = node.join("alice");
  Streamer bob = node.join("bob");
  node.advance(kAWhile);
  ok(bob.send({.parting = Parting::kLeave}));
  const Streamer carol = node.join("carol");
  CHECK(alice.revoked() == Indexes{1});
  CHECK(carol.held().empty());
  CHECK(alice.commit(0, 5, alice.grant(0).epoch) == kNone);

  if (GENERATE(true, false)) {
    alice.release();
    CHECK(alice.held() == Indexes{0});
    CHECK(carol.held() == Indexes{1});
    return;
  }
  node.advance(kReleaseTimeout - (2 * kAWhile) - 1ms);
  CHECK(carol.held().empty());
  node.advance(1ms);
  CHECK(carol.held() == Indexes{0, 1});
  CHECK(contains(alice.ending().message, "rebalance timeout of 30000 ms"));
  CHECK(alice.commit(0, 6, alice.grant(0).epoch) == kUnknownMemberId);
}

TEST_CASE("A member whose stream closes has the grace to open another and a static one has its session") {
  Billing node(3);
  std::deque<Streamer> members = node.crowd(2);
  Streamer fixed = node.join("static", "", "host-1");
  for (Streamer& member : members) member.release();
  for (Streamer* member : {&members[0], &members[1], &fixed}) member->hang_up();
  node.advance(999ms);
  ok(members[0].attach());
  CHECK(node.group().members.size() == 3);

  node.advance(1ms);
  CHECK(members[0].held().size() == 2);
  CHECK(contains(node.history().back().causes.at(0), "group.disconnect.grace.ms"));
  CHECK(code_of(members[1].attach()) == kUnknownMemberId);
  node.advance(kSession - 2s);
  ok(members[0].send({}));
  CHECK(members[0].held().size() == 2);
  node.advance(1s);
  CHECK(members[0].held().size() == 3);
  CHECK(contains(node.history().back().causes.at(0), "session timeout"));
}

TEST_CASE(
    "A static member's successor is refused while it runs and then gets its partitions without a move") {
  Billing node(4);
  Streamer steady = node.join("steady");
  Streamer old = node.join("old", "", "host-1");
  steady.release();
  const int notices = steady.notices();
  CHECK(node.join("early", "", "host-1").joined == kUnreleasedInstanceId);

  if (GENERATE(true, false)) {
    ok(old.send({.parting = Parting::kPark}));
  } else {
    old.hang_up();
  }
  const Streamer successor = node.join("successor", "", "host-1");
  CHECK(successor.held() == old.held());
  CHECK(steady.notices() == notices);
  CHECK(node.history().back().longest_wait >= kAWhile);
  CHECK(old.commit(*old.held().begin(), 1, 99) == kFencedInstanceId);
}

TEST_CASE("A new coordinator keeps every grant and finishes the hand-off that was under way") {
  Billing node;
  Streamer alice = node.join("alice");
  Streamer bob = node.join("bob");
  node.restart();
  node.advance(5s);
  ok(alice.attach());
  ok(bob.attach());
  CHECK(alice.commit(0, 3, alice.grant(0).epoch) == kNone);
  CHECK(bob.held().empty());
  alice.release(9);
  CHECK(bob.grant(1).start.committed.offset == 9);
  CHECK(node.group().state == GroupState::kStable);
}

// Joins and syncs a classic member that is told at once what it gets. Returns its id.
std::string join_as_guest(Billing& node, coordinator::JoinRequest request,
                          std::vector<PartitionIndex> assigning = {}) {
  const auto joined = node.send(std::move(request));
  node.advance(1s);
  const coordinator::JoinReply reply = ok(joined->value());
  const std::string share = encode_assignment({{{"orders", std::move(assigning)}}});
  ok(node.call(coordinator::SyncRequest{.group_id = "billing",
                                        .caller = {reply.member_id, "", reply.generation},
                                        .assignments = {{reply.member_id, share}}}));
  return reply.member_id;
}

TEST_CASE("A classic group that becomes incremental gives out the partitions that had no owner") {
  Billing node;
  coordinator::JoinRequest request = consumer_join("billing", "old");
  request.instance_id = "host-1";
  join_as_guest(node, request, {0});
  CHECK(node.join("new", "", "host-1").held() == Indexes{0, 1});
}

TEST_CASE("A group stays incremental while its classic members have no assignor in common") {
  Billing node;
  Streamer modern = node.join("modern");
  coordinator::JoinRequest request = consumer_join("billing", "guest");
  join_as_guest(node, request);
  request.protocols[0].name = "cooperative-sticky";
  const std::string misfit = join_as_guest(node, request);
  ok(modern.send({.parting = Parting::kLeave}));
  CHECK(node.group().type == coordinator::GroupType::kIncremental);
  ok(node.call(coordinator::LeaveRequest{"billing", {{misfit}}}));
  CHECK(node.group().type == coordinator::GroupType::kClassic);
}

TEST_CASE("A full incremental group refuses members and promises no more ids") {
  SimulatedNode node;
  node.options.max_group_size = 1;
  node.start();
  const Streamer first(node, "first");
  CHECK(Streamer(node, "second").joined == kGroupMaxSizeReached);
  coordinator::JoinRequest request = consumer_join("billing", "guest");
  request.supports_member_id_required = true;
  CHECK(ok(node.call(request)).member_id_required);
  CHECK(code_of(node.call(request)) == kGroupMaxSizeReached);
}

TEST_CASE("An assignment that would take gigabytes to spell out is not read") {
  const std::vector<PartitionIndex> many(250'000);
  CHECK(code_of(decode_assignment(encode_assignment({{{std::string(32'000, 't'), many}}}))) ==
        kInvalidRequest);
  CHECK(decode_assignment(encode_assignment({{{std::string(249, 't'), many}}})).has_value());
}

TEST_CASE("A burst of joins shares a few plans") {
  Billing node(1000);
  std::deque<Streamer> members;
  for (int index = 0; index < 100; ++index) {
    members.emplace_back(node, fmt::format("m{}", index));
    node.advance(2ms);
    for (Streamer& member : members) member.release();
  }
  node.advance(500ms);
  for (Streamer& member : members) member.release();
  for (const Streamer& member : members) CHECK(member.held().size() == 10);
  CHECK(members[0].notices() <= 4);
  CHECK(node.history().size() <= 4);
}

TEST_CASE("What one more member causes to be written and sent does not depend on the size of the group") {
  const auto cost_among = [](int count) {
    Billing node(10 * count);
    std::deque<Streamer> members = node.crowd(count);
    const auto notices = [&] {
      int total = 0;
      for (const Streamer& member : members) total += member.notices();
      return total;
    };
    const int notices_before = notices();
    int records = 0;
    node.log.observe([&](const auto&) { ++records; });
    const Streamer newcomer = node.join("newcomer");
    for (Streamer& member : members) member.release();
    CHECK(newcomer.held().size() == 9);
    return std::pair(records, notices() - notices_before);
  };
  CHECK(cost_among(20) == cost_among(400));
}

TEST_CASE("A heartbeat whose response was lost may repeat its epoch but an older one is fenced") {
  Billing node(3);
  const ConsumerHeartbeatReply first = ok(node.beat(node.joining("alice")));
  REQUIRE(assignment_in(first) == std::vector{0, 1, 2});
  const auto grow = [&] {
    node.topics.add_partition("orders");
    node.coordinator().topic_changed("orders");
  };
  grow();
  const ConsumerHeartbeatReply lost = ok(node.beat(node.owning("alice", first.epoch, {0, 1, 2})));
  REQUIRE(lost.epoch > first.epoch);

  CHECK(code_of(node.beat(node.owning("alice", first.epoch, {0, 7}))) == kFencedMemberEpoch);
  CHECK(code_of(node.beat({"billing", "alice", first.epoch})) == kFencedMemberEpoch);
  const ConsumerHeartbeatReply repeated = ok(node.beat(node.owning("alice", first.epoch, {0, 1, 2})));
  CHECK(repeated.epoch == lost.epoch);
  CHECK(assignment_in(repeated) == std::vector{0, 1, 2, 3});

  grow();
  REQUIRE(ok(node.beat(node.owning("alice", lost.epoch, {0, 1, 2, 3}))).epoch > lost.epoch);
  CHECK(code_of(node.beat(node.owning("alice", first.epoch, {0, 1, 2}))) == kFencedMemberEpoch);
  CHECK(assignment_in(ok(node.beat(node.joining("alice")))).size() == 5);
}

TEST_CASE("A Kafka client is asked to heartbeat quickly only while it waits for a partition") {
  Billing node;
  const ConsumerHeartbeatReply alice = ok(node.beat(node.joining("alice")));
  CHECK(alice.interval == 500ms);
  const ConsumerHeartbeatReply bob = ok(node.beat(node.joining("bob")));
  CHECK(assignment_in(bob).empty());
  CHECK(bob.interval == 50ms);

  const ConsumerHeartbeatReply shrunk = ok(node.beat({"billing", "alice", alice.epoch}));
  CHECK(assignment_in(shrunk) == std::vector{0});
  CHECK(shrunk.interval == 500ms);
  ok(node.beat({"billing", "alice", alice.epoch}));
  CHECK_FALSE(ok(node.beat({"billing", "bob", bob.epoch})).assignment);
  ok(node.beat(node.owning("alice", alice.epoch, {0})));
  const ConsumerHeartbeatReply given = ok(node.beat({"billing", "bob", bob.epoch}));
  CHECK(assignment_in(given) == std::vector{1});
  CHECK(given.interval == 500ms);
}

TEST_CASE("The coordinator matches a pattern against whole names and skips internal topics") {
  Billing node(1);
  node.topics.create(std::string(kOffsetsTopic), 1);
  ConsumerHeartbeatRequest request = node.joining("alice");
  request.requested = {.pattern = "orders("};
  CHECK(code_of(node.beat(request)) == kInvalidRegularExpression);
  request.requested = {.pattern = "orders.*|__.*"};
  const ConsumerHeartbeatReply joined = ok(node.beat(request));
  CHECK(joined.assignment.value().size() == 1);

  node.topics.create("reorders", 1);
  const TopicId second = node.topics.create("orders2", 1);
  for (const char* name : {"reorders", "orders2"}) node.coordinator().topic_changed(name);
  CHECK(ok(node.beat({"billing", "alice", joined.epoch})).assignment ==
        std::vector<coordinator::PartitionsOfTopic>{{node.orders, {0}}, {second, {0}}});
}

TEST_CASE("A member that joins with names and a pattern hears of the named topics first") {
  Billing node(1);
  const TopicId refunds = node.topics.create("refunds", 1);
  ConsumerHeartbeatRequest request = node.joining("alice");
  request.requested.pattern = "ref.*";
  const ConsumerHeartbeatReply joined = ok(node.beat(request));
  CHECK(joined.assignment == std::vector<coordinator::PartitionsOfTopic>{{node.orders, {0}}});

  if (GENERATE(false, true)) node.restart();
  CHECK(ok(node.beat(node.owning("alice", joined.epoch, {0}))).assignment ==
        std::vector<coordinator::PartitionsOfTopic>{{node.orders, {0}}, {refunds, {0}}});
}

TEST_CASE("A member that drops a topic hears of the revocation with a quick second heartbeat") {
  Billing node(1);
  const TopicId refunds = node.topics.create("refunds", 1);
  const ConsumerHeartbeatReply joined = ok(node.beat(node.joining("alice")));
  const ConsumerHeartbeatReply changed = ok(node.beat(
      {.group_id = "billing", .member_id = "alice", .epoch = joined.epoch, .requested = {{{"refunds"}}}}));
  CHECK_FALSE(changed.assignment);
  CHECK(changed.interval == 50ms);

  const ConsumerHeartbeatReply told = ok(node.beat({"billing", "alice", changed.epoch}));
  CHECK(told.assignment == std::vector<coordinator::PartitionsOfTopic>{{refunds, {0}}});
  CHECK(told.interval == 500ms);
}

TEST_CASE("A pause outlasts a restart and a seek overrules the owner's last commits") {
  Billing node(1);
  Streamer alice = node.join("alice");
  ok(node.call(coordinator::PauseRequest{"billing"}));
  alice.release(20);
  node.restart();
  ok(alice.attach());
  node.advance(1s);
  CHECK(alice.held().empty());
  ok(node.call(coordinator::PauseRequest{"billing", false}));
  CHECK(alice.grant(0).start.committed.offset == 20);

  coordinator::CommitRequest seek{.group_id = "billing", .offsets = {{{"orders", 0}, {}, 5}}};
  CHECK(code_of(node.call(seek)) == kUnknownMemberId);
  seek.is_seek = true;
  ok(node.call(seek));
  alice.commit(0, 30, alice.grant(0).epoch);
  alice.release(31);
  CHECK(alice.grant(0).start.committed.offset == 5);
}

TEST_CASE("The load assignor spreads congested partitions once and a new coordinator leaves them there") {
  Billing node(16);
  std::deque<Streamer> members = node.crowd(4, "load");
  const Indexes hot = members[0].held();
  // Each member can do 150 records a second, and each hot partition gets 100.
  std::map<PartitionIndex, Offset> done;
  const auto pass = [&](int seconds) {
    for (int second = 0; second < seconds; ++second) {
      for (Streamer& member : members) {
        member.release();
        const auto busy =
            std::ranges::count_if(member.held(), [&](auto index) { return hot.contains(index); });
        for (const PartitionIndex index : member.held()) {
          const Offset end = node.topics.end_of({"orders", index}) += hot.contains(index) ? 100 : 1;
          done[index] = hot.contains(index) ? std::min(end, done[index] + (150 / busy)) : end;
          REQUIRE(member.commit(index, done[index], member.grant(index).epoch) == kNone);
        }
      }
      node.advance(1s);
    }
  };
  pass(120);
  for (const PartitionIndex index : hot) CHECK(done[index] == node.topics.end_of({"orders", index}));
  const coordinator::Rebalance relief = node.history().back();
  CHECK(relief.causes == std::vector<std::string>{"the load assignor moved 3 congested partitions"});

  node.restart();
  for (Streamer& member : members) ok(member.attach());
  pass(120);
  CHECK(node.history().back() == relief);
  CHECK(members[0].held().size() == 1);
}

TEST_CASE(
    "A partition that the load assignor has moved stays for the cool-down even if it is congested again") {
  Billing node(3);
  std::deque<Streamer> members = node.crowd(2, "load");
  // Whoever has two partitions commits no progress, and its own partition grows heavy. So the third is always
  // better off with the other.
  const PartitionIndex third = *members[0].held().rbegin();
  std::vector<TimestampMs> move_times;
  for (int second = 0; second < 200; ++second) {
    for (Streamer& member : members) {
      const bool is_stuck = member.held().size() == 2;
      for (const PartitionIndex index : member.held()) {
        const Offset end = node.topics.end_of({"orders", index}) +=
            index == third ? 1000 : (is_stuck ? 900 : 1);
        member.commit(index, is_stuck && index == third ? std::max<Offset>(node.committed(index), 0) : end,
                      99);
      }
    }
    node.advance(1s);
    for (Streamer& member : members) {
      if (member.revoked().contains(third)) move_times.push_back(node.groups_thread.wall_time());
      member.release(node.topics.end_of({"orders", third}));
    }
  }
  REQUIRE(move_times.size() >= 3);
  for (std::size_t i = 1; i < move_times.size(); ++i) CHECK(move_times[i] - move_times[i - 1] >= 60'000);
}

}  // namespace
}  // namespace baton::test
