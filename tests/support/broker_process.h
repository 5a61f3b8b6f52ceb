#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "tests/support/descriptor.h"
#include "tests/support/host.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

// Of a node or a topic, by name.
using Settings = std::map<std::string, std::string>;

struct BrokerOptions {
  // Each becomes `--set name=value`.
  Settings settings;
  Arguments flags;
  std::map<std::string, std::string> environment;
  Host host;
  // Another batond than this build's.
  std::string program{};
};

enum class Startup : std::uint8_t { kUntilReady, kInBackground };

// A real batond on a free loopback port, with a data folder of its own. The test fails if the broker
// crashes, exits unasked, stops uncleanly or logs a sanitizer report; a test that fails prints its log.
//
// Start and end it on the test's own thread, as Catch2 requires of assertions.
class BrokerProcess {
 public:
  // Does as start(), or as launch().
  explicit BrokerProcess(BrokerOptions options = {}, Startup startup = Startup::kUntilReady);
  // Calls stop().
  ~BrokerProcess();
  BrokerProcess(const BrokerProcess&) = delete;
  BrokerProcess& operator=(const BrokerProcess&) = delete;

  // The gRPC, Kafka and HTTP listeners, as HOST:PORT. A restart keeps them.
  const std::string& address() const { return grpc_.address; }
  const std::string& kafka_address() const { return kafka_.address; }
  const std::string& http_address() const { return http_.address; }
  std::filesystem::path data_dir() const { return folder_.path() / "data"; }
  // Standard error of every run so far.
  std::string log() const;
  // What the next start() uses.
  BrokerOptions& options() { return options_; }
  // The current run, for its pid, SIGSTOP or wait_for_err(). Only while started.
  Process& process() { return *process_; }
  bool is_started() const { return process_ != nullptr; }

  // SIGKILL and SIGTERM. Both wait for the end, and do nothing to a broker that is not started.
  void kill();
  void stop();
  // Sends stop()'s signal and returns at once. A later stop() only waits.
  void request_stop();
  // Waits for a broker that is expected to exit by itself, and returns its exit code.
  int wait_for_exit();
  // Starts again on the same port and data, and returns once the broker is ready.
  void start();
  // The two halves of start(). The addresses are known once the broker has been ready.
  void launch();
  void wait_until_ready();

 private:
  struct Port {
    // Keeps the port for the next start().
    void reserve();

    std::string address = "127.0.0.1:0";
    Descriptor reservation;
  };

  Arguments command() const;
  void send_last_signal(int number);
  void expect_exit_code(int expected);

  BrokerOptions options_;
  TempDir folder_;
  Port grpc_;
  Port kafka_;
  Port http_;
  std::string earlier_log_;
  bool is_stopping_ = false;
  std::unique_ptr<Process> process_;
};

}  // namespace baton::test
