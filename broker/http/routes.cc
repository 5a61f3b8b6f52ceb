#include "broker/http/routes.h"

#include "broker/api/cluster_api.h"

namespace baton::broker::http_door {
namespace {

void metrics_page(const Visit& visit, Callback<Result<Response>> done) {
  visit.api.cluster().render_metrics([done = std::move(done)](Result<std::string> text) mutable {
    if (!text) return done(std::unexpected(text.error()));
    done(Response{HttpStatus::kOk, std::move(*text), "text/plain; version=0.0.4; charset=utf-8"});
  });
}

}  // namespace

Routes all_routes() {
  Routes routes{{"/metrics", metrics_page}};
  add_console_files(routes);
  add_console_data(routes);
  return routes;
}

}  // namespace baton::broker::http_door
