// The real image, wherever a Docker engine answers. Building it takes some minutes.
#include <fmt/format.h>
#include <unistd.h>

#include "tests/support/catch.h"
#include "tests/support/eventually.h"
#include "tests/support/process.h"
#include "tests/support/skip.h"

namespace baton::test {
namespace {

std::string docker(Arguments arguments, std::string input = {}) {
  arguments.insert(arguments.begin(), "docker");
  const Outcome outcome = Process(arguments, {.input = std::move(input)}).wait(std::chrono::minutes(40));
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.exit_code == 0);
  return outcome.out;
}

// Runs a command when the test ends, however it ends.
struct Cleanup {
  ~Cleanup() { run_program(command); }
  Arguments command;
};

TEST_CASE("the image obeys its environment under any user and its cluster stops without waiting") {
  // CI need not have an engine, so it may skip this one test.
  if (run_program({"docker", "info"}).exit_code != 0) return print_skip("a Docker engine");
  const std::string name = fmt::format("baton-test-{}", getpid());
  const Arguments compose{"compose", "--file=docker-compose.yml", "--env-file=/dev/null",
                          "--project-name=" + name};
  const auto with = [](Arguments first, const Arguments& more) {
    first.insert(first.end(), more.begin(), more.end());
    return first;
  };
  docker(with(compose, {"build"}));

  const Cleanup node{{"docker", "rm", "--force", "--volumes", name}};
  docker({"run", "--detach", "--name", name, "--network=none", "--user=1234:0", "--memory=256m", "-e",
          "BATON_NUM_PARTITIONS=2", "-e", "BATON_GRPC_ADVERTISE=localhost:7092", "baton:local"});
  REQUIRE(eventually([&] { return contains(run_program({"docker", "logs", name}).err, " ready "); }));
  docker({"exec", "--interactive", name, "baton", "produce", "orders"}, "paid\n");
  CHECK(docker({"exec", name, "baton", "consume", "orders", "--from", "earliest", "--until-end"}) ==
        "paid\n");
  CHECK(contains(docker({"exec", name, "baton", "cluster", "status"}), "localhost:7092"));

  const Cleanup cluster{with({"docker"}, with(compose, {"down", "--volumes"}))};
  docker(with(compose, {"up", "--wait"}));
  docker(with(compose, {"exec", "-T", "broker-1", "baton", "produce", "orders"}), "paid\n");
  docker(with(compose, {"stop"}));
  CHECK_FALSE(contains(docker(with(compose, {"logs"})), "controlled.shutdown.timeout.ms"));
  CHECK_FALSE(
      contains(docker(with(compose, {"ps", "--all", "broker-1", "broker-2", "broker-3"})), "Exited (137)"));
}

}  // namespace
}  // namespace baton::test
