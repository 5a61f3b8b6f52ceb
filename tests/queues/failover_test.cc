#include <sys/wait.h>

#include "tests/queues/post_office.h"
#include "tests/support/cluster.h"
#include "tests/support/kafka/door.h"

namespace baton::test::queueing {
namespace {

TEST_CASE("A queue keeps its order and its counts and its dead letters whichever node dies") {
  TestCluster cluster;
  Admin admin({.brokers = cluster.addresses()});
  admin.create_topic({.name = "mails", .partitions = 1});
  admin.create_queue(
      {"mailer", {"mails"}, {{"share.order", "key"}, {"share.record.lock.duration.ms", "3600000"}}});
  Producer producer({.brokers = cluster.addresses()});
  for (const std::string_view value : {"a1", "b1", "c1", "d1", "a2", "b2", "c2"})
    producer.send({.topic = "mails", .key = value.substr(0, 1), .value = value}).get();
  QueueConsumer worker({.brokers = cluster.addresses(), .queue = "mailer", .default_api_timeout = kPatience},
                       {"mails"});
  const Jobs jobs = take(worker, 4);
  admin.pause_queue("mailer");
  worker.accept(jobs[0]);
  worker.release(jobs[1], "", Millis(0));
  worker.reject(jobs[3]);
  worker.commit_sync();
  REQUIRE(eventually([&] { return admin.describe_queue("mailer").jobs.dead == 1; }));

  cluster.node(GENERATE(1, 2, 3)).kill();
  REQUIRE(eventually([&] { return admin.describe_queue("mailer").troubled_partitions == 0; }));
  admin.resume_queue("mailer");
  const Jobs after = take(worker, 2);
  CHECK(values_of(after) == Values{"b1", "a2"});
  CHECK(after[0].delivery_count() == 2);
  worker.accept(jobs[2]);
  CHECK(work_off(worker, 1) == Values{"c2"});
  CHECK(admin.redrive_queue("mailer") >= 1);
  CHECK(work_off(worker, 1) == Values{"d1"});
}

TEST_CASE("Queues are created while the coordinator of their names moves") {
  TestCluster cluster;
  Admin admin({.brokers = {cluster.node(3).address()}, .timeout = kPatience});
  admin.create_topic({.name = "mails", .partitions = 1});
  std::size_t count = 0;
  int attempts = 0;
  for (const int id : {1, 2}) {
    cluster.node(id).request_stop();
    for (const std::size_t wanted = count + 30; count < wanted; count = admin.list_queues().size()) {
      try {
        admin.create_queue({fmt::format("queue-{}", ++attempts), {"mails"}});
      } catch (const Error& error) {
        // Only a call that the stopping node itself had taken may have an unknown outcome.
        REQUIRE_THAT(error.what(), Catch::StartsWith("lost the connection to " + cluster.node(id).address()));
      }
    }
    cluster.node(id).stop();
    cluster.node(id).start();
  }
  CHECK(admin.list_queues().size() >= count);
}

TEST_CASE("A queue is not deleted while a node that may know its workers is silent") {
  TestCluster cluster({.settings = {{"broker.session.timeout.ms", "120000"}}});
  Admin admin({.brokers = cluster.addresses()});
  admin.create_topic({.name = "mails", .partitions = 1});
  admin.create_queue({"mailer", {"mails"}});
  Door door(cluster.node(1));
  REQUIRE(eventually([&] { return door.metadata().brokers.size() == 3; }));
  cluster.node(3).process().signal(SIGSTOP);
  siginfo_t stopped{};
  REQUIRE(waitid(P_PID, cluster.node(3).process().pid(), &stopped, WSTOPPED | WNOWAIT) == 0);
  CHECK(door.call(kafka::DeleteShareGroupOffsetsRequest{"mailer", {{"mails"}}}).error_code ==
        kCoordinatorNotAvailable);
  cluster.node(3).process().signal(SIGCONT);
  admin.delete_queue("mailer");
}

TEST_CASE("A pool takes jobs from every node and follows leaders that move") {
  TestCluster cluster;
  Admin admin({.brokers = cluster.addresses()});
  admin.create_topic({.name = "mails", .partitions = 6});
  const WorkerPool pool({.consumer = {.brokers = cluster.addresses(), .queue = "mailer"}}, {"mails"},
                        [](const Job& /*job*/) {});
  Producer producer({.brokers = cluster.addresses()});
  const auto fill_and_await = [&](std::int64_t total) {
    for (int number = 0; number < 60; ++number) producer.send({.topic = "mails", .partition = number % 6});
    producer.flush();
    CHECK(eventually([&] {
      const std::vector<QueueListing> queues = admin.list_queues();
      return !queues.empty() && queues[0].jobs.accepted == total && queues[0].worker_count == 1;
    }));
  };
  fill_and_await(60);
  cluster.node(2).stop();
  fill_and_await(120);
}

}  // namespace
}  // namespace baton::test::queueing
