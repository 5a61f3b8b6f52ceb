#include <future>

#include "base/server/thread_pool.h"
#include "tests/coordinator/simulated_node.h"
#include "tests/support/catch.h"
#include "tests/support/eventually.h"

namespace baton::test {
namespace {

TEST_CASE("A busy partition of a coordinator does not hold up another") {
  using coordinator::Runtime;
  SimulatedNode node;
  ThreadPool threads("machines", 2);
  const auto groups =
      ok(coordinator::Coordinator::open(node.store_folder(), node.options, node.topics,
                                        {node.log, threads, node.blocking_thread, wall_now, wall_now}));
  std::promise<void> second_ran;
  std::promise<bool> first_saw_it;
  groups->runtime().submit(0, Runtime::Urgency::kNormal, [&](const auto& /*machine*/) {
    first_saw_it.set_value(second_ran.get_future().wait_for(kPatience) == std::future_status::ready);
  });
  groups->runtime().submit(1, Runtime::Urgency::kNormal,
                           [&](const auto& /*machine*/) { second_ran.set_value(); });
  CHECK(first_saw_it.get_future().get());
  threads.stop();
}

}  // namespace
}  // namespace baton::test
