#include <baton/producer.h>

#include <algorithm>

#include "tests/cli/harness.h"
#include "tests/support/programs.h"

namespace baton::test {
namespace {

// Topic t, with three partitions.
struct Topic : Cli {
  explicit Topic(BrokerOptions options = {}) : Cli(std::move(options)) {
    admin().create_topic({.name = "t", .partitions = 3});
  }

  void fill(int first, int last) const {
    out({"produce", "t", "--key-separator", ":"}, numbered_lines(first, last));
  }

  static Arguments member(const Arguments& flags = {}) {
    Arguments arguments{"consume", "t", "-g", "g", "--key-separator", ":", "-X", "heartbeat.interval.ms=100"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return arguments;
  }

  bool group_is_empty() { return admin().describe_consumer_group("g").members.empty(); }

  // Together with what the group has yet to read, `printed` is each of the first `total` lines once.
  void check_resumes_after(const std::string& printed, int total) {
    CHECK(group_is_empty());
    CHECK(committed("g") == std::ranges::count(printed, '\n'));
    CHECK((sorted_lines(printed + out(member({"--until-end"}))) == sorted_lines(numbered_lines(0, total))));
  }
};

TEST_CASE_METHOD(Topic, "Without a group every partition is read and nothing is stored") {
  fill(0, 100);
  CHECK(sorted_lines(out({"consume", "t", "t", "--until-end", "--key-separator", ":"})) ==
        sorted_lines(numbered_lines(0, 100)));
  const std::vector<std::string> some = lines_of(out({"consume", "t", "--until-end", "-p", "2", "--json"}));
  CHECK_FALSE(some.empty());
  CHECK(std::ranges::all_of(some, [](const auto& line) { return json_at(line, "/partition") == "2"; }));
  CHECK(admin().list_consumer_groups().empty());
}

TEST_CASE_METHOD(Topic, "Without a group new topics and partitions are read from their start") {
  const auto consumer = start({"consume", "t", "later", "--from", "latest"});
  REQUIRE(consumer->wait_for_err("'later' does not exist"));
  admin().create_partitions("t", 8);
  fill(0, 100);
  out({"produce", "later"}, "hello\n");
  REQUIRE(consumer->wait_for_out(has_lines(101)));
  CHECK(lines_of(consumer->stop().out).size() == 101);
}

TEST_CASE("Reading starts from an end or an offset or a time") {
  Cli cli({.settings = {{"num.partitions", "1"}, {"log.retention.ms", "-1"}}});
  Producer producer({.brokers = {cli.broker().address()}});
  producer.send({.topic = "t", .value = "old", .timestamp = 1'740'839'400'000});  // 2025-03-01T14:30Z
  producer.send({.topic = "t", .value = "hour", .timestamp = wall_now() - 3'600'000});
  producer.send({.topic = "t", .value = "now"});
  producer.close();

  const auto from = [&](const std::string& position) {
    return cli.out({"consume", "t", "--until-end", "--from", position});
  };
  CHECK(from("earliest") == "old\nhour\nnow\n");
  CHECK(from("latest").empty());
  CHECK(from("2") == "now\n");
  CHECK(from("2025-03-01T14:30:00Z") == "old\nhour\nnow\n");
  CHECK(from("2025-03-01T14:30:00.001Z") == "hour\nnow\n");
  CHECK(from("30m") == "now\n");
  CHECK(from("2999-01-01").empty());
  CHECK(contains(cli.run({"consume", "t", "--until-end", "--from", "9"}).err, "offset 9 is outside t/0"));

  // 15:30 in a zone one hour ahead is the first record's time.
  const Process local({baton_path(), "consume", "t", "-n", "1", "--from", "2025-03-01T15:30"},
                      {.environment = {{"TZ", "CET-1"}, {"BATON_BROKERS", cli.broker().address()}}});
  CHECK(local.wait().out == "old\n");

  CHECK(cli.out({"consume", "t", "-g", "g", "--from", "1", "-n", "1"}) == "hour\n");
  CHECK(cli.out({"consume", "t", "-g", "g", "--from", "latest", "--until-end"}) == "now\n");
}

TEST_CASE_METHOD(Topic, "A count commits exactly what was printed") {
  fill(0, 2000);
  std::string printed = out(member({"-n", "7"}));
  CHECK(lines_of(printed).size() == 7);
  printed += out(member({"-n", "900"}));
  CHECK(lines_of(printed).size() == 907);
  out(member({"-n", "5", "-X", "enable.auto.commit=false"}));
  check_resumes_after(printed, 2000);
}

TEST_CASE_METHOD(Topic, "Reading until the end leaves later records for the next run") {
  fill(0, 30'000);
  NamedPipe pipe;
  const auto consumer = start_writing_to(pipe.path(), member({"--until-end"}));
  REQUIRE(eventually([&] { return pipe.is_full(); }));
  fill(30'000, 31'000);

  std::string printed;
  REQUIRE(eventually([&] {
    const bool has_ended = !consumer->is_running();
    printed += pipe.drain();
    return has_ended;
  }));
  CHECK(consumer->wait().exit_code == 0);
  CHECK(lines_of(printed).size() == 30'000);
  check_resumes_after(printed, 31'000);
}

TEST_CASE_METHOD(Topic, "Reading until the end stops on an empty topic and fails on a missing one") {
  CHECK(out({"consume", "t", "--until-end"}).empty());
  CHECK(out(member({"--until-end"})).empty());
  CHECK(contains(failure({"consume", "t", "nope", "--until-end"}), "'nope' does not exist"));
  CHECK(contains(failure({"consume", "nope", "-g", "g", "--until-end"}), "'nope' does not exist"));
}

TEST_CASE("Reading until the end stops when compaction has removed the last records") {
  Cli cli({.settings = {{"log.retention.check.interval.ms", "50"}}});
  cli.out({"topic", "create", "t", "-p", "1", "-c", "cleanup.policy=compact", "-c", "segment.ms=1", "-c",
           "delete.retention.ms=0", "-c", "min.cleanable.dirty.ratio=0"});
  for (const char* line : {"kept:1", "gone:1", "kept:2", "gone:"}) {
    cli.out({"produce", "t", "--key-separator", ":", "--null-marker", ""}, line);
  }
  REQUIRE(eventually([&] { return cli.out({"consume", "t", "--until-end"}) == "2\n"; }));
  CHECK(cli.out({"consume", "t", "-g", "g", "--until-end"}) == "2\n");
  CHECK(cli.committed("g") == 4);
}

TEST_CASE("Reading until the end stops in a member that gets no partitions") {
  Cli cli;
  cli.out({"topic", "create", "t", "-p", "1"});
  const auto owner = cli.start(Topic::member());
  REQUIRE(eventually([&] { return cli.has_settled("g", 1, 1); }));
  CHECK(cli.out(Topic::member({"--until-end"})).empty());
}

TEST_CASE_METHOD(Topic, "Reading until the end waits for the partitions that another member must give up") {
  fill(0, 300);
  // The owner commits nothing, so whatever moves is read again.
  const auto owner = start(member({"-X", "enable.auto.commit=false"}));
  REQUIRE(owner->wait_for_out(has_lines(300)));
  const std::size_t count = lines_of(out(member({"--until-end"}))).size();
  CHECK(count > 0);
  CHECK(committed("g") == static_cast<Offset>(count));
}

TEST_CASE_METHOD(Topic, "Reading until the end stops in a member that loses partitions") {
  fill(0, 60'000);
  NamedPipe pipe;
  const auto first = start_writing_to(pipe.path(), member({"--until-end"}));
  REQUIRE(eventually([&] { return pipe.is_full(); }));
  const auto second = start(member());
  REQUIRE(eventually([&] { return admin().describe_consumer_group("g").members.size() == 2; }));

  std::string printed;
  REQUIRE(eventually([&] {
    const bool has_ended = !first->is_running();
    printed += pipe.drain();
    return has_ended;
  }));
  CHECK(first->wait().exit_code == 0);
  REQUIRE(second->wait_for_out(has_lines(60'000 - std::ranges::count(printed, '\n'))));
  check_resumes_after(printed + second->stop().out, 60'000);
}

TEST_CASE_METHOD(Topic, "An idle consumer leaves cleanly on a signal or a closed pipe") {
  const int signal_number = GENERATE(SIGINT, SIGTERM, SIGHUP, 0);
  fill(0, 50);
  const auto consumer = start(member({"-X", "auto.commit.interval.ms=600000"}));
  REQUIRE(consumer->wait_for_out(has_lines(50)));
  signal_number == 0 ? consumer->close_output() : consumer->signal(signal_number);
  const Outcome outcome = consumer->wait();
  CHECK(outcome.exit_code == 0);
  CHECK(outcome.err.empty());
  check_resumes_after(outcome.out, 50);
}

TEST_CASE_METHOD(Topic, "A consumer blocked on a full pipe leaves cleanly and commits what it wrote") {
  const bool reader_goes = GENERATE(false, true);
  fill(0, 30'000);
  NamedPipe pipe;
  const auto consumer = start_writing_to(pipe.path(), member({"-X", "auto.commit.interval.ms=1"}));
  REQUIRE(eventually([&] { return pipe.is_full(); }));

  std::string printed;
  if (reader_goes) {
    // Paused, the consumer cannot refill the pipe between its last read and its closing.
    consumer->signal(SIGSTOP);
    REQUIRE(eventually([&] {
      return run_program({"cat", fmt::format("/proc/{}/stat", consumer->pid())}).out.contains(") T ");
    }));
    printed = pipe.drain();
    pipe.close();
    consumer->signal(SIGCONT);
  } else {
    consumer->signal(SIGTERM);
  }
  CHECK(consumer->wait().exit_code == 0);
  check_resumes_after(printed + pipe.drain(), 30'000);
}

TEST_CASE_METHOD(Topic, "Output that cannot be written is a failure and is not committed") {
  fill(0, 50);
  const Outcome outcome = start_writing_to("/dev/full", member())->wait();
  CHECK(outcome.exit_code == 1);
  CHECK(contains(outcome.err, "cannot write the output"));
  check_resumes_after("", 50);
}

TEST_CASE_METHOD(Topic, "A standard stream that is closed from the start is a failure") {
  fill(0, 50);
  const auto run_in_shell = [&](const std::string& rest) {
    return run_program({"sh", "-c", R"("$0" -b "$1" )" + rest, baton_path(), broker().address()});
  };
  CHECK(contains(run_in_shell("produce t <&-").err, "cannot read the input"));
  CHECK(contains(run_in_shell("consume t -g g >&-").err, "cannot write the output"));
  check_resumes_after("", 50);
}

TEST_CASE_METHOD(Topic, "A running producer and consumer ride out a broker restart") {
  const auto producer = start({"produce", "t"});
  const auto consumer = start({"consume", "t"});
  producer->write("before\n");
  REQUIRE(consumer->wait_for_out("before\n"));
  broker().stop();
  producer->write("during\n");
  producer->close_input();
  broker().start();
  CHECK(producer->wait().exit_code == 0);
  REQUIRE(consumer->wait_for_out("during\n"));

  broker().stop();
  const Outcome outcome = consumer->stop();
  CHECK(outcome.exit_code == 0);
  CHECK(outcome.out == "before\nduring\n");
}

TEST_CASE_METHOD(Topic, "The offsets topic is printed decoded") {
  out({"group", "seek", "g", "-t", "t", "-p", "1", "--to", "earliest"});
  CHECK(contains(out({"consume", "__consumer_offsets", "--until-end"}),
                 "offset group=g partition=t/1 offset=0"));
  CHECK(contains(
      out({"consume", "__consumer_offsets", "--until-end", "--json"}),
      R"("decoded":{"type":"offset","group":"g","topic":"t","partition":1,"deleted":false,"offset":0,)"));

  broker().stop();
  std::string dumped;
  for (const auto& file : std::filesystem::recursive_directory_iterator(broker().data_dir())) {
    if (file.path().filename() == "00000000000000000000.log") dumped += out({"dump", file.path()});
  }
  CHECK(contains(dumped, "offset group=g partition=t/1 offset=0"));
}

}  // namespace
}  // namespace baton::test
