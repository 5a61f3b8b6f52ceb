#include <baton/baton.h>

#include "tests/cli/harness.h"
#include "tests/support/programs.h"

namespace baton::test {
namespace {

using namespace std::string_literals;

// Record i has the key "k" and i % 2, and is in partition i % 2 at offset i / 2.
struct TenRecords : Cli {
  static constexpr TimestampMs kFirstTime = 1'700'000'000'000;

  TenRecords() {
    out({"topic", "create", "t", "-p", "2", "-c", "retention.ms=-1"});
    Producer producer({.brokers = {broker().address()}});
    for (int i = 0; i < 10; ++i) {
      producer.send({"t",
                     fmt::format("k{}", i % 2),
                     fmt::format("v{}", i),
                     {{"third", std::to_string(i % 3)}},
                     i % 2,
                     kFirstTime + i});
    }
    producer.flush();
  }

  std::string printed(const std::string& command, Arguments flags) const {
    flags.insert(flags.begin(), {command, "t", "--format", "%s "});
    return out(flags);
  }
};

TEST_CASE_METHOD(TenRecords, "Search finds records by key and header and text and range") {
  CHECK(printed("search", {"--key", "k1"}) == "v1 v3 v5 v7 v9 ");
  CHECK(printed("search", {"-H", "third=0", "--newest-first", "-n", "3"}) == "v9 v6 v3 ");
  CHECK(printed("search", {"-H", "third", "--contains", "7"}) == "v7 ");
  CHECK(printed("search", {"--from=1", "--to=3", "--partition=0,1"}) == "v2 v3 v4 v5 ");
  CHECK(printed("search", {"--from", std::to_string(kFirstTime + 7), "-p", "1"}) == "v7 v9 ");
  CHECK(json_at(out({"search", "t", "--contains", "v4", "--json"}), "/offset") == "2");
  const Outcome none = run({"search", "t", "-k", "k"});
  CHECK((none.exit_code == 0 && none.out.empty() && none.err == "No match in 10 offsets.\n"));
  CHECK(contains(failure({"search", "missing"}), "'missing'"));
}

TEST_CASE_METHOD(TenRecords, "Consume stops at a position or prints the last records") {
  CHECK(printed("consume", {"-p", "0", "--from", "1", "--to", "3"}) == "v2 v4 ");
  CHECK(printed("consume", {"-p", "1", "--from", std::to_string(kFirstTime + 2), "--to",
                            std::to_string(kFirstTime + 7)}) == "v3 v5 ");
  CHECK(printed("consume", {"-p", "1", "--last", "2"}) == "v7 v9 ");
  CHECK(printed("consume", {"-p", "1", "--last", "2", "--to", "2"}) == "v1 v3 ");
  CHECK(sorted_lines(out({"consume", "t", "--last", "1"})) == std::vector<std::string>{"v8", "v9"});
  CHECK(printed("consume", {"--until-end", "--contains", "5"}) == "v5 ");

  out({"view", "create", "thirds", "--from", "t", "--match", "header.third=0"});
  CHECK(out({"consume", "thirds", "-p", "0", "--last", "2"}) == "v0\nv6\n");
  printed("consume", {"-g", "billing", "--to", "2"});
  CHECK(committed("billing") == 4);

  const auto follower = start({"consume", "t", "--last", "1", "--follow"});
  REQUIRE(follower->wait_for_out(has_lines(2)));
  out({"produce", "t"}, "later\n");
  CHECK(follower->wait_for_out("later\n"));
}

TEST_CASE_METHOD(TenRecords, "A format string has kcat's placeholders") {
  CHECK(out({"consume", "t", "-p", "1", "-n", "1", "-f", R"(%t %p %o %T %k %K %s %S %h 100%%\t\x41%R\n)"}) ==
        "t 1 0 1700000000001 k1 2 v1 2 third=1 100%\tA\0\0\0\2\n"s);
  for (const char* bad : {"%z", "%s\\q", "json", "%s%"})
    CHECK(run({"consume", "t", "-f", bad}).exit_code == 2);
}

TEST_CASE_METHOD(TenRecords, "Groups are listed with their lag and shifted by a count") {
  out({"group", "seek", "billing", "-t", "t", "--to", "4"});
  CHECK(json_at(out({"group", "list", "--json"}), "/0/lag") == "2");
  out({"group", "seek", "billing", "--shift", "-3"});
  CHECK(committed("billing") == 2);
  out({"group", "seek", "billing", "--shift", "100", "-p", "0"});
  CHECK(committed("billing") == 6);
  CHECK(contains(out({"group", "list"}), "LAG"));
}

TEST_CASE_METHOD(TenRecords, "A topic is described with its size and takes settings with units") {
  const std::string topic =
      out({"topic", "alter", "t", "-c", "retention.ms=36500d", "-c", "segment.bytes=100MB", "--json"});
  CHECK(json_at(topic, "/settings/retention.ms/value") == R"("3153600000000")");
  CHECK(json_at(topic, "/settings/segment.bytes/value") == R"("100000000")");
  const std::map<PartitionIndex, std::int64_t> sizes = admin().partition_sizes("t");
  CHECK(sizes.at(0) > 100);
  CHECK(json_at(topic, "/partitions/0/size_bytes") == std::to_string(sizes.at(0)));
  CHECK(json_at(topic, "/size_bytes") == std::to_string(sizes.at(0) + sizes.at(1)));
}

TEST_CASE("Hints name the likely mistake") {
  Cli cli;
  CHECK(contains(run_baton({"-b", cli.broker().kafka_address(), "topic", "list"}).err,
                 "a port for Kafka's clients"));
  CHECK(contains(cli.run({"consume", "t", "--key", "ann"}).err, "baton search TOPIC --key KEY"));
}

TEST_CASE("A long command shows its progress on a terminal and nowhere else") {
  Cli cli;
  const NamedPipe input;
  // script gives the command a terminal.
  Process shown(
      {"script", "--quiet", "--command", R"(exec "$PROGRAM" -b "$BROKER" produce t <"$INPUT")", "/dev/null"},
      {.keep_input_open = true,
       .environment = {
           {"PROGRAM", baton_path()}, {"BROKER", cli.broker().address()}, {"INPUT", input.path()}}});
  const auto piped = cli.start({"produce", "t"});
  CHECK(eventually([&] {
    write_file(input.path(), "line\n");
    piped->write("line\n");
    return contains(shown.out(), "lines, and delivered");
  }));
  piped->close_input();
  CHECK(piped->wait().err.empty());
}

}  // namespace
}  // namespace baton::test
