#include "broker/http/routes.h"
#include "tests/security/every_call.h"
#include "tests/support/web.h"

namespace baton::test::security {
namespace {

using enum AclOperation;

TEST_CASE("every HTTP path but the health checks needs a log-in and its own rights") {
  Vault vault;
  // A list is not refused, but lacks `shown`.
  const auto row = [&](const std::string& path, const std::string& query, Needs needs,
                       const std::string& shown = "") {
    const auto try_as = [&vault, url = "https://" + vault.broker.http_address() + path + query,
                         shown](const std::string& user) {
      Arguments flags{"--cacert", vault.authority.certificate()};
      if (!user.empty()) flags.insert(flags.end(), {"--user", user + ":" + kPassword});
      const WebReply reply = http_get(url, flags);
      if (reply.status == 401) return Verdict::kNotLoggedIn;
      if (reply.status != 200 && reply.status != 403) FAIL(reply.status << " " << reply.body);
      return reply.status == 403 || !contains(reply.body, shown) ? Verdict::kDenied : Verdict::kServed;
    };
    return std::pair(path, Row{std::move(needs), try_as, path.ends_with('z')});
  };
  std::map<std::string, Row> table{
      row("/healthz", "", {}),
      row("/readyz", "", {}),
      row("/metrics", "", {on_cluster(kDescribe)}),
      row("/", "", {}),
      row("/console/data/cluster", "", {on_cluster(kDescribe)}),
      row("/console/data/topics", "", {on_topic(kDescribe)}, "orders"),
      row("/console/data/topic", "?name=orders", {on_topic(kDescribe), on_topic(kDescribeConfigs)},
          "retention.ms"),
      row("/console/data/records", "?topic=orders&partition=0&offset=0", {on_topic(kRead)}, "cGFpZA=="),
      row("/console/data/groups", "", {on_group(kDescribe)}, "billing"),
      row("/console/data/group", "?id=billing", {on_group(kDescribe), on_topic(kDescribe)}, "orders"),
  };
  broker::http_door::Routes files;
  broker::http_door::add_console_files(files);
  for (const auto& [path, page] : files) table.insert(row(path, "", {}));

  std::set<std::string> calls{"/healthz", "/readyz"};
  for (const auto& [path, page] : broker::http_door::all_routes()) calls.insert(path);
  check_every_call(vault.admin, calls, table);
  CHECK(table.at("/console/data/records").try_as(add_user(vault.admin, {on_topic(kDescribe)})) ==
        Verdict::kDenied);
}

}  // namespace
}  // namespace baton::test::security
