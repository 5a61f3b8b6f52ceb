#include "broker/partitions/replica_health.h"
#include "broker/partitions/commit_queue.h"
#include "tests/support/catch.h"

namespace baton::broker {
namespace {

// Node 1 leads, and nodes 2 and 3 are in sync.
struct LeadingReplica {
  LeadingReplica() {
    for (const NodeId node : state.replicas) {
      roster.members[node] = {.run = 1, .incarnation = 1};
      roster.nodes[node] = {.id = node};
    }
    enter_epoch(4);
  }

  void enter_epoch(LeaderEpoch epoch) {
    state.leader_epoch = epoch;
    health.note_standing(
        {.epoch = epoch, .is_replicated = true, .is_in_sync = true, .is_chosen_to_lead = true, .quorum = 2});
  }

  std::optional<PartitionState> proposal() const {
    return health.propose({1, 1}, state, roster, /*is_isolated=*/false);
  }
  bool steps_down() const { return proposal() && proposal()->in_sync.front().incarnation == kUntrusted; }

  PartitionState state{
      .leader = 1, .leader_run = 1, .replicas = {1, 2, 3}, .in_sync = {{1, 1}, {2, 1}, {3, 1}}};
  Roster roster;
  ReplicaHealth health;
  const Instant start = Instant() + std::chrono::hours(1);
};

TEST_CASE_METHOD(LeadingReplica, "A damaged tail makes a leader step down but keeps a follower in sync") {
  CHECK_FALSE(health.has_proposal());
  health.note_log({.has_damaged_tail = true});
  CHECK(steps_down());
  CHECK(proposal()->leader_epoch == 5);

  health.note_standing({.epoch = 5, .is_replicated = true, .is_in_sync = true});
  CHECK_FALSE(health.has_proposal());
}

TEST_CASE_METHOD(LeadingReplica, "A leader that cannot repair its copy steps down if the others suffice") {
  health.note_failed_repair();
  CHECK(steps_down());
  roster.nodes.erase(3);
  CHECK_FALSE(proposal());
}

TEST_CASE_METHOD(LeadingReplica, "The last intact copy stays in sync although it is damaged") {
  roster.members[2].incarnation = roster.members[3].incarnation = 2;
  health.note_log({.has_damaged_tail = true});
  CHECK_FALSE(proposal());
}

TEST_CASE_METHOD(LeadingReplica,
                 "A leader with a full disk steps down only if the others suffice and not twice in a row") {
  CHECK(health.note_refused_write(start));
  CHECK(steps_down());
  roster.nodes.erase(3);
  CHECK_FALSE(proposal());
  roster.nodes[3] = {.id = 3};

  enter_epoch(6);
  CHECK_FALSE(health.note_refused_write(start + ReplicaHealth::kStepDownInterval / 2));
  CHECK(health.note_refused_write(start + ReplicaHealth::kStepDownInterval));
  health.note_write();
  CHECK_FALSE(proposal());
}

TEST_CASE_METHOD(LeadingReplica, "A leader whose log failed leads again only in a new epoch") {
  health.note_log({.is_online = false, .durable = 7, .end = 9});
  health.note_role_change();
  health.note_log({.durable = 7, .end = 7});
  CHECK_FALSE(health.may_lead());
  CHECK_FALSE(health.is_unsound());
  CHECK(proposal().value().leader_run == kNoRun);
  enter_epoch(5);
  CHECK(health.may_lead());
}

TEST_CASE(
    "The commit queue releases appends in the order of their offsets once the high watermark has passed "
    "them") {
  CommitQueue queue(10);
  for (const Offset end : {12, 15, 11}) queue.add({.end_offset = end});
  CHECK_FALSE(queue.advance_to(9));
  CHECK(queue.take_committed().empty());
  CHECK(queue.advance_to(14));
  const std::vector<CommitQueue::Waiter> committed = queue.take_committed();
  REQUIRE(committed.size() == 2);
  CHECK(committed[0].end_offset == 11);
  CHECK(committed[1].end_offset == 12);
  CHECK(queue.take_all().size() == 1);
}

}  // namespace

}  // namespace baton::broker
