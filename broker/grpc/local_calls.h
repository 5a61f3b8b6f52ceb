#pragma once

#include <memory>
#include <string>

#include "broker/api/api.h"
#include "broker/grpc/methods.h"
#include "broker/peers/messages.h"

namespace baton::broker::grpc_door {

// Runs the methods of the gRPC API for another door of this node, without gRPC. Thread-safe.
class LocalCalls {
 public:
  // Addresses in responses are those of `listener`. Stop the callers' loops, then `timers`, and then destroy
  // it.
  LocalCalls(std::string listener, Scheduler& timers) : listener_(std::move(listener)), timers_(timers) {}

  // As Peers::call(). Call it on `loop`, where `done` runs too.
  void call(const Api& api, const Message& request, const std::shared_ptr<Executor>& loop, Millis timeout,
            Callback<NodeReply> done) const;

 private:
  template <typename Interface>
  class Local;
  class LocalUnary;
  class LocalStream;

  const std::string listener_;
  Scheduler& timers_;
  const Routes routes_ = api_routes();
};

}  // namespace baton::broker::grpc_door
