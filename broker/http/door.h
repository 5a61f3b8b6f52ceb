#pragma once

#include <memory>
#include <string>
#include <vector>

#include "broker/api/api.h"
#include "broker/http/connection.h"
#include "broker/http/page_queue.h"
#include "broker/http/routes.h"

namespace baton::broker {

// The HTTP API, metrics, health checks and the console, on all their listeners, of which there may be none.
// Destroy it before stopping the broker.
class HttpDoor {
 public:
  // Opens the ports. Connections wait until serve().
  static Result<std::unique_ptr<HttpDoor>> open(const DoorContext& context, std::size_t max_descriptors);

  ~HttpDoor();

  // With the ports that were bound.
  const std::vector<Listener>& listeners() const { return server_->listeners(); }
  void serve();

 private:
  explicit HttpDoor(const DoorContext& context);

  void admit(http_door::Client client, const http_door::Request& head, Callback<http_door::Admission> done);
  std::expected<const http_door::Route*, http_door::Response> find_route(
      const http_door::Request& head) const;
  void log_in(const http_door::Client& client, const http_door::Request& head,
              Callback<Result<Rights>> done) const;
  void run(const http_door::Route& route, http_door::Client client, const Rights& rights,
           http_door::Request request, Callback<http_door::Response> done);
  bool is_own_host(const std::string& host) const;

  const DoorContext context_;
  const http_door::Routes routes_ = http_door::all_routes();
  const http_door::Handler handler_;
  // Its thread also keeps the door's timers.
  const std::shared_ptr<http_door::PageQueue> pages_ = std::make_shared<http_door::PageQueue>();
  const grpc_door::LocalCalls local_calls_;
  std::unique_ptr<net::Server> server_;
};

}  // namespace baton::broker
