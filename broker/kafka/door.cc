#include "broker/kafka/door.h"

#include "broker/api/api.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/connection.h"

namespace baton::broker {

using kafka_door::Connection;

KafkaDoor::KafkaDoor(const DoorContext& context)
    : shared_(std::make_unique<kafka_door::SharedState>(context)) {
  kafka_door::Routes& routes = shared_->routes;
  add_cluster_apis(routes);
  add_produce_apis(routes);
  add_fetch_apis(routes, context.settings().kafka);
  add_position_apis(routes);
  add_group_apis(routes);
  add_classic_member_apis(routes);
  add_consumer_group_apis(routes);
  add_share_group_apis(routes);
  add_share_fetch_apis(routes, context.settings().kafka);
  add_offset_apis(routes);
  add_transaction_apis(routes);
  add_topic_apis(routes);
  add_config_apis(routes);
  add_replica_apis(routes);
  add_acl_apis(routes);
  add_user_apis(routes);
  add_quota_apis(routes);
  add_declined_apis(routes);
  add_sasl_apis(routes, context.authenticator());
}

KafkaDoor::~KafkaDoor() = default;

Result<std::unique_ptr<KafkaDoor>> KafkaDoor::open(const DoorContext& context, std::size_t max_descriptors) {
  constexpr unsigned kMaxLoops = 16;
  const NodeSettings& settings = context.settings();
  std::unique_ptr<KafkaDoor> door(new KafkaDoor(context));
  BATON_ASSIGN(door->server_, net::Server::open(settings.kafka_listeners, settings.security,
                                                {"Kafka", kMaxLoops, max_descriptors}));
  return door;
}

void KafkaDoor::serve() {
  server_->serve([&shared = *shared_](auto loop, auto socket, net::Peer peer) {
    std::make_shared<Connection>(shared, std::move(loop), std::move(socket), std::move(peer))->start();
  });
}

}  // namespace baton::broker
