#include "broker/http/routes.h"
#include "tests/security/every_call.h"
#include "tests/support/web.h"

namespace baton::test::security {
namespace {

using enum AclOperation;

WebReply get_as(const Vault& vault, const std::string& log_in, const std::string& path,
                Arguments flags = {}) {
  flags.insert(flags.end(), {"--cacert", vault.authority.certificate()});
  if (!log_in.empty()) flags.insert(flags.end(), {"--user", log_in});
  return http_get("https://" + vault.broker.http_address() + path, flags);
}

TEST_CASE("every HTTP path but the health checks needs a log-in and its own rights") {
  Vault vault;
  const Way way = GENERATE(Way::kPassword, Way::kCertificate, Way::kToken);
  CAPTURE(way);
  const auto visit = [&](const std::string& user, const std::string& target, Arguments flags) {
    if (user.empty() || way == Way::kPassword)
      return get_as(vault, user.empty() ? "" : user + ":" + kPassword, target, flags);
    if (way == Way::kToken) {
      flags.insert(flags.end(), {"--oauth2-bearer", vault.issuer.token_for(user)});
    } else {
      const Authority::Issued& own = vault.certificate_of(user);
      flags.insert(flags.end(), {"--cert", own.certificate, "--key", own.key});
    }
    return get_as(vault, "", target, flags);
  };
  // A list is not refused, but lacks `shown`.
  const auto call = [&](const std::string& route, const std::string& target, const Arguments& flags,
                        Needs needs, const std::string& shown) {
    const auto try_as = [&visit, target, flags, shown](const std::string& user) {
      const WebReply reply = visit(user, target, flags);
      if (reply.status == 401) return Verdict::kNotLoggedIn;
      if (reply.status != 200 && reply.status != 403) FAIL(reply.status << " " << reply.body);
      return reply.status == 403 || !contains(reply.body, shown) ? Verdict::kDenied : Verdict::kServed;
    };
    return std::pair(route, Row{std::move(needs), try_as, route.ends_with('z')});
  };
  const auto row = [&](const std::string& path, const std::string& query, Needs needs,
                       const std::string& shown = "") {
    return call("GET " + path, path + query, {}, std::move(needs), shown);
  };
  const auto post = [&](const std::string& kind, const std::string& name, const std::string& action,
                        const std::string& body, Needs needs, const std::string& shown = "") {
    return call(fmt::format("POST /v1/{}/{{name}}/{}", kind, action),
                fmt::format("/v1/{}/{}/{}", kind, name, action), {"--json", body}, std::move(needs), shown);
  };
  vault.admin.configure_queue("packing", {.set = {{"share.record.lock.duration.ms", "600000"}}});
  const std::string job = get_as(vault, "admin:" + kAdminPassword, "/v1/queues/packing/receive",
                                 {"--json", R"({"wait_ms":30000})"})
                              .body;
  const std::size_t member = job.find(R"("receipt")");
  const std::string receipt = job.substr(member, job.find('}', member) - member);

  std::map<std::string, Row> table{
      row("/healthz", "", {}),
      row("/readyz", "", {}),
      row("/metrics", "", {on_cluster(kDescribe)}),
      row("/", "", {}),
      row("/console/data/cluster", "", {on_cluster(kDescribe)}),
      row("/console/data/mirrors", "", {on_cluster(kDescribe)}),
      row("/console/data/topics", "", {on_topic(kDescribe)}, "orders"),
      row("/console/data/topic", "?name=orders", {on_topic(kDescribe), on_topic(kDescribeConfigs)},
          "retention.ms"),
      row("/console/data/groups", "", {on_group(kDescribe)}, "billing"),
      row("/console/data/group", "?id=billing", {on_group(kDescribe), on_topic(kDescribe)}, "orders"),
      row("/console/data/queues", "", {on_queue(kDescribe)}, "packing"),
      row("/console/data/queue", "?name=packing", {on_queue(kDescribe), on_topic(kDescribe)}, "orders"),
      call("GET /v1/topics/{name}/records", "/v1/topics/orders/records", {}, {on_topic(kRead)}, "paid"),
      post("topics", "orders", "records", R"({"records":[{"value":"x"}]})", {on_topic(kWrite)}),
      post("topics", "orders", "search", "{}", {on_topic(kRead)}, "paid"),
      post("queues", "packing", "receive", R"({"topics":["orders"]})", {on_queue(kRead), on_topic(kRead)}),
      post("queues", "packing", "acknowledge", R"({"acknowledgements":[{"type":"renew",)" + receipt + "}]}",
           {on_queue(kRead), on_topic(kRead)}),
  };
  broker::http_door::Routes files;
  broker::http_door::add_console_files(files);
  for (const auto& [route, page] : files) table.insert(row(route.substr(route.find('/')), "", {}));

  std::set<std::string> calls{"GET /healthz", "GET /readyz"};
  for (const auto& [route, page] : broker::http_door::all_routes()) calls.insert(route);
  check_every_call(vault.admin, calls, table);
  for (const char* reading : {"GET /v1/topics/{name}/records", "POST /v1/topics/{name}/search"})
    CHECK(table.at(reading).try_as(add_user(vault.admin, {on_topic(kDescribe)})) == Verdict::kDenied);
}

TEST_CASE("one user's idempotency key is not another's") {
  Vault vault;
  const auto publish_as = [&](const std::string& user) {
    return get_as(vault, user + ":" + kPassword, "/v1/topics/orders/records",
                  {"--json", R"({"records":[{"value":"x"}]})", "--header", "Idempotency-Key: 1"})
        .body;
  };
  CHECK(contains(publish_as(add_user(vault.admin, {on_topic(kWrite)})), R"("offset":1)"));
  CHECK(contains(publish_as(add_user(vault.admin, {on_topic(kWrite)})), R"("offset":2)"));
}

TEST_CASE("the request that makes a browser prompt is no failed log-in") {
  const Vault vault;
  CHECK(get_as(vault, "", "/").status == 401);
  CHECK(get_as(vault, "admin:wrong", "/").status == 401);
  CHECK(contains(get_as(vault, "admin:" + kAdminPassword, "/metrics").body,
                 "\nbaton_failed_log_ins_total 1\n"));
}

TEST_CASE("the console shows the internal topic only to those who may describe it") {
  Vault vault;
  const std::string page = "/console/data/topic?name=__consumer_offsets";
  CHECK(get_as(vault, "admin:" + kAdminPassword, page).status == 200);
  CHECK(get_as(vault, add_user(vault.admin, {on_group(kDescribe)}) + ":" + kPassword, page).status == 403);
}

TEST_CASE("a group's lag leaves out the topics that the user may not describe") {
  Vault vault(Settings{{"metrics.lag.interval.ms", "20"}});
  Producer producer(vault.options_of<ProducerOptions>("admin"));
  for (int i = 0; i < 7; ++i) producer.send({.topic = "salaries", .value = "x", .partition = 0}).get();
  vault.admin.alter_consumer_group_offsets("billing", {{{"orders", 0}, {0}}, {{"salaries", 0}, {0}}});
  const std::string admin = "admin:" + kAdminPassword;
  REQUIRE(eventually(
      [&] { return contains(get_as(vault, admin, "/console/data/groups").body, R"("lag":"8")"); }));
  CHECK(contains(get_as(vault, admin, "/console/data/group?id=billing").body, R"("records":"8")"));

  const std::string ann = add_user(vault.admin, {on_group(kDescribe), on_topic(kDescribe)}) + ":" + kPassword;
  const std::string list = get_as(vault, ann, "/console/data/groups").body;
  CHECK(contains(list, "billing"));
  CHECK_FALSE(contains(list, R"("lag")"));
  if (GENERATE(false, true)) vault.admin.delete_consumer_group_offsets("billing", {{"salaries", 0}});
  const std::string page = get_as(vault, ann, "/console/data/group?id=billing").body;
  CHECK(contains(page, R"("records":"1")"));
  CHECK_FALSE(contains(page, R"("records":"8")"));
}

}  // namespace
}  // namespace baton::test::security
