#include <string>

#include "base/server/strand.h"
#include "tests/support/catch.h"
#include "tests/support/manual_scheduler.h"

namespace baton {
namespace {

TEST_CASE("A strand's timer can be cancelled after it has rung and until it runs") {
  test::ManualScheduler threads;
  Strand strand(threads);
  std::string ran;
  Scheduler::TimerId second = Scheduler::TimerId::kNone;
  strand.post_after(Millis(1), [&] {
    ran += "first";
    strand.cancel(second);
  });
  second = strand.post_after(Millis(1), [&] { ran += "second"; });
  const Instant limit = threads.now() + Millis(1);
  while (threads.advance_towards(limit)) {
  }
  threads.run_ready();
  CHECK(ran == "first");
}

TEST_CASE("A brief request runs at once on an idle strand and never overtakes another") {
  test::ManualScheduler threads;
  Strand strand(threads);
  std::string ran;
  strand.submit_brief([&](Strand::Admission) { ran += "a"; });
  strand.post([&] { ran += "b"; });
  strand.submit_brief([&](Strand::Admission) { ran += "c"; });
  CHECK(ran == "a");
  threads.run_ready();
  CHECK(ran == "abc");
}

TEST_CASE("A strand that is gone has refused its requests and drops its callbacks") {
  test::ManualScheduler threads;
  auto strand = std::make_unique<Strand>(threads);
  std::vector<Strand::Admission> answers;
  bool has_run = false;
  strand->submit([&](Strand::Admission admission) { answers.push_back(admission); });
  auto late = strand->bind([&] { has_run = true; });
  strand.reset();
  late();
  threads.run_ready();
  CHECK(answers == std::vector{Strand::Admission::kClosed});
  CHECK_FALSE(has_run);
}

}  // namespace

}  // namespace baton
