#include "tests/cli/harness.h"

namespace baton::test {
namespace {

TEST_CASE("Topics are created and listed and deleted") {
  Cli cli;
  CHECK(cli.out({"topic", "create", "orders", "-p", "12"}) ==
        "Created topic orders: 12 partitions, 1 replica.\n");
  // A topic may be named like a command.
  CHECK(json_at(cli.out({"topic", "create", "list", "--json"}), "/partition_count") == "6");
  CHECK(cli.out({"topic", "list"}) ==
        "TOPIC   PARTITIONS  REPLICAS\n"
        "list             6         1\n"
        "orders          12         1\n");
  CHECK(contains(cli.out({"topic", "list", "--all"}), "__consumer_offsets"));

  CHECK(contains(cli.failure({"topic", "create", "orders"}), "orders"));
  CHECK(json_at(cli.out({"--json", "topic", "create", "orders", "--if-not-exists"}), "/created") == "false");
  CHECK(contains(cli.failure({"topic", "create", "a/b\x1b"}), "a/b\\x1b"));
  CHECK(contains(cli.failure({"topic", "create", "t", "-c", "retension.ms=1"}), "retention.ms"));

  CHECK(cli.out({"topic", "delete", "orders"}) == "Deleted topic orders.\n");
  CHECK(contains(cli.failure({"topic", "delete", "orders"}), "orders"));
  CHECK(contains(cli.failure({"topic", "describe", "orders"}), "orders"));
  CHECK(json_at(cli.out({"topic", "delete", "orders", "--if-exists", "--json"}), "/deleted") == "false");
}

TEST_CASE("Global flags work before and after the command") {
  Cli cli;
  const std::string& address = cli.broker().address();
  CHECK(run_baton({"--json", "-b", address, "topic", "list"}).out == "[]\n");
  CHECK(run_baton({"topic", "--brokers", address, "list", "--json"}).out == "[]\n");
  CHECK(run_baton({"consume", "topic", "group", "-b", address, "-n", "0"}).exit_code == 0);
}

TEST_CASE("A topic's settings and partitions are altered and described") {
  Cli cli;
  cli.out({"topic", "create", "-c", "retention.ms=5000000", "t", "-p", "1"});
  cli.out({"produce", "t"}, "a\nb\nc\n");

  const std::string before = cli.out({"topic", "describe", "t", "--json"});
  CHECK(json_at(before, "/partitions/0/end_offset") == "3");
  CHECK(json_at(before, "/partitions/0/leader") == json_at(before, "/partitions/0/replicas/0"));
  CHECK(json_at(before, "/settings/retention.ms") ==
        R"({"has_effect":true,"source":"topic","value":"5000000"})");
  CHECK(json_at(before, "/settings/preallocate/has_effect") == "false");

  CHECK(cli.out(
            {"topic", "alter", "t", "--reset", "retention.ms", "-c", "cleanup.policy=compact", "-p", "2"}) ==
        "Set cleanup.policy to compact.\n"
        "Reset retention.ms to 604800000.\n"
        "Grew topic t from 1 to 2 partitions. Keys may now map to other partitions.\n");
  const std::string after = cli.out({"topic", "describe", "t"});
  const std::string size = json_at(before, "/partitions/0/size_bytes");
  CHECK(after.starts_with("Topic t: 2 partitions, 1 replica, " + size + " B, id "));
  CHECK(contains(after, "PARTITION  LEADER  EPOCH  REPLICAS  IN-SYNC  START  END  SIZE\n"));
  CHECK(contains(after, "compact"));

  CHECK(contains(cli.failure({"topic", "alter", "t", "-p", "1"}), "cannot shrink"));
  CHECK(contains(cli.failure({"topic", "alter", "t", "-p", "3", "-c", "retention.ms=long"}), "retention.ms"));
  CHECK(cli.admin().describe_topic("t").partition_count == 2);
}

TEST_CASE("A tuning setting of Kafka's is described only where it is set and is said to have no effect") {
  Cli cli;
  cli.out({"topic", "create", "t", "-c", "index.interval.bytes=1"});
  const std::string described = cli.out({"topic", "describe", "t"});
  CHECK(contains(described, "index.interval.bytes"));
  CHECK(contains(described, "topic (no effect in Baton)"));
  CHECK_FALSE(contains(described, "preallocate"));
}

TEST_CASE("Trimming deletes the records before a position") {
  Cli cli;
  cli.out({"topic", "create", "t", "-p", "1"});
  cli.out({"produce", "t"}, "a\nb\nc\n");

  CHECK(json_at(cli.out({"topic", "trim", "t", "--before", "2", "--dry-run", "--json"}), "/partitions") ==
        R"([{"new_offset":2,"old_offset":0,"partition":0,"topic":"t"}])");
  CHECK(contains(cli.failure({"topic", "trim", "t", "--before", "4"}), "past the end"));
  CHECK(contains(cli.failure({"topic", "trim", "t", "--before", "1", "-p", "1"}), "no partition 1"));
  CHECK(cli.out({"consume", "t", "--until-end"}) == "a\nb\nc\n");

  cli.out({"topic", "trim", "t", "--before", "2"});
  CHECK(cli.out({"consume", "t", "--until-end"}) == "c\n");
  cli.out({"topic", "trim", "t", "--before", "latest"});
  CHECK(cli.out({"consume", "t", "--until-end"}).empty());
}

}  // namespace
}  // namespace baton::test
