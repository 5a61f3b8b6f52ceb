#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "tests/faults/checker.h"
#include "tests/faults/compacted_load.h"
#include "tests/faults/inspector.h"
#include "tests/faults/note.h"
#include "tests/faults/queue_load.h"
#include "tests/faults/testbed.h"
#include "tests/faults/transactional_load.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

using enum AttemptedTransaction::Outcome;

// After so many, the cluster must serve again before more come. Otherwise most could hit one that is down.
constexpr std::size_t kFaultsInAWave = 6;

std::int64_t positive_from_environment(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  if (text == nullptr) return otherwise;
  const std::int64_t number = parse_integer(text).value_or(0);
  if (number < 1) FAIL(name << " must be a positive number, not " << quote(text));
  return number;
}

LeaderEpoch sum_of_epochs(const std::vector<PartitionInfo>& partitions) {
  LeaderEpoch sum = 0;
  for (const PartitionInfo& info : partitions) sum += info.leader_epoch;
  return sum;
}

void await_traffic(const Workload& workload, Inspector& inspector) {
  const Instant now = steady_now();
  if (eventually([&] { return workload.has_written_since(now) && workload.has_committed_since(now); }))
    return;
  std::string state = workload.has_committed_since(now) ? "" : "nothing is committed\n";
  for (const PartitionInfo& info : inspector.partitions()) {
    state += fmt::format("partition {}: leader {} in epoch {}, {} in sync, {}\n", info.partition, info.leader,
                         info.leader_epoch, info.in_sync_replicas.size(),
                         workload.has_written_since(now, info.partition) ? "written" : "STALLED");
  }
  FAIL("the traffic did not resume:\n" << state);
}

void run_seed(std::int64_t seed, std::chrono::seconds length) {
  const std::vector<Fault> schedule = make_schedule(seed, length);
  INFO("BATON_FAULT_SEED=" << seed << " BATON_FAULT_SECONDS=" << length.count() << "\n"
                           << to_string(schedule));
  Testbed testbed;
  // Small segments, so that copying and truncation cross their borders.
  Inspector inspector(testbed.cluster(), {{"segment.bytes", "16384"}});
  Workload workload({.brokers = testbed.cluster().addresses()});
  CompactedLoad compacted(testbed.cluster());
  TransactionalLoad transactions(testbed.cluster().addresses());
  QueueLoad queue(testbed.cluster().addresses());
  await_traffic(workload, inspector);
  const LeaderEpoch epochs_before = sum_of_epochs(inspector.partitions());

  for (std::span<const Fault> rest = schedule; !rest.empty();) {
    const std::span<const Fault> wave = rest.first(std::min(kFaultsInAWave, rest.size()));
    testbed.play(wave);
    await_traffic(workload, inspector);
    if (rest.size() == schedule.size()) {
      testbed.restore_etcd_and_recover();
      await_traffic(workload, inspector);
    }
    rest = rest.subspan(wave.size());
  }

  const std::size_t committed = transactions.count(kCommitted);
  CHECK(eventually([&] { return transactions.count(kCommitted) > committed; }));
  CHECK(transactions.conclude() == std::vector<std::string>{});
  const std::size_t accepted = queue.accepted_count();
  CHECK(eventually([&] { return queue.accepted_count() > accepted; }));
  CHECK(queue.conclude() == std::vector<std::string>{});
  const Aftermath aftermath = inspector.conclude(workload);
  compacted.conclude();
  const History history = workload.history();
  const LeaderEpoch elections = sum_of_epochs(inspector.partitions()) - epochs_before;
  note(fmt::format("seed {}: {} faults, {} elections, {} records, {} commits, {} grants, longest wait {} ms",
                   seed, schedule.size(), elections, history.acknowledged.size(), history.commits.size(),
                   history.resumptions.size(), workload.take_longest_wait().count()));
  note(fmt::format("seed {}: {} transactions committed, {} aborted, {} in doubt", seed,
                   transactions.count(kCommitted), transactions.count(kAborted),
                   transactions.count(kUnknown)));
  note(fmt::format("seed {}: {} jobs accepted", seed, queue.accepted_count()));
  CHECK(elections > 0);
  REQUIRE(find_violations(history, aftermath) == std::vector<std::string>{});
}

TEST_CASE("nothing acknowledged is lost while brokers and etcd and links fail") {
  SKIP_UNLESS_NETWORK();
  const std::int64_t first_seed = positive_from_environment("BATON_FAULT_SEED", 1);
  const std::int64_t seeds = positive_from_environment("BATON_FAULT_SEEDS", 1);
  const std::chrono::seconds length(positive_from_environment("BATON_FAULT_SECONDS", 18));
  for (std::int64_t i = 0; i < seeds; ++i) run_seed(first_seed + i, length);
}

