#include <baton/baton.h>
#include <baton/testing.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <thread>

#include "tests/packaging/workshop.h"
#include "tests/support/catch.h"
#include "tests/support/programs.h"
#include "tests/support/sdk/sdk_support.h"

namespace baton::test {
namespace {

namespace fs = std::filesystem;

bool answers(const std::string& address) {
  return run_program({baton_path(), "-b", address, "topic", "list"}).exit_code == 0;
}

std::string failure_to_start(const testing::BrokerOptions& options) {
  return sdk::refusal(ErrorCode::kBrokerNotAvailable, [&] { const testing::Broker broker(options); });
}

TEST_CASE("the test broker keeps its address and data through restarts and leaves nothing") {
  std::optional<testing::Broker> broker;
  broker.emplace(testing::BrokerOptions{.program = batond_path(), .settings = {{"num.partitions", "1"}}});
  const std::string address = broker->address();
  const fs::path folder = broker->data_dir().parent_path();
  const auto next_offset = [&] {
    return Producer({.brokers = {address}}).send({.topic = "orders", .value = "paid"}).get().offset;
  };
  CHECK(next_offset() == 0);
  CHECK_THROWS_AS(broker->start(), Error);

  broker->restart();
  CHECK(next_offset() == 1);

  broker->kill();
  broker->stop();
  CHECK_FALSE(answers(address));
  broker->start();
  CHECK(next_offset() == 2);
  CHECK(broker->address() == address);
  CHECK(broker->output().contains("grpc=" + address));

  broker.reset();
  CHECK_FALSE(fs::exists(folder));
}

TEST_CASE("the test broker outlives the thread that started it") {
  std::optional<testing::Broker> broker;
  std::thread([&] { broker.emplace(testing::BrokerOptions{.program = batond_path()}); }).join();
  CHECK(answers(broker->address()));
}

TEST_CASE("a test broker that cannot start says why") {
  const Workshop workshop;
  const std::string bad_setting =
      failure_to_start({.program = batond_path(), .settings = {{"num.partition", "1"}}});
  CHECK(bad_setting.contains("ended with code 1"));
  CHECK(bad_setting.contains("num.partitions"));

  const std::string absent = failure_to_start({.program = workshop.path() / "absent"});
  CHECK(absent.contains("absent: No such file or directory; put batond on PATH"));

  const fs::path silent = workshop.write("silent", "#!/bin/sh\nexec sleep 600\n");
  fs::permissions(silent, fs::perms::owner_all);
  CHECK(failure_to_start({.program = silent, .timeout = Millis(50)}).contains("not ready after 50 ms"));
}

TEST_CASE("the test broker and its folder go when their owner is killed") {
  // The broker would refuse to start if it saw the second variable.
  Process owner({build_folder() / "tests/packaging_broker_owner"},
                {.keep_input_open = true,
                 .environment = {{"BATOND", batond_path()}, {"BATON_NUM_PARTITIONS", "none"}}});
  REQUIRE(owner.wait_for_out([](std::string_view out) { return std::ranges::count(out, '\n') == 2; }));
  const std::string out = owner.out();
  const std::string address = out.substr(0, out.find('\n'));
  const fs::path folder = fs::path(out.substr(address.size() + 1)).parent_path();
  REQUIRE(fs::exists(folder));
  REQUIRE(answers(address));

  owner.stop(SIGKILL);
  CHECK(eventually([&] { return !fs::exists(folder) && !answers(address); }));
}

}  // namespace
}  // namespace baton::test
