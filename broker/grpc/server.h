#pragma once

#include <memory>
#include <span>

#include "broker/grpc/call.h"
#include "broker/settings/listener.h"
#include "proto/support/result.h"

namespace google::protobuf {
class ServiceDescriptor;
}  // namespace google::protobuf

namespace baton::broker::grpc_door {

using Services = std::span<const google::protobuf::ServiceDescriptor* const>;

// One listening port with its loop threads, serving `services` and reflection.
class Server {
 public:
  // Calls wait until serve().
  static Result<std::unique_ptr<Server>> open(const Listener& listener, Services services);
  // Calls stop().
  virtual ~Server() = default;

  // With the port that was bound.
  virtual const Listener& listener() const = 0;
  // `routes` must cover every method, and outlive stop().
  virtual void serve(const Routes& routes) = 0;
  // Closes the port, cancels every call and joins the threads. The loops then drop what is posted to them.
  virtual void stop() = 0;
};

}  // namespace baton::broker::grpc_door
