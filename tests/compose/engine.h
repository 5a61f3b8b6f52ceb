#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/compose/compose_file.h"
#include "tests/support/network.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

// Stands in for Docker. A container is a network namespace and a mount namespace over this machine's files,
// with this build's programs, its volume, and the image's user. As under Docker, a service's name resolves
// only while it runs, and it may get another address each time that it starts. Nothing is restarted.
//
// A call that fails throws, which fails the test. A failed test prints each container's log.
class Engine {
 public:
  Engine();
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // `up --wait`: starts those that do not run, each after its dependencies, and waits until all are healthy.
  void up(const Services& services);
  // `down`: stops the containers, each before its dependencies, and keeps the volumes. Returns their
  // outcomes.
  std::map<std::string, Outcome> down();
  void kill(const std::string& name);

  const Process& process(const std::string& name) const;
  bool is_healthy(const std::string& name) const;

  // Run a command in a running container; in another one on the same network; and on the host, which knows no
  // service's name and has the published ports on its loopback.
  Outcome exec(const std::string& name, const Arguments& command) const;
  Outcome run_in_container(const Arguments& command, std::string input = {}) const;
  Outcome run_on_host(const Arguments& command, std::string input = {}) const;

 private:
  struct Container {
    Service service;
    int host = 0;
    std::unique_ptr<Process> process;
    std::vector<std::unique_ptr<Process>> forwarders;
  };

  void start(const std::string& name, const Service& service);
  void wait_until_healthy(const std::string& name) const;
  void remove(const std::string& name);
  bool is_needed(const std::string& name) const;
  void publish(Container& container, const PublishedPort& port) const;
  void write_names() const;
  Arguments contained(int host, const Service& service, const Arguments& command) const;

  TempDir folder_;
  Network network_;
  std::deque<int> free_hosts_;
  std::map<std::string, Container> containers_;
  std::string earlier_logs_;
};

}  // namespace baton::test
