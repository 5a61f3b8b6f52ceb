#pragma once

#include <cstdint>
#include <string_view>

namespace baton {

// The CRC-32C (Castagnoli) of `data`. To checksum in pieces, pass the result so far as `preceding`.
std::uint32_t crc32c(std::string_view data, std::uint32_t preceding = 0);

}  // namespace baton
