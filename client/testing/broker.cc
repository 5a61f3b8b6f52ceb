#include <baton/testing.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <system_error>
#include <thread>

#include "client/errors.h"
#include "client/testing/harness/harness.h"
#include "client/testing/sandbox.h"

namespace baton::testing {
namespace {

constexpr ErrorCode kFailed = ErrorCode::kBrokerNotAvailable;
constexpr std::chrono::milliseconds kPollInterval{5};

std::string find_program(const BrokerOptions& options) {
  if (!options.program.empty()) return options.program;
  const char* named = std::getenv("BATOND");
  return named != nullptr && *named != '\0' ? named : "batond";
}

}  // namespace

class Broker::State {
 public:
  explicit State(BrokerOptions options) : options_(std::move(options)) {}
  ~State() {
    if (port_holder_ >= 0) close(port_holder_);
  }

  const std::string& address() const { return address_; }
  std::filesystem::path data_dir() const { return sandbox_.folder() / "data"; }

  std::string output() const {
    std::ifstream file(output_file(), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
  }

  void start() {
    if (process_) client::raise(ErrorCode::kIllegalState, "the broker is already started");
    run_begins_at_ = output().size();
    spawn();
    std::optional<std::string> address;
    wait_until([&] {
      address = harness::ready_address(output_of_this_run(), "grpc");
      return address || process_->exit_code();
    });
    if (const auto code = process_->exit_code())
      give_up(fmt::format("ended with code {} at its start", *code));
    if (!address) give_up(fmt::format("was not ready after {} ms", options_.timeout.count()));
    address_ = *address;
  }

  void end_with(int signal_number, int expected_code) {
    if (!process_) return;
    process_->signal(signal_number);
    wait_until([this] { return process_->exit_code().has_value(); });
    const std::optional<int> code = process_->exit_code();
    if (!code) give_up(fmt::format("had not stopped after {} ms", options_.timeout.count()));
    if (port_holder_ < 0) port_holder_ = harness::reserve_port(address_);
    if (*code != 0 && *code != expected_code) give_up(fmt::format("ended with code {}", *code));
    process_.reset();
  }

 private:
  std::filesystem::path output_file() const { return sandbox_.folder() / "output"; }
  std::string output_of_this_run() const { return output().erase(0, run_begins_at_); }

  void spawn() {
    std::vector<std::string> command{find_program(options_), "--data-dir",    data_dir(),
                                     "--grpc-listen",        address_,        "--kafka-listen",
                                     "127.0.0.1:0",          "--http-listen", "127.0.0.1:0"};
    for (const auto& [name, value] : options_.settings) {
      command.insert(command.end(), {"--set", fmt::format("{}={}", name, value)});
    }

    try {
      process_.emplace(sandbox_.spawn(command, output_file()));
    } catch (const std::system_error& error) {
      client::raise(kFailed, "{}; put batond on PATH, or name it in BATOND or BrokerOptions::program",
                    error.what());
    }
  }

  // Also returns once the timeout has passed.
  template <typename Condition>
  void wait_until(const Condition& condition) const {
    const auto began = std::chrono::steady_clock::now();
    const auto waited = [began] {
      return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - began);
    };
    while (!condition() && waited() < options_.timeout) std::this_thread::sleep_for(kPollInterval);
  }

  [[noreturn]] void give_up(std::string_view what_happened) {
    process_.reset();
    throw Error(kFailed, fmt::format("batond {}. Its output:\n{}", what_happened, output_of_this_run()));
  }

  BrokerOptions options_;
  Sandbox sandbox_;
  std::string address_ = "127.0.0.1:0";
  int port_holder_ = -1;
  std::size_t run_begins_at_ = 0;
  std::optional<Child> process_;
};

Broker::Broker(BrokerOptions options) {
  try {
    state_ = std::make_unique<State>(std::move(options));
  } catch (const std::system_error& error) {
    client::raise(kFailed, "cannot prepare a place for batond: {}", error.what());
  }
  start();
}

Broker::~Broker() = default;

const std::string& Broker::address() const { return state_->address(); }

std::filesystem::path Broker::data_dir() const { return state_->data_dir(); }

std::string Broker::output() const { return state_->output(); }

void Broker::stop() { state_->end_with(SIGTERM, 0); }

void Broker::kill() { state_->end_with(SIGKILL, 128 + SIGKILL); }

void Broker::start() { state_->start(); }

void Broker::restart() {
  stop();
  start();
}

}  // namespace baton::testing
