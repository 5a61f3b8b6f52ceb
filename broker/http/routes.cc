#include "broker/http/routes.h"

#include "broker/api/cluster_api.h"
#include "broker/http/api_pages.h"
#include "broker/monitor/request_timer.h"

namespace baton::broker::http_door {
namespace {

void metrics_page(const Visit& visit, Reply done) {
  visit.api.cluster().render_metrics([done = std::move(done)](Result<std::string> text) mutable {
    if (!text) return done(std::unexpected(text.error()));
    done(Response{HttpStatus::kOk, std::move(*text), "text/plain; version=0.0.4; charset=utf-8"});
  });
}

}  // namespace

void Visit::ask(NodeId node, const google::protobuf::Message& question, Millis wait,
                Callback<NodeReply> done) const {
  // This node's method may itself be waiting for another node.
  if (node == api.node_id())
    return local_calls.call(api, question, client.loop, wait + (3 * kCallTimeout), std::move(done));
  api.cluster().ask_node(node, question, wait + kCallTimeout,
                         [loop = client.loop, done = std::move(done)](NodeReply reply) mutable {
                           loop->post(std::bind_front(std::move(done), std::move(reply)));
                         });
}

void Visit::after(Millis delay, Task task) const {
  timers.post_at(timers.now() + delay,
                 [loop = client.loop, task = std::move(task)]() mutable { loop->post(std::move(task)); });
}

Routes all_routes() {
  using enum Route::Kind;
  const auto api = [](Page page, Route::Kind kind, Usage usage, std::string_view name) {
    return Route{std::move(page), kind, usage, request_timer(Endpoint::kHttpDoor, name)};
  };
  Routes routes{{"GET /metrics", {metrics_page, kMetrics}},
                {"POST /v1/topics/{name}/records", api(publish_records, kWrite, Usage::kBytesIn, "Publish")},
                {"GET /v1/topics/{name}/records", api(read_records, kRead, Usage::kBytesOut, "Read")},
                {"POST /v1/topics/{name}/search", api(search_records, kRead, Usage::kBytesOut, "Search")},
                {"POST /v1/queues/{name}/receive", api(receive_jobs, kWrite, Usage::kBytesOut, "Receive")},
                {"POST /v1/queues/{name}/acknowledge",
                 api(acknowledge_jobs, kWrite, Usage::kRequestSeconds, "Acknowledge")}};
  add_console_files(routes);
  add_console_data(routes);
  return routes;
}

}  // namespace baton::broker::http_door
