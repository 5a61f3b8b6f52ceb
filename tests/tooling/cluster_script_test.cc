#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

#include "client/testing/harness/harness.h"
#include "tests/support/catch.h"
#include "tests/support/descriptor.h"
#include "tests/support/programs.h"
#include "tests/tooling/checkout.h"

namespace baton::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kReady = "The cluster is ready";

std::string loopback(int port) { return fmt::format("127.0.0.1:{}", port); }

// A base port for which every port that tools/cluster uses is free, and stays so.
class Ports {
 public:
  Ports() {
    while (!reserve()) base_ += kStep;
  }

  std::string base() const { return std::to_string(base_); }
  std::string grpc(int node) const { return loopback(base_ + node - 1); }
  std::string kafka(int node) const { return loopback(base_ + 2000 + node - 1); }

 private:
  static constexpr int kStep = 16;

  bool reserve() {
    reservations_.clear();
    for (const int offset : {0, 1, 2, 10, 11, 2000, 2001, 2002}) {
      if (!reservations_.emplace_back(harness::reserve_port(loopback(base_ + offset))).is_open())
        return false;
    }
    return true;
  }

  // Below the ports that the kernel hands out, and apart from those of tests that run at the same time.
  int base_ = 12'000 + (getpid() % 1000 * kStep);
  std::vector<Descriptor> reservations_;
};

// A checkout whose build has this build's programs.
class ClusterScript {
 public:
  ClusterScript() {
    fs::remove(checkout.path("build/bin/batond"));
    fs::create_symlink(batond_path(), checkout.path("build/bin/batond"));
    fs::create_symlink(baton_path(), checkout.path("build/bin/baton"));
  }

  Process start(const Arguments& flags = {}) const {
    Arguments command{"tools/cluster", "--no-install", "--base-port", ports.base(), "--data-dir=my data"};
    command.insert(command.end(), flags.begin(), flags.end());
    return checkout.start(command);
  }

  Outcome cli(int node, Arguments arguments, std::string input = {}) const {
    arguments.insert(arguments.begin(), {baton_path(), "-b", ports.grpc(node)});
    return run_program(arguments, std::move(input));
  }

  // The processes whose command line names the data folder.
  int running_children() const {
    int count = 0;
    for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
      std::ostringstream command;
      command << std::ifstream(entry.path() / "cmdline").rdbuf();
      if (command.str().contains(checkout.path("my data").string())) ++count;
    }
    return count;
  }

  Checkout checkout;
  Ports ports;
};

void require_ready(const Process& script) {
  if (!script.wait_for_out(kReady)) FAIL(script.err());
}

// From the table that the script prints.
pid_t pid_of(const Process& script, std::string_view name) {
  const std::string out = script.out();
  const std::size_t row_end = out.find('\n', out.find(name));
  return std::stoi(out.substr(out.rfind(' ', row_end)));
}

TEST_CASE("tools/cluster runs three nodes that outlive one of them and keep their data after Ctrl-C") {
  const ClusterScript cluster;
  Process first = cluster.start({"--set", "num.partitions=2"});
  require_ready(first);
  CHECK(contains(first.out(), cluster.ports.kafka(3)));
  CHECK(cluster.running_children() == 4);
  REQUIRE(cluster.cli(1, {"produce", "orders"}, "paid\n").exit_code == 0);
  const std::string topics = cluster.cli(1, {"topic", "list", "--json"}).out;
  CHECK(contains(topics, R"("partition_count":2,"replica_count":3)"));
  CHECK(contains(cluster.start().wait().err, "another cluster is running in"));

  REQUIRE(kill(pid_of(first, "node-2"), SIGKILL) == 0);
  REQUIRE(first.wait_for_err("node-2 has ended"));
  CHECK(cluster.cli(3, {"consume", "orders", "-n", "1"}).out == "paid\n");
  CHECK(first.stop(SIGINT).exit_code == 0);
  CHECK(cluster.running_children() == 0);

  Process second = cluster.start();
  require_ready(second);
  CHECK(cluster.cli(2, {"consume", "orders", "--until-end"}).out == "paid\n");
  second.stop(SIGKILL);
  CHECK(eventually([&] { return cluster.running_children() == 0; }));
}

TEST_CASE("tools/cluster makes a single node's folder the first node") {
  const ClusterScript cluster;
  Process single({batond_path(), "--data-dir", cluster.checkout.path("my data/node-1"), "--grpc-listen",
                  cluster.ports.grpc(1), "--kafka-listen", "", "--http-listen", ""});
  REQUIRE(single.wait_for_err(" ready node="));
  REQUIRE(cluster.cli(1, {"produce", "orders"}, "paid\n").exit_code == 0);
  REQUIRE(single.stop().exit_code == 0);

  Process script = cluster.start();
  require_ready(script);
  CHECK(cluster.cli(3, {"consume", "orders", "--until-end"}).out == "paid\n");
  CHECK(script.stop().exit_code == 0);
}

TEST_CASE("tools/cluster stops the others and gives the reason when a node cannot start") {
  const ClusterScript cluster;
  cluster.checkout.write("my data/node-3", "a file where the folder should be");
  const Outcome outcome = cluster.start().wait();
  CHECK(outcome.exit_code == 1);
  CHECK(contains(outcome.err, "node-3 did not start"));
  CHECK(contains(outcome.err, "Not a directory"));
  CHECK(cluster.running_children() == 0);
}

TEST_CASE("tools/cluster refuses a base port that leaves no room") {
  const ClusterScript cluster;
  const Outcome outcome = cluster.start({"--base-port", GENERATE("0", "63534", "07", "x")}).wait();
  CHECK(outcome.exit_code == 1);
  CHECK(contains(outcome.err, "--base-port takes a number from 1 to 63533"));
}

}  // namespace
}  // namespace baton::test
