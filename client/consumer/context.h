#pragma once

#include <functional>
#include <utility>

#include "client/consumer/shared_state.h"
#include "client/net/cluster.h"

namespace baton::client {

// What the parts of a consumer that live on its I/O loop work with. Their methods are called on that loop
// with the state locked.
struct Context {
  // Makes `handler` fit to be a callback: it runs with the state locked, after which every part acts on what
  // has changed and the application's thread is woken if its wait is over.
  template <typename Handler>
  auto step(Handler handler) {
    return [this, handler = std::move(handler)](auto&&... arguments) {
      // The handler may destroy this closure.
      Context& context = *this;
      {
        const Lock lock = context.state.monitor.lock();
        handler(std::forward<decltype(arguments)>(arguments)...);
        context.advance();
        if (context.state.awaited == nullptr || !(*context.state.awaited)()) return;
      }
      context.state.monitor.notify();
    };
  }

  Loop& loop() const { return cluster.loop(); }
  const Logger& log() const { return cluster.log(); }

  const ConsumerOptions& options;
  SharedState& state;
  Cluster& cluster;
  std::function<void()> advance;
};

}  // namespace baton::client
