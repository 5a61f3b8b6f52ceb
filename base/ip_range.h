#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace baton {

// One IP address in any spelling, or a range of them such as 10.0.0.0/8.
class IpRange {
 public:
  static std::optional<IpRange> parse(std::string_view text);

  // Whether the first address of `other` is in it.
  bool contains(const IpRange& other) const;

 private:
  // An IPv4 address is kept in its IPv6 form, ::ffff:10.0.0.1, so that the two forms are equal.
  std::array<std::uint8_t, 16> bytes_{};
  std::size_t fixed_bits_ = 0;
  bool is_v4_ = false;
};

}  // namespace baton
