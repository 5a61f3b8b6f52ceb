#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/host_port.h"
#include "base/result.h"

// Where a front door listens, and what it tells clients to connect to.
namespace baton::broker {

inline constexpr std::string_view kDefaultListenerName = "default";

struct Listener {
  std::string name;
  HostPort listen;      // Port 0 asks for a free port.
  HostPort advertised;  // Never a wildcard. Port 0 stands for the port that is bound.
  bool has_tls = false;

  // The same listener once it has `port`, with no port 0 left.
  Listener bound_to(std::uint16_t port) const;

  friend bool operator==(const Listener&, const Listener&) = default;
};

// Pairs two comma-separated lists of [NAME=]HOST:PORT by name. A listener that `advertise` does not name
// advertises its own address. `door` is as in "grpc", for the messages. Fails with kInvalidConfig.
Result<std::vector<Listener>> parse_listeners(std::string_view door, std::string_view listen,
                                              std::string_view advertise);

// One such list, for a door whose address nobody is told, so that a wildcard will do. Each listener
// advertises its own address.
Result<std::vector<Listener>> parse_named_addresses(std::string_view setting, std::string_view list);

// A comma-separated list of HOST:PORT to connect to. `setting` is for the messages. Fails with
// kInvalidConfig.
Result<std::vector<std::string>> parse_addresses(std::string_view setting, std::string_view list);

}  // namespace baton::broker
