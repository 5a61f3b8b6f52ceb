#pragma once

#include <memory>

#include "broker/grpc/call.h"
#include "broker/settings/listener.h"
#include "proto/support/result.h"

namespace baton::broker::grpc_door {

// One listening port with its loop threads, serving `services` and reflection.
class Server {
 public:
  // Calls wait until serve().
  static Result<std::unique_ptr<Server>> open(const Listener& listener, const Services& services);
  // Closes the port, cancels every call and joins the threads. The loops then drop what is posted to them.
  virtual ~Server() = default;

  // With the port that was bound.
  virtual const Listener& listener() const = 0;
  // `routes` must cover every method, and outlive the server.
  virtual void serve(const Routes& routes) = 0;
};

}  // namespace baton::broker::grpc_door
