#include <baton/baton.h>

#include <set>

#include "tests/support/catch.h"
#include "tests/support/cluster.h"
#include "tests/support/skip.h"
#include "tests/support/web.h"

namespace baton::test {
namespace {

// The page's elements once it has run for a few seconds of the browser's own time. No name resolves, so
// anything from elsewhere would fail to load.
std::string page_at(const BrokerProcess& broker, const std::string& fragment) {
  const TempDir profile;
  const Outcome outcome = run_program(
      {"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run",
       "--disable-background-networking", "--no-proxy-server",
       "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
       "--user-data-dir=" + profile.path().string(), "--enable-logging=stderr", "--virtual-time-budget=2500",
       "--dump-dom", "http://" + broker.http_address() + "/#" + fragment});
  INFO(outcome.err);
  REQUIRE(outcome.exit_code == 0);
  CHECK_FALSE(contains(outcome.err, "Uncaught"));
  CHECK_FALSE(contains(outcome.err, "Content Security Policy"));
  return outcome.out;
}

void check_shows(const std::string& page, const std::vector<std::string>& texts) {
  INFO(page);
  for (const std::string& text : texts) {
    INFO(text);
    CHECK(contains(page, text));
  }
}

TEST_CASE("markup in records and names stays text in the browser") {
  SKIP_UNLESS_INSTALLED("chromium");
  const BrokerProcess broker;
  const auto markup = [](std::string_view tag) {
    return fmt::format("<{0} onclick=alert(1)>&amp;</{0}>", tag);
  };
  const auto as_text = [](std::string_view tag) {
    return fmt::format("&lt;{0} onclick=alert(1)&gt;&amp;amp;&lt;/{0}&gt;", tag);
  };
  Admin({.brokers = {broker.address()}}).create_topic({.name = "orders", .partitions = 1});
  Admin({.brokers = {broker.address()}})
      .create_view("some", {.source = "orders", .match = {"key=" + markup("q").substr(0, 20)}});
  Producer producer({.brokers = {broker.address()}});
  producer.send({.topic = "orders",
                 .key = markup("b"),
                 .value = markup("script"),
                 .headers = {{markup("i"), markup("u")}}});
  producer.send({.topic = "orders", .key = std::string("\0\xff", 2), .value = std::string(5000, 'v')}).get();
  Consumer consumer({.brokers = {broker.address()}, .group = markup("s"), .client_id = markup("em")});
  consumer.subscribe({"orders"});
  REQUIRE_FALSE(consumer.poll(kPatience).empty());

  check_shows(page_at(broker, "/topic?name=orders"),
              {as_text("b"), as_text("script"), as_text("i"), as_text("u"),
               R"(<mark>\x00</mark><mark>\xff</mark>)", "vvv…<", "retention.ms"});
  check_shows(page_at(broker, "/topics"), {"key=&lt;q onclick=alert(1)&gt;"});
  const std::string link = "/group?id=%3Cs+onclick%3Dalert%281%29%3E%26amp%3B%3C%2Fs%3E";
  check_shows(page_at(broker, "/groups"), {as_text("s"), link});
  check_shows(page_at(broker, link), {"<h1>" + as_text("s"), as_text("em") + "</h3>",
                                      as_text("em") + "' joined", "<polyline", R"(title="orders/0: lag 2")"});
}

TEST_CASE("the console says when there is nothing to show and why it cannot show something") {
  SKIP_UNLESS_INSTALLED("chromium");
  const BrokerProcess broker;
  check_shows(page_at(broker, "/topics"), {"No topics yet", "No views"});
  check_shows(page_at(broker, "/groups"), {"No groups yet"});
  check_shows(page_at(broker, "/queues"), {"No queues yet"});
  check_shows(page_at(broker, "/topic?name=missing"), {"This page cannot be shown", "'missing'"});
  check_shows(page_at(broker, "/nowhere"), {"There is no such page"});
}

TEST_CASE("the console names the transaction that holds a group and a partition up") {
  SKIP_UNLESS_INSTALLED("chromium");
  const BrokerProcess broker;
  Producer producer(
      {.brokers = {broker.address()}, .transactional_id = "<b>teller", .transaction_timeout = 2 * kPatience});
  producer.init_transactions();
  producer.begin_transaction();
  producer.send({.topic = "orders", .value = "undecided", .partition = 0}).get();
  Admin({.brokers = {broker.address()}}).alter_consumer_group_offsets("billing", {{{"orders", 0}, {0}}});
  check_shows(page_at(broker, "/group?id=billing"),
              {"Waiting for transactions", "&lt;b&gt;teller", "Open for"});
  const std::string topic = page_at(broker, "/topic?name=orders");
  check_shows(topic, {"an open transaction holds back the records of orders/0 from offset 0 on."});
  CHECK_FALSE(contains(topic, "undecided"));
}

TEST_CASE("the console shows a queue's dead letters and which key is blocked and why") {
  SKIP_UNLESS_INSTALLED("chromium");
  const BrokerProcess broker;
  Admin admin({.brokers = {broker.address()}});
  admin.create_topic({.name = "mails", .partitions = 1});
  admin.create_queue({"<s>mailer", {"mails"}, {{"share.order", "key"}}});
  Producer producer({.brokers = {broker.address()}});
  for (const char* key : {"<b>ann", "<b>ann", "bob"}) producer.send({.topic = "mails", .key = key}).get();
  QueueConsumer worker({.brokers = {broker.address()}, .queue = "<s>mailer", .client_id = "<u>postman"},
                       {"mails"});
  std::vector<Job> jobs;
  REQUIRE(eventually([&] {
    std::ranges::copy(worker.poll(std::chrono::milliseconds(50)), std::back_inserter(jobs));
    return jobs.size() == 2;
  }));
  worker.release(jobs.at(0), "<i>busy", std::chrono::hours(1));
  worker.reject(jobs.at(1));
  REQUIRE(eventually([&] { return admin.describe_queue("<s>mailer").jobs.dead == 1; }));

  check_shows(page_at(broker, "/queues"), {"&lt;s&gt;mailer", ">running<", "/queue?name=%3Cs%3Emailer"});
  check_shows(page_at(broker, "/queue?name=%3Cs%3Emailer"),
              {"&lt;b&gt;ann", "mails/0@0", "retry in 60 min: &lt;i&gt;busy", "&lt;u&gt;postman",
               "The dead letters are in"});
}

TEST_CASE("one node's console covers the whole cluster and shows what is down") {
  SKIP_UNLESS_INSTALLED("chromium");
  TestCluster cluster({.settings = {{"broker.session.timeout.ms", "60000"}}});
  Admin admin({.brokers = cluster.addresses()});
  admin.create_topic({.name = "orders", .partitions = 3});
  Producer producer({.brokers = cluster.addresses()});
  const std::string data = "http://" + cluster.node(1).http_address() + "/console/data/";
  std::set<NodeId> leaders;
  for (const PartitionInfo& partition : admin.describe_topic("orders").partitions) {
    leaders.insert(partition.leader);
    producer.send({.topic = "orders", .value = "paid", .partition = partition.partition}).get();
    const std::string group = fmt::format("group-{}", partition.partition);
    admin.alter_consumer_group_offsets(group, {{{"orders", partition.partition}, {.offset = 0}}});
    CHECK(
        eventually([&] { return contains(http_get(data + "group?id=" + group).body, R"("records":"1")"); }));
  }
  REQUIRE(leaders.size() == 3);
  check_shows(page_at(cluster.node(2), "/groups"), {"group-0", "group-1", "group-2"});
  check_shows(page_at(cluster.node(1), "/topic?name=orders"), {"Records 1 to 3."});

  cluster.node(3).stop();
  check_shows(page_at(cluster.node(2), "/"), {"2 of 3", ">down<", ">under-replicated<"});
}

// Runs pages/, where a browser is worked as a person would.
void check_pages(const std::string& width) {
  BrokerProcess broker({.settings = {{"metrics.lag.interval.ms", "100"}}});
  const Outcome outcome = Process({python_tool("pytest"), "-p", "no:cacheprovider", "tests/console/pages"},
                                  {.environment = {{"PYTHONDONTWRITEBYTECODE", "1"},
                                                   {"PAGE_WIDTH", width},
                                                   {"BATON", baton_path()},
                                                   {"BATON_BROKERS", broker.address()},
                                                   {"NODE_HTTP", broker.http_address()},
                                                   {"NODE_PID", std::to_string(broker.process().pid())}}})
                              .wait(std::chrono::minutes(9));
  INFO(outcome.out << outcome.err);
  CHECK(outcome.exit_code == 0);
}

TEST_CASE("the pages work on a desktop") {
  SKIP_UNLESS_INSTALLED("chromium");
  check_pages("1280");
}

TEST_CASE("the pages work on a phone") {
  SKIP_UNLESS_INSTALLED("chromium");
  check_pages("390");
}

TEST_CASE("the demo hands partitions over within seconds and stops cleanly") {
  const BrokerProcess broker;
  Process demo({baton_path(), "-b", broker.address(), "demo"});
  REQUIRE(demo.wait_for_out("worker-3 joins."));
  CHECK(eventually([&] {
    const std::string page =
        http_get("http://" + broker.http_address() + "/console/data/group?id=demo-billing").body;
    return contains(page, R"("toMemberId":"worker-3)");
  }));
  CHECK(eventually([&] {
    return Admin({.brokers = {broker.address()}}).describe_queue("demo-receipts").jobs.accepted > 0;
  }));
  CHECK(demo.stop().exit_code == 0);
  CHECK(Admin({.brokers = {broker.address()}}).describe_consumer_group("demo-billing").members.empty());
  CHECK(run_program({baton_path(), "-b", broker.address(), "demo", "--seconds", "1"}).exit_code == 0);
}

TEST_CASE("the demo can be stopped after its node has died") {
  BrokerProcess broker;
  Process demo({baton_path(), "-b", broker.address(), "demo"});
  REQUIRE(demo.wait_for_out("worker-2 joins."));
  // Its first send would wait for the topic's metadata.
  REQUIRE(
      run_program({baton_path(), "-b", broker.address(), "consume", "demo-orders", "-n", "1"}).exit_code ==
      0);
  broker.kill();
  REQUIRE(demo.wait_for_out("worker-3 joins."));
  // By now it holds records that it cannot deliver, and must not sit out their two minutes.
  demo.signal(SIGTERM);
  CHECK(contains(demo.wait(std::chrono::seconds(60)).out, "worker-3 leaves."));
}

}  // namespace
}  // namespace baton::test
