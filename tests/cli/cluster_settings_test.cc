#include "tests/cli/harness.h"

namespace baton::test {
namespace {

TEST_CASE("a cluster's topic defaults change while it runs and outlast a restart") {
  Cli cli({.settings = {{"max.message.bytes", "5000"}}});
  cli.out({"topic", "create", "orders"});
  const std::string large = std::string(2000, 'x') + "\n";
  CHECK(contains(cli.out({"cluster", "configure", "-c", "message.max.bytes=1000"}), "max.message.bytes"));
  CHECK(contains(cli.failure({"produce", "orders"}, large), "1000"));
  cli.broker().stop();
  cli.broker().start();
  CHECK(json_at(cli.out({"topic", "describe", "orders", "--json"}), "/settings/max.message.bytes/source") ==
        R"("cluster")");
  cli.out({"cluster", "configure", "--reset", "max.message.bytes"});
  CHECK(json_at(cli.out({"cluster", "configure", "--json"}), "/settings/max.message.bytes/value") ==
        R"("5000")");
  cli.out({"produce", "orders"}, large);
}

TEST_CASE("the log level changes while a node runs") {
  Cli cli;
  cli.out({"cluster", "configure", "-c", "log.level=error"});
  cli.out({"topic", "create", "unsaid"});
  cli.out({"cluster", "configure", "--reset", "log.level"});
  cli.out({"topic", "create", "spoken"});
  cli.broker().stop();
  CHECK(contains(cli.broker().log(), "spoken"));
  CHECK_FALSE(contains(cli.broker().log(), "unsaid"));
}

TEST_CASE("a setting that is wrong or needs a restart changes nothing") {
  Cli cli;
  const auto [setting, cause] =
      GENERATE(table<std::string, std::string>({{"node.id=7", "only when batond is started"},
                                                {"retention.mss=1", "retention.ms"},
                                                {"log.level=loud", "debug"},
                                                {"cleanup.policy=compact", "set it on each"}}));
  CHECK(contains(cli.failure({"cluster", "configure", "-c", "segment.ms=777", "-c", setting}), cause));
  CHECK_FALSE(contains(cli.out({"cluster", "configure"}), "777"));
}

TEST_CASE("delete.topic.enable keeps topics from being deleted") {
  Cli cli({.settings = {{"delete.topic.enable", "false"}}});
  cli.out({"topic", "create", "orders"});
  CHECK(contains(cli.failure({"topic", "delete", "orders"}), "delete.topic.enable"));
}

TEST_CASE("quotas are set and listed and deleted") {
  Cli cli;
  cli.out({"quota", "set", "--for-user", "a/b", "--for-client-id", "*", "--produce", "1M"});
  CHECK(
      contains(cli.out({"quota", "set", "--for-user", "a/b", "--for-client-id", "*", "--request-time", "50"}),
               "1 MiB/s"));
  CHECK(contains(cli.failure({"quota", "set", "--for-user", "ann", "--consume", "0"}), "must be above 0"));
  CHECK(cli.run({"quota", "set", "--produce", "1M"}).exit_code == 2);
  cli.broker().stop();
  cli.broker().start();
  CHECK(
      json_at(cli.out({"quota", "list", "--json"})) ==
      R"([{"client_id":"*","limits":{"producer_byte_rate":1048576.0,"request_percentage":50.0},"user":"a/b"}])");
  CHECK(contains(cli.failure({"quota", "delete", "--for-user", "a/b"}), "no such quota"));
  cli.out({"quota", "delete", "--for-user", "a/b", "--for-client-id", "*"});
  CHECK(cli.admin().list_quotas().empty());
}

}  // namespace
}  // namespace baton::test
