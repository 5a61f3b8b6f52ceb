#pragma once

#include <memory>
#include <vector>

#include "broker/grpc/call.h"
#include "broker/grpc/server.h"
#include "broker/metadata/model.h"
#include "broker/settings/listener.h"
#include "proto/support/result.h"

namespace baton::broker {

class Broker;

// The gRPC API on all its listeners. Destroy it before stopping the broker: that closes the ports and cancels
// every call.
class GrpcDoor {
 public:
  // Opens the ports. Calls wait until serve(), so that the node can announce its endpoints first.
  static Result<std::unique_ptr<GrpcDoor>> open(Broker& broker, const std::vector<Listener>& listeners);

  // These two have the ports that were bound.
  std::vector<Listener> listeners() const;
  std::vector<Endpoint> endpoints() const;

  void serve();

 private:
  explicit GrpcDoor(Broker& broker);

  grpc_door::Services services_;
  grpc_door::Routes routes_;
  std::vector<std::unique_ptr<grpc_door::Server>> servers_;
};

}  // namespace baton::broker
