#include <atomic>
#include <future>
#include <latch>
#include <mutex>

#include "tests/queues/post_office.h"

namespace baton::test::queueing {
namespace {

TEST_CASE("A pool runs keys side by side and each key in order") {
  constexpr int kWorkers = 4;
  PostOffice office(kKeyOrder);
  std::map<char, Values> sent;
  Values all;
  for (int number = 0; number < 200; ++number) {
    const auto key = static_cast<char>('a' + (number % kWorkers));
    sent[key].push_back(all.emplace_back(key + std::to_string(number)));
  }
  office.post(all);
  std::latch together(kWorkers);
  std::mutex mutex;
  std::map<char, Values> handled;
  WorkerPool pool({office.worker_options(), kWorkers}, {"mails"}, [&](const Job& job) {
    if (job.offset() < kWorkers) together.arrive_and_wait();
    const std::scoped_lock lock(mutex);
    handled[job.key().front()].emplace_back(job.value());
  });
  office.await_finish();
  pool.close();
  CHECK(handled == sent);
  CHECK(eventually([&] { return office.describe().workers.empty(); }));
}

TEST_CASE("What a handler throws decides its job's fate") {
  PostOffice office(Settings{{"share.delivery.count.limit", "3"}});
  office.post({"error", "reject", "later", "fine"});
  const WorkerPool pool({office.worker_options()}, {"mails"}, [](const Job& job) {
    if (job.value() == "error") throw std::runtime_error("the disk is full");
    if (job.value() == "reject") throw Reject("no such address");
    if (job.value() == "later") throw RetryAfter(kHour);
  });
  office.await_dead_letters(2);
  CHECK(eventually([&] {
    const JobCounts jobs = office.describe().jobs;
    return jobs.retrying == 1 && jobs.accepted == 1;
  }));
  std::map<std::string, std::string> labels;
  for (const Record& letter : sdk::stored_records(office.broker, kLetters))
    labels[std::string(letter.value())] =
        label_of(letter, "delivery.count") + " " + label_of(letter, "message");
  CHECK(labels == Settings{{"error", "3 the disk is full"}, {"reject", "1 no such address"}});
}

TEST_CASE("A pool renews the lock of a running job and finishes it when told to stop") {
  PostOffice office(Settings{{"share.record.lock.duration.ms", "3000"}, {"share.delivery.count.limit", "1"}});
  office.post({"a1"});
  std::promise<void> began;
  std::promise<void> may_end;
  WorkerPool pool({office.worker_options()}, {"mails"}, [&](const Job& /*job*/) {
    began.set_value();
    may_end.get_future().wait();
  });
  began.get_future().wait();
  pool.stop();

  // A later job, whose lock nobody renews, tells when the first one's would have expired.
  office.post({"b1"});
  QueueConsumer idler = office.worker();
  CHECK_FALSE(idler.poll(kPatience).empty());
  CHECK(eventually([&] { return office.describe().jobs.dead > 0; }));
  may_end.set_value();
  pool.wait();
  CHECK(office.describe().jobs.accepted == 1);
  CHECK(sdk::stored_values(office.broker, kLetters) == Values{"b1"});
}

TEST_CASE("A pool outlasts a restart of its node") {
  PostOffice office;
  std::atomic<int> handled = 0;
  const WorkerPool pool({office.worker_options()}, {"mails"}, [&](const Job& /*job*/) { ++handled; });
  office.post({"a1"});
  office.await_finish();
  office.crash();
  office.post({"a2"});
  CHECK(eventually([&] { return office.describe().jobs.accepted == 2; }));
  CHECK(handled >= 2);
}

}  // namespace
}  // namespace baton::test::queueing
