#include "broker/grpc/door.h"

#include <google/protobuf/descriptor.h>

#include "broker/broker.h"
#include "broker/endpoints.h"
#include "broker/grpc/methods.h"

namespace baton::broker {

GrpcDoor::GrpcDoor(Broker& broker) {
  std::vector names{"baton.v1.Broker", "baton.v1.Topics", "baton.v1.Groups", "baton.v1.Cluster",
                    "grpc.health.v1.Health"};
  if (broker.settings().cluster.is_clustered()) {
    names.push_back("baton.peer.Replication");
    grpc_door::add_replication_stream(routes_, broker);
  }
  for (const char* name : names) {
    services_.push_back(google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(name));
    BATON_CHECK(services_.back() != nullptr);
  }
  grpc_door::add_broker_methods(routes_, broker);
  grpc_door::add_produce_stream(routes_, broker);
  grpc_door::add_fetch_stream(routes_, broker);
  grpc_door::add_topic_methods(routes_, broker);
  grpc_door::add_group_methods(routes_, broker);
  grpc_door::add_member_stream(routes_, broker);
  grpc_door::add_cluster_methods(routes_, broker);
  grpc_door::add_health_methods(routes_, services_);
}

Result<std::unique_ptr<GrpcDoor>> GrpcDoor::open(Broker& broker, const std::vector<Listener>& listeners) {
  std::unique_ptr<GrpcDoor> door(new GrpcDoor(broker));
  for (const Listener& listener : listeners) {
    BATON_ASSIGN(door->servers_.emplace_back(), grpc_door::Server::open(listener, door->services_));
  }
  return door;
}

std::vector<Listener> GrpcDoor::listeners() const {
  std::vector<Listener> bound;
  for (const auto& server : servers_) bound.push_back(server->listener());
  return bound;
}

std::vector<Endpoint> GrpcDoor::endpoints() const {
  return advertised_endpoints(Endpoint::kGrpcDoor, listeners());
}

void GrpcDoor::serve() {
  for (const auto& server : servers_) server->serve(routes_);
}

}  // namespace baton::broker
