#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace baton {

struct HostPort {
  std::string host;  // An IPv6 address is without its brackets.
  std::uint16_t port = 0;

  // As in "localhost:7092" or "[::1]:7092".
  std::string to_string() const;

  friend bool operator==(const HostPort&, const HostPort&) = default;
};

// Takes what to_string() returns. Looks no name up.
std::optional<HostPort> parse_host_port(std::string_view text);

}  // namespace baton
