#include "baton/v1/search.pb.h"
#include "broker/api/records_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"

namespace baton::broker::grpc_door {
namespace {

void search_records(const Api& api, v1::SearchRecordsRequest& request, UnaryCall& call) {
  api.records().search(std::move(request), reply_response<v1::SearchRecordsResponse>(call));
}

}  // namespace

void add_search_methods(Routes& routes) { routes.add(search_records); }

}  // namespace baton::broker::grpc_door
