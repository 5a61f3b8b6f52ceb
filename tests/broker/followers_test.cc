#include "broker/partitions/followers.h"

#include "tests/broker/three_nodes.h"
#include "tests/support/catch.h"

namespace baton::broker {
namespace {

using namespace std::chrono_literals;

struct SilentFeed final : PartitionWatcher {
  void on_partition_changed() override {}
};

// Node 1 has just been elected, with a log that ends at 100.
struct Leader : ThreeNodes {
  Leader() { record(state); }

  void record(PartitionState recorded) {
    state = std::move(recorded);
    followers.update(state, ++revision, state.quorum(2), now);
  }
  void attach(NodeId node, Offset durable) {
    REQUIRE(
        followers.attach({roster.replica_on(node), roster.member(node)->run}, feeds[node], {durable}, now));
  }
  void acknowledge(NodeId node, Offset durable) { followers.acknowledge(feeds[node], {durable}, now); }
  void wait(Millis time) {
    now.time += time;
    followers.check(roster, now);
  }
  std::optional<PartitionState> proposal(Offset high_watermark) {
    return followers.propose(state, revision, roster, high_watermark, [](NodeId) { return true; });
  }
  void lose(NodeId node) {
    kill(node);
    record(next_partition_state(state, roster, rules));
  }

  LeaderNow now{Instant() + 1h, 100};
  Revision revision = kAbsent;
  std::map<NodeId, SilentFeed> feeds;
  Followers followers{1, {10s, 14s}, now};
};

TEST_CASE_METHOD(Leader, "A commit waits for every replica in sync") {
  attach(2, 100);
  CHECK(followers.commit_limit() == kNoOffset);
  attach(3, 90);
  CHECK(followers.commit_limit() == 90);
  CHECK(!proposal(90));
}

TEST_CASE_METHOD(Leader, "A follower that lags is waited for until its eviction is recorded") {
  attach(2, 100);
  attach(3, 90);
  wait(9s);
  CHECK(!proposal(90));
  attach(3, 90);
  wait(2s);
  const PartitionState without = proposal(90).value();
  CHECK(followers.commit_limit() == 90);
  record(without);
  CHECK(in_sync() == Nodes{1, 2});
  CHECK(followers.commit_limit() == 100);

  now.end = 200;
  wait(1s);
  CHECK(followers.has_quorum());
  wait(11s);
  CHECK(!proposal(100));
  CHECK(!followers.has_quorum());
  CHECK(!followers.is_isolated());
  wait(4s);
  CHECK(followers.is_isolated());
  acknowledge(3, 95);
  CHECK(!followers.is_isolated());
}

TEST_CASE_METHOD(Leader, "A process that another run has replaced is not fed") {
  restart(2);
  attach(2, 50);
  SilentFeed stale;
  CHECK(!followers.attach({roster.replica_on(2), 1}, stale, {100}, now));
  CHECK(followers.is_attached(feeds[2]));
}

TEST_CASE_METHOD(Leader, "An idle partition's followers never lag") {
  attach(2, 100);
  attach(3, 100);
  wait(1h);
  CHECK(!proposal(100));
}

TEST_CASE_METHOD(Leader, "A follower enters only level with the high watermark and the epoch's start") {
  lose(3);
  restart(3);
  attach(2, 80);
  attach(3, 90);
  CHECK(!proposal(80));

  // Under load it is never seen at the end, so commits have to wait for it.
  now.end = 150;
  acknowledge(2, 150);
  CHECK(followers.commit_limit() == 150);
  acknowledge(3, 120);
  CHECK(followers.commit_limit() == 120);
  CHECK(!proposal(150));
  acknowledge(3, 150);
  record(proposal(150).value());
  CHECK(in_sync() == Nodes{1, 2, 3});
}

TEST_CASE_METHOD(Leader, "A proposed follower is waited for until the proposal cannot land") {
  lose(3);
  restart(3);
  attach(2, 100);
  attach(3, 100);
  REQUIRE(proposal(100));
  followers.detach(feeds[3]);
  now.end = 200;
  acknowledge(2, 200);
  wait(1min);
  CHECK(followers.commit_limit() == 100);

  REQUIRE(proposal(100) == state);
  record(state);
  CHECK(followers.commit_limit() == 200);
}

TEST_CASE_METHOD(Leader, "What a wiped follower acknowledged before counts for nothing") {
  lose(3);
  restart(3);
  attach(2, 100);
  attach(3, 100);
  restart_wiped(3);
  CHECK(!proposal(100));

  restart_wiped(2);
  attach(2, 100);
  CHECK(followers.commit_limit() == kNoOffset);
  record(proposal(100).value());
  CHECK(state.is_in_sync(roster.replica_on(2)));
  CHECK(followers.commit_limit() == 100);
}

}  // namespace
}  // namespace baton::broker
