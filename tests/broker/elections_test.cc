#include <map>
#include <set>

#include "broker/cluster/identity.h"
#include "broker/planning/placement.h"
#include "tests/broker/three_nodes.h"
#include "tests/support/catch.h"

namespace baton::broker {
namespace {

struct Elections : ThreeNodes {
  // Returns the leader. A settled partition must stay as it is.
  NodeId settled() {
    state = next_partition_state(state, roster, rules);
    CHECK(next_partition_state(state, roster, rules) == state);
    return state.leader;
  }
};

TEST_CASE_METHOD(Elections, "A dead leader is replaced and the in-sync set never falls below the minimum") {
  CHECK(settled() == 1);
  CHECK(state.leader_epoch == 0);
  kill(1);
  CHECK(settled() == 2);
  CHECK(state.leader_epoch == 1);
  CHECK(in_sync() == Nodes{2, 3});
  kill(3);
  CHECK(settled() == 2);
  CHECK(in_sync() == Nodes{2, 3});

  kill(2);
  restart(1);
  CHECK(settled() == kNoNode);
  restart(3);
  CHECK(settled() == 3);
}

TEST_CASE_METHOD(Elections, "A node that most others cannot reach leads only if no other can") {
  rules.return_to_preferred = true;
  roster.nodes.at(2).unreachable = {1};
  CHECK(settled() == 1);
  roster.nodes.at(3).unreachable = {1};
  CHECK(settled() == 2);
  roster.nodes.at(1).unreachable = {2, 3};
  kill(3);
  CHECK(settled() == 2);
  roster.nodes.at(2).unreachable = {};
  CHECK(settled() == 1);
}

TEST_CASE_METHOD(Elections, "Cancelling a move that was redirected leaves the replicas that it began with") {
  state.move_to({1, 2, 4});
  state.in_sync.push_back({4, 1});
  state.move_to({1, 2, 5});
  CHECK(state.replicas == Nodes{1, 2, 3, 4});
  state.move_to(state.origin());
  settled();
  CHECK(state.holders() == Nodes{1, 2, 3});
}

TEST_CASE("The most complete log reaches what is committed and then has the latest epoch and is longest") {
  const std::vector<NodeId> nodes{1, 2, 3};
  CHECK(most_complete(nodes, {}) == 1);
  CHECK(most_complete(nodes, {{2, {}}}) == 2);
  CHECK(most_complete(nodes, {{1, {0, 5, 0}}, {2, {0, 9, 0}}, {3, {0, 9, 0}}}) == 2);
  CHECK(most_complete(nodes, {{1, {0, 9, 0}}, {3, {1, 5, 0}}}) == 3);
  CHECK(most_complete(nodes, {{1, {3, 5, 5}}, {2, {kNoEpoch, 9, 9}}}) == 2);
}

TEST_CASE_METHOD(Elections, "A leader that restarted unnoticed leads only under a new epoch") {
  restart(1);
  CHECK(settled() == 1);
  CHECK(state.leader_epoch == 1);
  CHECK(state.leader_run == 2);
}

TEST_CASE_METHOD(Elections, "A survivor that lost its tail waits for a replica that has everything") {
  kill(2);
  kill(3);
  settled();
  const NodeId intact = in_sync().back();
  restart_unsynced(1);
  CHECK(settled() == kNoNode);
  restart(intact);
  CHECK(settled() == intact);
}

TEST_CASE_METHOD(Elections, "When every copy is void only an unclean stop is forgiven") {
  restart_wiped(1);
  restart_wiped(2);
  SECTION("one node was only stopped") {
    restart_unsynced(3);
    CHECK(settled() == 3);
  }
  SECTION("all were wiped") {
    restart_wiped(3);
    CHECK(settled() == kNoNode);
    rules.allow_unclean = true;
    CHECK(settled() == 1);
    CHECK(in_sync() == Nodes{1});
  }
}

TEST_CASE_METHOD(Elections, "An unclean election prefers a replica that is behind to one that was wiped") {
  kill(3);
  settled();
  restart_wiped(1);
  restart_wiped(2);
  restart(3);
  CHECK(settled() == kNoNode);
  rules.allow_unclean = true;
  CHECK(settled() == 3);
}

TEST_CASE_METHOD(Elections, "A sole replica leads whatever became of its disk") {
  state = new_partition_state({1}, roster, 2);
  restart_wiped(1);
  CHECK(settled() == 1);
  CHECK(state.is_in_sync(roster.replica_on(1)));
}

TEST_CASE_METHOD(Elections, "A leaving leader hands over if it can and returns when it is preferred") {
  roster.nodes[1].phase = NodeInfo::Phase::kLeaving;
  CHECK(settled() == 2);
  CHECK(in_sync() == Nodes{2, 3});
  roster.nodes[2].phase = roster.nodes[3].phase = NodeInfo::Phase::kLeaving;
  CHECK(settled() == 2);

  roster.nodes[2].phase = NodeInfo::Phase::kServing;
  restart(1);
  rules.return_to_preferred = true;
  CHECK(settled() == 2);
  state.in_sync.push_back(roster.replica_on(1));
  CHECK(settled() == 1);
}

TEST_CASE_METHOD(Elections, "A move ends once its new copy is in sync and the old one is then erased") {
  join(4);
  state.move_to({4, 2, 3});
  CHECK(settled() == 1);
  CHECK(state.holders() == Nodes{1, 2, 3, 4});

  state.in_sync.push_back(roster.replica_on(4));
  SECTION("it goes ahead") {
    CHECK(settled() == 4);
    CHECK(state.replicas == Nodes{4, 2, 3});
    CHECK(state.erasing == Nodes{1});
  }
  SECTION("it does not wait for a replica that stays and is down") {
    kill(3);
    CHECK(settled() == 4);
    CHECK(state.replicas == Nodes{4, 2, 3});
    CHECK(in_sync() == Nodes{2, 4});
  }
  SECTION("cancelled it keeps a copy that commits rest on") {
    state.in_sync = {roster.replica_on(1), roster.replica_on(4)};
    state.move_to({1, 2, 3});
    CHECK(settled() == 1);
    CHECK(in_sync() == Nodes{1, 4});
    CHECK(state.erasing.empty());
  }
}

TEST_CASE("Placement spreads leaders and replicas and each leader's successors evenly") {
  const std::vector<NodeId> nodes{2, 3, 5, 7, 11};
  const int replicas = GENERATE(2, 3, 5);
  std::map<NodeId, int> copies;
  std::map<std::pair<NodeId, NodeId>, int> successions;
  for (int turn = 3; turn < 3 + 20; ++turn) {
    const std::vector<NodeId> placed = place(nodes, turn, replicas);
    CHECK(std::ssize(std::set(placed.begin(), placed.end())) == replicas);
    for (const NodeId node : placed) ++copies[node];
    ++successions[{placed[0], placed[1]}];
  }
  for (const NodeId node : nodes) CHECK(copies[node] == 4 * replicas);
  CHECK(successions.size() == 20);
}

TEST_CASE("The incarnation rises exactly when a folder may have lost what it had") {
  Identity folder;
  const Member first = folder.begin_run(std::nullopt);
  Identity backup = folder;
  const Member second = folder.begin_run(first);
  CHECK(second.incarnation == first.incarnation);
  CHECK(second.run == first.run + 1);

  SECTION("a start that died before it registered loses nothing") {
    folder.begin_run(second);
    CHECK(folder.begin_run(second).incarnation == second.incarnation);
  }
  SECTION("an unclean stop under durability=os") {
    folder.unsynced = true;
    const Member third = folder.begin_run(second);
    CHECK(third.incarnation == second.incarnation + 1);
    CHECK(third.disk_since == second.disk_since);
  }
  SECTION("an empty folder") { CHECK(Identity().begin_run(second).disk_since == second.incarnation + 1); }
  SECTION("an old backup even at its second try") {
    backup.begin_run(second);
    CHECK(backup.begin_run(second).disk_since == second.incarnation + 1);
  }
}

}  // namespace
}  // namespace baton::broker
