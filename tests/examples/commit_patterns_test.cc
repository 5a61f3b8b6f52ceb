// Each test backs a row of docs/commit-patterns.md.

#include <algorithm>
#include <memory>
#include <ostream>
#include <string>
#include <utility>

#include "client/examples/database.h"
#include "client/threads/progress.h"
#include "tests/examples/stage.h"
#include "tests/support/lines.h"

namespace baton::test::examples {
namespace {

constexpr int kRecords = 12;
constexpr const char* kGroup = "billing";
constexpr const char* kNoCommitIsDue = "auto.commit.interval.ms=3600000";

struct Damage {
  Numbers repeated;
  Numbers lost;

  friend bool operator==(const Damage&, const Damage&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Damage& damage) {
    return out << "repeated " << Catch::Detail::stringify(damage.repeated) << " lost "
               << Catch::Detail::stringify(damage.lost);
  }
};

// The records 0 to 11, polled four at a time by a process that is to be killed. Several partitions hold
// consecutive runs of them.
class Crash {
 public:
  Crash(std::string pattern, const std::string& point, const Arguments& options = {}, int partitions = 1)
      : pattern_(std::move(pattern)), partitions_(partitions) {
    stage.admin.create_topic({.name = "orders", .partitions = partitions});
    for (int value = 0; value < kRecords; ++value) send(value, value * partitions / kRecords);
    stage.producer.flush();
    victim_ = start(point, options);
    wait_until_at(point);
  }

  void go_on_to(const std::string& point) {
    victim_->write(point + "\n");
    wait_until_at(point);
  }

  // Lets the work that goes on in the background get this far.
  void wait_for_commit(Offset offset) {
    REQUIRE(eventually([&] { return stage.committed(kGroup) == offset; }));
  }

  const Process& victim() const { return *victim_; }
  void kill() { REQUIRE(victim_->stop(SIGKILL).exit_code == 128 + SIGKILL); }

  // Kills the process, lets a successor read to the end, and compares what the two did with the topic.
  Damage damage() {
    kill();
    stage.evict_all(kGroup);
    const Lines processed = complete_lines_of(victim_->out() + run_successor());
    Damage damage;
    for (int value = 0; value < kRecords; ++value) {
      const auto times = std::ranges::count(processed, std::to_string(value));
      if (times == 0) damage.lost.push_back(value);
      if (times > 1) damage.repeated.insert(damage.repeated.end(), times - 1, value);
    }
    return damage;
  }

  Numbers stored_results() const {
    return ::example::Database(stage.database_path)
        .run("SELECT value FROM results WHERE value < ? ORDER BY value", kRecords);
  }

  Stage stage;

 private:
  void send(int value, PartitionIndex partition) {
    stage.producer.send({.topic = "orders", .value = std::to_string(value), .partition = partition});
  }

  std::unique_ptr<Process> start(const std::string& point, const Arguments& options) const {
    Arguments command = {built("tests/crashing_consumer"),
                         pattern_,
                         point,
                         stage.database_path,
                         "bootstrap.servers=" + stage.broker.address(),
                         std::string("group.id=") + kGroup,
                         "session.timeout.ms=600000",
                         "auto.commit.interval.ms=10",
                         "max.poll.records=4"};
    command.insert(command.end(), options.begin(), options.end());
    return std::make_unique<Process>(command, ProcessOptions{.keep_input_open = true});
  }

  void wait_until_at(const std::string& point) const {
    if (!victim_->wait_for_err("reached " + point + "\n")) FAIL("never " << point << ": " << victim_->err());
  }

  // A further record in each partition shows when the successor is through, even if nothing else is left.
  std::string run_successor() {
    for (int partition = 0; partition < partitions_; ++partition) send(kRecords + partition, partition);
    stage.producer.flush();
    const auto successor = start("never", {});
    for (int partition = 0; partition < partitions_; ++partition) {
      REQUIRE(successor->wait_for_out(std::to_string(kRecords + partition) + "\n"));
    }
    wait_for_commit(kRecords + partitions_);
    return successor->stop(SIGKILL).out;
  }

