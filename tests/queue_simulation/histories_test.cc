#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "tests/queue_simulation/history.h"
#include "tests/support/catch.h"

namespace baton::test::queueing {
namespace {

TEST_CASE("every job ends accepted or dead and none is repeated or overtaken") {
  const char* wanted = std::getenv("BATON_QUEUE_HISTORIES");
  const std::uint64_t seeds = wanted == nullptr ? 40 : std::stoull(wanted);
  History total;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    const History history = play(seed);
    REQUIRE(history.violations == std::vector<std::string>{});
    total = {{},
             total.jobs + history.jobs,
             total.deliveries + history.deliveries,
             total.dead_letters + history.dead_letters,
             total.leaders + history.leaders};
  }
  fmt::print("{} histories: {} jobs, {} deliveries, {} dead letters, {} leaders\n", seeds, total.jobs,
             total.deliveries, total.dead_letters, total.leaders);
  CHECK(total.leaders > 2 * seeds);
  CHECK(total.dead_letters > 0);
  CHECK(total.dead_letters < total.jobs / 4);
}

TEST_CASE("the checks notice each planted defect") {
  using enum Defect;
  const auto [defect, kind] = GENERATE(table<Defect, std::string>({{kConfirmsBeforeStoring, "repeated:"},
                                                                   {kDeliversBeforeStoring, "miscounted:"},
                                                                   {kIgnoresKeys, "out of order:"},
                                                                   {kForgetsLocks, "held twice:"},
                                                                   {kFinishesBeforeTheLetter, "lost:"}}));
  CAPTURE(kind);
  bool is_noticed = false;
  for (std::uint64_t seed = 1; seed <= 40 && !is_noticed; ++seed) {
    is_noticed = std::ranges::any_of(play(seed, defect).violations, [&expected = kind](const auto& line) {
      return line.starts_with(expected);
    });
  }
  CHECK(is_noticed);
}

}  // namespace
}  // namespace baton::test::queueing
