#include "broker/kafka/door.h"

#include "broker/broker.h"
#include "broker/endpoints.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/connection.h"

namespace baton::broker {

using kafka_door::Connection;

KafkaDoor::KafkaDoor(Broker& broker)
    : commons_(std::make_unique<kafka_door::Commons>(broker.settings().kafka)) {
  kafka_door::Routes& routes = commons_->routes;
  add_cluster_apis(routes, broker);
  add_produce_apis(routes, broker);
  add_fetch_apis(routes, broker);
  add_position_apis(routes, broker);
  add_group_apis(routes, broker);
  add_consumer_group_apis(routes, broker);
  add_offset_apis(routes, broker);
  add_topic_apis(routes, broker);
  add_config_apis(routes, broker);
}

KafkaDoor::~KafkaDoor() = default;

Result<std::unique_ptr<KafkaDoor>> KafkaDoor::open(Broker& broker, std::size_t max_connections) {
  std::unique_ptr<KafkaDoor> door(new KafkaDoor(broker));
  BATON_ASSIGN(door->server_, kafka_door::Server::open(broker.settings().kafka_listeners, max_connections));
  return door;
}

const std::vector<Listener>& KafkaDoor::listeners() const { return server_->listeners(); }

std::vector<Endpoint> KafkaDoor::endpoints() const {
  return advertised_endpoints(kafka_door::kDoorName, listeners());
}

void KafkaDoor::serve() {
  server_->serve([&commons = *commons_](auto loop, auto socket, kafka_door::Peer peer) {
    std::make_shared<Connection>(commons, std::move(loop), std::move(socket), std::move(peer))->start();
  });
}

}  // namespace baton::broker
