#include <string>

#include "base/server/round.h"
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

TEST_CASE("Brief tasks run on the thread that posts them once its round is over") {
  test::ManualScheduler threads;
  Strand brief(threads, Strand::Tasks::kBrief);
  Strand ordinary(threads);
  std::string ran;
  {
    Round round;
    brief.post([&] { ran += "a"; });
    ordinary.post([&] { ran += "c"; });
    brief.post([&] { ran += "b"; });
    CHECK(ran.empty());
  }
  brief.post([&] { ran += "d"; });
  CHECK(ran == "ab");
  threads.run_ready();
  CHECK(ran == "abcd");
}

TEST_CASE("A strand whose brief tasks never end gives a borrowed thread back") {
  test::ManualScheduler threads;
  Strand strand(threads, Strand::Tasks::kBrief);
  int left = 100;
  std::function<void()> again = [&] {
    if (--left > 0) strand.post(again);
  };
  {
    Round round;
    strand.post(again);
  }
  CHECK(left > 90);
  threads.run_ready();
  CHECK(left == 0);
}

TEST_CASE("A sequel runs on the loop where its work began unless the strand is busy") {
  struct Loop final : RoundEnd, std::enable_shared_from_this<Loop> {
    void post(Task task) override { tasks.post(std::move(task)); }
    std::shared_ptr<Executor> handle() override { return shared_from_this(); }
    test::ManualScheduler tasks;
  };
  const auto loop = std::make_shared<Loop>();
  test::ManualScheduler threads;
  Strand strand(threads);
  std::optional<RoundScope> on_loop(std::in_place, *loop);
  Callback<Task> first = strand.way_back();
  Callback<Task> second = strand.way_back();
  on_loop.reset();

  std::string ran;
  first([&] { ran += strand.is_current() ? "a" : "off the strand"; });
  loop->tasks.run_ready();
  strand.post([&] { ran += "b"; });
  second([&] { ran += "c"; });
  loop->tasks.run_ready();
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