  std::string pattern_;
  int partitions_;
  std::unique_ptr<Process> victim_;
};

TEST_CASE("automatic commits repeat the poll in hand") {
  Crash crash("automatic", "processed 5");
  crash.wait_for_commit(4);
  CHECK(crash.damage() == Damage{.repeated = {4, 5}});
}

TEST_CASE("automatic commits repeat all since the last interval") {
  CHECK(Crash("automatic", "processed 9", {kNoCommitIsDue}).damage() == Damage{.repeated = from_to(0, 9)});
}

TEST_CASE("committing after repeats the poll in hand") {
  CHECK(Crash("commit-after", "processed 5").damage() == Damage{.repeated = {4, 5}});
  CHECK(Crash("commit-after", "processed 7").damage() == Damage{.repeated = {4, 5, 6, 7}});
}

TEST_CASE("committing after repeats nothing once the commit returns") {
  CHECK(Crash("commit-after", "committed 7").damage() == Damage{});
}

TEST_CASE("committing before loses the rest of the poll") {
  CHECK(Crash("commit-before", "committed 7").damage() == Damage{.lost = {4, 5, 6, 7}});
  CHECK(Crash("commit-before", "processed 5").damage() == Damage{.lost = {6, 7}});
}

TEST_CASE("committing before loses nothing until the commit") {
  CHECK(Crash("commit-before", "polled 7").damage() == Damage{});
}

TEST_CASE("committing per partition repeats only the partition in hand") {
  const Arguments one_poll = {"max.poll.records=12"};
  CHECK(Crash("per-partition", "processed 7", one_poll, 2).damage() == Damage{.repeated = {6, 7}});
  CHECK(Crash("commit-after", "processed 7", one_poll, 2).damage() == Damage{.repeated = from_to(0, 7)});
}

TEST_CASE("asynchronous commits that arrived repeat the poll in hand") {
  Crash crash("asynchronous", "processed 9");
  crash.wait_for_commit(8);
  CHECK(crash.damage() == Damage{.repeated = {8, 9}});
}

TEST_CASE("asynchronous commits that never arrived repeat their polls too") {
  Crash crash("asynchronous", "polled 7");
  crash.wait_for_commit(4);
  crash.stage.broker.kill();
  crash.go_on_to("processed 9");
  crash.kill();
  crash.stage.broker.start();
  CHECK(crash.damage() == Damage{.repeated = from_to(4, 9)});
}

TEST_CASE("automatic commits lose records that were handed to other threads") {
  Crash crash("handed-to-threads", "processed 5");
  crash.wait_for_commit(kRecords);
  CHECK(crash.damage() == Damage{.lost = from_to(6, 11)});
}

TEST_CASE("records handed to other threads also repeat until a commit is due") {
  CHECK(Crash("handed-to-threads", "processed 5", {kNoCommitIsDue}).damage() ==
        Damage{.repeated = from_to(0, 5)});
}

TEST_CASE("offsets with the results repeat only effects outside an open transaction") {
  Crash crash("offsets-with-results", "processed 5");
  CHECK(crash.damage() == Damage{.repeated = {4, 5}});
  CHECK(crash.stored_results() == from_to(0, 11));
}

TEST_CASE("offsets with the results repeat nothing once the transaction ends") {
  Crash crash("offsets-with-results", "stored 7");
  CHECK(crash.stage.committed(kGroup) == 4);
  CHECK(crash.damage() == Damage{});
  CHECK(crash.stored_results() == from_to(0, 11));
}

TEST_CASE("the sliding window repeats only the unfinished record") {
  Crash crash("sliding-window", "processed 5");
  REQUIRE(eventually([&] {
    const CommittedOffset commit = crash.stage.admin.list_consumer_group_offsets(kGroup)[{"orders", 0}];
    return client::from_commit(commit) == client::Progress{.end = kRecords, .unfinished = {5}};
  }));
  CHECK(crash.damage() == Damage{.repeated = {5}});
}

TEST_CASE("the sliding window repeats all since the last interval") {
  Crash crash("sliding-window", "processed 5", {kNoCommitIsDue});
  wait_for_lines(crash.victim(), kRecords);
  CHECK(crash.damage() == Damage{.repeated = from_to(0, 11)});
}

}  // namespace
}  // namespace baton::test::examples