TEST_CASE("the checker catches records that only their leader had when they were acknowledged") {
  SKIP_UNLESS_NETWORK();
  // The leader must not give way before it has acknowledged something alone.
  Testbed testbed(Settings{{"replica.lag.time.max.ms", "600000"}});
  Inspector inspector(testbed.cluster());
  Workload workload({.brokers = testbed.cluster().addresses(), .acks = Acks::kLeader});
  await_traffic(workload, inspector);

  const NodeId leader = inspector.partitions().front().leader;
  const Fault cut{.kind = FaultKind::kCutNodeFromNodes, .target = leader};
  const Fault crash{.kind = FaultKind::kKillNode, .target = leader};
  REQUIRE(testbed.try_begin(cut));
  const Instant cut_off = steady_now();
  REQUIRE(eventually([&] { return workload.has_written_since(cut_off, 0); }));
  REQUIRE(testbed.try_begin(crash));
  await_traffic(workload, inspector);
  REQUIRE(testbed.try_end(cut));
  REQUIRE(testbed.try_end(crash));

  const Aftermath aftermath = inspector.conclude(workload);
  const std::vector<std::string> violations = find_violations(workload.history(), aftermath);
  CAPTURE(violations);
  CHECK(std::ranges::any_of(violations, [](const auto& line) { return line.starts_with("lost record:"); }));
}

TEST_CASE("the checker catches a reader that is given the records of aborted transactions") {
  const BrokerProcess broker;
  TransactionalLoad transactions({broker.address()}, IsolationLevel::kReadUncommitted);
  REQUIRE(eventually([&] { return transactions.count(kCommitted) > 30; }));
  const std::vector<std::string> violations = transactions.conclude();
  CAPTURE(violations);
  CHECK_FALSE(violations.empty());
  CHECK(std::ranges::all_of(violations, [](const auto& line) { return line.starts_with("aborted read:"); }));
}

TEST_CASE("the checker catches a queue that keeps no order") {
  const BrokerProcess broker;
  QueueLoad queue({broker.address()}, "none");
  REQUIRE(eventually([&] { return queue.accepted_count() > 100; }));
  const std::vector<std::string> violations = queue.conclude();
  CAPTURE(violations);
  CHECK_FALSE(violations.empty());
  CHECK(std::ranges::all_of(violations, [](const auto& line) { return line.starts_with("out of order:"); }));
}

TEST_CASE("the checker catches each kind of broken transaction") {
  TransactionHistory history{.attempts = {{{"a1", "a2"}, kCommitted},
                                          {{"b1", "b2"}, kAborted},
                                          {{"c1", "c2"}, kUnknown},
                                          {{"d1", "d2"}, kUnknown}},
                             .delivered = {"a1", "c2"},
                             .stored = {"a1", "a2", "c1", "c2"}};
  std::vector<std::string> expected;
  SECTION("none") {}
  SECTION("an aborted record is stored") {
    history.stored.insert({"b1", "b2"});
    expected = {"aborted read: b1", "aborted read: b2"};
  }
  SECTION("a record is read before its transaction fails") {
    history.delivered.insert("d1");
    expected = {"aborted read: d1"};
  }
  SECTION("half of a transaction in doubt is stored") {
    history.stored.erase("c1");
    expected = {"torn transaction: the one that wrote c1"};
  }
  SECTION("a committed transaction is gone") {
    history.stored = {"c1", "c2"};
    expected = {"lost write: a1", "lost write: a2"};
  }
  SECTION("a record is stored twice") {
    history.stored.insert("a2");
    expected = {"repeated record: a2"};
  }
  CHECK(find_violations(history) == expected);
}

TEST_CASE("a node stops although it is in the middle of a write to a peer that has vanished") {
  SKIP_UNLESS_NETWORK();
  // The write would last twice as long.
  constexpr std::chrono::seconds kDeadline{30};
  Testbed testbed;
  Inspector inspector(testbed.cluster());
  Producer producer({.brokers = testbed.cluster().addresses(), .acks = Acks::kLeader});
  const NodeId leader = inspector.partitions().front().leader;
  producer.send({.topic = kTopic, .value = "first", .partition = 0}).get();

  REQUIRE(testbed.try_begin({.kind = FaultKind::kCutNodeFromNodes, .target = leader}));
  producer.send({.topic = kTopic, .value = std::string(1'000'000, 'x'), .partition = 0}).get();
  BrokerProcess& node = testbed.cluster().node(leader);
  node.request_stop();
  CHECK(node.process().wait(kDeadline).exit_code == 0);
}

TEST_CASE("a cut link carries nothing until it is mended") {
  SKIP_UNLESS_NETWORK();
  Network network(3);
  const BrokerProcess server({.host = network.host(0)});
  const auto connects = [&](int host, Millis patience) {
    const Process client(
        network.inside(host, {"bash", "-c", "echo >/dev/tcp/$0/7092 && echo open", network.address(0)}));
    return client.wait_for_out("open", patience);
  };
  network.cut(0, 1);
  CHECK(connects(2, kPatience));
  CHECK_FALSE(connects(1, Millis(500)));
  network.heal();
  CHECK(connects(1, kPatience));
}

}  // namespace
}  // namespace baton::test
