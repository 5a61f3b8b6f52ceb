#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "base/result.h"
#include "base/server/executor.h"
#include "broker/settings/listener.h"
#include "broker/settings/security_settings.h"

// The doors' threads and sockets. They know nothing of any protocol.
namespace baton::broker::net {

// One thread that serves many connections. Others may keep it after the server has gone.
class Loop : public Executor {
 public:
  virtual bool is_this_thread() const = 0;
};

struct Peer {
  HostPort address;
  std::string listener;  // The name of the listener that it connected to.
  bool has_tls = false;
};

// How many bytes moved: 0 if none can for now. The end of the input is `connection_reset`.
using Transfer = std::expected<std::size_t, std::error_code>;

// Whether an error says no more than that the client has gone.
inline bool is_departure(std::error_code error) {
  return error == std::errc::broken_pipe || error == std::errc::connection_reset ||
         error == std::errc::timed_out;
}

// An accepted connection, for use on its loop only, where its tasks run too. Destroying it closes the
// connection and drops the tasks; so does the server's end.
class Socket {
 public:
  virtual ~Socket() = default;

  // None of these blocks. After sending nothing, the next send must begin with the same bytes.
  virtual Transfer receive(std::span<char> room) = 0;
  virtual Transfer send(std::string_view bytes, bool more_follows) = 0;
  virtual Transfer send_file(int file, std::uint64_t position, std::size_t size) = 0;
  virtual bool is_in_handshake() const = 0;
  // In PEM form. Empty unless the client has shown a valid one.
  virtual std::string client_certificate() const = 0;

  // These two also end when the connection fails.
  virtual void await_readable(Task task) = 0;
  virtual void await_writable(Task task) = 0;
  // Replaces the previous alarm, unless that is already due.
  virtual void set_alarm(Instant when, Task task) = 0;

  // Gives the descriptor away, untouched by TLS. It counts against the limits until its new owner closes it.
  virtual int release() = 0;
};

// Finds out whether a server could listen on `address`, without opening the port. A failure gives the
// system's own reason, such as "Address already in use".
Status check_can_listen(const HostPort& address);

struct ServerOptions {
  std::string name;  // Of the door, for the log and for the threads.
  unsigned max_loops = 1;
  // What the limit on open files leaves for this door.
  std::size_t max_descriptors = 0;
  // False for a door that releases its sockets, and sets TLS up itself.
  bool handles_tls = true;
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
