#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "broker/settings/listener.h"
#include "proto/server/executor.h"
#include "proto/support/result.h"

// The Kafka door's threads and sockets. They know nothing of the protocol.
namespace baton::broker::kafka_door {

// One thread that serves many connections. Others may keep it after the server has gone.
class Loop : public Executor {
 public:
  virtual bool is_this_thread() const = 0;
};

struct Peer {
  HostPort address;
  std::string listener;  // The name of the listener that it connected to.
};

// An accepted connection, for use on its loop only, where its tasks run too. Destroying it closes the
// connection and drops the tasks; so does the server's end.
class Socket {
 public:
  virtual ~Socket() = default;

  // Non-blocking.
  virtual int descriptor() = 0;

  // These two also end when the connection fails.
  virtual void await_readable(Task task) = 0;
  virtual void await_writable(Task task) = 0;
  // Replaces the previous alarm, unless that is already due.
  virtual void set_alarm(Instant when, Task task) = 0;
};

class Server {
 public:
  // Called on the connection's loop.
  using Welcome = std::function<void(std::shared_ptr<Loop>, std::unique_ptr<Socket>, Peer)>;

  // Opens the ports. Connections wait until serve(), and those beyond `max_connections` are closed.
  static Result<std::unique_ptr<Server>> open(const std::vector<Listener>& listeners,
                                              std::size_t max_connections);
  // Closes the ports and the connections, and joins the threads. The loops then drop what is posted to them.
  virtual ~Server() = default;

  // With the ports that were bound.
  virtual const std::vector<Listener>& listeners() const = 0;
  virtual void serve(Welcome welcome) = 0;
};

}  // namespace baton::broker::kafka_door
