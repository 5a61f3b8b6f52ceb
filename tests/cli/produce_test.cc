#include "tests/cli/harness.h"

namespace baton::test {
namespace {

using namespace std::string_literals;

// With one partition, records come out in the order in which they went in.
struct OnePartition : Cli {
  OnePartition() : Cli({.settings = {{"num.partitions", "1"}}}) {}

  std::string values() const { return out({"consume", "t", "--until-end"}); }
  std::vector<std::string> records() const {
    return lines_of(out({"consume", "t", "--until-end", "--json"}));
  }
};

TEST_CASE_METHOD(OnePartition, "Every byte but the newline is kept on request") {
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte) {
    if (byte != '\n') every_byte += static_cast<char>(byte);
  }
  const std::string input = "\xef\xbb\xbfmark\r\n\n  spaces \t\n\r\n" + every_byte + "\n\nlast";
  CHECK(run({"produce", "t", "--no-crlf"}, input).err.empty());
  CHECK(values() == input + "\n");
}

TEST_CASE_METHOD(OnePartition, "A file gives the same records however an editor has saved it") {
  const std::string mark = "\xef\xbb\xbf";
  const std::vector<std::string> savings{"ann:placed\nzoë:paid\n",
                                         "ann:placed\nzoë:paid",
                                         "ann:placed\r\nzoë:paid\r\n",
                                         "ann:placed\rzoë:paid\r",
                                         "ann:placed\r\nzoë:paid\n",
                                         mark + "ann:placed\r\nzoë:paid",
                                         mark + "ann:placed\n\xef\xbb\xbfzoë:paid\n",
                                         "\nann:placed\n \t\r\nzoë:paid\r\n\r\n"};
  std::string expected;
  for (const std::string& saving : savings) {
    CAPTURE(saving);
    const Outcome outcome = run({"produce", "t", "--key-separator", ":"}, saving);
    CHECK(outcome.exit_code == 0);
    CHECK(outcome.err.empty());
    expected += "ann|placed\nzoë|paid\n";
  }
  CHECK(out({"consume", "t", "--until-end", "--key-separator", "|"}) == expected);
}

TEST_CASE_METHOD(OnePartition, "A file in another encoding is refused by name") {
  out({"topic", "create", "t"});
  const std::vector<std::pair<std::string, std::string>> savings{
      {"\xff\xfek\0:\0v\0\n\0"s, "the input is UTF-16"},
      {"\xfe\xff\0k\0:\0v\0\n"s, "the input is UTF-16"},
      {"\xff\xfe\0\0k\0\0\0"s, "the input is UTF-32"},
      {"k\0:\0v\0\n\0"s, "as UTF-16 has"},
      {"zo\xeb:paid\n", "line 1: it is not UTF-8 text"},
      {"a:1\xef\xbb\xbfz:2\n", "line 1: it has a byte-order mark inside"},
      {"a:1\rb:2\n", "line 1: it has a CR"}};
  for (const auto& [saving, cause] : savings) {
    CAPTURE(cause);
    CHECK(contains(failure({"produce", "t", "--key-separator", ":"}, saving), cause));
  }
  CHECK(values().empty());
}

TEST_CASE_METHOD(OnePartition, "Without a key separator a blank line is an empty record") {
  out({"produce", "t"}, "\xef\xbb\xbf");
  CHECK(run({"produce", "t", "--crlf"}, "\xef\xbb\xbfone\r\n\r\ntwo").err.empty());
  CHECK(values() == "one\n\ntwo\n");
}

TEST_CASE_METHOD(OnePartition, "Lines split at the first separator and bad ones are reported by number") {
  const Outcome outcome =
      run({"produce", "t", "--key-separator", "->", "--json"}, "a->b->c\nnone\n->v\n\nk->");
  CHECK(outcome.exit_code == 1);
  CHECK(outcome.err ==
        "baton: line 2: no key separator '->' in 'none'\n"
        "baton: failed to deliver 1 of 5 lines, starting at line 2\n");
  CHECK(json_at(outcome.out) == R"({"delivered":3,"failed":1,"lines":5,"skipped":1,"topic":"t"})");
  CHECK(out({"consume", "t", "--until-end", "--key-separator", " | "}) == "a | b->c\n | v\nk | \n");
}

TEST_CASE_METHOD(OnePartition, "JSON keeps null and empty and binary apart") {
  out({"produce", "t", "--key-separator", ":", "--no-crlf", "--null-marker", "NULL", "-H", "a=b=c", "-H",
       "a="},
      "NULL:\n:NULL\n\xff\x00\xfe!:é\"\x00\n"s);
  out({"produce", "t", "--key-separator", ":", "--null-marker", ""}, "gone:\n");

  const std::vector<std::string> lines = records();
  REQUIRE(lines.size() == 4);
  const auto contents = [&](std::size_t i) {
    return json_at(lines[i], "/key") + json_at(lines[i], "/value");
  };
  CHECK(contents(0) == R"(null"")");
  CHECK(contents(1) == R"(""null)");
  CHECK(contents(2) == R"({"base64":"/wD+IQ=="}"é\"\u0000")");
  CHECK(contents(3) == R"("gone"null)");
  CHECK(json_at(lines[0], "/headers") == R"([{"name":"a","value":"b=c"},{"name":"a","value":""}])");
  CHECK(lines[3].starts_with(R"({"topic":"t","partition":0,"offset":3,"timestamp":)"));
  CHECK(out({"consume", "t", "-n", "2", "--key-separator", ":", "--null-marker", "NULL"}) ==
        "NULL:\n:NULL\n");
}

TEST_CASE_METHOD(OnePartition, "Lines from a slow pipe are sent as they arrive") {
  const auto consumer = start({"consume", "t"});
  const auto producer = start({"produce", "t"});
  producer->write("first\nsec");
  REQUIRE(consumer->wait_for_out("first\n"));
  producer->write("ond\n");
  REQUIRE(consumer->wait_for_out("first\nsecond\n"));
  CHECK(producer->stop(SIGINT).exit_code == 0);
  CHECK(consumer->stop(SIGINT).exit_code == 0);
}

TEST_CASE_METHOD(OnePartition, "A producer that is stopped with input unsent says so") {
  const auto producer = start({"produce", "t"});
  producer->write("whole\npart");
  CHECK(out({"consume", "t", "-n", "1"}) == "whole\n");
  const Outcome outcome = producer->stop();
  CHECK(outcome.exit_code == 1);
  CHECK(contains(outcome.err, "stopped after line 1"));
}

TEST_CASE_METHOD(OnePartition, "An endless line is reported before it ends and later lines are sent") {
  const auto producer = start({"produce", "t", "-X", "max.request.size=100000"});
  producer->write("before\n" + std::string(1'000'000, 'x'));
  REQUIRE(producer->wait_for_err("line 2: longer than max.request.size"));
  producer->write("xxx\nafter\n");
  producer->close_input();
  CHECK(producer->wait().exit_code == 1);
  CHECK(values() == "before\nafter\n");
}

TEST_CASE_METHOD(OnePartition, "A line that the broker refuses is reported by number") {
  const std::string errors =
      failure({"produce", "t"}, "before\n" + std::string(3'000'000, 'x') + "\nafter\n");
  CHECK(contains(errors, "line 2: "));
  CHECK(contains(errors, "failed to deliver 1 of 3 lines"));
  CHECK(values() == "before\nafter\n");
}

TEST_CASE_METHOD(OnePartition, "A producer whose broker stays away fails") {
  const bool is_interrupted = GENERATE(false, true);
  const auto producer = start({"produce", "t", "--key-separator", ":", "-X",
                               is_interrupted ? "delivery.timeout.ms=600000" : "delivery.timeout.ms=5000",
                               "-X", "request.timeout.ms=4000"});
  producer->write("k:stored\n");
  REQUIRE(out({"consume", "t", "-n", "1"}) == "stored\n");
  broker().stop();
  producer->write("k:lost\nbad\n");
  REQUIRE(producer->wait_for_err("line 3"));

  const Outcome outcome = is_interrupted ? producer->stop() : producer->wait();
  CAPTURE(outcome.err);
  CHECK(outcome.exit_code == 1);
  CHECK(contains(outcome.err, "failed to deliver 2 of 3 lines, starting at line 2"));
}

TEST_CASE("Producing to a topic that cannot exist fails") {
  Cli cli({.settings = {{"auto.create.topics.enable", "false"}}});
  CHECK(contains(cli.failure({"produce", "no/slash"}), "no/slash"));
  CHECK(contains(cli.failure({"produce", "missing"}, "a\nb\n"), "missing"));
}

}  // namespace
}  // namespace baton::test
