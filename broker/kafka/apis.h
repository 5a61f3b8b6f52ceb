#pragma once

#include "broker/kafka/routes.h"

namespace baton::broker {
class Broker;
}  // namespace baton::broker

// Each of these registers the APIs of the source file of the same name.
namespace baton::broker::kafka_door {

void add_cluster_apis(Routes& routes, Broker& broker);
void add_produce_apis(Routes& routes, Broker& broker);
void add_fetch_apis(Routes& routes, Broker& broker);
void add_position_apis(Routes& routes, Broker& broker);
void add_group_apis(Routes& routes, Broker& broker);
void add_consumer_group_apis(Routes& routes, Broker& broker);
void add_offset_apis(Routes& routes, Broker& broker);
void add_topic_apis(Routes& routes, Broker& broker);
void add_config_apis(Routes& routes, Broker& broker);

}  // namespace baton::broker::kafka_door
