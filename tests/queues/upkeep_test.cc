// Queues through restarts, and through all that happens to their topics.
#include "tests/queues/post_office.h"

namespace baton::test::queueing {
namespace {

TEST_CASE("Acceptances and retry times and delivery counts and locks survive a crash") {
  PostOffice office(kKeyOrder);
  office.post({"a1", "b1", "c1", "d1", "a2", "b2", "c2", "d2"});
  QueueConsumer holder = office.worker();
  const Jobs jobs = take(holder, 4);
  holder.accept(jobs[0]);
  holder.release(jobs[1], "", kHour);
  holder.release(jobs[2]);
  holder.commit_sync();
  office.admin.pause_queue("mailer");
  office.crash();

  CHECK(office.describe().paused);
  office.admin.resume_queue("mailer");
  QueueConsumer next = office.worker();
  const Jobs after = take(next, 2);
  CHECK(values_of(after) == Values{"c1", "a2"});
  CHECK(after[0].delivery_count() == 2);
  const JobCounts counts = office.describe().jobs;
  CHECK((counts.accepted == 1 && counts.retrying == 1 && counts.held == 3 && counts.waiting == 3));
  holder.accept(jobs[3]);
  holder.commit_sync();
  CHECK(work_off(next, 1) == Values{"d2"});
}

TEST_CASE("A job that crashes the node each time still runs out of deliveries") {
  PostOffice office(Settings{{"share.delivery.count.limit", "2"}});
  office.post({"a1"});
  for (const int delivery : {1, 2}) {
    QueueConsumer worker = office.worker();
    CHECK(take(worker, 1)[0].delivery_count() == delivery);
    office.admin.configure_queue("mailer", {.set = {{"share.record.lock.duration.ms", "100"}}});
    office.crash();
    REQUIRE(eventually(
        [&] { return office.describe().troubled_partitions == 0 && office.describe().jobs.held == 0; }));
    office.admin.configure_queue("mailer", {.set = {{"share.record.lock.duration.ms", "3600000"}}});
  }
  office.await_dead_letters(1);
}

TEST_CASE("Unfinished jobs whose records are deleted are counted and logged") {
  PostOffice office(kKeyOrder, {}, {{"log.retention.check.interval.ms", "20"}});
  office.post({"a1", "a2", "b1", "a3"});
  QueueConsumer worker = office.worker();
  const Jobs jobs = take(worker, 2);
  worker.release(jobs[0], "", kHour);
  worker.commit_sync();
  if (GENERATE(false, true)) {
    office.admin.delete_records({{kMails, 4}});
  } else {
    office.admin.incremental_alter_configs("mails", {.set = {{"retention.ms", "1"}}});
  }
  REQUIRE(eventually([&] { return office.describe().jobs.removed == 3; }));
  CHECK(office.broker.process().wait_for_err("mails/0 of queue 'mailer' has lost 3 unfinished jobs"));
  CHECK(office.metric(R"(baton_queue_removed_jobs_total{queue="mailer"})") == 3);

  office.admin.incremental_alter_configs("mails", {.reset = {"retention.ms"}});
  worker.accept(jobs[1]);
  office.post({"a4"});
  CHECK(work_off(worker, 1) == Values{"a4"});
}

TEST_CASE("A job that compaction has replaced is skipped") {
  PostOffice office(kKeyOrder,
                    {{"cleanup.policy", "compact"}, {"segment.ms", "1"}, {"min.cleanable.dirty.ratio", "0"}},
                    {{"log.retention.check.interval.ms", "20"}});
  for (const char* value : {"a1", "a2", "b1"}) office.post({value});
  REQUIRE(eventually([&] { return sdk::stored_values(office.broker, kMails) == Values{"a2", "b1"}; }));
  if (GENERATE(false, true)) office.crash();
  QueueConsumer worker = office.worker();
  CHECK_THAT(work_off(worker, 2), Catch::Matchers::UnorderedEquals(Values{"a2", "b1"}));
  office.await_finish();
  CHECK(office.describe().jobs.removed == 0);
}

TEST_CASE("A queue that began at the end takes every record of a new partition or a topic made again") {
  PostOffice office;
  office.post({"before"});
  office.admin.create_queue({"late", {"mails"}, {{"share.auto.offset.reset", "latest"}}});
  office.admin.create_partitions("mails", 2);
  Producer({.brokers = {office.broker.address()}})
      .send({.topic = "mails", .value = "grown", .partition = 1})
      .get();
  QueueConsumer worker(office.worker_options("late"), {"mails"});
  const Job old = take(worker, 1)[0];
  CHECK(old.value() == "grown");

  office.admin.delete_topic("mails");
  office.admin.create_topic({.name = "mails", .partitions = 2});
  Producer({.brokers = {office.broker.address()}})
      .send({.topic = "mails", .value = "anew", .partition = 1})
      .get();
  CHECK(take(worker, 1)[0].value() == "anew");
  worker.accept(old);
  CHECK_THROWS(worker.commit_sync());
  CHECK(office.admin.describe_queue("late").jobs.held == 1);
}

TEST_CASE("A queue can begin a while ago") {
  PostOffice office;
  office.producer.send({.topic = "mails", .value = "old", .timestamp = wall_now() - (2 * kHour.count())});
  office.post({"recent"});
  office.admin.create_queue({"late", {"mails"}, {{"share.auto.offset.reset", "by_duration:PT1H"}}});
  QueueConsumer worker(office.worker_options("late"), {"mails"});
  CHECK(work_off(worker, 1) == Values{"recent"});
}

TEST_CASE("Only committed records are jobs unless the queue says otherwise") {
  PostOffice office;
  Producer teller(
      {.brokers = {office.broker.address()}, .transactional_id = "teller", .transaction_timeout = kPatience});
  teller.init_transactions();
  teller.begin_transaction();
  teller.send({.topic = "mails", .value = "aborted"}).get();
  teller.abort_transaction();
  teller.begin_transaction();
  teller.send({.topic = "mails", .value = "open"}).get();

  office.admin.create_queue({"eager", {"mails"}, {{"share.isolation.level", "read_uncommitted"}}});
  QueueConsumer eager(office.worker_options("eager"), {"mails"});
  CHECK(work_off(eager, 2) == Values{"aborted", "open"});
  QueueConsumer worker = office.worker();
  CHECK(worker.poll(Millis(100)).empty());
  teller.commit_transaction();
  CHECK(work_off(worker, 1) == Values{"open"});
  office.await_finish();
}

TEST_CASE("A queue reads a view and redrives its jobs") {
  PostOffice office;
  office.admin.create_view("for-b", {.source = "mails", .match = {"key=b"}});
  office.post({"a1", "b1", "a2", "b2"});
  office.admin.create_queue({"picky", {"for-b"}, kKeyOrder});
  QueueConsumer worker(office.worker_options("picky"), {"for-b"});
  worker.reject(take(worker, 1)[0]);
  CHECK(work_off(worker, 1) == Values{"b2"});
  CHECK(office.admin.redrive_queue("picky") == 1);
  const Job again = take(worker, 1)[0];
  CHECK((again.topic() == "for-b" && again.offset() == 1 && again.value() == "b1"));
}

TEST_CASE("A queue that starts at the end does so too in a view that is made again") {
  PostOffice office;
  office.admin.create_view("for-b", {.source = "mails", .match = {"key=b"}});
  office.admin.create_queue({"picky", {"for-b"}, {{"share.auto.offset.reset", "latest"}}});
  office.post({"b1"});
  office.admin.delete_view("for-b");
  office.admin.create_view("for-b", {.source = "mails", .lanes = 2});
  const QueueDescription queue = office.admin.describe_queue("picky");
  CHECK((queue.troubled_partitions == 0 && queue.jobs.unfinished() == 0));
}

TEST_CASE("A seek skips jobs or runs them again and is stored") {
  PostOffice office;
  office.post({"a1", "a2", "a3"});
  office.admin.seek_queue("mailer", {{kMails, 2}});
  office.crash();
  QueueConsumer worker = office.worker();
  CHECK(work_off(worker, 1) == Values{"a3"});
  office.admin.seek_queue("mailer", {{kMails, 1}});
  CHECK(work_off(worker, 2) == Values{"a2", "a3"});
  refusal(kOffsetOutOfRange, [&] { office.admin.seek_queue("mailer", {{kMails, 4}}); });
}

TEST_CASE("A paused queue hands out nothing and still takes acknowledgements") {
  PostOffice office;
  office.post({"a1"});
  QueueConsumer worker = office.worker();
  const Job held = take(worker, 1)[0];
  office.admin.pause_queue("mailer");
  office.post({"a2"});
  worker.accept(held);
  worker.commit_sync();
  CHECK(worker.poll(Millis(100)).empty());
  CHECK(office.describe().jobs.waiting == 1);
  office.admin.resume_queue("mailer");
  CHECK(work_off(worker, 1) == Values{"a2"});
}

TEST_CASE("A queue is deleted only without workers and its name then starts afresh") {
  PostOffice office(kKeyOrder);
  office.post({"a1"});
  QueueConsumer worker = office.worker();
  work_off(worker, 1);
  refusal(kNonEmptyGroup, [&] { office.admin.delete_queue("mailer"); });
  worker.close();
  REQUIRE(eventually([&] { return office.describe().workers.empty(); }));
  office.admin.delete_queue("mailer");
  refusal(kGroupIdNotFound, [&] { office.describe(); });
  QueueConsumer next = office.worker();
  CHECK(work_off(next, 1) == Values{"a1"});
  CHECK_FALSE(office.describe().key_order);
}

TEST_CASE("A queue and a consumer group cannot share a name") {
  PostOffice office;
  office.admin.alter_consumer_group_offsets("billing", {{kMails, {0}}});
  CHECK(contains(
      refusal(kInconsistentGroupProtocol, [&] { office.admin.create_queue({"billing", {"mails"}}); }),
      "consumer group"));
  QueueConsumer worker(office.worker_options("billing"), {"mails"});
  refusal(kInconsistentGroupProtocol, [&] { worker.poll(kPatience); });

  Consumer consumer({.brokers = {office.broker.address()}, .group = "mailer"});
  consumer.subscribe({"mails"});
  CHECK(contains(refusal(kInconsistentGroupProtocol, [&] { consumer.poll(kPatience); }), "queue"));
  CHECK_THROWS_WITH(office.admin.alter_consumer_group_offsets("mailer", {{kMails, {0}}}),
                    Catch::Contains("queue"));
}

TEST_CASE("A bad setting is named and changes nothing") {
  PostOffice office;
  for (const auto& [name, value, cause] : {std::tuple("share.order", "keys", "none"),
                                           {"share.oder", "key", "share.order"},
                                           {"share.delivery.count.limit", "0", "share.delivery.count.limit"},
                                           {"share.auto.offset.reset", "by_duration:1h", "PT1H30M"},
                                           {"share.heartbeat.interval.ms", "50000", "not below"}}) {
    const ConfigChanges changes{.set = {{name, value}, {"errors.deadletterqueue.topic.name", ""}}};
    CHECK(contains(refusal(kInvalidConfig, [&] { office.admin.configure_queue("mailer", changes); }), cause));
  }
  CHECK(office.describe().dead_letter_topic == "dlq.mailer");
  refusal(kGroupIdNotFound, [&] { office.admin.configure_queue("nobody", {.set = kKeyOrder}); });
  refusal(kUnknownTopicOrPartition, [&] { office.admin.create_queue({"new", {"missing"}}); });
  refusal(kTopicAlreadyExists, [&] { office.admin.create_queue({"mailer", {"mails"}}); });
}

}  // namespace
}  // namespace baton::test::queueing
