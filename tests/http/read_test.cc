#include <future>

#include "tests/http/api.h"

namespace baton::test::http {
namespace {

TEST_CASE_METHOD(Node, "a partition is read in pages and a reader can wait for more") {
  api.publish("orders", R"({"value":"a"},{"value":"b"},{"value":"c"})").ok();
  const auto read = [&](const std::string& query) {
    const Json page = api.get("topics/orders/records?" + query).ok();
    return fmt::format("{} {} {}", each(page["records"], "value"), page["next_offset"].dump(),
                       page["end_offset"].dump());
  };
  CHECK(read("limit=2") == R"(["a","b"] 2 3)");
  CHECK(read("from=2") == R"(["c"] 3 3)");
  CHECK(read("from=latest") == "[] 3 3");

  auto waiting =
      std::async(std::launch::async, [&] { return api.get("topics/orders/records?from=3&wait_ms=30000"); });
  api.publish("orders", R"({"value":"d"})").ok();
  CHECK(each(waiting.get().ok()["records"], "value") == R"(["d"])");
}

TEST_CASE_METHOD(Node, "a page has only committed records and of a view only those that match") {
  admin.create_topic({.name = "orders"});
  admin.create_view("anns", {.source = "orders", .match = {"key=ann"}});
  Producer producer({.brokers = {broker.address()}, .transactional_id = "teller"});
  producer.init_transactions();
  const auto write = [&](const char* key, const char* value) {
    producer.begin_transaction();
    producer.send({.topic = "orders", .key = key, .value = value}).get();
  };
  write("ann", "aborted");
  producer.abort_transaction();
  write("bob", "first");
  producer.commit_transaction();
  write("ann", "second");
  producer.commit_transaction();
  write("ann", "open");
  CHECK(each(api.get("topics/orders/records").ok()["records"], "value") == R"(["first","second"])");
  CHECK(each(api.get("topics/anns/records").ok()["records"], "value") == R"(["second"])");
}

TEST_CASE_METHOD(Node, "a bad read or search is refused with its cause") {
  admin.create_topic({.name = "orders", .partitions = 2});
  const auto read = [&](const std::string& query) {
    return api.get("topics/orders/records?" + query).refusal();
  };
  CHECK(read("") == "400 topic 'orders' has 2 partitions; choose one with ?partition=");
  CHECK(read("partition=0&form=1") == "400 unknown parameter 'form'; the nearest is 'from'");
  CHECK(read("partition=0&limit=0") == "400 'limit' must be a whole number from 1 to 10000");
  CHECK(read("partition=0&from=-1") == "400 'from' must be an offset, earliest or latest");
  CHECK_THAT(read("partition=0&from=9"), Catch::StartsWith("409 ") && Catch::Contains("offset 9"));
  CHECK_THAT(read("partition=2"), Catch::StartsWith("404 "));
  CHECK(api.get("topics/missing/records").status == 404);

  const auto search = [&](const std::string& body) {
    return api.post_text("topics/orders/search", body).refusal();
  };
  CHECK(search(R"({"cursor":"?"})") == "400 the cursor is not that of a search");
  CHECK(search(R"({"from":{"offset":1,"timestamp":1}})") == "400 give an offset or a timestamp, not both");
  CHECK_THAT(search(R"({"partitions":[2]})"), Catch::StartsWith("404 "));
}

TEST_CASE_METHOD(Node, "a search over HTTP goes on from its cursor") {
  api.publish("orders", R"({"key":"k","value":"a long one","headers":[{"name":"h","value":"1"}]},)"
                        R"({"key":"other","value":"b"},{"key":"k","value":"c"})")
      .ok();
  Json query{{"key", "k"}, {"limit", 1}, {"newest_first", true}, {"max_value_bytes", 3}};
  Json page = api.post("topics/orders/search", query).ok();
  CHECK(each(page["records"], "value") == R"(["c"])");
  query["cursor"] = page["cursor"];
  page = api.post("topics/orders/search", query).ok();
  CHECK(each(page["records"], "value") + each(page["records"], "value_bytes") == R"(["a l"][10])");
  CHECK(page["cursor"].is_null());
  CHECK(page["searched_offsets"] == 3);

  page = api.post_text("topics/orders/search", R"({"headers":[{"name":"h"}],"contains":"long"})").ok();
  CHECK(each(page["records"], "offset") == "[0]");
}

TEST_CASE_METHOD(Node, "schemathesis finds that the node keeps to its OpenAPI description") {
  api.publish("orders", R"({"key":"k","value":{"base64":"/wA="},"headers":[{"name":"h"}]})").ok();
  admin.create_queue({"mailer", {"orders"}});
  const TempDir folder;
  const Outcome outcome =
      Process({python_tool("schemathesis"), "--config-file",
               std::filesystem::absolute("tests/http/schemathesis.toml"), "run",
               "http://" + broker.http_address() + "/v1/openapi.json"},
              {.environment = {{"NO_PROXY", "*"},
                               {"no_proxy", "*"},
                               {"PYTHONDONTWRITEBYTECODE", "1"},
                               {"SCHEMATHESIS_HOOKS",
                                std::filesystem::absolute("tests/http/schemathesis_hooks.py")}},
               .working_directory = folder.path()})
          .wait(std::chrono::minutes(9));
  INFO(outcome.out << outcome.err);
  CHECK(outcome.exit_code == 0);
  // All but the description itself.
  CHECK(contains(outcome.out, "Tested: 5"));
}

}  // namespace
}  // namespace baton::test::http
