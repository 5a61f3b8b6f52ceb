#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "broker/net/socket.h"
#include "broker/settings/listener.h"
#include "broker/settings/security_settings.h"

namespace baton::broker::net {

struct Peer {
  HostPort address;
  std::string listener;  // The name of the listener that it connected to.
  bool has_tls = false;
};

// Finds out whether a server could listen on `address`, without opening the port. A failure gives the
// system's own reason, such as "Address already in use".
Status check_can_listen(const HostPort& address);

struct ServerOptions {
  std::string name;  // Of the door, for the log and for the threads.
  unsigned max_loops = 1;
  // What the limit on open files leaves for this door.
  std::size_t max_descriptors = 0;
  // True for a door that calls start_tls() itself, or releases its sockets.
  bool defers_tls = false;
  // True for a door that asks for client_certificate() itself, where one is required.
  bool admits_without_certificate = false;
};

class Server {
 public:
  // Called on the connection's loop.
  using Welcome = std::function<void(std::shared_ptr<Loop>, std::unique_ptr<Socket>, Peer)>;

  // Opens the ports. Connections wait until serve(), and those beyond the limits are closed.
  static Result<std::unique_ptr<Server>> open(const std::vector<Listener>& listeners,
                                              const SecuritySettings& security, ServerOptions options);
  // Closes the ports and the connections, and joins the threads. The loops then drop what is posted to them.
  virtual ~Server() = default;

  // With the ports that were bound.
  virtual const std::vector<Listener>& listeners() const = 0;
  virtual void serve(Welcome welcome) = 0;
};

}  // namespace baton::broker::net
