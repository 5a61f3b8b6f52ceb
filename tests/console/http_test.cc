#include <baton/baton.h>

#include <fstream>
#include <list>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>
#include <sstream>

#include "proto/kafka/cluster_messages.h"
#include "tests/support/cluster.h"
#include "tests/support/kafka/raw_client.h"
#include "tests/support/skip.h"
#include "tests/support/web.h"

namespace baton::test {
namespace {

WebReply get(const BrokerProcess& broker, const std::string& path, Arguments flags = {}) {
  return http_get("http://" + broker.http_address() + path, std::move(flags));
}

double metric(const BrokerProcess& broker, const std::string& series) {
  return metric_of(broker.http_address(), series);
}

std::set<std::string> metrics_named_in(const std::string& text) {
  const std::regex name("(baton_[a-z_]+?)(_bucket|_count|_sum)?\\b");
  return {std::sregex_token_iterator(text.begin(), text.end(), name, 1), std::sregex_token_iterator()};
}

std::string contents_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

TEST_CASE("the metrics follow traffic and groups and the lag of an empty group") {
  const BrokerProcess broker({.settings = {{"metrics.lag.interval.ms", "20"}}});
  Admin admin({.brokers = {broker.address()}});
  admin.create_topic({.name = "orders", .partitions = 2});
  Producer producer({.brokers = {broker.address()}});
  for (int i = 0; i < 10; ++i)
    producer.send({.topic = "orders", .value = "paid", .partition = 0, .timestamp = wall_now() - 90'000});
  producer.flush();
  RawClient(broker.kafka_address()).call(kafka::MetadataRequest{});
  CHECK(metric(broker, R"(baton_produced_records_total{topic="orders"})") == 10);
  CHECK(metric(broker, R"(baton_log_size_bytes{topic="orders"})") ==
        metric(broker, R"(baton_produced_bytes_total{topic="orders"})"));
  CHECK(metric(broker, R"(baton_request_duration_seconds_count{api="Produce",door="grpc"})") >= 1);
  CHECK(metric(broker, R"(baton_request_duration_seconds_count{api="Metadata",door="kafka"})") == 1);
  CHECK(metric(broker, "baton_sync_duration_seconds_count") >= 1);
  CHECK(metric(broker, "baton_disk_free_bytes") > 0);

  admin.alter_consumer_group_offsets("a \"quiet\"\ngroup", {{{"orders", 0}, {.offset = 3}}});
  const std::string labels = R"({group="a \"quiet\"\ngroup",topic="orders"})";
  REQUIRE(eventually([&] { return metric(broker, "baton_group_lag_records" + labels) == 7; }));
  CHECK(metric(broker, "baton_group_lag_seconds" + labels) >= 90);
  admin.delete_consumer_group("a \"quiet\"\ngroup");
  CHECK(eventually([&] { return metric(broker, "baton_group_lag_records" + labels) == -1; }));

  Consumer first({.brokers = {broker.address()}, .group = "billing"});
  first.subscribe({"orders"});
  REQUIRE_FALSE(first.poll(kPatience).empty());
  Consumer second({.brokers = {broker.address()}, .group = "billing"});
  second.subscribe({"orders"});
  REQUIRE(eventually([&] {
    for (Consumer* member : {&first, &second}) member->poll(Millis(10));
    return metric(broker, "baton_hand_off_duration_seconds_count") == 1;
  }));
  CHECK(metric(broker, "baton_rebalance_duration_seconds_count") == 2);
  CHECK(metric(broker, R"(baton_fetched_bytes_total{topic="orders"})") > 0);
}

TEST_CASE("the metrics count errors by their code and open connections by their protocol") {
  const BrokerProcess broker;
  std::optional<RawClient> client(broker.kafka_address());
  client->call(kafka::MetadataRequest{.topics = {{{.name = "no/such"}}}});
  CHECK_THROWS(Admin({.brokers = {broker.address()}}).delete_topic("missing"));
  CHECK(metric(broker, R"(baton_errors_total{code="INVALID_TOPIC_EXCEPTION",door="kafka"})") == 1);
  CHECK(metric(broker, R"(baton_errors_total{code="UNKNOWN_TOPIC_OR_PARTITION",door="grpc"})") == 1);
  CHECK(metric(broker, R"(baton_connections{door="kafka"})") == 1);
  client.reset();
  for (const std::string door : {"kafka", "grpc"})
    CHECK(eventually([&] { return metric(broker, "baton_connections{door=\"" + door + "\"}") == 0; }));
  CHECK(metric(broker, "process_resident_memory_bytes") > 1e6);
  CHECK(contains(get(broker, "/metrics").body, "baton_build_info{version=\"0."));
}

TEST_CASE("a node refuses groups beyond its limit and serves those that it has") {
  const BrokerProcess broker({.settings = {{"max.groups", "2"}}});
  Admin admin({.brokers = {broker.address()}});
  admin.create_topic({.name = "orders", .partitions = 1});
  const auto commit = [&](const std::string& group) {
    admin.alter_consumer_group_offsets(group, {{{"orders", 0}, {.offset = 0}}});
  };
  for (const char* group : {"first", "second", "first"}) commit(group);
  CHECK_THROWS_WITH(commit("third"), Catch::Contains("max.groups is 2"));
  admin.delete_consumer_group("first");
  commit("third");
}

TEST_CASE("promtool accepts the metrics and the alerts and the manual lists them all") {
  SKIP_UNLESS_INSTALLED("promtool");
  const BrokerProcess broker({.settings = {{"metrics.lag.interval.ms", "20"}}});
  Producer({.brokers = {broker.address()}}).send({.topic = "orders"}).get();
  Admin({.brokers = {broker.address()}})
      .alter_consumer_group_offsets("billing", {{{"orders", 0}, {.offset = 0}}});
  Admin({.brokers = {broker.address()}}).create_queue({"packing", {"orders"}});
  CHECK_THROWS(Admin({.brokers = {broker.address()}}).describe_topic("missing"));
  std::string text;
  REQUIRE(
      eventually([&] { return contains(text = get(broker, "/metrics").body, "baton_group_lag_records{"); }));
  for (const Outcome& outcome : {run_program({"promtool", "check", "metrics"}, text),
                                 run_program({"promtool", "check", "rules", "packaging/alerts.yml"})}) {
    INFO(outcome.out << outcome.err);
    CHECK(outcome.exit_code == 0);
  }
  std::set<std::string> served = metrics_named_in(text);
  // A sound node without TLS and mirrors has no series of these.
  served.insert({"baton_mirror_lag_records", "baton_mirror_failing_partitions", "baton_mirror_problems",
                 "baton_cluster_problems", "baton_certificate_expiry_timestamp_seconds"});
  CHECK(metrics_named_in(contents_of("docs/monitoring.md")) == served);
  CHECK(std::ranges::includes(served, metrics_named_in(contents_of("packaging/alerts.yml"))));
}

TEST_CASE("a leaving node is healthy but not ready and the others report its replicas") {
  TestCluster cluster({.nodes = 2});
  Admin({.brokers = cluster.addresses()}).create_topic({.name = "orders", .partitions = 2, .replicas = 2});
  CHECK(get(cluster.node(1), "/readyz").status == 200);
  CHECK(metric(cluster.node(1), "baton_cluster_serving_nodes") == 2);

  // Without its partner it cannot hand over, and so waits.
  cluster.node(2).process().signal(SIGSTOP);
  cluster.node(1).request_stop();
  CHECK(eventually([&] { return get(cluster.node(1), "/readyz").status != 200; }));
  cluster.node(2).process().signal(SIGCONT);
  cluster.node(1).stop();
  CHECK(get(cluster.node(2), "/healthz").body == "ok\n");
  CHECK(
      eventually([&] { return metric(cluster.node(2), "baton_cluster_under_replicated_partitions") >= 2; }));
}

TEST_CASE("the metrics are served while pages wait for a node that hangs and too many pages are refused") {
  TestCluster cluster({.nodes = 2, .settings = {{"broker.session.timeout.ms", "120000"}}});
  Admin({.brokers = cluster.addresses()}).create_topic({.name = "orders", .partitions = 2, .replicas = 1});
  cluster.node(2).process().signal(SIGSTOP);

  // Enough that their timeouts, one after another, outlast the scrape's.
  std::list<RawClient> browsers;
  while (browsers.size() < 350) {
    browsers.emplace_back(cluster.node(1).http_address())
        .send_bytes("GET /console/data/topic?name=orders HTTP/1.1\r\nHost: localhost\r\n\r\n");
  }
  CHECK(get(cluster.node(1), "/metrics", {"--max-time", "30"}).status == 200);
  CHECK(cluster.node(1).process().wait_for_err("256 pages are waiting already"));
  cluster.node(2).process().signal(SIGCONT);
  CHECK(eventually([&] { return get(cluster.node(1), "/console/data/topic?name=orders").status == 200; }));
}

TEST_CASE("a foreign Host header is refused") {
  BrokerProcess broker({.settings = {{"http.allowed.hosts", "baton.example"}}});
  const auto status_for = [&](const std::string& host) {
    return get(broker, "/console/data/topics", {"--header", "Host: " + host}).status;
  };
  for (const char* own : {"localhost:1", "[::1]:8092", "10.0.0.5", "Baton.Example:443"})
    CHECK(status_for(own) == 200);
  for (const char* foreign : {"evil.example", "localhost.evil.example", "127.0.0.1.evil.example:8092"})
    CHECK(status_for(foreign) == 421);
  CHECK(broker.process().wait_for_err("the host 'evil.example' is not this node's"));
}

TEST_CASE("the console changes nothing and the HTTP door refuses what it cannot read") {
  BrokerProcess broker;
  Admin({.brokers = {broker.address()}}).create_topic({.name = "orders"});
  CHECK(get(broker, "/console/data/topics", {"--data", "x"}).status == 405);
  CHECK(get(broker, "/../etc/passwd", {"--path-as-is"}).status == 404);
  CHECK(get(broker, "/console/data/topic?name=%ff%").status == 400);
  CHECK(get(broker, "/console/data/group?id=nobody").status == 404);
  CHECK(get(broker, "/console/data/queue?name=nobody").status == 404);
  CHECK(get(broker, "/console/data/queue?name=%ff").status == 400);
  CHECK(contains(get(broker, "/", {"--head"}).body, "Content-Security-Policy: default-src 'none'"));

  get(broker, "/", {"--header", "X-Long: " + std::string(20'000, 'x')});
  CHECK(broker.process().wait_for_err("a request is over 16384 bytes"));
  RawClient(broker.http_address()).send_bytes("\x01 nonsense\r\n\r\n");
  CHECK(broker.process().wait_for_err("the request is not HTTP/1"));
  CHECK(Admin({.brokers = {broker.address()}}).list_topics().size() == 2);
}

TEST_CASE("with log.format=json every line is JSON whatever users have written") {
  BrokerProcess broker({.settings = {{"log.format", "json"}}});
  Producer({.brokers = {broker.address()}}).send({.topic = "orders"}).get();
  Consumer consumer({.brokers = {broker.address()}, .group = "a\"b\\c\n"});
  consumer.subscribe({"orders"});
  consumer.poll(kPatience);
  consumer.close();
  broker.stop();
  std::string messages;
  std::istringstream lines(broker.log());
  for (std::string line; std::getline(lines, line);) {
    const auto entry = nlohmann::json::parse(line);
    CHECK((entry.at("level") == "info" && entry.contains("time")));
    messages += entry.at("message").get<std::string>();
  }
  CHECK(contains(messages, R"(group 'a"b\c\x0a')"));
}

}  // namespace
}  // namespace baton::test
