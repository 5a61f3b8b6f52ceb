#pragma once

#include <cstddef>
#include <limits>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "tests/support/descriptor.h"

namespace baton::broker {

// Passes loopback connections on to a server, and breaks them at chosen moments.
class Relay {
 public:
  explicit Relay(std::string target);

  const std::string& address() const { return address_; }

  // Closes the connections. Later ones go to `target`.
  void reconnect_to(std::string target);
  // Closes a connection, once, when the server has sent this much more.
  void cut_after(std::size_t bytes);
  // A connection that has carried `text` to the server brings nothing back.
  void mute_after(std::string text);

 private:
  struct Connection {
    test::Descriptor client;
    test::Descriptor server;
    std::string requests;
  };

  void run(const std::stop_token& stop);
  void wait_for_traffic();
  // False if the connection is over.
  bool carry(Connection& connection);

  test::Descriptor listener_;
  std::string address_;

  std::mutex mutex_;
  std::string target_;
  std::list<Connection> connections_;
  std::size_t bytes_until_cut_ = std::numeric_limits<std::size_t>::max();
  std::string muting_text_;

  std::jthread thread_;
};

}  // namespace baton::broker
