#include <algorithm>
#include <map>
#include <sstream>

#include "tests/interop/driver.h"
#include "tests/interop/site.h"
#include "tests/support/catch.h"
#include "tests/support/lines.h"
#include "tests/support/skip.h"

namespace baton::test::interop {
namespace {

// One line of the `work` command.
struct TakenJob {
  std::string key;
  std::string value;
  int delivery_count = 0;
  TimestampMs time = 0;
};

std::vector<TakenJob> jobs_in(std::string_view out) {
  std::vector<TakenJob> jobs;
  for (const std::string& line : lines_of(out)) {
    TakenJob& job = jobs.emplace_back();
    std::istringstream(line) >> job.key >> job.value >> job.delivery_count >> job.time;
  }
  return jobs;
}

void check_queue(const std::string& client) {
  constexpr TimestampMs kFirstPause = 200;
  const Driver driver = prepare_driver(client);
  SKIP_UNLESS(driver.lacks.empty(), driver.lacks);
  const BrokerProcess broker;
  Admin admin({.brokers = {broker.address()}});
  admin.create_topic({.name = kTopic, .partitions = 2});
  admin.configure_group("packing", {.set = {{"share.order", "key"},
                                            {"share.delivery.count.limit", "3"},
                                            {"share.retry.backoff.ms", std::to_string(kFirstPause)}}});
  using Histories = std::map<std::string, std::vector<std::string>>;
  Histories histories{{"ann", {"1", "fail", "3"}}, {"bob", {"1", "2", "3"}}, {"eve", {"1", "2", "3"}}};
  Producer producer({.brokers = {broker.address()}, .compression = Compression::kLz4});
  for (std::size_t turn = 0; turn < 3; ++turn) {
    for (const auto& [key, values] : histories)
      producer.send({.topic = kTopic, .key = key, .value = values[turn]});
  }
  producer.flush();

  Process worker(driver.with({"work", broker.kafka_address(), kTopic, "packing"}), {.keep_input_open = true});
  CHECK(eventually([&] {
    const std::vector<QueueListing> queues = admin.list_queues();
    return !worker.is_running() || (!queues.empty() && queues.front().jobs.accepted == 8);
  }));
  worker.close_input();
  const Outcome outcome = worker.wait();
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.exit_code == 0);

  Histories seen;
  std::vector<TakenJob> failures;
  for (const TakenJob& job : jobs_in(outcome.out)) {
    seen[job.key].push_back(job.value);
    if (job.value == "fail") failures.push_back(job);
  }
  histories["ann"] = {"1", "fail", "fail", "fail", "3"};
  REQUIRE(seen == histories);
  CHECK(failures[2].delivery_count == 3);
  CHECK(failures[1].time - failures[0].time >= kFirstPause - 1);
  CHECK(failures[2].time - failures[1].time >= (2 * kFirstPause) - 1);

  Consumer reader({.brokers = {broker.address()}});
  reader.assign({{"dlq.packing", 0}, {"dlq.packing", 1}});
  const Records letters = reader.poll(kPatience);
  REQUIRE(letters.size() == 1);
  CHECK((letters[0].key() == "ann" && letters[0].value() == "fail"));
  CHECK(eventually([&] { return admin.describe_queue("packing").workers.empty(); }));
}

TEST_CASE("the Java client gets key order and pauses and dead letters from a queue") { check_queue("java"); }
TEST_CASE("franz-go gets key order and pauses and dead letters from a queue") { check_queue("franz-go"); }
TEST_CASE("confluent-kafka gets key order and pauses and dead letters from a queue") {
  check_queue("confluent-kafka");
}

}  // namespace
}  // namespace baton::test::interop
