#include <nlohmann/json.hpp>

#include "tests/queues/post_office.h"
#include "tests/support/lines.h"
#include "tests/support/programs.h"

namespace baton::test::queueing {
namespace {

struct Terminal : PostOffice {
  using PostOffice::PostOffice;

  Arguments command(Arguments arguments) const {
    arguments.insert(arguments.begin(), {baton_path(), "-b", broker.address()});
    return arguments;
  }

  // It must succeed.
  std::string run(Arguments arguments) const {
    const Outcome outcome = run_program(command(std::move(arguments)));
    INFO(outcome.err);
    REQUIRE(outcome.exit_code == 0);
    return outcome.out;
  }

  nlohmann::json json(Arguments arguments) const {
    arguments.emplace_back("--json");
    return nlohmann::json::parse(run(std::move(arguments)));
  }

  // It must fail.
  std::string complaint(Arguments arguments) const {
    const Outcome outcome = run_program(command(std::move(arguments)));
    CHECK(outcome.exit_code != 0);
    return outcome.err;
  }

  Arguments work(const std::string& script) const {
    return command({"queue", "work", "mailer", "mails", "--", "sh", "-c", script});
  }
};

TEST_CASE("The queue commands take a queue from its creation to its deletion") {
  Terminal terminal;
  terminal.post({"a1", "a2"});
  terminal.run(
      {"queue", "create", "new", "-t", "mails", "--order", "key", "-c", "share.delivery.count.limit=9"});
  CHECK(contains(terminal.complaint({"queue", "create", "new", "-t", "mails"}), "exists"));
  CHECK(terminal.json({"queue", "create", "new", "-t", "mails", "--if-not-exists"})["created"] == false);
  CHECK(terminal.json({"queue", "describe", "new"})["order"] == "key");
  CHECK(contains(terminal.run({"queue", "configure", "new", "--reset", "share.order"}), "none"));
  CHECK(contains(terminal.run({"queue", "configure", "new"}), "share.retry.backoff.ms"));

  terminal.run({"queue", "seek", "new", "--to", "latest", "--dry-run"});
  CHECK(terminal.json({"queue", "describe", "new"})["waiting"] == 2);
  terminal.run({"queue", "seek", "new", "--to", "latest"});
  CHECK(terminal.json({"queue", "describe", "new"})["waiting"] == 0);
  terminal.run({"queue", "pause", "new"});
  CHECK(contains(terminal.run({"queue", "list"}), "paused"));
  terminal.run({"queue", "resume", "new"});
  CHECK_FALSE(contains(terminal.run({"queue", "list"}), "paused"));
  CHECK(terminal.json({"queue", "redrive", "new"})["redriven"] == 0);

  terminal.run({"queue", "delete", "new"});
  CHECK(contains(terminal.complaint({"queue", "describe", "new"}), "'new'"));
  CHECK(terminal.json({"queue", "delete", "new", "--if-exists"})["deleted"] == false);
}

TEST_CASE("Describe says which key is blocked and why and shows no control characters") {
  Terminal terminal(kKeyOrder);
  terminal.post({"\x1b-1", "\x1b-2", "b1", "b2"});
  QueueConsumer worker = terminal.worker();
  worker.release(take(worker, 2)[0], "the server\nis busy", kHour);
  worker.commit_sync();
  const std::string text = terminal.run({"queue", "describe", "mailer"});
  INFO(text);
  for (const char* part :
       {"mails/0@0", "retry in ", R"(the server\x0ais busy)", "held by ", "OLDEST", "baton-worker"})
    CHECK(contains(text, part));
  CHECK_FALSE(contains(text, "\x1b"));
}

TEST_CASE("Group configure sets and resets a group's settings") {
  Terminal terminal;
  terminal.run({"group", "configure", "billing", "-c", "consumer.session.timeout.ms=9000"});
  CHECK(contains(terminal.run({"group", "configure", "billing"}), "9000"));
  terminal.run({"group", "configure", "billing", "--reset", "consumer.session.timeout.ms"});
  CHECK_FALSE(contains(terminal.run({"group", "configure", "billing"}), "9000"));
  CHECK(
      contains(terminal.complaint({"group", "configure", "billing", "-c", "share.orde=key"}), "share.order"));
}

TEST_CASE("A command gets its job as input and variables and no shell reads them") {
  const Terminal terminal;
  const TempDir folder;
  const std::string hostile = "$(touch " + (folder.path() / "ran").string() + "); 'x' \"y\"";
  Producer({.brokers = {terminal.broker.address()}})
      .send({.topic = "mails",
             .key = hostile,
             .value = "the value",
             .headers = {{"trace-id=", hostile}, {"raw", std::string("a\0b", 3)}}})
      .get();
  Process worker(terminal.work("env | grep ^BATON_JOB_; cat; echo; echo end"));
  REQUIRE(worker.wait_for_out("\nend\n"));
  const Outcome outcome = worker.stop();
  CHECK(outcome.exit_code == 0);
  CHECK_THAT(lines_of(outcome.out), Catch::Matchers::Contains(Values{
                                        "BATON_JOB_KEY=" + hostile, "BATON_JOB_HEADER_TRACE_ID_=" + hostile,
                                        "BATON_JOB_BASE64_HEADER_RAW=YQBi", "BATON_JOB_TOPIC=mails",
                                        "BATON_JOB_OFFSET=0", "BATON_JOB_DELIVERY_COUNT=1", "the value"}));
  CHECK_FALSE(std::filesystem::exists(folder.path() / "ran"));
  CHECK(sdk::admin_of(terminal.broker).describe_queue("mailer").jobs.accepted == 1);
}

TEST_CASE("A command that fails makes a dead letter with its exit code") {
  Terminal terminal(Settings{{"share.delivery.count.limit", "2"}});
  terminal.post({"a1"});
  CHECK(contains(terminal.complaint({"queue", "work", "mailer", "mails", "--", "no-such-program"}),
                 "no-such-program"));
  CHECK(contains(terminal.complaint({"queue", "work", "mailer", "mails"}), "after --"));
  const Process worker(terminal.work("exit 3"));
  terminal.await_dead_letters(1);
  CHECK(label_of(sdk::stored_records(terminal.broker, kLetters).at(0), "message") == "sh exited with 3");
}

TEST_CASE("A job that kills its worker becomes a dead letter and the others are done") {
  Terminal terminal(Settings{{"share.delivery.count.limit", "3"}});
  terminal.post({"killer", "a1", "b1"});
  const Arguments command = terminal.work(R"sh([ "$(cat)" != killer ] || kill -9 $PPID)sh");
  for (int delivery = 0; delivery < 3; ++delivery) CHECK(run_program(command).exit_code == 128 + SIGKILL);
  const Process survivor(command);
  terminal.await_finish();
  CHECK(sdk::stored_values(terminal.broker, kLetters) == Values{"killer"});
  CHECK(terminal.describe().jobs.accepted == 2);
}

TEST_CASE("Dump shows the stored state of a queue") {
  Terminal terminal;
  terminal.post({"a1"});
  QueueConsumer worker = terminal.worker();
  worker.release(take(worker, 1)[0], "", kHour);
  worker.close();
  terminal.broker.stop();
  std::string text;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(terminal.broker.data_dir())) {
    if (contains(entry.path().string(), "__queue_state") && entry.path().extension() == ".log")
      text += terminal.run({"dump", entry.path()});
  }
  INFO(text);
  CHECK((contains(text, "mailer") && contains(text, "retrying")));
}

}  // namespace
}  // namespace baton::test::queueing
