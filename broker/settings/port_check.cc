#include "broker/settings/port_check.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>

namespace baton::broker {
namespace {

// Returns 0, or the errno.
int try_to_bind(const addrinfo& address) {
  const int descriptor = socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return errno;
  const int on = 1;
  setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const int error = bind(descriptor, address.ai_addr, address.ai_addrlen) == 0 ? 0 : errno;
  close(descriptor);
  return error;
}

std::unexpected<Failure> cannot_listen(const HostPort& address, std::string_view cause) {
  return fail(ErrorCode::kNetworkException, "cannot listen on {}: {}", address.to_string(), cause);
}

}  // namespace

Status check_can_listen(const HostPort& address) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int unresolved =
      getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &first);
  if (unresolved != 0) return cannot_listen(address, gai_strerror(unresolved));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);

  // A name may have addresses that this machine lacks, as "localhost" does without IPv6. But none may be
  // taken, or some clients would reach another program.
  bool any_usable = false;
  int error = 0;
  for (const addrinfo* each = first; each != nullptr && error != EADDRINUSE; each = each->ai_next) {
    error = try_to_bind(*each);
    any_usable = any_usable || error == 0;
  }
  if (any_usable && error != EADDRINUSE) return {};
  return cannot_listen(address, std::generic_category().message(error));
}

}  // namespace baton::broker
