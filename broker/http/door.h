#pragma once

#include <memory>
#include <string>
#include <vector>

#include "broker/api/api.h"
#include "broker/http/connection.h"
#include "broker/http/page_queue.h"
#include "broker/http/routes.h"

namespace baton::broker {

// Metrics, health checks and the console, on all their listeners, of which there may be none. It changes
// nothing. Destroy it before stopping the broker.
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

  void handle(const http_door::Client& client, const http_door::Request& request,
              Callback<http_door::Response> done);
  bool is_own_host(const std::string& host) const;

  const DoorContext context_;
  const http_door::Routes routes_ = http_door::all_routes();
  const http_door::Handler handler_;
  // Log-ins that are under way share it, and may outlast the door.
  const std::shared_ptr<http_door::PageQueue> pages_ = std::make_shared<http_door::PageQueue>();
  grpc_door::LocalCalls local_calls_;
  std::unique_ptr<net::Server> server_;
};

}  // namespace baton::broker
