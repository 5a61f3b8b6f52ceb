#include <future>
#include <set>

#include "tests/http/api.h"
#include "tests/support/cluster.h"

namespace baton::test::http {
namespace {

Json receive(const Api& api, const Json& body = {{"wait_ms", 30'000}}) {
  return api.post("queues/mailer/receive", body).ok()["jobs"];
}

Answer acknowledge(const Api& api, const Json& job, const std::string& type, Json details = Json::object()) {
  details.update({{"receipt", job["receipt"]}, {"type", type}});
  return api.post("queues/mailer/acknowledge", {{"acknowledgements", Json::array({details})}});
}

TEST_CASE_METHOD(Node, "a job is renewed and released and rejected and accepted by its receipt") {
  api.publish("orders", R"({"value":"a"},{"value":"b"})").ok();
  CHECK(api.post("queues/mailer/receive", Json::object()).status == 404);
  const Json jobs = receive(api, {{"topics", {"orders"}}, {"max_jobs", 5}, {"wait_ms", 30'000}});
  REQUIRE(each(jobs, "value") == R"(["a","b"])");
  CHECK(receive(api, Json::object()).empty());

  acknowledge(api, jobs[0], "renew").ok();
  acknowledge(api, jobs[0], "release", {{"delay_ms", 0}}).ok();
  const Json again = receive(api);
  REQUIRE(each(again, "value") + each(again, "delivery_count") == R"(["a"][2])");
  CHECK_THAT(acknowledge(api, jobs[0], "accept").refusal(),
             Catch::StartsWith("409 acknowledgement 1: the receipt may be stale"));
  acknowledge(api, again[0], "accept").ok();
  acknowledge(api, jobs[1], "reject", {{"reason", "no address"}}).ok();
  REQUIRE(eventually([&] { return admin.describe_queue("mailer").jobs.dead == 1; }));
  const Json letters = api.get("topics/dlq.mailer/records").ok()["records"];
  CHECK(each(letters, "value") == R"(["b"])");
  CHECK(contains(letters.dump(), "no address"));

  broker.kill();
  broker.start();
  api.publish("orders", R"({"value":"c"})").ok();
  CHECK(each(receive(api), "value") == R"(["c"])");
}

TEST_CASE_METHOD(Node, "a job whose lock has expired goes to the next worker") {
  api.publish("orders", R"({"value":"a"})").ok();
  admin.create_queue(
      {"mailer", {"orders"}, {{"share.record.lock.duration.ms", "100"}, {"share.retry.backoff.ms", "0"}}});
  const Json first = receive(api);
  CHECK(each(receive(api), "delivery_count") == "[2]");
  CHECK(acknowledge(api, first[0], "accept").status == 409);
}

TEST_CASE_METHOD(Node, "each acknowledgement has an outcome of its own unless one cannot be read") {
  api.publish("orders", R"({"value":"a"},{"value":"b"})").ok();
  const Json jobs = receive(api, {{"topics", {"orders"}}, {"max_jobs", 2}, {"wait_ms", 30'000}});
  const auto accept_both = [&](const Json& first) {
    return api.post("queues/mailer/acknowledge", {{"acknowledgements",
                                                   {{{"receipt", jobs[1]["receipt"]}, {"type", "accept"}},
                                                    {{"receipt", first}, {"type", "accept"}}}}});
  };
  CHECK(accept_both("nonsense").refusal() == "400 acknowledgement 2: 'nonsense' is not the receipt of a job");
  CHECK(admin.describe_queue("mailer").jobs.held == 2);

  acknowledge(api, jobs[0], "release", {{"delay_ms", 600'000}}).ok();
  const Answer answer = accept_both(jobs[0]["receipt"]);
  CHECK(answer.status == 409);
  CHECK(answer.body["acknowledgements"][0].dump() == "{}");
  CHECK(answer.body["acknowledgements"][1].contains("error"));
  CHECK(admin.describe_queue("mailer").jobs.accepted == 1);
}

TEST_CASE_METHOD(Node, "a poll whose client has left takes no job") {
  admin.create_topic({.name = "orders"});
  admin.create_queue({"mailer", {"orders"}});
  const auto workers = [&] { return admin.describe_queue("mailer").workers.size(); };
  Process poll({"curl", "--noproxy", "*", "--json", R"({"wait_ms":30000})",
                "http://" + broker.http_address() + "/v1/queues/mailer/receive"});
  REQUIRE(eventually([&] { return workers() == 1; }));
  poll.stop(SIGKILL);
  api.publish("orders", R"({"value":"a"})").ok();
  CHECK(each(receive(api), "delivery_count") == "[1]");
}

TEST_CASE_METHOD(Node, "a node stops although clients wait for records and jobs") {
  admin.create_topic({.name = "orders"});
  admin.create_queue({"mailer", {"orders"}});
  auto read = std::async(std::launch::async, [&] { return api.get("topics/orders/records?wait_ms=30000"); });
  auto poll = std::async(std::launch::async,
                         [&] { return api.post("queues/mailer/receive", {{"wait_ms", 30'000}}); });
  REQUIRE(eventually([&] { return admin.describe_queue("mailer").workers.size() == 1; }));
  broker.stop();
  CHECK(read.get().status != 200);
  CHECK(poll.get().status != 200);
}

TEST_CASE("one node hands out the jobs of every leader and another takes their receipts") {
  TestCluster cluster({.settings = {{"broker.session.timeout.ms", "60000"}}});
  Admin admin({.brokers = cluster.addresses()});
  admin.create_topic({.name = "orders", .partitions = 3});
  const Api first(cluster.node(1));
  first
      .publish("orders",
               R"({"partition":0,"value":"a"},{"partition":1,"value":"b"},{"partition":2,"value":"c"})")
      .ok();
  std::set<std::string> values;
  for (int i = 0; i < 3; ++i) {
    const Json jobs = receive(first, {{"topics", {"orders"}}, {"wait_ms", 30'000}});
    REQUIRE(jobs.size() == 1);
    values.insert(jobs[0]["value"]);
    acknowledge(Api(cluster.node(2)), jobs[0], "accept").ok();
  }
  CHECK(values == std::set<std::string>{"a", "b", "c"});
  CHECK(admin.describe_queue("mailer").jobs.accepted == 3);
}

}  // namespace
}  // namespace baton::test::http
