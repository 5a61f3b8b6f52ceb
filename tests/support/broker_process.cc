#include "tests/support/broker_process.h"

#include <fmt/core.h>

#include <optional>
#include <vector>

#include "client/testing/harness/harness.h"

// Asks Catch2 2 for its listener interface.
#define CATCH_CONFIG_EXTERNAL_INTERFACES
#include "tests/support/catch.h"
#include "tests/support/programs.h"

namespace baton::test {
namespace {

#if __has_include(<catch2/catch_all.hpp>)
using Listener = Catch::EventListenerBase;
#else
using Listener = Catch::TestEventListenerBase;
#endif

// Prints the logs of a test case's brokers if it fails.
class LogPrinter : public Listener {
 public:
  using Listener::Listener;

  static std::vector<std::string>& logs() {
    static std::vector<std::string> kept;
    return kept;
  }

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    if (stats.totals.assertions.failed > 0) {
      for (const std::string& log : logs()) fmt::print(stderr, "---- batond's log ----\n{}\n", log);
    }
    logs().clear();
    Listener::testCaseEnded(stats);
  }
};

bool has_sanitizer_report(std::string_view log) {
  return log.contains("Sanitizer:") || log.contains(": runtime error: ");
}

}  // namespace

CATCH_REGISTER_LISTENER(LogPrinter)

void BrokerProcess::Port::reserve() {
  if (!reservation.is_open()) reservation = Descriptor(harness::reserve_port(address));
}

BrokerProcess::BrokerProcess(BrokerOptions options, Startup startup) : options_(std::move(options)) {
  if (!options_.host.is_loopback()) {
    grpc_.address = options_.host.address + ":7092";
    kafka_.address = options_.host.address + ":9092";
    http_.address = options_.host.address + ":8092";
    options_.settings.try_emplace("allow.remote.unauthenticated", "true");
  }
  launch();
  if (startup == Startup::kUntilReady) wait_until_ready();
}

BrokerProcess::~BrokerProcess() {
  CHECK_NOTHROW(stop());
  LogPrinter::logs().push_back(log());
}

std::string BrokerProcess::log() const { return process_ ? earlier_log_ + process_->err() : earlier_log_; }

void BrokerProcess::kill() {
  if (!process_) return;
  send_last_signal(SIGKILL);
  expect_exit_code(128 + SIGKILL);
}

void BrokerProcess::stop() {
  if (!process_) return;
  request_stop();
  expect_exit_code(0);
}

void BrokerProcess::request_stop() {
  if (process_ && !std::exchange(is_stopping_, true)) send_last_signal(SIGTERM);
}

int BrokerProcess::wait_for_exit() {
  const Outcome outcome = process_->wait();
  if (options_.host.is_loopback()) {
    grpc_.reserve();
    kafka_.reserve();
    http_.reserve();
  }
  process_.reset();
  is_stopping_ = false;
  earlier_log_ += outcome.err;
  if (has_sanitizer_report(outcome.err)) FAIL_CHECK("batond logged a sanitizer report");
  return outcome.exit_code;
}

void BrokerProcess::start() {
  launch();
  wait_until_ready();
}

void BrokerProcess::launch() {
  if (process_) FAIL("batond is already started");
  process_ = std::make_unique<Process>(command(), ProcessOptions{.environment = options_.environment});
}

void BrokerProcess::wait_until_ready() {
  std::optional<std::string> address;
  const auto is_ready = [&](std::string_view log) {
    address = harness::ready_address(log, "grpc");
    return address.has_value();
  };
  if (!process_->wait_for_err(is_ready)) FAIL("batond did not become ready:\n" << process_->err());
  grpc_.address = *address;
  kafka_.address = harness::ready_address(process_->err(), "kafka").value_or(kafka_.address);
  http_.address = harness::ready_address(process_->err(), "http").value_or(http_.address);
}

Arguments BrokerProcess::command() const {
  const std::string program = options_.program.empty() ? batond_path() : options_.program;
  Arguments arguments{program,          "--data-dir",   data_dir(),      "--grpc-listen", grpc_.address,
                      "--kafka-listen", kafka_.address, "--http-listen", http_.address};
  for (const auto& [name, value] : options_.settings) {
    arguments.insert(arguments.end(), {"--set", fmt::format("{}={}", name, value)});
  }
  arguments.insert(arguments.end(), options_.flags.begin(), options_.flags.end());
  return options_.host.run(std::move(arguments));
}

void BrokerProcess::send_last_signal(int number) {
  if (!process_->is_running()) FAIL_CHECK("batond ended before the test told it to");
  process_->signal(number);
  process_->signal(SIGCONT);  // The test may have paused it.
}

void BrokerProcess::expect_exit_code(int expected) {
  if (const int exit_code = wait_for_exit(); exit_code != expected) {
    FAIL_CHECK("batond ended with code " << exit_code << " instead of " << expected);
  }
}

}  // namespace baton::test
