#pragma once

#include <memory>

#include "base/result.h"
#include "broker/grpc/call.h"
#include "broker/settings/listener.h"

namespace baton::broker {
class DoorContext;
}  // namespace baton::broker

namespace baton::broker::grpc_door {

// One listener's connections with their loop threads, serving `services`. Unless callers must log in, it
// serves reflection too.
class Server {
 public:
  // `listener` is bound already. `routes` must cover every method, and outlive the server.
  static Result<std::unique_ptr<Server>> start(const DoorContext& context, const Listener& listener,
                                               const Services& services, const Routes& routes);
  // Cancels every call and joins the threads. The loops then drop what is posted to them.
  virtual ~Server() = default;

  // Takes an accepted connection over. gRPC could listen itself, but would not limit connections.
  virtual void adopt(int descriptor) = 0;
};

}  // namespace baton::broker::grpc_door
