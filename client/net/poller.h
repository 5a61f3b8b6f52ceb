#pragma once

#include <memory>

#include "base/clock.h"

namespace baton::client {

// The gRPC side of one loop: its completion queue and its connections. transport.cc implements it, so that
// gRPC's headers are compiled once.
class Poller {
 public:
  struct State;

  Poller();
  ~Poller();

  // Handles one network event, or returns at `deadline` or after wake().
  void poll(Instant deadline);
  // From any thread.
  void wake();

  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

}  // namespace baton::client
