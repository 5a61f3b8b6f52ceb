#include "broker/settings/listener.h"

#include <algorithm>
#include <optional>

#include "base/host_kind.h"
#include "base/text.h"

namespace baton::broker {
namespace {

Status check_advertised(std::string_view door, const Listener& listener) {
  if (!is_wildcard(listener.advertised.host)) return {};
  return fail(ErrorCode::kInvalidConfig,
              "listener {} would advertise {}, a wildcard that no client can connect to; "
              "give this node's address with --{}-advertise {}HOST:{}",
              quote(listener.name), listener.advertised.to_string(), door,
              listener.name == kDefaultListenerName ? "" : listener.name + "=", listener.advertised.port);
}

}  // namespace

Listener Listener::bound_to(std::uint16_t port) const {
  Listener bound = *this;
  bound.listen.port = port;
  if (advertised.port == 0) bound.advertised.port = port;
  return bound;
}

Result<std::vector<Listener>> parse_listeners(std::string_view door, std::string_view listen,
                                              std::string_view advertise) {
  BATON_ASSIGN(auto listeners, parse_named_addresses(fmt::format("{}.listen", door), listen));
  BATON_ASSIGN(const auto advertised, parse_named_addresses(fmt::format("{}.advertise", door), advertise));

  for (const Listener& told : advertised) {
    const auto listener = std::ranges::find(listeners, told.name, &Listener::name);
    if (listener == listeners.end()) {
      return fail(ErrorCode::kInvalidConfig, "{0}.advertise names the listener {1}, but {0}.listen does not",
                  door, quote(told.name));
    }
    listener->advertised = told.advertised;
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

Result<std::vector<Listener>> parse_named_addresses(std::string_view setting, std::string_view list) {
  std::vector<Listener> addresses;
  for (const std::string_view item : split_list(list)) {
    const std::size_t equals = item.find('=');
    const bool named = equals != std::string_view::npos;
    const std::string_view name = named ? trim(item.substr(0, equals)) : kDefaultListenerName;
    const std::optional<HostPort> address = parse_host_port(named ? trim(item.substr(equals + 1)) : item);
    if (!address || !is_ascii_word(name, "-_")) {
      return fail(ErrorCode::kInvalidConfig,
                  "{} cannot be {}: it takes [NAME=]HOST:PORT, such as 127.0.0.1:7092 or inner=[::1]:7093",
                  setting, quote(item));
    }
    if (std::ranges::find(addresses, name, &Listener::name) != addresses.end()) {
      return fail(ErrorCode::kInvalidConfig,
                  "{} has two addresses named {}; give each its own name, as in NAME={}", setting,
                  quote(name), address->to_string());
    }
    addresses.push_back({std::string(name), *address, *address});
  }
  return addresses;
}

}  // namespace baton::broker
