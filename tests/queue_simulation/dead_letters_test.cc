#include "coordinator/queues/queue_partition.h"
#include "tests/support/catch.h"

namespace baton::test::queueing {
namespace {

using coordinator::DeadLetterSpan;

// A partition whose first jobs have all been rejected.
coordinator::QueuePartition with_failed_jobs(std::int64_t count) {
  coordinator::QueuePartition jobs({}, 0);
  std::vector<coordinator::ScannedJob> scanned;
  while (std::ssize(scanned) < count) scanned.push_back({std::ssize(scanned), {.size_bytes = 1}});
  jobs.add_scanned(scanned, count, 0);
  coordinator::Appetite appetite{1000, 1000};
  jobs.acquire({"worker"}, appetite, [] { return true; }, 0);
  ok(jobs.acknowledge("worker", {0, count - 1, coordinator::Verdict::kReject}, 0));
  return jobs;
}

TEST_CASE("a redrive never covers the place of a letter whose write was not confirmed") {
  coordinator::QueuePartition jobs = with_failed_jobs(101);
  const auto store_next_at = [&](Offset letter) {
    jobs.finish_failed(std::vector{jobs.failed_jobs(0).at(0).offset},
                       DeadLetterSpan{{}, 0, letter, letter + 1, 1});
  };
  for (Offset letter = 0; letter < 200; letter += 2) store_next_at(letter);
  CHECK(jobs.progress().dead.size() == 16);
  jobs.put_off_failed(100);
  store_next_at(201);
  CHECK(jobs.progress().dead.back() == DeadLetterSpan{{}, 0, 201, 202, 1});
  CHECK(jobs.begin_redrive() == 101);
}

}  // namespace
}  // namespace baton::test::queueing
