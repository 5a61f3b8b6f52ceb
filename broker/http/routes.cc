#include "broker/http/routes.h"

#include "broker/api/api.h"

namespace baton::broker::http_door {
namespace {

Result<Response> metrics_page(const Peers& /*peers*/, const Api& api, const Request& /*request*/) {
  BATON_ASSIGN(std::string text, api.render_metrics());
  return Response{HttpStatus::kOk, std::move(text), "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace

Routes all_routes() {
  Routes routes{{"/metrics", metrics_page}};
  add_console_files(routes);
  add_console_data(routes);
  return routes;
}

}  // namespace baton::broker::http_door
