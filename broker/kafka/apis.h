#pragma once

#include "broker/kafka/routes.h"

namespace baton::broker {
class Authenticator;
struct KafkaLimits;
}  // namespace baton::broker

// Each of these registers the APIs of the source file of the same name.
namespace baton::broker::kafka_door {

void add_cluster_apis(Routes& routes);
void add_produce_apis(Routes& routes);
void add_fetch_apis(Routes& routes, const KafkaLimits& limits);
void add_position_apis(Routes& routes);
void add_group_apis(Routes& routes);
void add_consumer_group_apis(Routes& routes);
void add_offset_apis(Routes& routes);
void add_topic_apis(Routes& routes);
void add_config_apis(Routes& routes);
void add_acl_apis(Routes& routes);
void add_sasl_apis(Routes& routes, Authenticator& authenticator);

}  // namespace baton::broker::kafka_door
