#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace baton::test {

inline std::string to_hex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

// Ignores spaces between bytes.
inline std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (std::size_t at = hex.find_first_not_of(' '); at < hex.size();
       at = hex.find_first_not_of(' ', at + 2)) {
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(at, 2)), nullptr, 16));
  }
  return bytes;
}

}  // namespace baton::test
