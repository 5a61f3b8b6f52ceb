#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/server/work_queue.h"
#include "broker/http/connection.h"
#include "broker/http/routes.h"

namespace baton::broker {

class Broker;

// Metrics, health checks and the console, on all their listeners, of which there may be none. It changes
// nothing. Destroy it before the gRPC door, through which it asks.
class HttpDoor {
 public:
  // Opens the ports. Connections wait until serve().
  static Result<std::unique_ptr<HttpDoor>> open(Broker& broker, std::size_t max_descriptors);
  ~HttpDoor();

  // With the ports that were bound.
  const std::vector<Listener>& listeners() const { return server_->listeners(); }
  void serve();

 private:
  explicit HttpDoor(Broker& broker);

  void handle(const HostPort& peer, const http_door::Request& request, Callback<http_door::Response> done);
  bool is_own_host(const std::string& host) const;

  Broker& broker_;
  const http_door::Routes routes_ = http_door::all_routes();
  const http_door::Handler handler_;
  // Shared with the log-ins under way, which may outlast the door.
  const std::shared_ptr<WorkQueue> pages_ = std::make_shared<WorkQueue>("http-pages", 2);
  // Pages can wait for a node that hangs, which is just when the metrics matter.
  const std::shared_ptr<WorkQueue> scrapes_ = std::make_shared<WorkQueue>("http-metrics", 1);
  std::unique_ptr<net::Server> server_;
};

}  // namespace baton::broker
