#pragma once

#include <string>

#include "tests/support/process.h"

namespace baton::test {

// Where a server runs: on the test's own loopback, unless Network::host() made this.
struct Host {
  // A server that has a host to itself needs no free port.
  bool is_loopback() const { return launcher.empty(); }

  // `command`, changed so that it runs there.
  Arguments run(Arguments command) const {
    command.insert(command.begin(), launcher.begin(), launcher.end());
    return command;
  }

  std::string address = "127.0.0.1";
  Arguments launcher;
};

}  // namespace baton::test
