#include "broker/grpc/door.h"

#include <google/protobuf/descriptor.h>

#include "broker/api/api.h"
#include "broker/api/endpoints.h"
#include "broker/grpc/methods.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {

GrpcDoor::GrpcDoor(const DoorContext& context) {
  std::vector names{"baton.v1.Broker",  "baton.v1.Topics", "baton.v1.Groups",
                    "baton.v1.Cluster", "baton.v1.Access", "grpc.health.v1.Health"};
  if (context.settings().cluster.is_clustered()) {
    names.push_back("baton.peer.Replication");
    grpc_door::add_replication_stream(routes_);
  }
  for (const char* name : names) {
    services_.push_back(google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(name));
    BATON_CHECK(services_.back() != nullptr);
  }
  grpc_door::add_health_methods(routes_, services_);
}

Result<std::unique_ptr<GrpcDoor>> GrpcDoor::open(const DoorContext& context, std::size_t max_descriptors) {
  const NodeSettings& settings = context.settings();
  std::unique_ptr<GrpcDoor> door(new GrpcDoor(context));
  BATON_ASSIGN(door->ports_,
               net::Server::open(settings.grpc_listeners, settings.security,
                                 {.name = "gRPC", .max_descriptors = max_descriptors, .handles_tls = false}));
  for (const Listener& listener : door->listeners()) {
    BATON_ASSIGN(door->servers_[listener.name],
                 grpc_door::Server::start(context, listener, door->services_, door->routes_));
  }
  return door;
}

std::vector<Endpoint> GrpcDoor::endpoints() const {
  return advertised_endpoints(Endpoint::kGrpcDoor, listeners());
}

void GrpcDoor::serve() {
  ports_->serve([this](const auto& /*loop*/, std::unique_ptr<net::Socket> socket, const net::Peer& peer) {
    servers_.at(peer.listener)->adopt(socket->release());
  });
}

}  // namespace baton::broker
