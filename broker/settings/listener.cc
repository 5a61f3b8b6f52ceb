#include "broker/settings/listener.h"

#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <memory>
#include <optional>

#include "base/text.h"

namespace baton::broker {
namespace {

struct NamedAddress {
  std::string name;
  HostPort address;
};

// Whether `text` is ASCII letters, digits and `others`, and not empty.
bool is_word(std::string_view text, std::string_view others) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || others.contains(c);
  });
}

std::optional<HostPort> parse_host_port(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::optional<std::int64_t> port = parse_integer(text.substr(colon + 1));
  if (!port || *port < 0 || *port > std::numeric_limits<std::uint16_t>::max()) return std::nullopt;

  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (!is_word(host, bracketed ? ":.%" : ".-_")) return std::nullopt;
  return HostPort{std::string(host), static_cast<std::uint16_t>(*port)};
}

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

bool is_wildcard(const std::string& host) { return kind_of(host) == AddressKind::kWildcard; }

Result<std::vector<NamedAddress>> parse_named_addresses(const std::string& setting, std::string_view list) {
  std::vector<NamedAddress> addresses;
  for (const std::string_view item : split_list(list)) {
    const std::size_t equals = item.find('=');
    const bool named = equals != std::string_view::npos;
    const std::string_view name = named ? trim(item.substr(0, equals)) : kDefaultListenerName;
    const std::optional<HostPort> address = parse_host_port(named ? trim(item.substr(equals + 1)) : item);
    if (!address || !is_word(name, "-_")) {
      return fail(ErrorCode::kInvalidConfig,
                  "{} cannot be {}: it takes [NAME=]HOST:PORT, such as 127.0.0.1:7092 or inner=[::1]:7093",
                  setting, quote(item));
    }
    if (std::ranges::find(addresses, name, &NamedAddress::name) != addresses.end()) {
      return fail(ErrorCode::kInvalidConfig,
                  "{} has two addresses named {}; give each its own name, as in NAME={}", setting,
                  quote(name), address->to_string());
    }
    addresses.push_back({std::string(name), *address});
  }
  return addresses;
}

Status check_advertised(std::string_view door, const Listener& listener) {
  if (!is_wildcard(listener.advertised.host)) return {};
  return fail(ErrorCode::kInvalidConfig,
              "listener {} would advertise {}, a wildcard that no client can connect to; "
              "give this node's address with --{}-advertise {}HOST:{}",
              quote(listener.name), listener.advertised.to_string(), door,
              listener.name == kDefaultListenerName ? "" : listener.name + "=", listener.advertised.port);
}

}  // namespace

std::string HostPort::to_string() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Listener Listener::bound_to(std::uint16_t port) const {
  Listener bound = *this;
  bound.listen.port = port;
  if (advertised.port == 0) bound.advertised.port = port;
  return bound;
}

Result<std::vector<Listener>> parse_listeners(std::string_view door, std::string_view listen,
                                              std::string_view advertise) {
  BATON_ASSIGN(const auto own_addresses, parse_named_addresses(fmt::format("{}.listen", door), listen));
  BATON_ASSIGN(const auto advertised, parse_named_addresses(fmt::format("{}.advertise", door), advertise));

  std::vector<Listener> listeners;
  for (const auto& [name, address] : own_addresses) listeners.push_back({name, address, address});
  for (const auto& [name, address] : advertised) {
    const auto listener = std::ranges::find(listeners, name, &Listener::name);
    if (listener == listeners.end()) {
      return fail(ErrorCode::kInvalidConfig, "{0}.advertise names the listener {1}, but {0}.listen does not",
                  door, quote(name));
    }
    listener->advertised = address;
  }
  for (const Listener& listener : listeners) BATON_TRY(check_advertised(door, listener));
  return listeners;
}

Result<std::vector<std::string>> parse_addresses(std::string_view setting, std::string_view list) {
  constexpr std::string_view kScheme = "http://";  // As etcd's own flags have it.
  std::vector<std::string> addresses;
  for (const std::string_view item : split_list(list, ',')) {
    const std::optional<HostPort> address =
        parse_host_port(item.substr(item.starts_with(kScheme) ? kScheme.size() : 0));
    if (!address || address->port == 0) {
      return fail(ErrorCode::kInvalidConfig, "{} takes HOST:PORT, not {}", setting, quote(item));
    }
    addresses.push_back(address->to_string());
  }
  return addresses;
}

Result<std::vector<Listener>> parse_unadvertised_listeners(std::string_view door, std::string_view listen) {
  BATON_ASSIGN(const std::vector<NamedAddress> addresses,
               parse_named_addresses(fmt::format("{}.listen", door), listen));
  std::vector<Listener> listeners;
  for (const auto& [name, address] : addresses) listeners.push_back({name, address, address});
  return listeners;
}

bool is_loopback(const std::string& host) {
  return equals_ignoring_case(host, "localhost") || kind_of(host) == AddressKind::kLoopback;
}

bool is_ip_address(const std::string& host) { return kind_of(host) != AddressKind::kName; }

}  // namespace baton::broker
