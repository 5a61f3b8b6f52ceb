#include <cstdlib>

#include "base/server/log.h"
#include "tests/replication/history.h"
#include "tests/support/catch.h"

namespace baton::broker::simulation {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr unsigned kHistories = 50;  // Instrumented and unoptimised, each takes twenty times as long.
#else
constexpr unsigned kHistories = 1000;
#endif

unsigned from_environment(const char* variable, unsigned otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : static_cast<unsigned>(std::stoul(text));
}

// BATON_SIMULATOR_SEED=N BATON_SIMULATOR_SEEDS=1 replays one history, and logs it.
TEST_CASE("replication keeps its guarantees through seeded histories of faults") {
  const unsigned first = from_environment("BATON_SIMULATOR_SEED", 1);
  const unsigned count = from_environment("BATON_SIMULATOR_SEEDS", kHistories);
  log::set_level(count == 1 ? log::Level::kInfo : log::Level::kOff);
  std::size_t committed = 0;
  std::size_t transactions = 0;
  std::size_t elections = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    History history(seed);
    for (const std::string& problem : history.run()) FAIL_CHECK("seed " << seed << ": " << problem);
    committed += history.committed_count();
    transactions += history.transaction_count();
    elections += history.election_count();
  }
  fmt::print("{} histories, {} elections, {} committed records, {} committed transactions\n", count,
             elections, committed, transactions);
  CHECK(transactions > 2 * std::size_t{count});
  CHECK(committed > 10 * std::size_t{count});
  CHECK(elections >= count);
}

TEST_CASE("the replication simulation finds each planted defect") {
  const auto [defect, symptom] = GENERATE(
      table<Defect, std::string>({{Defect::kFollowerReportsUnsynced, "acknowledged before two disks had it"},
                                  {Defect::kWipedNodePassesForIntact, "a committed record is lost"},
                                  {Defect::kOutOfSyncReplicaMayLead, "not in sync became the leader"},
                                  {Defect::kLeaderServesUncommitted, "read before two disks had it"},
                                  {Defect::kLeaderServesOpenTransactions, "aborted read"},
                                  {Defect::kAnyConnectionEndsTransaction, "torn transaction"},
                                  {Defect::kRemoteMarkersAreDropped, "lost write"},
                                  {Defect::kRetriesAreRenumbered, "repeated record"}}));
  log::set_level(log::Level::kOff);
  std::string problems;
  for (unsigned seed = 1; seed <= 1000 && !test::contains(problems, symptom); ++seed) {
    for (const std::string& problem : History(seed, defect).run()) problems += problem;
  }
  CAPTURE(symptom);
  CHECK(test::contains(problems, symptom));
}

TEST_CASE("a seed gives the same history of replication every time") {
  log::set_level(log::Level::kOff);
  const unsigned seed = GENERATE(range(1U, 11U));
  History once(seed);
  History again(seed);
  CHECK(once.run() == again.run());
  CHECK(once.trace().size() > 5);
  CHECK(once.trace() == again.trace());
}

}  // namespace

}  // namespace baton::broker::simulation
