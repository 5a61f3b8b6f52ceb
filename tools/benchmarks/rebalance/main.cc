// Measures rebalances of real consumers. Each case gets a new batond with default settings.
#include <baton/testing.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <string_view>

#include "coordinator/assignors/problem.h"
#include "tools/benchmarks/rebalance/stage.h"

namespace baton::bench {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;
using std::this_thread::sleep_for;

constexpr int kMembers = 12;
constexpr int kPartitions = 48;
constexpr double kRate = 20'000;

void start_group(Stage& stage, int members, Ms cost = {}) {
  for (int count = 0; count < members; ++count) stage.add_member(cost);
  stage.await_balance();
  stage.feed_evenly(kRate);
  sleep_for(2s);
}

void await_hand_offs(Stage& stage) {
  stage.await_balance();
  wait_for("records from the moved partitions", [&] { return !stage.ledger.is_anything_waiting(); });
}

void check_exact(Stage& stage) {
  const std::int64_t sent = stage.stop_feeding();
  wait_for("every record", [&] { return stage.ledger.totals().records >= sent; });
  const Ledger::Totals totals = stage.ledger.totals();
  fmt::print("  {} records: {} repeated, {} skipped\n", totals.records, totals.repeated, totals.skipped);
  if (totals.repeated + totals.skipped > 0) throw std::runtime_error("a graceful move was not exact");
}

std::string spread_of(const std::vector<double>& times) {
  return fmt::format("median {:.1f} ms, p99 {:.1f} ms, longest {:.1f} ms", percentile(times, 0.5),
                     percentile(times, 0.99), percentile(times, 1));
}

// One member joins, the oldest leaves, and so on, with a rest of the same length after each change.
void come_and_go(Stage& stage, std::int64_t moves, Ms cost) {
  const Ledger::Totals before = stage.ledger.totals();
  std::int64_t fewest = 0;
  std::vector<double> gaps_in_changes;
  std::vector<double> gaps_at_rest;
  std::vector<double> settling;
  for (bool joins = true; fewest < moves; joins = !joins) {
    stage.ledger.take_longest_gap();
    const Clock::time_point began = Clock::now();
    fewest += joins ? kPartitions / (kMembers + 1) : stage.members.front()->partition_count();
    joins ? static_cast<void>(stage.add_member(cost)) : stage.remove_oldest();
    await_hand_offs(stage);
    settling.push_back(Ms(Clock::now() - began).count());
    sleep_for(100ms);
    gaps_in_changes.push_back(stage.ledger.take_longest_gap().count());
    sleep_for(Clock::now() - began);
    gaps_at_rest.push_back(stage.ledger.take_longest_gap().count());
  }
  const Ledger::Totals after = stage.ledger.totals();
  fmt::print("  {} changes moved {} partitions; the fewest possible is {}\n", settling.size(),
             after.moves - before.moves, fewest);
  fmt::print("  a moved partition waited: {}\n",
             spread_of({after.waits_ms.begin() + std::ssize(before.waits_ms), after.waits_ms.end()}));
  fmt::print("  a change took: {}\n", spread_of(settling));
  fmt::print("  the others' longest gap in a change: {}\n", spread_of(gaps_in_changes));
  fmt::print("  the same at rest: {}\n", spread_of(gaps_at_rest));
  check_exact(stage);
}

void hand_off(const std::string& broker) {
  Stage stage(broker, "hand-off", kPartitions);
  start_group(stage, kMembers);
  come_and_go(stage, 200, {});
}

// 0.4 ms a record keeps each member two thirds busy.
void slow_handler(const std::string& broker) {
  constexpr Ms kCost{0.4};
  Stage stage(broker, "slow-handler", kPartitions);
  start_group(stage, kMembers, kCost);
  come_and_go(stage, 100, kCost);
}

void rolling_restart(const std::string& broker) {
  Stage stage(broker, "rolling-restart", kPartitions);
  start_group(stage, kMembers);
  for (int count = 0; count < kMembers; ++count) {
    stage.remove_oldest();
    stage.add_member();
    await_hand_offs(stage);
    sleep_for(200ms);
  }
  check_exact(stage);
}

// The program runs itself with this flag, a broker and a group, to have a member that it can kill.
constexpr std::string_view kVictimFlag = "--victim";

void run_victim(const std::string& broker, const std::string& name) {
  Consumer consumer({.brokers = {broker}, .group = name});
  consumer.subscribe({name});
  for (const Clock::time_point end = Clock::now() + 60s; Clock::now() < end;) consumer.poll(1s);
}

// A member in a process of its own.
class Victim {
 public:
  Victim(std::string broker, std::string name) {
    std::string program = "/proc/self/exe";
    std::string flag(kVictimFlag);
    const std::array<char*, 5> arguments{program.data(), flag.data(), broker.data(), name.data(), nullptr};
    if (posix_spawn(&pid_, program.c_str(), nullptr, nullptr, arguments.data(), environ) != 0)
      throw std::runtime_error("cannot start a member's process");
  }
  ~Victim() {
    signal(SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  Victim(const Victim&) = delete;
  Victim& operator=(const Victim&) = delete;

  void signal(int number) const { kill(pid_, number); }

 private:
  pid_t pid_ = 0;
};

void lose_members(const std::string& broker, const std::string& name, int signal_number, int rounds) {
  Stage stage(broker, name, kPartitions);
  start_group(stage, kMembers - 1);
  std::vector<double> times;
  for (int round = 0; round < rounds; ++round) {
    const Victim victim(broker, name);
    stage.await_balance(1);
    sleep_for(1500ms);
    std::vector<PartitionIndex> orphans;
    for (PartitionIndex index = 0; index < kPartitions; ++index) orphans.push_back(index);
    for (const auto& member : stage.members) {
      for (const TopicPartition& where : member->partitions()) std::erase(orphans, where.partition);
    }
    stage.ledger.forget_records(orphans);
    const Clock::time_point began = Clock::now();
    victim.signal(signal_number);
    wait_for("the lost partitions", [&] { return stage.ledger.resumption(orphans).has_value(); });
    times.push_back(Ms(*stage.ledger.resumption(orphans) - began).count());
  }
  fmt::print("  its partitions flowed again after {:.0f} to {:.0f} ms, in {} rounds\n", percentile(times, 0),
             percentile(times, 1), rounds);
}

void killed_member(const std::string& broker) { lose_members(broker, "killed", SIGKILL, 5); }
void silent_member(const std::string& broker) { lose_members(broker, "silent", SIGSTOP, 2); }

Ms settled_after(const Stage& stage, Clock::time_point began) {
  stage.await_balance();
  Clock::time_point last = began;
  for (const auto& member : stage.members) last = std::max(last, member->last_assigned_at());
  return last - began;
}

// A record in each partition every five seconds.
void large_group(const std::string& broker) {
  Stage stage(broker, "large", 10'000);
  stage.feed_evenly(2000);
  sleep_for(7s);
  const Clock::time_point began = Clock::now();
  for (int count = 0; count < 1000; ++count) stage.add_member();
  const Clock::time_point last_join = stage.members.back()->subscribed_at();
  const Ms settling = settled_after(stage, last_join);
  fmt::print("  1,000 members started in {:.0f} ms, and had settled {:.0f} ms after the last\n",
             Ms(last_join - began).count(), settling.count());
  sleep_for(5s);

  std::vector<double> times;
  // Long enough to meet the broker's periodic work: measuring lag, and checkpoints.
  for (int round = 0; round < 100; ++round) {
    times.push_back(settled_after(stage, stage.add_member().subscribed_at()).count());
    sleep_for(300ms);
    stage.remove_oldest();
    stage.await_balance();
    sleep_for(300ms);
  }
  fmt::print("  one more had its share after: {}\n", spread_of(times));
  check_exact(stage);
}

void sticky_assignor(const std::string& /*broker*/) {
  assignors::Problem problem{.partition_counts = {100'000}, .subscriptions = {{0}}};
  problem.member_subscriptions.resize(10'000);
  problem.previous_owners = assignors::assign_sticky(problem);
  problem.member_subscriptions.push_back(0);
  std::vector<double> times;
  std::ptrdiff_t moved = 0;
  for (int round = 0; round < 100; ++round) {
    const Clock::time_point began = Clock::now();
    const assignors::Owners owners = assignors::assign_sticky(problem);
    times.push_back(Ms(Clock::now() - began).count());
    moved = 0;
    for (std::size_t slot = 0; slot < owners.size(); ++slot)
      moved += owners[slot] != problem.previous_owners[slot] ? 1 : 0;
  }
  fmt::print("  the 10,001st member moves {} of 100,000 partitions: {}\n", moved, spread_of(times));
}

// Each member can handle 2,000 records a second. One starts with four partitions that get 1,000 each.
void start_lopsided(Stage& stage, const std::string& assignor) {
  stage.options.remote_assignor = assignor;
  for (int count = 0; count < 4; ++count) stage.add_member(Ms(0.5));
  stage.await_balance();
  std::vector<double> rates(16, 10);
  for (const TopicPartition& where : stage.members.front()->partitions()) rates[where.partition] = 1000;
  stage.feed(std::move(rates));
}

void hot_partitions(const std::string& broker) {
  Stage sticky(broker, "hot-sticky", 16);
  Stage load(broker, "hot-load", 16);
  start_lopsided(sticky, "sticky");
  start_lopsided(load, "load");
  const std::int64_t moves_before = load.ledger.totals().moves;
  fmt::print("  seconds  lag under sticky  lag under load  moves under load\n");
  for (int seconds = 10; seconds <= 120; seconds += 10) {
    sleep_for(10s);
    fmt::print("  {:7}  {:16}  {:14}  {:16}\n", seconds, sticky.lag(), load.lag(),
               load.ledger.totals().moves - moves_before);
  }
  check_exact(load);
}

struct Case {
  std::string_view name;
  // Prints its figures. Throws if a record was lost or repeated where none may be.
  void (*run)(const std::string& broker);
};

constexpr Case kCases[] = {{"hand-off", hand_off},         {"rolling-restart", rolling_restart},
                           {"killed", killed_member},      {"silent", silent_member},
                           {"slow-handler", slow_handler}, {"large", large_group},
                           {"sticky", sticky_assignor},    {"hot", hot_partitions}};

}  // namespace
}  // namespace baton::bench

int main(int argc, char** argv) {
  namespace bench = baton::bench;
  const std::vector<std::string> words(argv + 1, argv + argc);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    if (words.size() == 3 && words[0] == bench::kVictimFlag) {
      bench::run_victim(words[1], words[2]);
      return 0;
    }
    for (const std::string& word : words) {
      if (std::ranges::count(bench::kCases, word, &bench::Case::name) > 0) continue;
      fmt::print(stderr, "rebalance_benchmark: there is no case '{}'; see tools/bench --help\n", word);
      return 2;
    }
    for (const bench::Case& each : bench::kCases) {
      if (!words.empty() && std::ranges::count(words, each.name) == 0) continue;
      fmt::print("{}\n", each.name);
      each.run(baton::testing::Broker().address());
    }
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "rebalance_benchmark: {}\n", error.what());
    return 1;
  }
}
