#include "base/host_kind.h"

#include <netdb.h>
#include <netinet/in.h>

#include <cstdint>
#include <memory>

#include "base/text.h"

namespace baton {
namespace {

enum class AddressKind : std::uint8_t { kName, kWildcard, kLoopback, kOther };

// Knows every spelling of an address, such as "0" and "::0".
AddressKind kind_of(const std::string& host) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return AddressKind::kName;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  if (found->ai_family == AF_INET) {
    const in_addr_t address = ntohl(reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_addr.s_addr);
    if (address == INADDR_ANY) return AddressKind::kWildcard;
    return address >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ? AddressKind::kLoopback : AddressKind::kOther;
  }
  const in6_addr* address = &reinterpret_cast<const sockaddr_in6*>(found->ai_addr)->sin6_addr;
  if (IN6_IS_ADDR_UNSPECIFIED(address)) return AddressKind::kWildcard;
  return IN6_IS_ADDR_LOOPBACK(address) ? AddressKind::kLoopback : AddressKind::kOther;
}

}  // namespace

bool is_loopback(const std::string& host) {
  return equals_ignoring_case(host, "localhost") || kind_of(host) == AddressKind::kLoopback;
}

bool is_wildcard(const std::string& host) { return kind_of(host) == AddressKind::kWildcard; }

bool is_ip_address(const std::string& host) { return kind_of(host) != AddressKind::kName; }

}  // namespace baton
