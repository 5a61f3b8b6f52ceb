#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "base/result.h"
#include "base/server/round.h"
#include "broker/net/transfer.h"

// Event loops and their sockets. They know nothing of any protocol.
namespace baton::broker::net {

// One thread that serves many connections. Others may keep it after the server has gone.
class Loop : public RoundEnd {
 public:
  virtual bool is_this_thread() const = 0;
};

// A connection, for use from one thread at a time while its loop lasts. Its tasks run on that loop.
// Destroying it closes the connection and drops the tasks.
class Socket {
 public:
  virtual ~Socket() = default;

  // None of these blocks. After sending nothing, the next send must begin with the same bytes.
  virtual Transfer receive(std::span<char> room) = 0;
  virtual Transfer send(std::string_view bytes, bool more_follows) = 0;
  virtual Transfer send_file(int file, std::uint64_t position, std::size_t size) = 0;
  // The memory that a send which has not got through keeps meanwhile.
  virtual std::size_t held_output_bytes() const = 0;
  virtual bool is_in_handshake() const = 0;
  // In PEM form. Empty unless the client has shown a valid one.
  virtual std::string client_certificate() const = 0;

  // These two also end when the connection fails. A reader that can do nothing with fewer than
  // `wanted_bytes` is spared a wake-up for each packet, but may still be woken sooner.
  virtual void await_readable(std::size_t wanted_bytes, Task task) = 0;
  virtual void await_writable(Task task) = 0;
  // Lets a single byte end the wait for input. Returns false if that was so already.
  virtual bool await_any_input() = 0;
  // Replaces the previous alarm, unless that is already due.
  virtual void set_alarm(Instant when, Task task) = 0;

  // These three are for a connection that begins in plain text, and whose TLS has not started.

  // The next byte, which stays unread. Absent if none has arrived.
  virtual std::optional<char> peek() = 0;
  // Does nothing if the connection is to have no TLS.
  virtual void start_tls() = 0;
  // Gives the descriptor away. It counts against the limits until its new owner closes it.
  virtual int release() = 0;
};

}  // namespace baton::broker::net
