#pragma once

#include <map>
#include <memory>
#include <vector>

#include "base/result.h"
#include "broker/api/api.h"
#include "broker/grpc/direct_feeds.h"
#include "broker/grpc/methods.h"
#include "broker/net/server.h"

namespace baton::broker {

namespace grpc_door {
class Server;
}  // namespace grpc_door

// The gRPC API on all its listeners. Destroy it before stopping the broker: that closes the ports and cancels
// every call.
class GrpcDoor {
 public:
  // Opens the ports. Calls wait until serve(), so that the node can announce its endpoints first.
  static Result<std::unique_ptr<GrpcDoor>> open(const DoorContext& context, std::size_t max_descriptors);
  ~GrpcDoor();

  // With the ports that were bound.
  const std::vector<Listener>& listeners() const { return ports_->listeners(); }

  void serve();

 private:
  explicit GrpcDoor(const DoorContext& context);

  void sort_by_first_byte(std::shared_ptr<net::Loop> loop, std::unique_ptr<net::Socket> socket,
                          net::Peer peer);

  const NodeSettings& settings_;
  grpc_door::DirectFeeds feeds_;
  grpc_door::Services services_;
  grpc_door::Routes routes_ = grpc_door::api_routes();
  std::map<std::string, std::unique_ptr<grpc_door::Server>> servers_;  // By listener.
  std::unique_ptr<net::Server> ports_;
};

}  // namespace baton::broker
