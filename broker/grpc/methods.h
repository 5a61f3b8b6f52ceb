#pragma once

#include "broker/grpc/call.h"

// Each of these adds the methods of one file. A method only decodes, calls the core and encodes.
namespace baton::broker::grpc_door {

void add_broker_methods(Routes& routes);
void add_produce_stream(Routes& routes);
void add_fetch_stream(Routes& routes);
void add_replication_stream(Routes& routes);
void add_repair_methods(Routes& routes);
void add_node_health_methods(Routes& routes);
void add_topic_methods(Routes& routes);
void add_search_methods(Routes& routes);
void add_group_methods(Routes& routes);
void add_member_stream(Routes& routes);
void add_queue_methods(Routes& routes);
void add_work_stream(Routes& routes);
void add_peer_queue_methods(Routes& routes);
void add_transaction_methods(Routes& routes);
void add_peer_transaction_methods(Routes& routes);
void add_cluster_methods(Routes& routes);
void add_mirror_methods(Routes& routes);
void add_peer_mirror_methods(Routes& routes);
void add_access_methods(Routes& routes);
// Reports the node, and each of `services`, as serving while the node is ready. They must outlive the routes.
void add_health_methods(Routes& routes, const Services& services);

// The methods of baton.v1.
inline Routes api_routes() {
  Routes routes;
  add_broker_methods(routes);
  add_produce_stream(routes);
  add_fetch_stream(routes);
  add_topic_methods(routes);
  add_search_methods(routes);
  add_group_methods(routes);
  add_member_stream(routes);
  add_queue_methods(routes);
  add_work_stream(routes);
  add_transaction_methods(routes);
  add_cluster_methods(routes);
  add_mirror_methods(routes);
  add_access_methods(routes);
  return routes;
}

}  // namespace baton::broker::grpc_door
