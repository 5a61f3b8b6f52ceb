#include "base/ip_range.h"

#include <arpa/inet.h>

#include <algorithm>
#include <string>

#include "base/text.h"

namespace baton {

std::optional<IpRange> IpRange::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const bool is_v6 = text.contains(':');
  const std::string address = (is_v6 ? "" : "::ffff:") + std::string(text.substr(0, slash));
  const std::int64_t all_bits = is_v6 ? 128 : 32;
  const std::int64_t bits =
      slash == std::string_view::npos ? all_bits : parse_integer(text.substr(slash + 1)).value_or(-1);
  IpRange range;
  if (bits < 0 || bits > all_bits || address.contains('\0') || (!is_v6 && !text.contains('.')) ||
      inet_pton(AF_INET6, address.c_str(), range.bytes_.data()) != 1)
    return std::nullopt;
  range.fixed_bits_ = static_cast<std::size_t>(128 - all_bits + bits);
  constexpr std::array<std::uint8_t, 12> kV4Prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  range.is_v4_ = std::equal(kV4Prefix.begin(), kV4Prefix.end(), range.bytes_.begin());
  return range;
}

bool IpRange::contains(const IpRange& other) const {
  for (std::size_t bit = 0; bit < fixed_bits_; ++bit) {
    if (((bytes_.at(bit / 8) ^ other.bytes_.at(bit / 8)) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return is_v4_ == other.is_v4_;
}

}  // namespace baton
