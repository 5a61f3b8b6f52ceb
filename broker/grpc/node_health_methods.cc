#include "baton/peer/health.pb.h"
#include "broker/api/cluster_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"

namespace baton::broker::grpc_door {
namespace {

Status check_addressee(const Api& api, const peer::Addressee& to) {
  return api.cluster().check_addressee(decode_topic_id(to.cluster()), to.node());
}

void ping(const Api& api, peer::PingRequest& request, UnaryCall& call) {
  reply_status<peer::PingResponse>(call)(check_addressee(api, request.to()));
}

void inspect(const Api& api, peer::InspectRequest& request, UnaryCall& call) {
  Callback<Result<NodeReport>> done = reply_result<peer::InspectResponse>(call, &encode_report);
  if (!is_refused(check_addressee(api, request.to()), done)) api.cluster().inspect(std::move(done));
}

}  // namespace

void add_node_health_methods(Routes& routes) {
  routes.add(ping);
  routes.add(inspect);
}

}  // namespace baton::broker::grpc_door
