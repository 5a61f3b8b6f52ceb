#pragma once

#include <memory>
#include <set>
#include <string>

#include "broker/api/api.h"
#include "broker/grpc/methods.h"
#include "broker/peers/messages.h"

namespace baton::broker::grpc_door {

// Runs the methods of the gRPC API for another door of this node, without gRPC. Use it only on `loop`, and
// destroy it after that has stopped.
class LocalCalls {
 public:
  // Addresses in responses are those of `listener`.
  LocalCalls(std::string listener, std::shared_ptr<Scheduler> loop)
      : listener_(std::move(listener)), loop_(std::move(loop)) {}

  // As Peers::call(), but `done` runs on `loop`.
  void call(const Api& api, const Message& request, Callback<NodeReply> done);

 private:
  template <typename Interface>
  class Local;
  class LocalUnary;
  class LocalStream;

  const std::string listener_;
  const std::shared_ptr<Scheduler> loop_;
  const Routes routes_ = api_routes();
  std::set<std::shared_ptr<Call>> under_way_;
};

}  // namespace baton::broker::grpc_door
