#include <atomic>
#include <future>
#include <thread>

#include "base/server/thread_pool.h"
#include "coordinator/groups/request_checks.h"
#include "coordinator/runtime/led_partition.h"
#include "tests/coordinator/simulated_node.h"
#include "tests/support/catch.h"
#include "tests/support/eventually.h"

namespace baton::test {
namespace {

using coordinator::Caller;
using coordinator::Coordinator;
using coordinator::JoinReply;
using coordinator::JoinRequest;

class Node : public SimulatedNode {
 public:
  Node() {
    topics.create("orders", 4);
    start();
  }

  // Joins `count` members at once, and has the first, which leads, assign nothing.
  std::vector<Caller> form_group(std::size_t count) {
    std::vector<Pending<JoinReply>> joins;
    while (joins.size() < count) joins.push_back(send(consumer_join("billing", "client")));
    advance(options.initial_rebalance_delay);
    std::vector<Caller> members;
    for (const Pending<JoinReply>& join : joins) members.push_back({join->value()->member_id, "", 1});
    ok(call(coordinator::SyncRequest{"billing", members.front()}));
    return members;
  }

  coordinator::GroupDescription describe() { return ok(call(coordinator::DescribeGroupRequest{"billing"})); }
};

TEST_CASE("Fifty consumers that start within a second share one generation and retries leave no ghosts") {
  Node node;
  std::vector<Pending<JoinReply>> joins;
  for (int i = 0; i < 50; ++i) {
    JoinRequest request = consumer_join("billing", "client");
    request.supports_member_id_required = true;
    ok(node.call(request));  // This reply is lost...
    request.member_id = ok(node.call(request)).member_id;
    node.send(request);  // ...and so is this connection.
    joins.push_back(node.send(request));
    node.advance(Millis(20));
  }
  node.advance(node.options.initial_rebalance_delay);
  CHECK(ok(joins.front()->value()).members.size() == 50);

  std::vector<Caller> members;
  for (const Pending<JoinReply>& join : joins) {
    members.push_back({ok(join->value()).member_id, "", ok(join->value()).generation});
    ok(node.call(coordinator::SyncRequest{"billing", members.back()}));
  }
  for (int round = 0; round < 12; ++round) {
    node.advance(std::chrono::seconds(5));
    for (const Caller& member : members) ok(node.call(coordinator::HeartbeatRequest{"billing", member}));
  }
  const coordinator::GroupDescription group = node.describe();
  CHECK(group.state == GroupState::kStable);
  CHECK(group.generation == 1);
  CHECK(group.members.size() == 50);
}

TEST_CASE("Ten thousand members survive a restart and only the latest departures are remembered") {
  Node node;
  const std::vector<Caller> members = node.form_group(10'000);
  node.restart();
  CHECK(node.describe().members.size() == 10'000);
  ok(node.call(coordinator::HeartbeatRequest{"billing", members.back()}));

  coordinator::LeaveRequest eviction{.group_id = "billing", .eviction = true};
  for (const Caller& member : members) eviction.members.push_back({member.member_id, "", "maintenance"});
  ok(node.call(eviction));
  CHECK(node.describe().state == GroupState::kEmpty);
  const auto message_for = [&](const Caller& member) {
    return node.call(coordinator::HeartbeatRequest{"billing", member}).error().message;
  };
  CHECK(contains(message_for(members.back()), "was evicted: 'maintenance'"));
  CHECK(contains(message_for(members.front()), "is not in the group"));
}

TEST_CASE("A description has all that is known about a member") {
  Node node;
  JoinRequest request = consumer_join("billing", "client");
  request.instance_id = "pod-1";
  request.rebalance_timeout = Millis(-1);
  const Pending<JoinReply> join = node.send(request);
  node.advance(Millis(1000));
  const std::string id = ok(join->value()).member_id;
  ok(node.call(coordinator::SyncRequest{"billing", {id, "pod-1", 1}, "consumer", "range", {{id, "bytes"}}}));

  const coordinator::GroupDescription group = node.describe();
  CHECK(group.protocol_type == "consumer");
  CHECK(group.protocol_name == "range");
  CHECK(group.state_time == ManualScheduler::kStartTime + 1000);
  CHECK(contains(group.rebalance_reason, "joined"));
  const coordinator::MemberDescription& member = group.members.at(0);
  CHECK(member.member_id.starts_with("pod-1-"));
  CHECK(member.instance_id == "pod-1");
  CHECK(member.client_id == "client");
  CHECK(member.client_host == request.client_host);
  CHECK(member.subscription == request.protocols.front().metadata);
  CHECK(member.assignment == "bytes");
  CHECK(member.session_timeout == request.session_timeout);
  CHECK(member.rebalance_timeout == request.session_timeout);
}

TEST_CASE("A malformed join is refused and leaves nothing behind") {
  Node node;
  const auto refusal = [&](const std::function<void(JoinRequest&)>& spoil) {
    JoinRequest request = consumer_join("billing", "client");
    spoil(request);
    return code_of(node.call(std::move(request)));
  };
  const std::string long_name(coordinator::kMaxNameBytes + 1, 'x');
  const std::string huge(coordinator::kMaxMemberDataBytes + 1, 'x');
  CHECK(refusal([](JoinRequest& join) { join.group_id = ""; }) == ErrorCode::kInvalidGroupId);
  CHECK(refusal([](JoinRequest& join) { join.group_id = "\xff"; }) == ErrorCode::kInvalidGroupId);
  CHECK(refusal([&](JoinRequest& join) { join.group_id = long_name; }) == ErrorCode::kInvalidGroupId);
  CHECK(refusal([&](JoinRequest& join) { join.instance_id = long_name; }) == ErrorCode::kInvalidRequest);
  CHECK(refusal([&](JoinRequest& join) { join.client_id = huge; }) == ErrorCode::kInvalidRequest);
  CHECK(refusal([&](JoinRequest& join) { join.member_id = huge; }) == ErrorCode::kUnknownMemberId);
  CHECK(refusal([&](JoinRequest& join) { join.protocols[0].metadata = huge; }) == ErrorCode::kInvalidRequest);
  CHECK(refusal([](JoinRequest& join) { join.protocols.clear(); }) == ErrorCode::kInconsistentGroupProtocol);
  CHECK(refusal([](JoinRequest& join) { join.protocol_type = ""; }) == ErrorCode::kInconsistentGroupProtocol);
  CHECK(refusal([](JoinRequest& join) { join.session_timeout = Millis(-1); }) ==
        ErrorCode::kInvalidSessionTimeout);
  CHECK(ok(node.call(coordinator::ListGroupsRequest{})).empty());
  CHECK(node.log.batch_count() == 0);
}

TEST_CASE("The largest member allowed fits in a batch") {
  Node node;
  const std::string largest(coordinator::kMaxMemberDataBytes, 'x');
  JoinRequest request = consumer_join("billing", "client");
  request.protocols[0].metadata = largest;
  const Pending<JoinReply> join = node.send(request);
  node.advance(Millis(250));
  const std::string id = ok(join->value()).member_id;
  const auto sync = [&](const std::string& assignment) {
    return code_of(node.call(coordinator::SyncRequest{"billing", {id, "", 1}, "", "", {{id, assignment}}}));
  };
  CHECK(sync(largest + "x") == ErrorCode::kInvalidRequest);
  CHECK(sync(largest) == ErrorCode::kNone);
}

TEST_CASE("Each offset of a commit succeeds or fails alone") {
  Node node;
  const auto outcomes =
      ok(node.call(coordinator::CommitRequest{"billing",
                                              {},
                                              {{{"orders", 0}, {}, 1, 0, std::string(4097, 'm')},
                                               {{"orders", 1}, {}, 1, 0, std::string(4096, 'm')},
                                               {{"orders", -1}, {}, 1},
                                               {{std::string(40'000, 't'), 0}, {}, 1}}}));
  CHECK(code_of(outcomes.at(0)) == ErrorCode::kOffsetMetadataTooLarge);
  CHECK(code_of(outcomes.at(1)) == ErrorCode::kNone);
  CHECK(code_of(outcomes.at(2)) == ErrorCode::kUnknownTopicOrPartition);
  CHECK(code_of(outcomes.at(3)) == ErrorCode::kUnknownTopicOrPartition);
  CHECK(ok(node.call(coordinator::FetchOffsetsRequest{"billing"})).size() == 1);
}

TEST_CASE("The commits of a re-created topic are hidden before the coordinator is told") {
  Node node;
  ok(node.call(
      coordinator::CommitRequest{"billing", {}, {{{"orders", 0}, {}, 100}, {{"orders", 1}, {}, 100}}}));
  const TopicId old_id = node.topics.remove("orders");
  node.topics.create("orders", 4);
  CHECK(ok(node.call(coordinator::FetchOffsetsRequest{"billing"})).empty());

  ok(node.call(coordinator::CommitRequest{"billing", {}, {{{"orders", 1}, {}, 5}}}));
  node.coordinator().topic_deleted("orders", old_id);
  CHECK(ok(node.call(coordinator::FetchOffsetsRequest{"billing"})).at(0).committed.offset == 5);
}

TEST_CASE("The offsets of members with unreadable subscriptions are neither deleted nor expired") {
  Node node;
  node.options.offsets_retention = node.options.retention_check_interval = Millis(1000);
  node.restart();
  JoinRequest request = consumer_join("billing", "client");
  request.protocol_type = "connect";
  const Pending<JoinReply> join = node.send(request);
  node.advance(Millis(250));
  const Caller member{ok(join->value()).member_id, "", 1};
  ok(node.call(coordinator::SyncRequest{"billing", member}));
  node.topics.create("other", 1);
  ok(node.call(coordinator::CommitRequest{"billing", member, {{{"other", 0}, {}, 1}}}));
  node.advance(Millis(5000));
  CHECK(code_of(node.call(coordinator::DeleteOffsetsRequest{"billing", {{"other", 0}}})) ==
        ErrorCode::kNonEmptyGroup);
  CHECK(ok(node.call(coordinator::FetchOffsetsRequest{"billing"})).size() == 1);
}

TEST_CASE("Stopping answers requests that are parked or held or queued and those that come later") {
  Node node;
  node.log.hold();
  const auto parked = node.send(consumer_join("billing", "client"));
  const auto held = node.send(coordinator::CommitRequest{"audit", {}, {{{"orders", 0}, {}, 1}}});
  node.settle();
  const auto queued = node.send(coordinator::ListGroupsRequest{});
  node.coordinator().runtime().stop();
  const auto later = node.send(coordinator::HeartbeatRequest{"billing"});
  CHECK(code_of(parked->value()) == ErrorCode::kNotCoordinator);
  CHECK(code_of(held->value()) == ErrorCode::kNotCoordinator);
  CHECK(code_of(queued->value()) == ErrorCode::kNotCoordinator);
  CHECK(code_of(later->value()) == ErrorCode::kNotCoordinator);

  // What the log and the timers still hold must not touch it.
  node.stop();
  node.log.commit_held();
  node.advance(std::chrono::hours(1));
}

TEST_CASE("Only a new epoch reloads a partition") {
  Node node;
  const auto join = node.send(consumer_join("billing", "client"));
  node.coordinator().runtime().become_leader(0, 1);
  node.settle();
  CHECK(!join->has_value());
  node.coordinator().runtime().become_leader(0, 2);
  node.settle();
  CHECK(code_of(join->value()) == ErrorCode::kNotCoordinator);
}

TEST_CASE("A stalled log pushes back on everything but heartbeats") {
  Node node;
  const Caller member = node.form_group(1).front();
  node.log.hold();
  const auto commit = node.send(coordinator::CommitRequest{"billing", member, {{{"orders", 0}, {}, 1}}});
  node.settle();
  static_assert(coordinator::LedPartition::kMaxHeldReplies <= Strand::kMaxQueuedRequests);
  for (std::size_t i = 0; i < Strand::kMaxQueuedRequests; ++i) {
    node.coordinator().submit(coordinator::FetchOffsetsRequest{"billing", std::vector<TopicPartition>()},
                              [](const auto&) {});
  }
  CHECK(code_of(node.call(coordinator::ListGroupsRequest{})) == ErrorCode::kCoordinatorLoadInProgress);
  CHECK(code_of(node.call(coordinator::FetchOffsetsRequest{"billing"})) ==
        ErrorCode::kCoordinatorLoadInProgress);
  ok(node.call(coordinator::HeartbeatRequest{"billing", member}));

  node.log.commit_held();
  ok(node.call(coordinator::FetchOffsetsRequest{"billing"}));
  ok(commit->value());
}

TEST_CASE(
    "Commits from many threads are all answered while the coordinator stops and those acknowledged last") {
  constexpr std::size_t kClients = 4;
  Node node;
  node.stop();
  ThreadPool groups_threads("groups", 2);
  ThreadPool blocking_threads("blocking", 2);
  const auto threaded =
      ok(Coordinator::open(node.store_folder(), node.options, node.topics,
                           {node.log, groups_threads, blocking_threads, wall_now, wall_now}));
  threaded->runtime().become_leader(0, 2);
  std::promise<Status> loaded;
  std::future<Status> load_outcome = loaded.get_future();
  threaded->runtime().when_loaded(
      [loaded = std::move(loaded)](const Status& outcome) mutable { loaded.set_value(outcome); });
  ok(load_outcome.get());

  std::array<std::atomic<Offset>, kClients> acknowledged{};
  const auto commit_until_refused = [&](std::size_t client) {
    for (Offset offset = 1;; ++offset) {
      std::promise<bool> reply;
      std::future<bool> accepted = reply.get_future();
      threaded->submit(
          coordinator::CommitRequest{std::to_string(client), {}, {{{"orders", 0}, {}, offset}}},
          [reply = std::move(reply)](const auto& result) mutable { reply.set_value(result.has_value()); });
      if (!accepted.get()) return;
      acknowledged[client] = offset;
    }
  };
  std::vector<std::jthread> clients;
  for (std::size_t client = 0; client < kClients; ++client)
    clients.emplace_back(commit_until_refused, client);
  CHECK(eventually([&] {
    return node.log.compaction_limit() > 0 &&
           std::ranges::all_of(acknowledged, [](const auto& last) { return last > 0; });
  }));
  threaded->runtime().stop();
  clients.clear();

  node.start();
  for (std::size_t client = 0; client < kClients; ++client) {
    const Offset stored =
        ok(node.call(coordinator::FetchOffsetsRequest{std::to_string(client)})).at(0).committed.offset;
    CHECK(stored >= acknowledged[client]);
    CHECK(stored <= acknowledged[client] + 1);
  }
}

}  // namespace
}  // namespace baton::test
