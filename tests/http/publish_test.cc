#include <future>
#include <set>

#include "tests/http/api.h"
#include "tests/support/cluster.h"
#include "tests/support/programs.h"

namespace baton::test::http {
namespace {

using Catch::Contains;
using Catch::StartsWith;

TEST_CASE_METHOD(Node, "a published record is read as it was sent and can be published again") {
  const std::string sent = R"({"key":"zoë","value":{"base64":"/wA="},"timestamp":1700000000000,)"
                           R"("headers":[{"name":"a","value":null},{"name":"a","value":""}]})";
  CHECK(api.publish("orders", sent + R"(,{"value":null},{"key":"","value":""})").ok().dump() ==
        R"({"records":[{"offset":0,"partition":0},{"offset":1,"partition":0},{"offset":2,"partition":0}]})");
  broker.kill();
  broker.start();

  const Json records = api.get("topics/orders/records").ok()["records"];
  for (const Json given = Json::parse(sent); const auto& [name, value] : given.items())
    CHECK(records[0][name].dump() == value.dump());
  CHECK(each(records, "key") == R"(["zoë",null,""])");
  CHECK(each(records, "value") == R"([{"base64":"/wA="},null,""])");
  const std::string printed =
      run_program({baton_path(), "-b", broker.address(), "consume", "orders", "--json", "-n", "1"}).out;
  CHECK(Json::parse(printed).dump() == records[0].dump());

  api.post("topics/copy/records", {{"records", records}}).ok();
  const Json copies = api.get("topics/copy/records").ok()["records"];
  for (const char* member : {"key", "value", "headers", "timestamp"})
    CHECK(each(copies, member) == each(records, member));
}

TEST_CASE_METHOD(Node, "a key goes to the partition that the SDK picks") {
  admin.create_topic({.name = "orders", .partitions = 7});
  Producer producer({.brokers = {broker.address()}});
  for (const std::string& key : sdk::counting_to(8)) {
    CHECK(api.publish("orders", fmt::format(R"({{"key":"{}","value":"v"}})", key))
              .ok()["records"][0]["partition"] ==
          producer.send({.topic = "orders", .key = key}).get().partition);
  }
}

TEST_CASE_METHOD(Node, "a bad publication is refused with its cause and nothing of it is stored") {
  admin.create_topic({.name = "orders", .configs = {{"max.message.bytes", "1000"}}});
  const std::string path = "topics/orders/records";
  const auto second = [&](const std::string& record) {
    return api.publish("orders", R"({"value":"good"},)" + record).refusal();
  };
  CHECK(second(R"({"vaule":"x"})") == "400 record 2: unknown member 'vaule'; the nearest is 'value'");
  CHECK(second(R"({"key":"x"})") == "400 record 2: 'value' is missing");
  CHECK_THAT(second(R"({"value":{"paid":true}})"), Contains("record 2") && Contains("give JSON as a string"));
  CHECK(second(R"({"value":{"base64":"!"}})") == "400 record 2: 'value' is not valid base64");
  CHECK(second(R"({"value":"x","headers":[{"value":"y"}]})") == "400 record 2: header 1: 'name' is missing");
  CHECK_THAT(second(R"({"value":"x","partition":1})"), StartsWith("404 record 2: "));
  CHECK_THAT(second(R"({"value":")" + std::string(1000, 'x') + "\"}"),
             StartsWith("413 record 2: ") && Contains("max.message.bytes"));
  CHECK(second(R"({"value":"x","value":"y"})") == "400 an object has 'value' twice");
  CHECK_THAT(second(R"({"value":"x")"), StartsWith("400 the JSON is malformed at byte 42"));
  CHECK_THAT(second("{\"value\":\"\xff\"}"), Contains("UTF-8"));
  CHECK(api.post_text(path, std::string(1'000'000, '[')).refusal() == "400 the JSON is nested over 256 deep");
  CHECK(api.post_text(path, std::string((16 << 20) + 1, ' ')).refusal() ==
        "413 the body is over 16777216 bytes");
  CHECK(api.publish("orders", "").status == 400);
  CHECK(api.publish("orders", R"({"value":"x"})", {"Idempotency-Key;"}).status == 400);
  CHECK(api.publish("no%2Fslash", R"({"value":"x"})").status == 400);
  CHECK(api.publish("__consumer_offsets", R"({"key":"k","value":"x"})").status == 400);
  CHECK(api.get(path, {"--request", "DELETE"}).refusal() == "405 this path takes only GET, HEAD, POST");
  CHECK(stored().empty());
}

TEST_CASE_METHOD(Node, "no request that a web page can make publishes or takes or finishes a job") {
  admin.create_topic({.name = "orders"});
  const std::string body = R"({"records":[{"value":"forged"}]})";
  for (const char* path : {"topics/orders/records", "queues/q/receive", "queues/q/acknowledge"}) {
    CAPTURE(path);
    for (const char* type : {"text/plain", "application/x-www-form-urlencoded", "multipart/form-data", "",
                             "text/plain; application/json"})
      CHECK(api.post_text(path, body, {}, type).status == 415);
    for (const std::string& origin :
         Strings{"https://evil.example", "null", "http://" + broker.http_address()})
      CHECK(api.post_text(path, body, {"Origin: " + origin}).status == 403);
    CHECK(api.post_text(path, body, {"Host: evil.example"}).status == 421);
    CHECK(api.get(path, {"--request", "OPTIONS", "--header", "Origin: https://evil.example"}).status == 405);
  }
  CHECK(stored().empty());
  CHECK(admin.list_queues().empty());
}

TEST_CASE_METHOD(Node, "a repeat with the same idempotency key is stored once and also after a crash") {
  admin.create_topic({.name = "orders", .partitions = 4});
  const std::string records = R"({"value":"a"},{"key":"k","value":"b"},{"key":"other","value":"c"})";
  const auto publish = [&](const std::string& key) {
    return api.publish("orders", records, {"Idempotency-Key: " + key}).ok().dump();
  };
  const auto count = [&] { return api.post("topics/orders/search", Json::object()).ok()["records"].size(); };
  const std::string first = publish("one");
  CHECK(publish("one") == first);
  broker.kill();
  broker.start();
  CHECK(publish("one") == first);
  broker.stop();
  broker.start();
  CHECK(publish("one") == first);
  CHECK(count() == 3);

  CHECK_THAT(api.publish("orders", R"({"value":"z"})", {"Idempotency-Key: one"}).refusal(),
             StartsWith("422 ") && Contains("has been used for other records"));
  CHECK(publish("two") != first);
  CHECK(count() == 6);
}

TEST_CASE_METHOD(Node, "a publication of several batches is stored once and in order") {
  admin.create_topic({.name = "orders", .configs = {{"max.message.bytes", "200"}}});
  Json records;
  for (const std::string& value : sdk::counting_to(200)) records.push_back({{"value", value}});
  for (int attempt = 0; attempt < 2; ++attempt)
    api.post("topics/orders/records", {{"records", records}}, {"Idempotency-Key: k"}).ok();
  CHECK(stored() == sdk::counting_to(200));
}

TEST_CASE("a repeat of very many batches is answered") {
  const BrokerProcess broker({.settings = {{"durability", "os"}}});
  sdk::admin_of(broker).create_topic(
      {.name = "orders", .partitions = 1, .configs = {{"max.message.bytes", "100"}}});
  const Json body{{"records", Json(5000, {{"value", std::string(20, 'v')}})}};
  for (int attempt = 0; attempt < 2; ++attempt)
    CHECK(Api(broker)
              .post("topics/orders/records", body, {"Idempotency-Key: k"})
              .ok()["records"]
              .back()["offset"] == 4999);
}

TEST_CASE("any node publishes to any partition and a repeat outlasts the leader") {
  TestCluster cluster;
  Admin admin({.brokers = cluster.addresses()});
  admin.create_topic({.name = "orders", .partitions = 3});
  const std::string records = R"({"partition":0,"value":"a"},{"partition":1,"value":"b"},)"
                              R"({"partition":2,"value":"c"})";
  const auto publish = [&](int node) {
    return Api(cluster.node(node)).publish("orders", records, {"Idempotency-Key: k"});
  };
  std::vector<std::future<Answer>> at_once;
  for (const int node : {1, 2, 3}) at_once.push_back(std::async(std::launch::async, publish, node));
  for (auto& answer : at_once) CHECK(each(answer.get().ok()["records"], "offset") == "[0,0,0]");

  cluster.node(3).kill();
  for (const int node : {1, 2}) CHECK(each(publish(node).ok()["records"], "offset") == "[0,0,0]");
  CHECK(each(Api(cluster.node(2)).publish("orders", records).ok()["records"], "offset") == "[1,1,1]");
  for (const int partition : {0, 1, 2}) {
    const Json page =
        Api(cluster.node(1)).get(fmt::format("topics/orders/records?partition={}", partition)).ok();
    CHECK(each(page["records"], "value") == fmt::format(R"(["{0:c}","{0:c}"])", 'a' + partition));
  }
}

TEST_CASE_METHOD(Node, "a client far over its quota is told when to try again and others go on") {
  const std::string record = R"({"value":")" + std::string(10'000, 'x') + "\"}";
  admin.alter_quota({{.client_id = "loud"}, {{kProducerByteRate, 10}, {kConsumerByteRate, 10}}});
  const std::string loud = "Baton-Client-Id: loud";
  api.publish("orders", record, {loud}).ok();
  CHECK_THAT(api.publish("orders", record, {loud}).refusal(), StartsWith("429 the client is over its quota"));
  api.get("topics/orders/records", {"--header", loud}).ok();
  CHECK(api.get("topics/orders/records", {"--header", loud}).status == 429);
  api.publish("orders", record).ok();
  CHECK(stored().size() == 2);
}

}  // namespace
}  // namespace baton::test::http
