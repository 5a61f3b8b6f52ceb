#include <baton/producer.h>

#include "tests/cli/harness.h"

namespace baton::test {
namespace {

TEST_CASE("views are created and listed and described and deleted") {
  Cli cli;
  cli.out({"topic", "create", "shop", "-p", "2"});
  Arguments create{"view",        "create",  "sales",   "--from",  "shop", "--match",
                   "key=order.*", "--match", "key=pay", "--lanes", "3"};
  CHECK(cli.out(create) == "Created view sales of topic shop: 6 partitions.\n");
  CHECK(contains(cli.failure(create), "already exists"));
  create.emplace_back("--if-not-exists");
  std::swap(create[6], create[8]);
  CHECK(contains(cli.out(create), "Kept the existing"));
  CHECK(contains(cli.failure({"view", "create", "sales", "--from", "shop", "--if-not-exists"}),
                 "another definition"));

  CHECK(lines_of(cli.out({"view", "list"})).at(1) ==
        "sales  shop        3           6  key=order.*, key=pay");
  CHECK(json_at(cli.out({"view", "list", "--json"}), "/0/view") ==
        R"({"lanes":3,"match":["key=order.*","key=pay"],"source":"shop","tombstones":null})");
  CHECK(cli.out({"view", "describe", "sales"}).starts_with("View sales of topic shop: 6 partitions"));
  CHECK(contains(cli.out({"topic", "list"}), "VIEW-OF"));

  CHECK(contains(cli.failure({"produce", "sales"}, "line\n"), "is a view of topic 'shop'"));
  CHECK(contains(cli.failure({"topic", "delete", "shop"}), "delete its views first"));
  CHECK(contains(cli.failure({"view", "delete", "shop"}), "not a view"));
  CHECK(cli.out({"view", "delete", "sales"}) == "Deleted view sales.\n");
  CHECK(cli.out({"view", "delete", "sales", "--if-exists"}) == "There is no view sales.\n");
}

TEST_CASE("a malformed match is a mistake in the arguments") {
  for (const Arguments& arguments : {Arguments{"view", "create", "v", "--from", "shop", "--match", "key=a*"},
                                     Arguments{"consume", "shop", "--match", "key=a*"}}) {
    const Outcome outcome = run_baton(arguments);
    CHECK(outcome.exit_code == 2);
    CHECK(contains(outcome.err, "wildcard inside 'a*'"));
  }
}

TEST_CASE("consume filters as a view does and counts only what it prints") {
  Cli cli;
  cli.out({"topic", "create", "shop", "-p", "1"});
  cli.out({"produce", "shop", "--key-separator", ":"}, "eu.a:1\nus.b:2\neu.c:3\neu.d:4\nus.e:5\n");
  CHECK(cli.out({"consume", "shop", "-g", "g", "--match", "key=eu.*", "-n", "2"}) == "1\n3\n");
  CHECK(cli.out({"consume", "shop", "-g", "g", "--match", "key=eu.*", "--until-end"}) == "4\n");
  CHECK(cli.committed("g") == 5);
  CHECK(cli.admin().list_views().empty());
}

TEST_CASE("the lag on a view counts each matching record once") {
  Cli cli;
  cli.out({"topic", "create", "shop", "-p", "1"});
  cli.out({"view", "create", "sales", "--from", "shop", "--match", "header.type=pay", "--lanes", "4"});
  cli.out({"produce", "shop", "--key-separator", ":", "-H", "type=pay"}, numbered_lines(0, 100));
  cli.out({"produce", "shop"}, numbered_lines(0, 500));
  const auto lag_at = [&](const std::string& offset) {
    cli.out({"group", "seek", "g", "-t", "sales", "--to", offset});
    return json_at(cli.out({"group", "describe", "g", "--json"}), "/lag");
  };
  CHECK(lag_at("0") == "100");
  CHECK(lag_at("70") == "30");
  CHECK(lag_at("100") == "0");
}

TEST_CASE("the lag on a view is exact even where the coordinator estimates it") {
  Cli cli({.settings = {{"view.fetch.scan.bytes", "1024"}}});
  Admin& admin = cli.admin();
  admin.create_topic({.name = "shop", .partitions = 1});
  admin.create_view("sales", {.source = "shop", .match = {"key=pay"}});
  Producer producer({.brokers = {cli.broker().address()}});
  const std::string value(2000, 'v');
  for (int i = 0; i < 20; ++i)
    producer.send({.topic = "shop", .key = i < 15 ? "look" : "pay", .value = value}).get();
  admin.alter_consumer_group_offsets("g", {{{"sales", 0}, {.offset = 1}}});

  const PartitionLag measured = admin.consumer_group_lag("g").at(0);
  CHECK(measured.committed == 1);
  CHECK(measured.count.value().end_offset == 20);
  CHECK(measured.count.value().estimated_from > 1);

  const std::string described = cli.out({"group", "describe", "g", "--json"});
  CHECK(json_at(described, "/lag") == "5");
  CHECK(json_at(described, "/lag_estimated") == "false");
  CHECK(json_at(described, "/lag_seconds") != "null");
}

TEST_CASE("the commands that describe suggests for idle members put them to work") {
  Cli cli;
  cli.out({"topic", "create", "shop", "-p", "1"});
  cli.out({"view", "create", "sales", "--from", "shop", "--match", "key=#"});
  std::vector<std::unique_ptr<Process>> members(3);
  for (auto& member : members) member = cli.start({"consume", "sales", "-g", "bob's"});
  std::string text;
  REQUIRE(eventually([&] {
    text = cli.run({"group", "describe", "bob's"}).out;
    return contains(text, "--lanes 3");
  }));
  CHECK(contains(text, "  baton view create sales-x3 --from shop --match 'key=#' --lanes 3\n"));
  CHECK(contains(text, R"(  baton group seek 'bob'\''s' --from-topic sales --topic sales-x3)"));
  CHECK(contains(text, R"(  baton group delete 'bob'\''s' --topic sales)"));
  CHECK(json_at(cli.out({"group", "describe", "bob's", "--json"}), "/suggested_views/0/view/lanes") == "3");

  cli.out({"view", "create", "sales-x3", "--from", "shop", "--match", "key=#", "--lanes", "3"});
  CHECK(contains(cli.run({"group", "seek", "bob's", "--from-topic", "sales", "-t", "sales-x3"}).err,
                 "still reads 'sales'"));
  for (auto& member : members) {
    member->stop();
    member = cli.start({"consume", "sales-x3", "-g", "bob's"});
  }
  REQUIRE(eventually([&] { return cli.has_settled("bob's", 3, 3); }));
  CHECK_FALSE(contains(cli.out({"group", "describe", "bob's"}), "view create"));
}

TEST_CASE("offsets carry over among a source and its views and skip nothing") {
  Cli cli;
  cli.out({"topic", "create", "shop", "-p", "2"});
  cli.out({"view", "create", "by4", "--from", "shop", "--lanes", "4"});
  cli.out({"view", "create", "by6", "--from", "shop", "--lanes", "6"});
  cli.out({"produce", "shop", "--key-separator", ":"}, numbered_lines(0, 600));
  const auto [from, to] =
      GENERATE(table<std::string, std::string>({{"shop", "by4"}, {"by4", "by6"}, {"by6", "shop"}}));
  CAPTURE(from, to);
  const std::string first = cli.out({"consume", from, "-g", "g", "-n", "450"});
  cli.out({"group", "seek", "g", "--from-topic", from, "-t", to});
  const std::string rest = cli.out({"consume", to, "-g", "g", "--until-end"});

  std::vector<std::string> read = sorted_lines(first + rest);
  if (from == "shop") CHECK(read.size() == 600);
  read.erase(std::ranges::unique(read).begin(), read.end());
  CHECK(read.size() == 600);
}

TEST_CASE("a lane starts at the least commit among the lanes that share its keys") {
  Cli cli;
  for (const char* topic : {"shop", "other"}) cli.out({"topic", "create", topic, "-p", "1"});
  cli.out({"view", "create", "by4", "--from", "shop", "--lanes", "4"});
  cli.out({"view", "create", "by2", "--from", "shop", "--lanes", "2"});
  cli.out({"produce", "shop"}, numbered_lines(0, 50));
  CHECK(contains(cli.failure({"group", "seek", "g", "--from-topic", "by4", "-t", "by2"}),
                 "no offsets in 'by4'"));

  cli.admin().alter_consumer_group_offsets(
      "g", {{{"by4", 0}, {.offset = 30}}, {{"by4", 1}, {.offset = 40}}, {{"by4", 2}, {.offset = 20}}});
  const std::string moved = cli.out({"group", "seek", "g", "--from-topic", "by4", "-t", "by2", "--json"});
  CHECK(json_at(moved, "/partitions/0/new_offset") == "20");
  CHECK(json_at(moved, "/partitions/1/new_offset") == "0");
  CHECK(contains(cli.failure({"group", "seek", "g", "--from-topic", "by4", "-t", "other"}),
                 "only among a topic and its views"));
}

TEST_CASE("a view by header of a compacted topic is created only with a choice of tombstones") {
  Cli cli;
  cli.out({"topic", "create", "prices", "-c", "cleanup.policy=compact"});
  Arguments create{"view", "create", "euros", "--from", "prices", "--match", "header.currency=eur", "--json"};
  CHECK(contains(cli.failure(create), "--tombstones"));
  create.insert(create.end(), {"--tombstones", "all"});
  CHECK(json_at(cli.out(create), "/view/tombstones") == R"("all")");
}

}  // namespace
}  // namespace baton::test
