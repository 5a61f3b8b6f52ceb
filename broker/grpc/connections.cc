#include "broker/grpc/connections.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <filesystem>

#include "base/text.h"

namespace baton::broker::grpc_door {
namespace {

bool has_local_port(int descriptor, std::uint16_t port) {
  // An IPv4 address has its family and port in the same places.
  sockaddr_in6 address{};
  socklen_t length = sizeof address;
  return getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &length) == 0 &&
         (address.sin6_family == AF_INET || address.sin6_family == AF_INET6) &&
         ntohs(address.sin6_port) == port;
}

}  // namespace

void break_connections(std::uint16_t port) {
  std::error_code failure;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", failure), end; !failure && entry != end;
       entry.increment(failure)) {
    const auto descriptor = static_cast<int>(parse_integer(entry->path().filename().native()).value_or(-1));
    if (has_local_port(descriptor, port)) shutdown(descriptor, SHUT_RDWR);
  }
}

}  // namespace baton::broker::grpc_door
