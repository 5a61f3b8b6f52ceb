#include "tests/queues/post_office.h"

namespace baton::test::queueing {
namespace {

TEST_CASE("Workers share one partition and each job is finished on its own") {
  PostOffice office;
  office.post({"a1", "a2"});
  QueueConsumer first = office.worker();
  const Jobs held = take(first, 2);
  CHECK((held[1].offset() == 1 && held[1].key() == "a" && held[1].delivery_count() == 1));
  office.post({"a3"});
  QueueConsumer second = office.worker();
  CHECK(work_off(second, 1) == Values{"a3"});

  first.accept(held[1]);
  first.commit_sync();
  QueueDescription queue = office.describe();
  CHECK((queue.jobs.held == 1 && queue.jobs.accepted == 2 && queue.jobs.oldest == held[0].timestamp()));
  CHECK((queue.partitions.at(0).start_offset == 0 && queue.workers.size() == 2));
  first.accept(held[0]);
  first.commit_sync();
  queue = office.describe();
  CHECK((queue.partitions.at(0).start_offset == 3 && !queue.jobs.oldest));
  CHECK(office.metric(R"(baton_queue_accepted_jobs_total{queue="mailer"})") == 3);
}

TEST_CASE("The first worker creates its queue and starts at the earliest record") {
  PostOffice office;
  office.post({"a1"});
  QueueConsumer worker(office.worker_options("new"), {"mails", "later"});
  CHECK(work_off(worker, 1) == Values{"a1"});
  office.post({"b1"}, {"later", 0});
  CHECK(work_off(worker, 1) == Values{"b1"});
  CHECK(office.admin.list_queues().at(1).topics == Values{"later", "mails"});
  CHECK(office.describe().jobs.waiting == 1);
}

TEST_CASE("Under key order a key waits for its retry while the others go on") {
  PostOffice office(kKeyOrder);
  office.post({"a1", "a2", "b1", "a3", "b2"});
  for (const char* value : {"keyless", "too"}) office.producer.send({.topic = "mails", .value = value}).get();
  QueueConsumer worker = office.worker();
  const Jobs firsts = take(worker, 4);
  CHECK(values_of(firsts) == Values{"a1", "b1", "keyless", "too"});
  worker.release(firsts[0], "the server is busy", kHour);
  worker.accept(firsts[1]);
  CHECK(work_off(worker, 1) == Values{"b2"});

  const QueueDescription queue = office.describe();
  CHECK((queue.jobs.waiting == 2 && queue.jobs.retrying == 1 && queue.jobs.held == 2));
  const BlockedKey blocked = queue.partitions.at(0).blocked_keys.at(0);
  CHECK((blocked.key == "a" && blocked.waiting == 2 && blocked.state == JobState::kRetrying));
  CHECK((blocked.reason == "the server is busy" && blocked.time_left > kHour / 2));

  office.admin.configure_queue("mailer", {.reset = {"share.order"}});
  CHECK(work_off(worker, 2) == Values{"a2", "a3"});
}

TEST_CASE("The pause before a retry doubles up to its limit") {
  PostOffice office(Settings{{"share.order", "key"},
                             {"share.retry.backoff.ms", "1000000"},
                             {"share.retry.backoff.max.ms", "3000000"}});
  QueueConsumer worker = office.worker();
  // Each key is retried at once until it has had so many deliveries.
  for (const auto& [key, deliveries, pause] : {std::tuple("a", 1, 1000), {"b", 2, 2000}, {"c", 3, 3000}}) {
    office.post({key, key});
    for (int delivery = 1; delivery < deliveries; ++delivery)
      worker.release(take(worker, 1)[0], "", Millis(0));
    worker.release(take(worker, 1)[0]);
    worker.commit_sync();
    const BlockedKey blocked = office.describe().partitions.at(0).blocked_keys.back();
    CHECK((blocked.key == key && blocked.delivery_count == deliveries));
    CHECK(blocked.time_left <= std::chrono::seconds(pause));
    CHECK(blocked.time_left > std::chrono::seconds(pause) - kPatience);
  }
}

TEST_CASE("A job whose lock has expired goes to another worker and the first cannot finish it") {
  PostOffice office(
      Settings{{"share.record.lock.duration.ms", "500"}, {"share.delivery.count.limit", "1000"}});
  office.post({"a1"});
  QueueConsumer slow = office.worker();
  const Job stale = take(slow, 1)[0];
  office.admin.configure_queue("mailer", {.set = {{"share.record.lock.duration.ms", "3600000"}}});
  QueueConsumer quick = office.worker();
  const Job again = take(quick, 1)[0];
  CHECK(again.delivery_count() > stale.delivery_count());
  slow.accept(stale);
  CHECK(contains(refusal(kInvalidRecordState, [&] { slow.commit_sync(); }), "does not hold offset 0"));
  CHECK(office.describe().jobs.held == 1);

  quick.renew(again);
  quick.release(again);
  const Job last = take(quick, 1)[0];
  quick.accept(again);
  refusal(kInvalidRecordState, [&] { quick.commit_sync(); });
  quick.accept(last);
  quick.commit_sync();
  quick.accept(last);
  refusal(kInvalidRecordState, [&] { quick.commit_sync(); });
}

TEST_CASE("The jobs of a worker that closes are retried without a pause") {
  PostOffice office(Settings{{"share.retry.backoff.ms", "3600000"}});
  office.post({"a1", "b1"});
  QueueConsumer leaving = office.worker();
  leaving.accept(take(leaving, 2)[0]);
  leaving.close();
  refusal(kClosed, [&] { leaving.poll(Millis(0)); });
  QueueConsumer next = office.worker();
  CHECK(work_off(next, 1) == Values{"b1"});
}

TEST_CASE("Jobs that have failed twice go one at a time") {
  PostOffice office;
  office.post({"a1", "b1", "c1"});
  QueueConsumer worker = office.worker();
  for (int round = 0; round < 2; ++round) {
    for (const Job& job : take(worker, 3)) worker.release(job);
  }
  worker.commit_sync();
  for (int left = 3; left > 0; --left) CHECK(worker.poll(kPatience).size() == 1);
}

TEST_CASE("A stuck key holds a partition up only beyond its limit and is then named") {
  PostOffice office(Settings{{"share.order", "key"}, {"share.partition.max.waiting.records", "100"}});
  QueueConsumer worker = office.worker();
  office.post({"a-stuck"});
  worker.release(take(worker, 1)[0], "", kHour);
  office.post(Values(98, "a"));
  office.post({"b1"});
  CHECK(work_off(worker, 1) == Values{"b1"});

  office.post({"a"});
  REQUIRE(eventually([&] { return office.describe().partitions.at(0).stalled; }));
  office.post({"b2"});
  CHECK(office.describe().partitions.at(0).blocked_keys.at(0).key == "a");
  CHECK(office.metric(R"(baton_queue_stalled_partitions{queue="mailer"})") == 1);
  office.admin.configure_queue("mailer", {.reset = {"share.partition.max.waiting.records"}});
  CHECK(work_off(worker, 1) == Values{"b2"});
}

TEST_CASE("Every job of a batch that is read in several parts arrives") {
  constexpr int kJobs = 45'000;
  const PostOffice office;
  Producer producer(
      {.brokers = {office.broker.address()}, .linger = kPatience / 2, .batch_bytes = 1'000'000});
  for (int sent = 0; sent < kJobs; ++sent) producer.send({.topic = "mails", .value = "x"});
  producer.flush();
  QueueConsumerOptions options = office.worker_options();
  options.max_poll_records = 777;
  QueueConsumer worker(options, {"mails"});
  CHECK(work_off(worker, kJobs).size() == kJobs);
}

TEST_CASE("A worker without a queue or with a wrong option is refused at once") {
  CHECK(contains(refusal(kInvalidConfig, [] { QueueConsumer({}, {"mails"}); }), "queue"));
  CHECK(contains(refusal(kInvalidConfig, [] { QueueConsumer({.queue = "mailer"}, {}); }), "topic"));
  CHECK(contains(refusal(kInvalidConfig, [] { WorkerPoolOptions().set("workers", "0"); }), "workers"));
  CHECK(contains(refusal(kInvalidConfig, [] { QueueConsumerOptions().set("max.poll.record", "1"); }),
                 "max.poll.records"));
}

TEST_CASE("A wakeup ends a worker's poll") {
  const PostOffice office;
  QueueConsumer worker = office.worker();
  worker.wakeup();
  refusal(kWakeup, [&] { worker.poll(kPatience); });
}

}  // namespace
}  // namespace baton::test::queueing
