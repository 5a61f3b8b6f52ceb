#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

// A throw-away broker for an application's own tests, in any test framework. Link Baton::testing.
//
//   baton::testing::Broker broker({.settings = {{"num.partitions", "2"}}});
//   baton::Producer producer({.brokers = {broker.address()}});
namespace baton::testing {

struct BrokerOptions {
  // Where batond is. If empty, the environment variable BATOND says; without that, PATH is searched.
  std::filesystem::path program{};
  // As for `batond --set`. The broker does not see the BATON_* variables of the environment.
  std::map<std::string, std::string> settings{};
  // How long the broker may take to become ready, or to stop.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
};

// A real batond on a free loopback port, with its data in a new temporary folder. Both go when the object
// does, or when the process that owns it ends, even by a crash. Use it from one thread at a time.
//
// Failures are thrown as baton::Error with kBrokerNotAvailable, and include what the broker printed.
class Broker {
 public:
  // Returns once the broker is ready.
  explicit Broker(BrokerOptions options = {});
  ~Broker();
  Broker(const Broker&) = delete;
  Broker& operator=(const Broker&) = delete;

  // HOST:PORT, for a client's `brokers`. A restart keeps it.
  const std::string& address() const;
  std::filesystem::path data_dir() const;
  // What the broker has printed, in every run so far.
  std::string output() const;

  // An orderly shutdown, and a crash. Both wait for the end, and do nothing to a broker that is stopped.
  void stop();
  void kill();
  // Starts a stopped broker again on the same port and data, and returns once it is ready.
  void start();
  // stop(), then start().
  void restart();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace baton::testing
