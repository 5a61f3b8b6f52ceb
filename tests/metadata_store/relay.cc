#include "tests/metadata_store/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <optional>
#include <vector>

namespace baton::broker {
namespace {

using test::checked;
using test::Descriptor;

constexpr int kPollIntervalMs = 5;

sockaddr_in loopback(const std::string& address) {
  const auto port = static_cast<std::uint16_t>(std::stoi(address.substr(address.rfind(':') + 1)));
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

Descriptor open_socket(int flags) {
  Descriptor opened(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), "socket"));
  const int on = 1;
  setsockopt(opened.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return opened;
}

// What has arrived, or nothing if the connection is over.
std::optional<std::string> receive(const Descriptor& from) {
  std::array<char, 65536> buffer;
  const ssize_t count = recv(from.number(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count > 0) return std::string(buffer.data(), static_cast<std::size_t>(count));
  if (count < 0 && errno == EAGAIN) return "";
  return std::nullopt;
}

void transmit(const Descriptor& to, const std::string& bytes) {
  send(to.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

}  // namespace

Relay::Relay(std::string target) : listener_(open_socket(SOCK_NONBLOCK)), target_(std::move(target)) {
  sockaddr_in where = loopback("127.0.0.1:0");
  socklen_t length = sizeof where;
  checked(bind(listener_.number(), reinterpret_cast<sockaddr*>(&where), length), "bind");
  checked(listen(listener_.number(), SOMAXCONN), "listen");
  checked(getsockname(listener_.number(), reinterpret_cast<sockaddr*>(&where), &length), "getsockname");
  address_ = "127.0.0.1:" + std::to_string(ntohs(where.sin_port));
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Relay::reconnect_to(std::string target) {
  const std::scoped_lock lock(mutex_);
  target_ = std::move(target);
  for (const Connection& connection : connections_) shutdown(connection.client.number(), SHUT_RDWR);
}

void Relay::cut_after(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  bytes_until_cut_ = bytes;
}

void Relay::mute_after(std::string text) {
  const std::scoped_lock lock(mutex_);
  muting_text_ = std::move(text);
}

void Relay::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    wait_for_traffic();
    const std::scoped_lock lock(mutex_);
    connections_.remove_if([this](Connection& connection) { return !carry(connection); });
    Descriptor client(accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client.is_open()) continue;
    Descriptor server = open_socket(0);
    const sockaddr_in where = loopback(target_);
    if (connect(server.number(), reinterpret_cast<const sockaddr*>(&where), sizeof where) == 0) {
      connections_.push_back({std::move(client), std::move(server)});
    }
  }
}

void Relay::wait_for_traffic() {
  std::vector<pollfd> sockets{{.fd = listener_.number(), .events = POLLIN}};
  for (const Connection& connection : connections_) {
    sockets.push_back({.fd = connection.client.number(), .events = POLLIN});
    sockets.push_back({.fd = connection.server.number(), .events = POLLIN});
  }
  poll(sockets.data(), sockets.size(), kPollIntervalMs);
}

bool Relay::carry(Connection& connection) {
  const std::optional<std::string> request = receive(connection.client);
  const std::optional<std::string> response = receive(connection.server);
  if (!request || !response) return false;
  transmit(connection.server, *request);
  if (!muting_text_.empty()) {
    connection.requests += *request;
    if (connection.requests.contains(muting_text_)) return true;
  }
  if (response->size() > bytes_until_cut_) {
    bytes_until_cut_ = std::numeric_limits<std::size_t>::max();
    return false;
  }
  bytes_until_cut_ -= response->size();
  transmit(connection.client, *response);
  return true;
}

}  // namespace baton::broker
