// Runs the programs of docs/examples.md as they stand, but for the node's addresses.
#include <fmt/core.h>

#include <fstream>
#include <regex>

#include "tests/interop/driver.h"
#include "tests/support/lines.h"
#include "tests/support/sdk/sdk_support.h"
#include "tests/support/skip.h"

namespace baton::test::interop {
namespace {

std::vector<std::string> programs_under(const std::string& heading, const BrokerProcess& broker) {
  std::vector<std::string> programs;
  std::ifstream manual("docs/examples.md");
  bool is_in_section = false;
  bool is_in_program = false;
  for (std::string line; std::getline(manual, line);) {
    if (line.starts_with("## ")) is_in_section = line == "## " + heading;
    if (!is_in_section) continue;
    if (line.starts_with("```")) {
      is_in_program = !is_in_program;
      if (is_in_program) programs.emplace_back();
    } else if (is_in_program) {
      line = std::regex_replace(line, std::regex("localhost:9092"), broker.kafka_address());
      programs.back() += std::regex_replace(line, std::regex("localhost:8092"), broker.http_address()) + "\n";
    }
  }
  return programs;
}

// The command that runs a program with the toolchain and the libraries of `driver`.
Arguments command_for(const std::string& program, const Driver& driver, const std::filesystem::path& folder) {
  const auto saved_as = [&](const char* name) {
    std::ofstream(folder / name) << program;
    return (folder / name).string();
  };
  const std::filesystem::path built =
      std::filesystem::path(driver.command.at(driver.client == "kafkajs" ? 1 : 0)).parent_path();
  if (driver.client == "franz-go") {
    const Outcome outcome = run_program(
        {"go", "-C", built, "build", "-gcflags=all=-N -l", "-o", folder / "main", saved_as("main.go")});
    INFO(outcome.err);
    REQUIRE(outcome.exit_code == 0);
    return {folder / "main"};
  }
  if (driver.client == "kafkajs")
    std::filesystem::create_symlink(built / "node_modules", folder / "node_modules");
  const std::map<std::string, const char*> files{
      {"confluent-kafka", "main.py"}, {"java", "Main.java"}, {"kafkajs", "main.mjs"}, {"sh", "main.sh"}};
  Arguments command = driver.command;
  command.back() = saved_as(files.at(driver.client));
  return command;
}

void check_examples(const std::string& heading, const Driver& driver) {
  SKIP_UNLESS(driver.lacks.empty(), driver.lacks);
  const BrokerProcess broker({.settings = {{"num.partitions", "1"}}});
  const std::vector<std::string> programs = programs_under(heading, broker);
  REQUIRE(programs.size() == 3);
  const std::array<TempDir, 3> folders;
  const auto start = [&](std::size_t index) {
    return Process(command_for(programs[index], driver, folders.at(index).path()),
                   {.environment = {{"no_proxy", "*"}}});
  };

  const Outcome published = start(0).wait();
  INFO(published.err);
  REQUIRE(published.exit_code == 0);
  CHECK(sdk::stored_values(broker, {"orders", 0}) == std::vector<std::string>{"paid"});

  const Process consumer = start(1);
  REQUIRE(consumer.wait_for_out("paid"));
  Producer producer({.brokers = {broker.address()}});
  for (const char* value : {"bad", "next"})
    producer.send({.topic = "orders", .key = "ann", .value = value}).get();
  CHECK(consumer.wait_for_out("next"));

  Admin admin = sdk::admin_of(broker);
  admin.create_queue(
      {"mailer",
       {"orders"},
       {{"share.order", "key"}, {"share.delivery.count.limit", "2"}, {"share.retry.backoff.ms", "10"}}});
  const Process worker = start(2);
  REQUIRE(worker.wait_for_out("next"));
  const std::string out = worker.out();
  const std::regex value(R"(\b(paid|bad|next)\b)");
  CHECK(std::vector<std::string>(std::sregex_token_iterator(out.begin(), out.end(), value),
                                 std::sregex_token_iterator()) ==
        std::vector<std::string>{"paid", "bad", "bad", "next"});
  CHECK(sdk::stored_values(broker, {"dlq.mailer", 0}) == std::vector<std::string>{"bad"});
  CHECK(eventually([&] { return admin.describe_queue("mailer").jobs.accepted == 2; }));
}

TEST_CASE("the manual's examples in Python work") {
  check_examples("Python", prepare_driver("confluent-kafka"));
}
TEST_CASE("the manual's examples in Go work") { check_examples("Go", prepare_driver("franz-go")); }
TEST_CASE("the manual's examples in Java work") { check_examples("Java", prepare_driver("java")); }
TEST_CASE("the manual's examples in Node.js work") { check_examples("Node.js", prepare_driver("kafkajs")); }

TEST_CASE("the manual's loop of curl works an ordered queue through a retry to a dead letter") {
  check_examples("curl", {.client = "sh", .command = {"sh", "SCRIPT"}});
}

}  // namespace
}  // namespace baton::test::interop
